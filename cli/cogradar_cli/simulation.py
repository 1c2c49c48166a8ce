"""`demo` and `simulate`."""

import json
import secrets
from contextlib import suppress
from typing import cast

from threadpoolctl import threadpool_limits

from cogradar import Decision
from cogradar_cli.score_table import score_table
from cogradar_cli.terminal import out, progress_bar
from cogradar_simulator import RadarClient, Scenario, Score, ServiceError, play, score
from cogradar_simulator.client import Transport
from cogradar_simulator.run import rivals


class Simulation:
    def __init__(
        self,
        name: str,
        seed: int | None,
        transport: str,
        realtime: bool,
        compare: bool,
        as_json: bool,
    ) -> None:
        self._name, self._scenario = name, Scenario.load(name)
        if seed is not None:
            self._reseed(seed)
        self._transport, self._realtime = cast(Transport, transport), realtime
        self._compare, self._as_json = compare, as_json

    def run(self, url: str, repeat: bool = False) -> None:
        # A name of its own, so that a run never resets someone's radar.
        name = f"simulation-{secrets.token_hex(4)}"
        with RadarClient(name, url, self._transport) as client, threadpool_limits(1):
            try:
                self._report(client)
                while repeat:
                    self._reseed(self._scenario.seed + 1)
                    self._report(client)
            finally:
                with suppress(ServiceError):
                    client.delete()

    def _reseed(self, seed: int) -> None:
        radar = self._scenario.radar.changed(seed=seed)
        self._scenario = self._scenario.changed(seed=seed, radar=radar)

    def _report(self, client: RadarClient) -> None:
        scenario, selector = self._scenario, self._scenario.radar.selector
        own = _play(selector, scenario, client, self._realtime)
        others = rivals(scenario) if self._compare else {}
        compared = {name: _play(name, each, client, False) for name, each in others.items()}
        if self._as_json:
            result = {"scenario": self._name, "seed": scenario.seed, "transport": self._transport}
            result |= own.model_dump()
            if compared:
                result["compare"] = {name: each.model_dump() for name, each in compared.items()}
            print(json.dumps(result), flush=True)
        else:
            radar = scenario.radar
            out.print(scenario.description or self._name, style="bold")
            out.print(
                f"{radar.array.kind.upper()}, {radar.subarray_size} of "
                f"{len(radar.array.positions())} elements, {radar.task.kind}; "
                f"{scenario.scans} scans of {scenario.snapshots} snapshots "
                f"over {self._transport}; seed {scenario.seed}"
            )
            out.print(score_table({selector: own} | compared))


def _play(label: str, scenario: Scenario, client: RadarClient, realtime: bool) -> Score:
    records = []
    with progress_bar() as bar:
        task = bar.add_task(label, total=scenario.scans, note="waiting for the service")
        for record in play(scenario, client, realtime):
            records.append(record)
            bar.update(task, advance=1, note=_note(record.decision))
        bar.update(task, note="scoring")
        return score(scenario, records)


def _note(decision: Decision) -> str:
    found = " ".join(f"{target.azimuth_deg:.2f}°" for target in decision.targets[:2])
    return f"{found if decision.status == 'ok' else decision.status} on {decision.elements!s:.28}"
