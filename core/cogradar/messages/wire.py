"""The encodings of a scan. Each `decode_*` gives plain data for `Scan.parse`."""

import io
import json
import math
from collections.abc import Callable, Sized
from typing import IO, Any

import msgpack
import numpy as np

from cogradar.errors import CogradarError, ScanError
from cogradar.messages.arrays import MAX_ELEMENTS
from cogradar.messages.cubes import AXES, cube_as_bytes
from cogradar.messages.long_json import MAX_VALUES, PIECE_BYTES, decode_long_json
from cogradar.messages.scan import Scan, as_bytes

JSON, MSGPACK, NPY = "application/json", "application/msgpack", "application/x-npy"
MAX_JSON_BYTES = 16 * 2**20
"""The largest measured manifold fits, with every digit."""
MAX_ITEMS = 1_200_000
"""In a MessagePack body, where [re, im] counts as four. The largest measured manifold fits."""


def encode_msgpack(scan: Scan) -> bytes:
    fields = {key: value for key, value in vars(scan).items() if value is not None}
    if scan.look is not None:
        fields["look"] = scan.look.model_dump()
    if isinstance(scan.cube, np.ndarray):
        fields["cube"], fields["sample_type"] = cube_as_bytes(scan.cube)
        fields["shape"] = scan.cube.shape[:4]
    elif not isinstance(samples := scan.samples, bytes):
        # Bytes have no shape, so say how wide they are: a wrong one is then refused.
        fields.setdefault("snapshots", samples.shape[1])
        fields[scan.field] = as_bytes(samples)
    frame: bytes = msgpack.packb(fields)
    return frame


def decode_msgpack(body: bytes) -> Any:
    try:
        if len(body) <= PIECE_BYTES:
            return msgpack.unpackb(body)
        return _unpack(body, MAX_ITEMS, max_array_len=2**16, max_map_len=2**8)
    except ScanError:
        raise
    except (ValueError, TypeError) as error:
        cause = str(error) or "unknown format"
        raise ScanError(f"not one whole MessagePack map, perhaps cut short: {cause}") from None


def decode_flat_msgpack(body: bytes) -> Any:
    """A few values around the samples' bytes, which cost one copy. None for any other body."""
    limits = {"max_array_len": MAX_ELEMENTS, "max_map_len": 32, "max_str_len": 64}
    try:
        return _unpack(body, 4 * MAX_ELEMENTS, **limits)
    except (ValueError, TypeError):
        return None


def _unpack(body: bytes, most_items: int, **limits: int) -> Any:
    """One byte can unpack into an object a hundred times its size, so count them as they come."""
    items = 0

    def count(container: Sized) -> Sized:
        nonlocal items
        if (items := items + max(len(container), 2) + 1) > most_items:
            raise ScanError(f"more than {most_items:,} separate values; send the samples as bytes")
        return container

    return msgpack.unpackb(body, list_hook=count, object_hook=count, **limits)


def check_json_size(size: int, refusal: type[CogradarError] = ScanError) -> None:
    if size > MAX_JSON_BYTES:
        raise refusal(f"JSON may hold up to {MAX_JSON_BYTES // 2**20} MiB; send samples as bytes")


def decode_json(body: bytes, refusal: type[CogradarError] = ScanError) -> Any:
    check_json_size(len(body), refusal)
    try:
        return json.loads(body) if len(body) <= MAX_VALUES else decode_long_json(body, refusal)
    except CogradarError:
        raise
    except (ValueError, RecursionError) as error:
        raise refusal(f"not valid JSON: {error}") from None


def read_npy_header(
    stream: IO[bytes], refusal: type[CogradarError]
) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape, whether the order is Fortran's, and the type."""
    npy = np.lib.format
    try:
        first = npy.read_magic(stream) == (1, 0)
        return npy.read_array_header_1_0(stream) if first else npy.read_array_header_2_0(stream)
    except Exception as error:  # The header is a Python literal, which can fail in many ways.
        raise refusal(f"not a .npy file: {error}") from None


def decode_npy(body: bytes) -> Any:
    """The samples alone. `np.load` is avoided, as it allocates whatever the header claims."""
    shape, fortran_order, dtype = read_npy_header(stream := io.BytesIO(body), ScanError)
    if dtype.kind not in "iufc":
        raise ScanError(f"the .npy file holds {dtype}, not complex numbers")
    found, needed = len(body) - stream.tell(), math.prod(shape) * dtype.itemsize
    if found != needed or min(shape, default=0) <= 0 or len(shape) > 5:
        raise ScanError(
            f"the .npy header describes {needed} bytes of shape {shape}, and {found} follow; "
            f"the file is cut, or is neither (elements, snapshots) nor {AXES}"
        )
    values = np.frombuffer(body, dtype, offset=stream.tell())
    samples = values.reshape(shape, order="F" if fortran_order else "C")
    return {"cube" if samples.ndim > 3 else "iq": samples}


DECODERS: dict[str, Callable[[bytes], Any]] = {
    JSON: decode_json,
    MSGPACK: decode_msgpack,
    "application/vnd.msgpack": decode_msgpack,
    "application/x-msgpack": decode_msgpack,
    NPY: decode_npy,
}
