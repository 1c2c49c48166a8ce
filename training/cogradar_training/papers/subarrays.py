"""The antenna-selection paper's tables of classes and subarrays. No network is involved."""

import time
import tracemalloc

import numpy as np

from cogradar import RadarConfig
from cogradar.messages.switch import all_subarrays
from cogradar.selection.cards import SceneRange
from cogradar.selection.criteria import TIE_DB, first_best
from cogradar.selection.search import costs_of, exhaustive
from cogradar_simulator.figures import Axis, Row
from cogradar_training.labels import best_subarrays, cover
from cogradar_training.papers import published
from cogradar_training.papers.cases import RADARS, world_of
from cogradar_training.papers.lab import Lab, Tables
from cogradar_training.progress import silently
from cogradar_training.scenes import World


def _world(case: str, **changes: object) -> World:
    return World(RadarConfig.parse(RADARS[case] | changes), SceneRange())


def class_counts(lab: Lab) -> Tables:
    rows = []
    for elements, counts in published.CLASS_COUNTS.items():
        for size, count in counts.items():
            world = _world("uca20", array={"kind": "uca", "elements": elements}, subarray_size=size)
            scenes = world.place(world.grid(lab.pick(10, 100)))
            costs = costs_of(world.criterion(scenes), all_subarrays(world.switch))
            losses = costs - costs.min(axis=1, keepdims=True)
            rows.append(
                {
                    "array": f"UCA of {elements}",
                    "size": size,
                    "subarrays": world.switch.count,
                    "published": count,
                    "fewest": len(cover(losses, TIE_DB)),
                    "first_of_ties": len(np.unique(first_best(costs))),
                    "all_ties": int((losses <= TIE_DB).any(axis=0).sum()),
                }
            )
    columns = (Axis("published", "Classes, published"), Axis("fewest", "Classes, fewest found"))
    title = "Classes that give every azimuth a best subarray"
    lab.album.lines("class-counts", title, rows, Axis("size", "K"), *columns, by="array")
    return {title: rows}


def chosen_subarrays(lab: Lab) -> Tables:
    ring, grid = _ring_table(), _random_array_table()
    with lab.album.figure(
        "subarrays",
        "The best 6 for a target along the arrow: for azimuth (left), and in 2-D (right)",
        2,
    ) as axes:
        for panel, case in zip(axes, ("uca20", "rda16"), strict=True):
            world, azimuth = world_of(case), np.radians(30)
            on = best_subarrays(world, world.place(np.radians([[30, 0]])), silently)[0]
            x, y, _ = world.view.positions.T
            panel.scatter(x, y, facecolor="none", edgecolor="grey", label="off")
            panel.scatter(x[on], y[on], label="on")
            panel.quiver(x.mean(), y.mean(), np.cos(azimuth), np.sin(azimuth), scale=5)
            panel.set(xlabel="x (wavelengths)", ylabel="y (wavelengths)", aspect="equal")
    return {
        "UCA of 20, elements counted from 1": ring,
        "RDA of 16, elements counted from 1 along y": grid,
        "Labelling 5 of 49 at 100 azimuths": [_labelling_cost()],
    }


def _ring_table() -> list[Row]:
    rows = []
    for size, entries in published.UCA_SUBARRAYS.items():
        world = _world("uca20", subarray_size=size)
        for azimuth, entry in zip(published.UCA_AZIMUTHS_DEG, entries, strict=True):
            criterion = world.criterion(world.place(np.radians([[azimuth, 0]]))[0])
            best = exhaustive(criterion, world.switch)
            theirs, ours = criterion(np.array([np.subtract(entry, 1), best]))
            rows.append(
                {
                    "size": size,
                    "azimuth_deg": azimuth,
                    "published": list(entry),
                    "ours": (best + 1).tolist(),
                    "published_is_optimal": bool(theirs <= ours + TIE_DB),
                }
            )
    return rows


def _random_array_table() -> list[Row]:
    """In the plane the bound on elevation is infinite, so there only azimuth counts."""
    rows = []
    for (elevation, size), entries in published.RDA_SUBARRAYS.items():
        view = {"elevation_deg": (0, 10 if elevation else 0)}
        world = _world("rda16", subarray_size=size, field_of_view=view)
        scenes = world.place(np.radians([(az, elevation) for az in published.RDA_AZIMUTHS_DEG]))
        row, column = np.divmod(best_subarrays(world, scenes, silently), 4)
        best = np.sort(4 * column + row + 1)  # The paper's tables fit a count along y first.
        for azimuth, entry, ours in zip(published.RDA_AZIMUTHS_DEG, entries, best, strict=True):
            rows.append(
                {
                    "size": size,
                    "azimuth_deg": azimuth,
                    "elevation_deg": elevation,
                    "published": list(entry),
                    "ours": ours.tolist(),
                    "in_common": len(set(entry) & set(ours)),
                }
            )
    return rows


def _labelling_cost() -> Row:
    world = world_of("rda49")
    scenes = world.place(world.grid(100))
    tracemalloc.start()
    started = time.perf_counter()
    labels = best_subarrays(world, scenes, silently)
    seconds, peak = time.perf_counter() - started, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {
        "subarrays": world.switch.count,
        "classes": len(np.unique(labels, axis=0)),
        "seconds": seconds,
        "peak_mb": peak / 1e6,
    }
