"""Playing a scenario against a radar."""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from cogradar import Decision, ModelStore, Radar, RadarConfig, Scan
from cogradar.messages.decision import RadarState
from cogradar.selection.search import MAX_SUBARRAYS
from cogradar_simulator.front_end import FrontEnd, Truth
from cogradar_simulator.scenario import Scenario


class Link(Protocol):
    """The way to a radar: a `RadarClient`, or `InProcess`."""

    def configure(self, config: RadarConfig) -> RadarState: ...

    def step(self, scan: Scan) -> Decision: ...


class InProcess:
    """A radar in this process, with no service between."""

    def __init__(self, models: ModelStore | None = None) -> None:
        self._models = models

    def configure(self, config: RadarConfig) -> RadarState:
        self._radar = Radar(config, self._models)
        return self._radar.state("in-process")

    def step(self, scan: Scan) -> Decision:
        return self._radar.step(scan)


@dataclass(frozen=True)
class Record:
    truth: Truth
    decision: Decision
    latency_s: float
    """From handing the scan to the link until holding the decoded decision."""


def play(scenario: Scenario, link: Link, realtime: bool = False) -> Iterator[Record]:
    """Reset the radar, then scan the elements that it commands."""
    front_end = FrontEnd(scenario)
    first = link.configure(scenario.radar).next.elements
    commands = deque([first] * (1 + scenario.hardware.command_lag_scans))
    started = time.perf_counter()
    for seq in range(scenario.scans):
        scan, truth = front_end.scan(seq, commands.popleft())
        if realtime:
            time.sleep(max(started + seq * scenario.radar.scan_period_s - time.perf_counter(), 0))
        sent = time.perf_counter()
        decision = link.step(scan)
        yield Record(truth, decision, time.perf_counter() - sent)
        commands.append(decision.next.elements)


def rivals(scenario: Scenario) -> dict[str, Scenario]:
    """The same scene for each other selector that can run it, and for the full array."""
    radar, elements = scenario.radar, len(scenario.radar.array.positions())
    names = ["auto", "exhaustive", "greedy", "random", "fixed"]
    if radar.wiring().count > MAX_SUBARRAYS:
        names.remove("exhaustive")
    changes: dict[str, dict[str, object]] = {
        name: {"selector": name} for name in names if name != radar.selector
    }
    off = radar.switch.never_on
    changes["full array"] = {
        "selector": "greedy",
        "subarray_size": elements - len(off),
        "switch": {"never_on": off},
    }
    return {
        name: scenario.changed(radar=radar.changed(fixed_elements=None, **keys))
        for name, keys in changes.items()
    }
