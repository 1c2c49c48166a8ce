"""Which bound should label a line array's subarrays."""

from collections import Counter
from functools import partial

import numpy as np

from cogradar_simulator.figures import GROSS, TEST_SNR, Axis
from cogradar_training.papers import cases
from cogradar_training.papers.lab import Lab, Tables
from cogradar_training.papers.methods import Baselines, network_method
from cogradar_training.papers.rmse import error_rows
from cogradar_training.papers.trials import Trials

_LEVELS = [-15, -10, -5, 0, 10]
"""The three bounds part only near the threshold, so the networks train on both sides of it."""


def compare_bounds(lab: Lab) -> Tables:
    world = cases.world_of("ula10")
    trials, baselines = Trials(lab, "ula10", world), Baselines(lab, "ula10", world)
    trials.levels = lab.pick([-10, 10], _LEVELS)
    builders = baselines.builders()
    for bound in ("wwb", "bzb", "crb"):
        model = lab.model(cases.paper_recipe(lab, "ula10", _LEVELS, bound))
        builders = {f"CNN, {bound.upper()}": partial(network_method, model), **builders}
    choices = {label: trials.choices(label, build) for label, build in builders.items()}

    errors = error_rows(trials, baselines, choices)
    for row in errors:
        for end in ("", "_low", "_high"):
            row[f"mse_deg2{end}"] = row[f"rmse_deg{end}"] and row[f"rmse_deg{end}"] ** 2
        if row["method"] in choices:
            chosen = choices[row["method"]][trials.levels.index(row["snr_db"])].tolist()
            row["usual_subarray"] = Counter(map(tuple, chosen)).most_common(1)[0][0]
    shares = [
        {"method": label, "element": element, "chosen_percent": 100 * float(share)}
        for label, chosen in choices.items()
        if label.startswith(("CNN", "one random"))
        for element, share in enumerate(
            np.bincount(np.ravel(chosen), minlength=10) / (len(chosen) * len(trials.scenes))
        )
    ]
    title = f"Labels by three bounds: {cases.title('ula10')}"
    often = Axis("chosen_percent", "Scans that choose it, over all SNRs (%)")
    lab.album.lines("bounds-elements", title, shares, Axis("element", "Element"), often)
    mse = Axis("mse_deg2", "MSE (square degrees)", log=True)
    lab.album.lines("bounds-mse", title, errors, TEST_SNR, mse, GROSS)
    return {"How often each element is chosen": shares, "Error against SNR": errors}
