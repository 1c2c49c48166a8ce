"""The encodings of a scan. Each `decode_*` gives plain data for `Scan.parse`."""

import io
import json
import math
from collections.abc import Callable
from typing import Any

import msgpack
import numpy as np

from cogradar.errors import ScanError
from cogradar.messages.scan import Scan, as_bytes

JSON, MSGPACK, NPY = "application/json", "application/msgpack", "application/x-npy"


def encode_msgpack(scan: Scan) -> bytes:
    fields = {key: value for key, value in vars(scan).items() if value is not None}
    if scan.look is not None:
        fields["look"] = scan.look.model_dump()
    if not isinstance(samples := scan.samples, bytes):
        # Bytes have no shape, so say how wide they are: a wrong one is then refused.
        fields.setdefault("snapshots", samples.shape[1])
        fields[scan.field] = as_bytes(samples)
    frame: bytes = msgpack.packb(fields)
    return frame


def decode_msgpack(body: bytes) -> Any:
    try:
        return msgpack.unpackb(body)
    except (ValueError, TypeError) as error:
        cause = str(error) or "unknown format"
        raise ScanError(f"not one whole MessagePack map, perhaps cut short: {cause}") from None


def decode_json(body: bytes | str) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise ScanError(f"not valid JSON: {error}") from None


def decode_npy(body: bytes) -> Any:
    """The samples alone. `np.load` is avoided, as it allocates whatever the header claims."""
    stream, npy = io.BytesIO(body), np.lib.format
    try:
        first = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if first else npy.read_array_header_2_0
        shape, fortran_order, dtype = read_header(stream)
    except Exception as error:  # The header is a Python literal, which can fail in many ways.
        raise ScanError(f"not a .npy file: {error}") from None
    if dtype.kind not in "iufc":
        raise ScanError(f"the .npy file holds {dtype}, not complex numbers")
    found, needed = len(body) - stream.tell(), math.prod(shape) * dtype.itemsize
    if found != needed or min(shape, default=0) <= 0 or len(shape) > 3:
        raise ScanError(
            f"the .npy header describes {needed} bytes of shape {shape}, and {found} follow; "
            "the file is cut, or is not (elements, snapshots)"
        )
    values = np.frombuffer(body, dtype, offset=stream.tell())
    return {"iq": values.reshape(shape, order="F" if fortran_order else "C")}


DECODERS: dict[str, Callable[[bytes], Any]] = {
    JSON: decode_json,
    MSGPACK: decode_msgpack,
    NPY: decode_npy,
}
