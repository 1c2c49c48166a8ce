"""A CSV row for each scan. No cell holds free text, so a spreadsheet finds nothing to run."""

import csv
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from cogradar import Decision
from cogradar_recordings.outputs import Outputs
from cogradar_simulator.run import Record

Cells = dict[str, object]
_TARGET = ("azimuth_deg", "azimuth_std_deg", "elevation_deg", "elevation_std_deg", "snr_db")


def decision_cells(decision: Decision) -> Cells:
    """The strongest target's columns are empty unless the status is ok."""
    target = decision.targets[0] if decision.status == "ok" else None
    return {
        "seq": decision.seq,
        "status": decision.status,
        "scan": decision.scan,
        "elements": " ".join(map(str, decision.elements)),
        "targets": len({each.source for each in decision.targets}),
        "interferers": len({each.source for each in decision.interferers}),
        **{column: getattr(target, column, None) for column in _TARGET},
        "sinr_db": decision.sinr_db,
        "next_reason": decision.next.reason,
        "next_selector": decision.next.selector,
    }


def record_cells(record: Record) -> Cells:
    """The truth is that of the target nearest to the answer."""
    cells, truth = decision_cells(record.decision), record.truth
    true = np.degrees(truth.directions[: truth.targets]).tolist() or [[None, None]]
    if truth.targets and record.decision.status == "ok":
        found = record.decision.targets[0].azimuth_deg
        true.sort(key=lambda direction: abs((direction[0] - found + 180) % 360 - 180))
    return cells | {
        "time_s": truth.time_s,
        "true_azimuth_deg": true[0][0],
        "true_elevation_deg": true[0][1],
        "latency_ms": 1e3 * record.latency_s,
    }


@contextmanager
def csv_rows(outputs: Outputs, path: Path | None) -> Iterator[Callable[[Cells], None]]:
    """Yields a function that writes a row, under the first row's header. No path, no file."""
    if path is None:
        yield lambda cells: None
        return
    with outputs.open(path, text=True) as file:
        writer, started = csv.writer(file), False

        def write(cells: Cells) -> None:
            nonlocal started
            writer.writerows([cells.values()] if started else [cells, cells.values()])
            started = True

        yield write
