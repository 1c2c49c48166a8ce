"""A study's folder: each finished run, the tidy tables, and the plots."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.special import stdtrit

from cogradar import ConfigError
from cogradar_recordings.outputs import require_writable, write_whole
from cogradar_simulator.figures import GROSS, RMSE, Album, Axis, Row
from cogradar_simulator.scan_table import csv_rows
from cogradar_simulator.studies.study import AXES, Run

_LABELS = dict(zip(AXES, ("SNR (dB)", "K", "Selector", "Refresh"), strict=True))
_COST = (
    Axis("unanswered_percent", "Scans unanswered (%)"),
    Axis("full_scan_percent", "Full scans (%)"),
)
_SINR = (Axis("sinr_db", "SINR (dB)"), Axis("sinr_loss_db", "Loss to the best K elements (dB)"))


class Results:
    def __init__(self, folder: Path) -> None:
        self._folder, self._finished = folder, folder / "finished-v1"
        ours = ("runs.csv", "summary.csv", "accuracy.png", "cost.png")
        if not self._finished.is_dir() and any((folder / name).exists() for name in ours):
            raise ConfigError(f"{folder} holds results that no study wrote; choose a new --out")
        require_writable(self._finished)

    def holds(self, run: Run) -> bool:
        return (self._finished / f"{run.key}.json").exists()

    def keep(self, key: str, figures: Row) -> None:
        write_whole(self._finished / f"{key}.json", json.dumps(figures).encode())

    def write(self, runs: Sequence[Run], title: str) -> list[Row]:
        """Returns the summary: a row for each setting, over its seeds."""
        settings: dict[tuple[object, ...], list[Row]] = {}
        with csv_rows(self._folder / "runs.csv") as write:
            for run in runs:
                figures = json.loads((self._finished / f"{run.key}.json").read_bytes())
                write(run.labels | figures)
                settings.setdefault(tuple(run.labels[axis] for axis in AXES), []).append(figures)
        summary = [
            dict(zip(AXES, key, strict=True)) | _over_seeds(rows) for key, rows in settings.items()
        ]
        with csv_rows(self._folder / "summary.csv") as write:
            for row in summary:
                write(row)
        self._plot(summary, title)
        return summary

    def _plot(self, summary: list[Row], title: str) -> None:
        varied = [axis for axis in AXES if len({row[axis] for row in summary}) > 1]
        across, *others = varied or ["subarray_size"]
        names = {"subarray_size": "K = {}"}
        rows = [
            row | {"series": ", ".join(names.get(a, "{}").format(row[a]) for a in others) or "mean"}
            for row in summary
        ]
        accuracy = _SINR if any(row["sinr_db"] is not None for row in rows) else (RMSE, GROSS)
        for name, panels in [("accuracy", accuracy), ("cost", _COST)]:
            axis, heading = Axis(across, _LABELS[across]), f"{title}: means and 95% intervals"
            Album(self._folder).lines(name, heading, rows, axis, *panels, by="series")


def _over_seeds(runs: list[Row]) -> Row:
    """Means with Student's 95% intervals. Root mean squares are averaged as squares."""
    summary: Row = {"seeds": len(runs)}
    for name in runs[0]:
        power = 2 if name.endswith("_deg") else 1
        values = np.array([run[name] for run in runs if run[name] is not None], float) ** power
        ends: list[float | None] = [None] * 3
        if count := len(values):
            ends[0] = float(values.mean() ** (1 / power))
        if count > 1:
            half = stdtrit(count - 1, 0.975) * values.std(ddof=1) / np.sqrt(count)
            least = -np.inf if name.endswith("_db") else 0
            ends[1:] = (
                np.maximum(values.mean() + np.array([-half, half]), least) ** (1 / power)
            ).tolist()
        summary |= dict(zip((name, f"{name}_low", f"{name}_high"), ends, strict=True))
    return summary
