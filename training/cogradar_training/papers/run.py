"""Running an experiment by name."""

from collections.abc import Callable
from functools import partial

from cogradar_training.papers import accuracy, bounds, rmse, sectors, subarrays, timing
from cogradar_training.papers.lab import Lab, Tables

_RUNNERS: dict[str, Callable[[Lab], Tables]] = {
    "class-counts": subarrays.class_counts,
    "subarrays": subarrays.chosen_subarrays,
    "bounds": bounds.compare_bounds,
    **{f"accuracy-{case}": partial(accuracy.against_snr, case) for case in accuracy.CASES},
    "moved-target": accuracy.moved_target,
    "rmse-1d": partial(rmse.against_snr, "uca20"),
    "rmse-2d": partial(rmse.against_snr, "rda16"),
    "rmse-time": rmse.over_time,
    "timing": timing.time_methods,
    "sectors": sectors.data_sets,
    "sectors-cnn": partial(sectors.classify_sectors, "light-cnn"),
    "sectors-resnet": partial(sectors.classify_sectors, "resnet-50"),
}


def run(experiment: str, lab: Lab) -> Tables:
    tables = _RUNNERS[experiment](lab)
    lab.report(experiment, tables)
    return tables
