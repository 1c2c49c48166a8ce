"""The error in direction that each method's subarray then gives."""

from functools import cache, partial

import numpy as np

from cogradar import Radar
from cogradar.types import ComplexArray, FloatArray, IndexArray
from cogradar_simulator.figures import FINE_RMSE, GROSS, RMSE, TEST_SNR, Axis, Row
from cogradar_training.labels import best_subarrays
from cogradar_training.papers import cases
from cogradar_training.papers.beamscan import errors_deg
from cogradar_training.papers.lab import Lab, Tables
from cogradar_training.papers.methods import (
    LOOP,
    Baselines,
    Builder,
    direction_of,
    loop_step,
    network_method,
    svm_method,
)
from cogradar_training.papers.statistics import error_row
from cogradar_training.papers.trials import Trials
from cogradar_training.progress import silently
from cogradar_training.scenes import World
from cogradar_training.scoring import costs

BEST, FULL = "best subarray", "full array"
_SNR_OVER_TIME_DB = (0, 0, 10, 10, 20, 20, 10, 10, 0, 0)
_SCANS_PER_BLOCK = 5


def learners(lab: Lab, case: str) -> dict[str, Builder]:
    recipe = cases.paper_recipe(lab, case, [20])
    return {
        "CNN, 20 dB": lambda: network_method(lab.model(recipe)),
        "SVM, 20 dB": partial(svm_method, lab, recipe),
    }


def loop_errors(
    world: World, first: ComplexArray, second: ComplexArray, directions: FloatArray
) -> FloatArray:
    """The errors of the default loop's own estimate, on the scan after a full one."""
    radar, found = Radar(world.radar), []
    for scans in zip(first, second, strict=True):
        radar.reset()
        found.append([direction_of(loop_step(radar, world, scan)) for scan in scans][-1])
    return errors_deg(np.array(found), directions)


def error_rows(
    trials: Trials, baselines: Baselines, choices: dict[str, list[IndexArray]]
) -> list[Row]:
    """For each method's `choices` and for the default loop, the errors on a second scan."""
    lab, world = trials.lab, trials.world

    def measure(label: str) -> list[Row]:
        rows = []
        for step in lab.track(range(len(trials.levels)), f"Estimating with {label}"):
            level = trials.levels[step]
            second = trials.scan(trials.at(level), f"second {level}")
            row: Row = {"method": label, "snr_db": level}
            if label == LOOP:
                errors = loop_errors(world, trials.first_scans(level), second, trials.directions)
            else:
                chosen = choices[label][step]
                errors = errors_deg(baselines.beam_scan(second, chosen), trials.directions)
                if world.view.angles == 1:  # In 2-D the bound is infinite on the horizon.
                    bounds = 10 ** (costs(world, trials.at(level), chosen) / 10)
                    row["bound_deg"] = np.degrees(np.sqrt(bounds.mean() / world.ranges.snapshots))
            rows.append(row | error_row(errors))
        return rows

    return [
        row
        for label in (*choices, LOOP)
        for row in lab.once(f"{trials.name} rmse {label}", partial(measure, label))
    ]


def against_snr(case: str, lab: Lab) -> Tables:
    """Choose on a full scan; then estimate from a second scan, on the chosen elements alone."""
    world = cases.world_of(case)
    trials, baselines = Trials(lab, case, world), Baselines(lab, case, world)
    everything = np.tile(world.switch.members, (len(trials.scenes), 1))
    builders = learners(lab, case) | baselines.builders()
    choices = {label: trials.choices(label, build) for label, build in builders.items()}
    choices |= {BEST: [trials.best] * len(trials.levels), FULL: [everything] * len(trials.levels)}

    rows = error_rows(trials, baselines, choices)
    title = f"DoA error: {cases.title(case)}"
    lab.album.lines(f"rmse-{world.view.angles}d", title, rows, TEST_SNR, RMSE, GROSS, FINE_RMSE)
    return {title: rows}


def over_time(lab: Lab) -> Tables:
    """The target jumps after each block of 5 scans, whose first is full. The other 4 are scored.

    The default loop is told nothing of the blocks. It takes full scans when it sees fit.
    """
    world, runs = cases.world_of("uca20"), lab.pick(2, 200, 2000)
    baselines = Baselines(lab, "uca20", world)

    @cache
    def block(number: int) -> tuple[FloatArray, list[ComplexArray]]:
        rng = lab.rng(f"block {number}")
        scenes = world.draw(runs, rng, _SNR_OVER_TIME_DB[number])
        scans = [world.covariances(scenes, rng) for _ in range(_SCANS_PER_BLOCK)]
        return scenes.directions[:, 0], scans

    def measure(label: str) -> list[Row]:
        method = builders[label]() if label in builders else None
        radars = [Radar(world.radar) for _ in range(runs * (label == LOOP))]
        rows = []
        for number in lab.track(range(len(_SNR_OVER_TIME_DB)), f"Playing with {label}"):
            directions, scans = block(number)
            if label == LOOP:
                pairs = (zip(radars, scan, strict=True) for scan in scans)
                found = [[direction_of(loop_step(r, world, c)) for r, c in p] for p in pairs][1:]
            else:
                chosen: IndexArray | None = method(scans[0]) if method else None
                if label == BEST:
                    chosen = best_subarrays(world, world.place(directions), silently)
                found = [list(baselines.beam_scan(scan, chosen)) for scan in scans[1:]]
            start = number * _SCANS_PER_BLOCK * world.ranges.snapshots
            row = {"method": label, "snapshot": start, "snr_db": _SNR_OVER_TIME_DB[number]}
            rows.append(row | error_row(errors_deg(np.array(found), directions).ravel()))
        return rows

    builders = learners(lab, "uca20") | baselines.builders()
    rows = [
        row
        for label in (*builders, BEST, FULL, LOOP)
        for row in lab.once(f"over time {label}", partial(measure, label))
    ]
    title = f"DoA error over time at 0, 10, 20, 10 and 0 dB: {cases.title('uca20')}"
    time = Axis("snapshot", "First snapshot of the block")
    lab.album.lines("rmse-time", title, rows, time, RMSE, GROSS, FINE_RMSE)
    return {title: rows}
