"""Labelling and making training data, each beside its floor.

    python benchmarks/labelling.py

The floor of labelling is the criterion's kernel on the subarrays that must be scored, in one
batch. The floor of a data set is drawing as many normal numbers as a covariance matrix has degrees
of freedom, M², and writing its three planes. Times are CPU time on one thread, the least of three.
"""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from cogradar.messages.switch import all_subarrays
from cogradar.selection.features import covariance_planes
from cogradar_training.labels import best_subarrays, reduce_classes
from cogradar_training.progress import silently
from cogradar_training.recipe import Recipe
from cogradar_training.scenes import World

BEAM = {"kind": "beamform", "look": {"azimuth_deg": 90}}
SKY = {"field_of_view": {"elevation_deg": [10, 80]}}
CASES = {
    "UCA, 6 of 20": ("uca", 20, 6, {}, "crb", 1000),
    "UCA, 16 of 64": ("uca", 64, 16, {}, "crb", 500),
    "UCA, 6 of 20, guarded": ("uca", 20, 6, {}, "guarded", 30),
    "ULA, 6 of 12, beamform": ("ula", 12, 6, {"task": BEAM}, "crb", 500),
    "UCA, 6 of 16, 2-D": ("uca", 16, 6, SKY, "crb", 60),
}


def micros(work, count):
    """For each of `count` scenes."""
    spans = []
    for _ in range(3):
        started = time.process_time()
        work()
        spans.append(time.process_time() - started)
    return 1e6 * min(spans) / count


def measure(kind, elements, size, keys, bound, count):
    radar = {"array": {"kind": kind, "elements": elements}, "subarray_size": size}
    recipe = Recipe.parse({"radar": radar | {"task": {"kind": "doa"}} | keys, "bound": bound})
    world, rng = World(recipe.radar, recipe.scenes, bound), np.random.default_rng(0)
    scenes = world.draw(count, rng)
    criterion, table = (
        world.criterion(scenes),
        reduce_classes(world, scenes, recipe.classes, silently),
    )
    scored = (
        None
        if bound == "guarded"
        else world.criterion(scenes[0]).shortlist(np.arange(elements), size)
    )
    scored = all_subarrays(world.switch) if scored is None else scored
    yield (
        "Best subarray",
        micros(lambda: best_subarrays(world, scenes, silently), count),
        micros(lambda: criterion(scored, False), count),
    )
    yield (
        "Class",
        micros(lambda: table.label(world, scenes), count),
        micros(lambda: criterion(table.subarrays, False), count),
    )
    many = world.draw(500, rng)
    yield (
        "Scan",
        micros(lambda: covariance_planes(world.covariances(many, rng)), 500),
        micros(lambda: rng.standard_normal((500, 1, elements**2)).astype("f").repeat(3, 1), 500),
    )


def main():
    print("| Case | Step | µs a scene | Floor | Ratio |\n" + "|---" * 5 + "|")
    for name, case in CASES.items():
        for step, own, floor in measure(*case):
            print(f"| {name} | {step} | {own:,.1f} | {floor:,.1f} | {own / floor:.1f} |")


with threadpool_limits(1):
    main()
