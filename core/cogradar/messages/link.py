"""A front end's side of the exchange with a radar."""

from collections import deque
from typing import Protocol

from cogradar.messages.config import RadarConfig
from cogradar.messages.decision import Decision, RadarState
from cogradar.messages.scan import Scan


class Link(Protocol):
    """The way to a radar, in this process or in a service."""

    def configure(self, config: RadarConfig) -> RadarState: ...

    def step(self, scan: Scan) -> Decision: ...


class Commands:
    """The antennas that a front end runs, when its switch obeys `lag` scans late."""

    def __init__(self, first: list[int], lag: int, transmitters: list[int] | None = None) -> None:
        self._waiting = deque([(first, transmitters)] * (1 + lag), maxlen=1 + lag)

    @property
    def elements(self) -> list[int]:
        return self._waiting[0][0]

    @property
    def transmitters(self) -> list[int] | None:
        return self._waiting[0][1]

    def take(self, decision: Decision) -> None:
        self._waiting.append((decision.next.elements, decision.next.transmitters))
