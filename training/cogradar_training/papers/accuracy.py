"""How often each method finds the best subarray."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cogradar_simulator.figures import GROSS, RMSE, TEST_SNR, Axis, Row
from cogradar_training.papers import cases, published
from cogradar_training.papers.beamscan import errors_deg
from cogradar_training.papers.lab import Lab, Tables
from cogradar_training.papers.methods import (
    LOOP,
    Baselines,
    Builder,
    loop_method,
    network_method,
    svm_method,
)
from cogradar_training.papers.rmse import loop_errors
from cogradar_training.papers.statistics import error_row
from cogradar_training.papers.trials import NEAR_DB, Trials, choice_row

CASES = ("uca20", "uca45", "rda49", "rda16")
_MIXED = [[15, 20, 25, 30], [10, 15, 20, 25, 30]]
_OPTIMAL = Axis("optimal_percent", "Choices that are optimal (%)")
_NEAR = Axis("near_percent", f"Choices within {NEAR_DB} dB (%)")


def _training_levels(lab: Lab, case: str) -> Sequence[Sequence[cases.Level]]:
    whole: list[Sequence[cases.Level]] = [
        *([level] for level in published.TRAINING_LEVELS),
        *_MIXED,
    ]
    fewer: list[Sequence[cases.Level]] = [[10], [20], ["inf"], _MIXED[0]]
    return lab.pick([[20]], whole if case == "uca20" else fewer, whole)


def against_snr(case: str, lab: Lab) -> Tables:
    world, fits = cases.world_of(case), []
    networks: dict[str, Builder] = {}
    machines: dict[str, Builder] = {}
    for levels in _training_levels(lab, case):
        recipe, snr = cases.paper_recipe(lab, case, levels), "+".join(map(str, levels))
        model = lab.model(recipe)
        networks[f"CNN, {snr} dB"] = partial(network_method, model)
        if len(levels) == 1 and (case == "uca20" or (case, snr) == ("rda16", "20")):
            machines[f"SVM, {snr} dB"] = partial(svm_method, lab, recipe)
        accuracy = model.card.accuracy
        assert accuracy is not None
        assert recipe.data is not None
        fits.append(
            {
                "training_snr_db": snr,
                "scans": recipe.data.scans,
                "classes": len(model.card.classes),
                "epochs": accuracy.epochs,
                "training_percent": 100 * accuracy.training,
                "validation_percent": 100 * accuracy.validation,
            }
            | _published_fit(case, levels)
        )
    own = lab.model(cases.own_recipe(lab, case))
    others: dict[str, Builder] = {"CNN, fresh scans": partial(network_method, own)}
    others |= Baselines(lab, case, world).builders() | {LOOP: partial(loop_method, world)}

    trials, rows = Trials(lab, case, world), []
    for group, methods in {"cnn": networks, "svm": machines, "baselines": others}.items():
        own_rows = [
            {"method": label, "snr_db": level} | choice_row(trials.losses_db(chosen))
            for label, build in methods.items()
            for level, chosen in zip(trials.levels, trials.choices(label, build), strict=True)
        ]
        if own_rows:
            title = f"Choosing the subarray: {cases.title(case)}"
            lab.album.lines(f"accuracy-{case}-{group}", title, own_rows, TEST_SNR, _OPTIMAL, _NEAR)
        rows += own_rows
    return {"Training and validation accuracy": fits, "Accuracy on new directions": rows}


def _published_fit(case: str, levels: Sequence[cases.Level]) -> Row:
    if len(levels) > 1:
        return {}
    index = published.TRAINING_LEVELS.index(levels[0])
    return {
        "published_training": published.TRAINING_PERCENT[case][index],
        "published_validation": published.VALIDATION_PERCENT[case][index],
    }


def moved_target(lab: Lab) -> Tables:
    """Choose at 15 dB, move the target, and judge the choice where the target is now."""
    case, snr_db = "uca20-k5", 15
    world = cases.world_of(case)
    before, baselines = Trials(lab, case, world), Baselines(lab, case, world)
    before.levels = [snr_db]
    model = lab.model(cases.paper_recipe(lab, case, [snr_db]))
    builders: dict[str, Builder] = {"CNN": partial(network_method, model), **baselines.builders()}
    builders[LOOP] = partial(loop_method, world)
    choices = {label: before.choices(label, build)[0] for label, build in builders.items()}

    def measure(move_deg: float) -> list[Row]:
        moved = before.directions + np.radians([move_deg, 0])
        scenes = world.place(moved, np.full(len(moved), snr_db))
        after, rows = Trials(lab, f"{case} moved {move_deg}", world, scenes), []
        second = after.scan(scenes, "second")
        for label, chosen in choices.items():
            if label == LOOP:
                errors = loop_errors(world, before.first_scans(snr_db), second, moved)
            else:
                errors = errors_deg(baselines.beam_scan(second, chosen), moved)
            row = {"method": label, "move_deg": move_deg} | choice_row(after.losses_db(chosen))
            rows.append(row | error_row(errors))
        return rows

    moves = lab.pick([0, 2], [0, 1, 2, 5, 10])
    rows = [row for move in moves for row in lab.once(f"moved {move}", partial(measure, move))]
    title = f"A target that moves between scans: {cases.title(case)}, {snr_db} dB"
    loss = Axis("mean_loss_db", "Bound over the best bound (dB)")
    lab.album.lines("moved-target", title, rows, Axis("move_deg", "Move (°)"), loss, RMSE, GROSS)
    return {title: rows}
