"""`demo` and `simulate`."""

import json
import os
import sys
import webbrowser
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from rich import box
from rich.table import Table
from threadpoolctl import threadpool_limits

from cogradar import Decision
from cogradar_cli.terminal import err, out, progress_bar
from cogradar_recordings.outputs import reserve
from cogradar_recordings.sigmf import sigmf_paths
from cogradar_simulator import FrontEnd, RadarClient, Scenario, Score, play, score
from cogradar_simulator.client import Transport, borrowed_radar
from cogradar_simulator.recorder import write_sigmf
from cogradar_simulator.run import Record, rivals
from cogradar_simulator.scan_table import csv_rows, record_cells
from cogradar_simulator.score_sheet import score_notes, score_rows, setting
from cogradar_simulator.stage import Stage


@dataclass(frozen=True)
class Outputs:
    report: Path | None = None
    csv: Path | None = None
    record: Path | None = None
    replace: bool = False

    def write(
        self, title: str, scenario: Scenario, records: list[Record], scores: dict[str, Score]
    ) -> None:
        with csv_rows(self.csv) as write:
            for record in records if self.csv else ():
                write(record_cells(record))
        if self.report:
            from cogradar_simulator.report import report

            self.report.write_text(report(title, scenario, records, scores), encoding="utf-8")
        if self.record:
            write_sigmf(scenario, self.record)


class Simulation:
    def __init__(
        self,
        name: str,
        seed: int | None,
        transport: Transport,
        realtime: bool,
        compare: bool,
        as_json: bool,
        outputs: Outputs | None = None,
    ) -> None:
        self._name, self._scenario = name, Scenario.load(name).seeded(seed)
        self._transport, self._realtime = transport, realtime
        self._compare, self._as_json = compare, as_json
        self._outputs = outputs = outputs or Outputs()
        recorded = sigmf_paths(outputs.record) if outputs.record else ()
        reserve(outputs.report, outputs.csv, *recorded, replace=outputs.replace)

    def demonstrate(self, models: list[Path], live: bool) -> None:
        from cogradar_service.child import running_service

        with running_service(models) as url:
            if live or not self._as_json:
                err.print(f"The dashboard is at {url}", soft_wrap=True)
            # A page that was opened for someone should not go dark after a few seconds.
            watched = not self._as_json and _has_screen() and webbrowser.open(url)
            self.run(url, "demo", None, live or watched)

    def run(self, url: str, name: str | None, token: str | None, live: bool) -> None:
        """The first pass is scored. If `live`, more follow, and the page may change them."""
        with (
            borrowed_radar(name, url, self._transport, token) as client,
            closing(Stage(client.address, Path(self._name).stem, self._scenario, live)) as stage,
            threadpool_limits(1),
        ):
            records = self._perform(stage, client)
            if stage.scenario is self._scenario:
                self._report(client, records)
            if live:
                err.print("It plays on for the dashboard. Ctrl-C ends it.")
            while live:
                stage.scenario = stage.scenario.seeded(stage.scenario.seed + 1)
                self._perform(stage, client)

    def _perform(self, stage: Stage, client: RadarClient) -> list[Record]:
        front_end = FrontEnd(stage.scenario)
        records = play(front_end, client, self._realtime)
        shown = stage.show(records, front_end) if self._realtime else records
        return _collect(stage.name, stage.scenario, shown, client)

    def _report(self, client: RadarClient, records: list[Record]) -> None:
        scenario, gaps = self._scenario, [vars(gap) for gap in client.gaps]
        scores = {scenario.radar.selector: (own := score(scenario, records))}
        for name, rival in rivals(scenario).items() if self._compare else ():
            scores[name] = score(rival, _collect(name, rival, play(rival, client), client))
        title = scenario.description or self._name
        self._outputs.write(title, scenario, records, scores)
        if self._as_json:
            result = {"scenario": self._name, "seed": scenario.seed, "transport": self._transport}
            compared = {name: each.model_dump() for name, each in list(scores.items())[1:]}
            extras = {"gaps": gaps} | ({"compare": compared} if compared else {})
            print(json.dumps(result | own.model_dump() | extras), flush=True)
            return
        out.print(title, style="bold")
        out.print(f"{setting(scenario)}; over {self._transport}")
        table = Table(box=box.SIMPLE_HEAD, padding=(0, int(len(scores) < 3)), show_edge=False)
        table.add_column(no_wrap=True)
        for name in scores:
            table.add_column(name, justify="right", overflow="fold")
        for row in score_rows(scores.values()):
            table.add_row(*row)
        out.print(table)
        out.print(" ".join(score_notes(own)))


def _has_screen() -> bool:
    display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return out.is_terminal and bool(display or sys.platform in ("darwin", "win32"))


def _collect(
    label: str, scenario: Scenario, records: Iterable[Record], client: RadarClient
) -> list[Record]:
    collected, gaps = [], len(client.gaps)
    with progress_bar() as bar:
        task = bar.add_task(label, total=scenario.scans, note="waiting for the service to warm up")
        for record in records:
            collected.append(record)
            bar.update(task, advance=1, note=_note(record.decision))
            if len(client.gaps) > gaps:
                gaps += 1
                err.print(f"The service was away: {client.gaps[-1]}.", soft_wrap=True)
    return collected


def _note(decision: Decision) -> str:
    found = " ".join(f"{target.azimuth_deg:.2f}°" for target in decision.targets[:2])
    return f"{found if decision.status == 'ok' else decision.status} on {decision.elements!s:.28}"
