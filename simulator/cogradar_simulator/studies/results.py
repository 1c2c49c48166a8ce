"""A study's folder: each finished run, the tidy tables, and the plots."""

import itertools
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError
from scipy.special import stdtrit

from cogradar import ConfigError
from cogradar_recordings.outputs import Outputs, require_writable, write_whole
from cogradar_simulator.figures import GROSS, RMSE, Album, Axis, Row
from cogradar_simulator.scan_table import csv_rows
from cogradar_simulator.studies.study import AXES, Run

_LABELS = dict(zip(AXES, ("SNR (dB)", "K", "Selector", "Refresh"), strict=True))
_COST = (
    Axis("unanswered_percent", "Scans unanswered (%)"),
    Axis("full_scan_percent", "Full scans (%)"),
)
_SINR = (Axis("sinr_db", "SINR (dB)"), Axis("sinr_loss_db", "Loss to the best K elements (dB)"))
_FILES = ("runs.csv", "summary.csv", "accuracy.png", "cost.png")
_FIGURES = TypeAdapter(Annotated[dict[str, int | float | None], Field(min_length=1)])


class Results:
    """The tables are rewritten only by a study that has every row of them, or with `replace`."""

    def __init__(self, folder: Path, runs: Sequence[Run], replace: bool) -> None:
        self._folder, self._finished = folder, folder / "finished-v1"
        self._runs, self._replace = runs, replace
        if not self._finished.is_dir():
            if not replace and any((folder / name).exists() for name in _FILES):
                raise ConfigError(
                    f"{folder} holds results that no study wrote; choose a new --out, or "
                    "pass --force"
                )
        elif {path.stem for path in self._finished.glob("*.json")}.difference(
            *((run.key, run.first_key) for run in runs)
        ):
            self._require_every_row()  # Otherwise the missing rows may be about to run again.
        require_writable(self._finished)

    def figures(self, run: Run) -> Row | None:
        """None if the run has not finished, or its file is damaged."""
        for key in (run.key, run.first_key):
            with suppress(FileNotFoundError, ValidationError):
                return _FIGURES.validate_json((self._finished / f"{key}.json").read_bytes())
        return None

    def keep(self, key: str, figures: Row) -> None:
        write_whole(self._finished / f"{key}.json", json.dumps(figures).encode())

    def write(self, title: str) -> list[Row]:
        """Returns the summary: a row for each setting, over its seeds."""
        paths, summary = [self._folder / name for name in _FILES], []
        with Outputs(*paths, replace=True) as outputs:
            with csv_rows(outputs, paths[0]) as write:
                for _, group in itertools.groupby(self._runs, lambda run: id(run.setting)):
                    seeds = []
                    for run in group:
                        if (figures := self.figures(run)) is None:
                            raise ConfigError(f"a run is gone from {self._finished}; run again")
                        write(_row(run, figures))
                        seeds.append(figures)
                    summary.append(run.setting.labels | _over_seeds(seeds))
            with csv_rows(outputs, paths[1]) as write:
                for row in summary:
                    write(row)
            self._plot(Album(self._folder, save=outputs.write), summary, title)
            self._require_every_row()
        return summary

    def _require_every_row(self) -> None:
        if self._replace or not (path := self._folder / _FILES[0]).is_file():
            return
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            rows = {line.strip() for line in itertools.islice(file, 1, None)} - {""}
        for run in self._runs:
            if figures := self.figures(run):
                cells = _row(run, figures).values()
                rows.discard(",".join("" if cell is None else str(cell) for cell in cells))
        if rows:
            raise ConfigError(
                f"{path} holds {len(rows)} runs that are not this study's; choose a new --out, or "
                "pass --force to replace the tables and plots"
            )

    def _plot(self, album: Album, summary: list[Row], title: str) -> None:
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
            album.lines(name, heading, rows, axis, *panels, by="series")


def _row(run: Run, figures: Row) -> Row:
    return run.setting.labels | {"seed": run.seed} | figures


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
