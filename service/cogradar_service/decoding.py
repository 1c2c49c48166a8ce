"""From a body to a message, on the event loop if that is sure to be quick."""

from collections.abc import Callable
from typing import Any, TypeVar

from cogradar import Scan
from cogradar.messages import wire
from cogradar.messages.document import Message
from cogradar_service.lanes import QUICK_S, Lanes

Parsed = TypeVar("Parsed", bound=Message)
Decoder = Callable[[bytes], Any]

_VALUE_S = 5e-8
"""For each byte of a body that holds nothing but separate values."""
_COPY_S = 5e-10
"""For each byte of samples."""
_MOST_VALUES: dict[Decoder, int] = {wire.decode_npy: 0, wire.decode_msgpack: wire.MAX_ITEMS}


def scan_at_once(body: bytes, decode: Decoder) -> Scan | None:
    if len(body) * _VALUE_S <= QUICK_S:
        return Scan.parse(decode(body))
    if decode is wire.decode_msgpack and len(body) * _COPY_S <= QUICK_S:
        fields = wire.decode_flat_msgpack(body)
        return None if fields is None else Scan.parse(fields)
    return None


async def parse_in_lane(lanes: Lanes, kind: type[Parsed], body: bytes, decode: Decoder) -> Parsed:
    most_values = _MOST_VALUES.get(decode, len(body))
    expected_s = len(body) * _COPY_S + min(len(body), most_values) * _VALUE_S
    return await lanes.run(expected_s, lambda: kind.parse(decode(body)))
