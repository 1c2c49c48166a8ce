"""A study's folder: each finished run, the tidy tables, and the plots."""

import csv
import itertools
import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from cogradar import ConfigError
from cogradar_recordings.outputs import Outputs, require_writable, write_whole
from cogradar_simulator.scan_table import csv_rows
from cogradar_simulator.studies.results import StudyResults
from cogradar_simulator.studies.rows import Row, aligned
from cogradar_simulator.studies.study import Run

_FILES = ("runs.csv", "summary.csv", "accuracy.png", "cost.png")
_FIGURES = TypeAdapter(Annotated[dict[str, int | float | None], Field(min_length=1)])
_ADVICE = "choose another folder, or pass --force (force=True in Python)"


class Folder:
    """The tables are rewritten only by a study that has every row of them, or with `replace`."""

    def __init__(self, path: Path, runs: Sequence[Run], replace: bool) -> None:
        self._path, self._finished = path, path / "finished-v1"
        self._runs, self._replace = runs, replace
        if not self._finished.is_dir():
            if not replace and any((path / name).exists() for name in _FILES):
                raise ConfigError(f"{path} holds results that no study wrote; {_ADVICE}")
        elif set(self._versions()).difference(*map(_stems, runs)):
            self._require_every_row()  # Otherwise the missing rows may be about to run again.
        require_writable(self._finished)

    def figures(self, run: Run) -> Row | None:
        """None if the run has not finished, or its file is damaged."""
        return self._read(run.key) or self._read(run.first_key)

    def keep(self, key: str, figures: Row) -> None:
        write_whole(self._finished / f"{key}.json", json.dumps(figures).encode())

    def write(self, rows: Sequence[Row], results: StudyResults) -> None:
        from cogradar_simulator.studies.plots import accuracy_figure, cost_figure

        paths, summary = [self._path / name for name in _FILES], results.summary
        with Outputs(*paths, replace=True) as outputs:
            for path, table in zip(paths[:2], (aligned(rows), summary), strict=True):
                with csv_rows(outputs, path) as write:
                    for row in table:
                        write(row)
            for path, draw in zip(paths[2:], (accuracy_figure, cost_figure), strict=True):
                with outputs.open(path) as file:
                    draw(summary, results.title).savefig(file, format="png", dpi=120)
            self._require_every_row()

    def _read(self, key: str) -> Row | None:
        with suppress(FileNotFoundError, ValidationError):
            return _FIGURES.validate_json((self._finished / f"{key}.json").read_bytes())
        return None

    def _versions(self) -> dict[str, list[str]]:
        """The keys on disk, by their stems. A run has a key for each version of its function."""
        keys = defaultdict(list)
        for path in self._finished.glob("*.json"):
            keys[path.stem.partition("-")[0]].append(path.stem)
        return keys

    def _require_every_row(self) -> None:
        """The row of an earlier version of a function may go, since its run stays on disk."""
        if self._replace or not (path := self._path / _FILES[0]).is_file():
            return
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            rows = {_filled(row) for row in csv.DictReader(file)} - {frozenset()}
        versions = self._versions()
        for run in self._runs:
            for key in itertools.chain(*(versions[stem] for stem in _stems(run))):
                rows.discard(_filled(run.row(self._read(key) or {})))
        if rows:
            raise ConfigError(
                f"{path} holds {len(rows)} runs that are not this study's; {_ADVICE} to replace "
                "the tables and plots"
            )


def _stems(run: Run) -> set[str]:
    return {key.partition("-")[0] for key in (run.key, run.first_key)}


def _filled(row: Row) -> frozenset[tuple[str, str]]:
    return frozenset((key, str(cell)) for key, cell in row.items() if cell not in (None, ""))
