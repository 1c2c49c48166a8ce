"""What each way of choosing loses, and how long it takes.

    python benchmarks/selection_cost.py

Scenes have known directions on a UCA, and 100 snapshots. The loss is in the task's own cost, the
SINR or the bound with its penalty for false lobes, to the best that any method found. That is the
optimum wherever there is an exhaustive search. Times are medians on one thread, with the check.
"""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from cogradar import ModelStore, RadarConfig
from cogradar.antennas import Antennas
from cogradar.budget import Budget
from cogradar.selection.chooser import Chooser
from cogradar.selection.scoring import Forecast
from cogradar.selection.search import most_enumerated

MODELS = ModelStore()
SELECTORS = ["auto", "any-array", "greedy", "exhaustive"]
BEAM, DOA = {"kind": "beamform", "look": {"azimuth_deg": 0}}, {"kind": "doa"}
CASES = [
    # Name, task, K, M, the numbers of sources, the range of their powers in dB, scenes
    ("1–4 interferers", BEAM, 6, 12, [1, 2, 3, 4], (10, 30), 200),
    ("1–4 interferers", BEAM, 6, 20, [1, 2, 3, 4], (10, 30), 200),
    ("1–4 interferers", BEAM, 16, 64, [1, 2, 3, 4], (10, 30), 200),
    ("1–4 interferers", BEAM, 64, 256, [1, 2, 3, 4], (10, 30), 100),
    ("3 targets", DOA, 8, 18, [3], (10, 10), 100),
    ("12 targets", DOA, 32, 128, [12], (10, 10), 20),
    ("1 faint target", DOA, 4, 16, [1], (-8, 0), 100),
    ("1 faint target", DOA, 6, 18, [1], (-8, 0), 100),
    ("1 faint target", DOA, 8, 64, [1], (-8, 0), 100),
]


def measure(chooser, scene, look):
    problem, started = chooser.problem(scene, look=look, snapshots=100), time.perf_counter()
    choice = chooser.choose(problem, None, Budget(np.inf, False))
    taken = time.perf_counter() - started
    return problem.criterion(choice.subarray[None])[0], 1e3 * taken


def row(name, task, size, elements, counts, levels, scenes):
    array = {"kind": "uca", "elements": elements}
    config = RadarConfig.parse({"array": array, "subarray_size": size, "task": task})
    rng, results, switch = np.random.default_rng(0), [], config.wiring()
    names = SELECTORS[: None if switch.count <= most_enumerated(switch) else -1]
    choosers = [Chooser(config.changed(selector=n), Antennas(config), MODELS, None) for n in names]
    for number in range(scenes):
        count = counts[number % len(counts)]
        turns = (np.arange(count) + rng.uniform(0, 0.6, count)) / count + rng.random()
        snr, targets = 10 ** (rng.uniform(*levels, count) / 10), range(count * (task is DOA))
        scene = Forecast(np.outer(turns, [2 * np.pi, 0]), snr, targets)
        look = getattr(config.task, "look", None)
        results.append([measure(chooser, scene, look) for chooser in choosers])
    costs, times = np.transpose(results)
    losses = (costs - costs.min(axis=0)).mean(axis=1)
    cells = [
        f"{db:.3f} dB, {ms:.2f} ms" for db, ms in zip(losses, np.median(times, 1), strict=True)
    ]
    return [name, f"{size} of {elements}", *cells, "Too many"][:6]


with threadpool_limits(1):
    print(
        f"| Scene | K of M | {' | '.join(f'`{each}`' for each in SELECTORS)} |\n" + "|---" * 6 + "|"
    )
    for case in CASES:
        print(f"| {' | '.join(row(*case))} |", flush=True)
