"""The sector paper: its classes and data sets, and what its two networks make of them."""

from functools import partial

import numpy as np

from cogradar.selection.criteria import TIE_DB
from cogradar.types import IndexArray
from cogradar_simulator.figures import Axis, Row
from cogradar_training.course import Course
from cogradar_training.papers import published
from cogradar_training.papers.lab import Lab, Tables
from cogradar_training.papers.methods import LOOP, Baselines, loop_method, network_method
from cogradar_training.papers.statistics import percent
from cogradar_training.papers.trials import Trials
from cogradar_training.recipe import Recipe
from cogradar_training.scoring import costs

_RESNET = {"learning_rate": 3e-4, "patience": 6}
_RESNET_SHORT = {"epochs": 3, "decay_steps": None}


def _recipe(lab: Lab, network: str, data_set: str) -> Recipe:
    paper = Recipe.load("paper-ula12-k6").model_dump()
    schedule = paper["training"] | {"test_scenes": lab.pick(2, 200)}
    if network == "resnet-50":
        schedule |= _RESNET | lab.pick({}, _RESNET_SHORT, {})
    scans = published.DATA_SET_SCANS[data_set] // lab.pick(200, 1)
    return Recipe.parse(
        paper
        | {
            "name": f"{network}-{data_set}",
            "seed": lab.seed,
            "network": network,
            "classes": paper["classes"] | {"directions": lab.pick(80, 8000)},
            "data": paper["data"] | {"scans": scans, "balanced": data_set.endswith("-balanced")},
            "training": schedule | lab.pick({"epochs": 1, "folds": 2}, {}),
        }
    )


def data_sets(lab: Lab) -> Tables:
    sets = []
    with lab.album.figure(
        "sectors-data", "Training scans in each sector, in the first fold", 4
    ) as axes:
        for panel, name in zip(axes, published.DATA_SET_SCANS, strict=True):
            course = Course(_recipe(lab, "light-cnn", name), lab.track)
            data, table = course.data_set(), course.table
            assert data is not None
            assert course.test is not None
            training, validation = next(data.folds(course.recipe.training.folds, lab.rng(name)))
            counts = np.bincount(table.sectors(course.scenes)[training])
            panel.bar(np.arange(len(counts)), counts)
            panel.set(title=name, xlabel="Sector", ylabel="Scans")
            sets.append(
                {
                    "data_set": name,
                    "training": len(training),
                    "validation": len(validation),
                    "test": len(course.test),
                    "fewest_in_a_sector": int(counts.min()),
                    "most_in_a_sector": int(counts.max()),
                }
            )

    assert table.sector_starts is not None
    assert table.sector_classes is not None
    trials = Trials(lab, "sectors all", course.world, course.scenes)
    labels = table.subarrays[table.label(course.world, course.scenes)]
    summary = {
        "subarrays": course.world.switch.count,
        "sectors": len(table.sector_starts),
        "published_sectors": published.SECTORS,
        "classes": len(table.subarrays),
        "published_classes": published.SECTOR_CLASSES,
        "best_mean_sinr": _mean_sinr(trials, trials.best),
        "worst_bin_deviation_percent": max(_deviation_by_bin(trials, labels).values()),
    }
    sectors = [
        {"from_deg": round(float(np.degrees(start))), "subarray": table.subarrays[label].tolist()}
        for start, label in zip(table.sector_starts, table.sector_classes, strict=True)
    ]
    return {"Classes": [summary], "Sectors": sectors, "Data sets": sets}


def classify_sectors(network: str, lab: Lab) -> Tables:
    """Every figure is for the test fifth, which no fold has seen."""
    rows: list[Row] = []
    bins: list[Row] = []
    pairs = zip(published.DATA_SET_SCANS, published.SECTOR_PERCENT[network], strict=True)
    for name, their_percent in list(pairs)[lab.pick(-1, 0) if network == "resnet-50" else 0 :]:
        recipe = _recipe(lab, network, name)
        course, model = Course(recipe, lab.track), lab.model(recipe)
        trials = Trials(lab, f"sectors {name}", course.world, course.test)
        scans = trials.scan(trials.scenes, "test")
        chosen = network_method(model)(scans)
        assert model.card.accuracy is not None
        row = {"method": name, "epochs": model.card.accuracy.epochs, "published": their_percent}
        rows.append(row | _judge(course, trials, chosen))
        bins += [
            {"method": name, "bin_deg": bin_deg, "deviation_percent": deviation}
            for bin_deg, deviation in _deviation_by_bin(trials, chosen).items()
        ]

    builders = Baselines(lab, "sectors", course.world).builders()
    builders[LOOP] = partial(loop_method, course.world)
    others = [
        {"method": label}
        | _judge(course, trials, np.array(lab.once(f"sectors {label}", partial(build(), scans))))
        for label, build in builders.items()
    ]
    title = f"SINR below the optimum, by {network}"
    deviation = Axis("deviation_percent", "Mean deviation from the best SINR (%)")
    where = Axis("bin_deg", "Interferer's azimuth (°)")
    lab.album.lines(f"sectors-{network}", title, bins, where, deviation)
    return {"Test accuracy and SINR": rows, f"Baselines on {name}": others, title: bins}


def _judge(course: Course, trials: Trials, chosen: IndexArray) -> Row:
    table = course.table
    labels = table.subarrays[table.label(course.world, trials.scenes)]
    right = (chosen == labels).all(axis=1)
    as_good = trials.losses_db(chosen) <= trials.losses_db(labels) + TIE_DB
    sectors, deviations = table.sectors(trials.scenes), _deviation_by_bin(trials, chosen).values()
    return {
        **percent("accuracy_percent", right),
        "mean_over_sectors": 100 * np.mean([right[sectors == s].mean() for s in set(sectors)]),
        "as_good_percent": 100 * as_good.mean(),
        "mean_sinr": _mean_sinr(trials, chosen),
        "bins": len(deviations),
        "bins_within_1_percent": sum(deviation <= 1 for deviation in deviations),
        "worst_bin_percent": max(deviations),
    }


def _mean_sinr(trials: Trials, chosen: IndexArray) -> float:
    """Linear, with the best weights on the chosen elements. The target is at 0 dB."""
    return float(np.mean(10 ** (-costs(trials.world, trials.scenes, chosen) / 10)))


def _deviation_by_bin(trials: Trials, chosen: IndexArray) -> dict[int, float]:
    deviations = 100 * (1 - 10 ** (-trials.losses_db(chosen) / 10))
    bins = np.degrees(trials.directions[:, 0]).astype(int)
    return {int(each): float(deviations[bins == each].mean()) for each in np.unique(bins)}
