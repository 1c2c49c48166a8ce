"""Playing a scenario against a radar."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from cogradar import Decision, ModelStore, Radar, RadarConfig, Scan
from cogradar.selection.search import MAX_SUBARRAYS
from cogradar_simulator.front_end import FrontEnd, Truth
from cogradar_simulator.scenario import Scenario


class Link(Protocol):
    """The way to a radar: a `RadarClient`, or `InProcess`."""

    def configure(self, config: RadarConfig) -> object: ...

    def step(self, scan: Scan) -> Decision: ...


class InProcess:
    """A radar in this process, with no service between."""

    def __init__(self, models: ModelStore | None = None) -> None:
        self._models = models

    def configure(self, config: RadarConfig) -> None:
        self._radar = Radar(config, self._models)

    def step(self, scan: Scan) -> Decision:
        return self._radar.step(scan)


@dataclass(frozen=True)
class Record:
    truth: Truth
    decision: Decision
    latency_s: float
    """From handing the scan to the link until holding the decoded decision."""


def play(scenario: Scenario, link: Link, realtime: bool = False) -> Iterator[Record]:
    """Reset the radar, then scan the elements that it commands, starting with all of them."""
    front_end = FrontEnd(scenario)
    link.configure(scenario.radar)
    elements, started = list(range(front_end.receiver.size)), time.perf_counter()
    for seq in range(scenario.scans):
        scan, truth = front_end.scan(seq, elements)
        if realtime:
            time.sleep(max(started + seq * scenario.radar.scan_period_s - time.perf_counter(), 0))
        sent = time.perf_counter()
        decision = link.step(scan)
        yield Record(truth, decision, time.perf_counter() - sent)
        elements = decision.next.elements


def rivals(scenario: Scenario) -> dict[str, Scenario]:
    """The same scene for each other selector that can run it, and for the full array."""
    radar, elements = scenario.radar, len(scenario.radar.array.positions())
    names = ["auto", "exhaustive", "greedy", "random", "fixed"]
    if math.comb(elements, radar.subarray_size) > MAX_SUBARRAYS:
        names.remove("exhaustive")
    changes: dict[str, dict[str, object]] = {
        name: {"selector": name} for name in names if name != radar.selector
    }
    changes["full array"] = {"selector": "greedy", "subarray_size": elements}
    return {
        name: scenario.changed(radar=radar.changed(fixed_elements=None, **keys))
        for name, keys in changes.items()
    }
