"""JSON that holds large arrays of numbers: samples, or a measured manifold.

A call into a parser holds up every other thread. So those arrays are cut out and read a piece at
a time, straight into NumPy, and the rest is counted before it is parsed.
"""

import json
import re
from typing import Any

import numpy as np

from cogradar.errors import CogradarError
from cogradar.messages.arrays import MAX_ELEMENTS

MAX_VALUES = 10_000
"""Besides the arrays. The largest config has about half as many."""
PIECE_BYTES = 2**15
_MOST_OTHER_BYTES = 2**20
_MOST_ARRAYS = 8
_MOST_AXES = 5
_ARRAY = re.compile(
    rb'"(iq|covariance|cube|response|azimuths_deg|elevations_deg)"\s{0,99}:\s{0,99}'
    rb'(?=\[[\[\s]{0,999}+[^\]"{])',
    re.IGNORECASE,
)
_LAST_KEY = re.compile(rb'"(\w{1,40})"\s*$')
_NOT_PUNCTUATION = bytes(set(range(256)) - set(b"[],"))


def decode_long_json(body: bytes, refusal: type[CogradarError]) -> Any:
    rest, at, arrays = b"", 0, list[np.ndarray]()
    while len(arrays) < _MOST_ARRAYS and (
        found := _ARRAY.search(body, at, at + _MOST_OTHER_BYTES - len(rest))
    ):
        start = found.end()
        ends = (body.find(b'"', start), body.find(b"}", start), len(body))
        stop = max(body.rfind(b"]", start, min(end for end in ends if end > 0)) + 1, start)
        if (array := _array(body, start, stop)) is None:
            raise refusal(
                f"{found[1].decode()}: its lists must be of equal length, and each complex "
                "number [re, im]"
            )
        rest += body[at:start] + json.dumps(_stand_in(len(arrays))).encode()
        arrays.append(array)
        at = stop
    rest += body[at : at + _MOST_OTHER_BYTES + 1]
    _check_size(rest, refusal)

    def restored(keys: dict[str, Any]) -> Any:
        return next((array for n, array in enumerate(arrays) if keys == _stand_in(n)), keys)

    # Long integers are slow, and a call into Python lets other threads run.
    return json.loads(rest, object_hook=restored, parse_int=lambda digits: int(digits))


def _stand_in(index: int) -> dict[str, int]:
    return {"\0": index}


def _check_size(rest: bytes, refusal: type[CogradarError]) -> None:
    if sum(map(rest.count, (b",", b"[", b"{"))) > MAX_VALUES:
        head = b",".join(rest.split(b",", MAX_VALUES)[:-1])
        key = _LAST_KEY.search(head.rpartition(b":")[0][-100:])
        raise refusal(
            f"{key[1].decode() if key else 'the body'}: more than {MAX_VALUES:,} values; a list "
            f"holds up to {MAX_ELEMENTS}, and samples are [[[re, im], …], …]"
        )
    if len(rest) > _MOST_OTHER_BYTES:
        raise refusal(
            f"JSON may hold up to {_MOST_OTHER_BYTES // 2**20} MiB besides samples and a measured "
            "manifold"
        )


def _array(body: bytes, start: int, stop: int) -> np.ndarray | None:
    """The nested lists of numbers in body[start:stop], or None if they are ragged."""
    pieces = []
    while start < stop:
        comma = body.find(b",", start + PIECE_BYTES, stop)
        pieces.append(body[start : (start := stop if comma < 0 else comma + 1)])
    shape = _shape(b"".join(piece.translate(None, _NOT_PUNCTUATION) for piece in pieces))
    if shape is None:
        return None
    numbers = []
    for piece in pieces:
        flat = piece.removesuffix(b",").replace(b"[", b" ").replace(b"]", b" ")
        numbers.append(np.array(json.loads(b"[" + flat + b"]", parse_int=float), np.float64))
    return np.concatenate(numbers).reshape(shape)


def _shape(marks: bytes) -> list[int] | None:
    """From an array's brackets and commas: the first list at each depth says what all must be."""
    axes = _MOST_AXES - len(marks[:_MOST_AXES].ljust(_MOST_AXES).lstrip(b"["))
    shape, item = list[int](), b""
    for depth in range(1, axes + 1):
        length = marks.find(b"]" * depth) + depth - (axes - depth)
        shape.insert(0, (length - 1) // (len(item) + 1))
        item = b"[" + ((item + b",") * shape[0])[:-1] + b"]"
    return shape if axes and marks == item else None
