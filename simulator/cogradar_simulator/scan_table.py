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
_RANGING = ("range_m", "range_std_m", "range_rate_m_s", "range_rate_std_m_s")


def decision_cells(decision: Decision) -> Cells:
    """The strongest target's columns are empty unless the status is ok."""
    target = decision.targets[0] if decision.status == "ok" else None
    cells: Cells = {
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
    if decision.transmitters:
        cells["transmitters"] = " ".join(map(str, decision.transmitters))
        cells |= {column: getattr(target, column, None) for column in _RANGING}
    return cells


def record_cells(record: Record) -> Cells:
    """The truth is that of the target nearest to the answer: in range, or else in azimuth."""
    cells, truth = decision_cells(record.decision), record.truth
    true = dict(zip(("azimuth_deg", "elevation_deg"), np.degrees(truth.directions.T), strict=True))
    if truth.ranges_m is not None:
        true |= {"range_m": truth.ranges_m, "range_rate_m_s": truth.range_rates_m_s}
    nearest = 0
    if truth.targets and record.decision.status == "ok":
        found = record.decision.targets[0]
        misses = (true["azimuth_deg"] - found.azimuth_deg + 180) % 360 - 180
        misses = misses if found.range_m is None else true["range_m"] - found.range_m
        nearest = int(np.abs(misses[: truth.targets]).argmin())
    return {
        **cells,
        "time_s": truth.time_s,
        **{f"true_{k}": float(v[nearest]) if truth.targets else None for k, v in true.items()},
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
