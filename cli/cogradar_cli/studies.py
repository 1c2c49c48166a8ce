"""`sweep`."""

import json
from contextlib import closing
from pathlib import Path

from cogradar_cli.terminal import err, out, print_rows, track
from cogradar_simulator.studies.results import Results
from cogradar_simulator.studies.study import AXES, Study
from cogradar_simulator.studies.workers import locally, on_cluster

_SHOWN = (*AXES, "rmse_deg", "bound_deg", "sinr_loss_db", "full_scan_percent")


def run_study(
    file: Path,
    folder: Path | None,
    workers: int | None,
    scheduler: str | None,
    replace: bool,
    models: list[Path],
    seed: int | None,
    as_json: bool,
) -> None:
    study = Study.from_file(file)
    study = study if seed is None else study.changed(seed=seed)
    runs = study.runs(file.parent, tuple(each.resolve() for each in models))
    results = Results(folder := folder or Path(f"{file.stem}-results"), runs, replace)
    waiting = list({run.key: run for run in runs if not results.figures(run)}.values())
    err.print(f"{len(runs)} runs, of which {len(waiting)} are still to do.")
    finished = on_cluster(waiting, scheduler) if scheduler else locally(waiting, workers)
    with closing(finished):
        for _, (key, figures) in zip(track(range(len(waiting)), "Runs"), finished, strict=True):
            results.keep(key, figures)
    summary = results.write(file.stem)
    if as_json:
        print(json.dumps(summary))
        return
    shown = [{key: row[key] for key in _SHOWN if row[key] is not None} for row in summary]
    print_rows(f"Means over {study.seeds} seeds", shown)
    out.print(f"Tables, intervals and plots are in {folder}", soft_wrap=True)
