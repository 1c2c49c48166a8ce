"""The encodings of a scan. Each `decode_*` gives plain data for `Scan.parse`."""

import io
import json
import math
import re
from collections.abc import Callable, Sized
from typing import IO, Any

import msgpack
import numpy as np

from cogradar.errors import CogradarError, ScanError
from cogradar.messages.arrays import MAX_ELEMENTS
from cogradar.messages.scan import RAGGED, Scan, as_bytes

JSON, MSGPACK, NPY = "application/json", "application/msgpack", "application/x-npy"
MAX_JSON_BYTES = 4 * 2**20
MAX_VALUES = 10_000
"""In a JSON body, besides the samples. The largest config has about half as many."""
_MOST_ITEMS = 500_000
_MOST_LENGTHS = {"max_array_len": 2**16, "max_map_len": 2**8}

# A call into a parser holds up every other thread, so none is given more than this at once.
_PIECE_BYTES = 2**15
_SAMPLES = re.compile(rb'"(?:iq|covariance)"\s{0,99}:\s{0,99}(?=(?:\[\s{0,99}){3})')
_LAST_KEY = re.compile(rb'"(\w{1,40})"\s*$')
_NOT_PUNCTUATION = bytes(set(range(256)) - set(b"[],"))
_STAND_IN = {"\0": "samples"}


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
        if len(body) <= _PIECE_BYTES:
            return msgpack.unpackb(body)
        hook = _item_counter()
        return msgpack.unpackb(body, list_hook=hook, object_hook=hook, **_MOST_LENGTHS)
    except ScanError:
        raise
    except (ValueError, TypeError) as error:
        cause = str(error) or "unknown format"
        raise ScanError(f"not one whole MessagePack map, perhaps cut short: {cause}") from None


def _item_counter() -> Callable[[Sized], Sized]:
    """One byte can unpack into an object a hundred times its size, so count them as they come."""
    items = 0

    def count(container: Sized) -> Sized:
        nonlocal items
        if (items := items + max(len(container), 2) + 1) > _MOST_ITEMS:
            raise ScanError(f"more than {_MOST_ITEMS:,} separate values; send the samples as bytes")
        return container

    return count


def decode_json(body: bytes, refusal: type[CogradarError] = ScanError) -> Any:
    if len(body) > MAX_JSON_BYTES:
        raise refusal(f"JSON may hold up to {MAX_JSON_BYTES // 2**20} MiB; send samples as bytes")
    try:
        return json.loads(body) if len(body) <= MAX_VALUES else _decode_long_json(body, refusal)
    except CogradarError:
        raise
    except (ValueError, RecursionError) as error:
        raise refusal(f"not valid JSON: {error}") from None


def _decode_long_json(body: bytes, refusal: type[CogradarError]) -> Any:
    """The samples go straight into an array, and the rest is counted before it is parsed."""
    samples = None
    if found := _SAMPLES.search(body):
        start = found.end()
        stop = min(
            at for at in (body.find(b'"', start), body.find(b"}", start), len(body)) if at > 0
        )
        stop = max(body.rfind(b"]", start, stop) + 1, start)
        samples = _json_samples(body[start:stop])
        body = body[:start] + json.dumps(_STAND_IN).encode() + body[stop:]
    if sum(map(body.count, (b",", b"[", b"{"))) > MAX_VALUES:
        head = b",".join(body.split(b",", MAX_VALUES)[:-1])
        key = _LAST_KEY.search(head.rpartition(b":")[0][-100:])
        raise refusal(
            f"{key[1].decode() if key else 'the body'}: more than {MAX_VALUES:,} values; a list "
            f"holds up to {MAX_ELEMENTS}, and samples are [[[re, im], …], …]"
        )
    return json.loads(
        body,
        object_hook=lambda keys: samples if keys == _STAND_IN else keys,
        parse_int=lambda digits: int(digits),  # Long ones are slow, and a Python call yields.
    )


def _json_samples(text: bytes) -> np.ndarray:
    """[[[re, im], …], …] as an array [rows, columns, 2]."""
    marks = text.translate(None, _NOT_PUNCTUATION)
    columns = max(marks.find(b"]]") // len(b"[,],"), 1)
    row = b"[" + (b"[,]," * columns)[:-1] + b"],"
    if marks != b"[" + (row * (len(marks) // len(row)))[:-1] + b"]":
        raise ScanError(f"the samples' {RAGGED}")
    pieces, start = [], 0
    while start < len(text):
        stop = text.find(b",", start + _PIECE_BYTES) % (len(text) + 1)
        numbers = text[start:stop].replace(b"[", b" ").replace(b"]", b" ")
        pieces.append(np.array(json.loads(b"[" + numbers + b"]", parse_int=float)))
        start = stop + 1
    return np.concatenate(pieces).reshape(-1, columns, 2)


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
    "application/vnd.msgpack": decode_msgpack,
    "application/x-msgpack": decode_msgpack,
    NPY: decode_npy,
}
