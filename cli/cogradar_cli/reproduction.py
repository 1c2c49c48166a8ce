"""`reproduce`."""

import json
from pathlib import Path

from threadpoolctl import threadpool_limits

from cogradar import ConfigError
from cogradar_cli.terminal import out, print_rows, track
from cogradar_cli.training import require_train_extra
from cogradar_training.papers.catalogue import EXPERIMENTS, named
from cogradar_training.papers.lab import SIZE_NOTES, Lab

_MOST_ROWS = 150


def list_experiments(as_json: bool) -> None:
    if as_json:
        print(json.dumps(EXPERIMENTS))
        return
    for name, summary in (EXPERIMENTS | {"all": "Each of these in turn"}).items():
        print(f"{name:16}{summary}")


def reproduce(
    name: str | None, folder: Path | None, quick: bool, full: bool, seed: int, as_json: bool
) -> None:
    if name is None:
        raise ConfigError("name an experiment; cogradar reproduce --list shows them")
    experiments = named(name)
    if folder is None:
        raise ConfigError("say where the results go, with --out DIR")
    if quick and full:
        raise ConfigError("give --quick or --full, not both")
    require_train_extra()
    lab = Lab(folder, "quick" if quick else "full" if full else "standard", seed, track)
    from cogradar_training.papers.run import run

    for experiment in experiments:
        with threadpool_limits(1, "blas"):
            tables = run(experiment, lab)
        for title, rows in tables.items():
            if not as_json and len(rows) <= _MOST_ROWS:
                print_rows(f"{experiment}: {title}", rows)
    if as_json:
        print((folder / "results.json").read_text(encoding="utf-8"))
    else:
        out.print(f"{SIZE_NOTES[lab.size]}\nAll rows and figures are in {folder}", soft_wrap=True)
