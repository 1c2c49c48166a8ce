"""A radar's state as JSON. With a measured manifold that is megabytes."""

import numpy as np
import orjson

from cogradar.messages.decision import RadarState
from cogradar_service.costs import tables, tables_s
from cogradar_service.lanes import Lanes

_ARRAY = {"array": {"element": {"response"}}}
_RESPONSES = {"config": _ARRAY | {"transmit": _ARRAY}}
_MEASURED = b'"kind":"measured"'


async def state_json(state: RadarState, lanes: Lanes) -> bytes:
    if not tables(state.config):
        return state.model_dump_json().encode()
    return await lanes.run(tables_s(state.config), lambda: _with_tables(state))


def _with_tables(state: RadarState) -> bytes:
    """pydantic would make a list of each number first, and hold the interpreter meanwhile."""
    head, *tails = state.model_dump_json(exclude=_RESPONSES).encode().split(_MEASURED)
    parts = [head]
    for table, tail in zip(tables(state.config), tails, strict=True):
        pairs = table.view(np.float64).reshape(*table.shape, 2)
        rows = [orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY) for row in pairs]
        parts += [_MEASURED, b',"response":[', b",".join(rows), b"]", tail]
    return b"".join(parts)
