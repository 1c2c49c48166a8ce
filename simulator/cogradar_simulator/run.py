"""Playing a scenario against a radar."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from cogradar import Decision, ModelStore, Radar, RadarConfig, Scan
from cogradar.messages.config import SELECTORS
from cogradar.messages.decision import RadarState
from cogradar.messages.link import Commands, Link
from cogradar.selection.search import most_enumerated
from cogradar_simulator.front_end import FrontEnd, Truth
from cogradar_simulator.scenario import Scenario

_CATCH_UP_S = 0.1
"""After a longer hold-up, a paced run carries on from where it is, and does not rush."""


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


def play(scene: Scenario | FrontEnd, link: Link, realtime: bool = False) -> Iterator[Record]:
    """Reset the radar, then scan the elements that it commands."""
    front_end = FrontEnd(scene) if isinstance(scene, Scenario) else scene
    scenario = front_end.scenario
    first = link.configure(scenario.radar).next.elements
    commands, due = Commands(first, scenario.hardware.command_lag_scans), time.perf_counter()
    for seq in range(scenario.scans):
        scan, truth = front_end.scan(seq, commands.elements)
        if realtime:
            time.sleep(max(due - (now := time.perf_counter()), 0))
            due = max(due, now - _CATCH_UP_S) + scenario.radar.scan_period_s
        sent = time.perf_counter()
        decision = link.step(scan)
        yield Record(truth, decision, time.perf_counter() - sent)
        commands.take(decision)


def rivals(scenario: Scenario) -> dict[str, Scenario]:
    """The same scene for each other selector that can run it, and for the full array."""
    radar, switch = scenario.radar, scenario.radar.wiring()
    radars = {
        name: radar.changed(selector=name, fixed_elements=None)
        for name in SELECTORS
        if name != radar.selector
        and (name != "exhaustive" or switch.count <= most_enumerated(switch))
    }
    radars["full array"] = radar.full_array()
    return {name: scenario.changed(radar=each) for name, each in radars.items()}
