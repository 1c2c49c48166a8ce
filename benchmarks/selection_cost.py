"""What each way of choosing loses, and how long it takes.

    python benchmarks/selection_cost.py

Each scene has a look direction and 1 to 4 interferers of 10 to 30 dB, at known directions on a
UCA. The loss is in SINR, to the exhaustive optimum, or to the best that any method found where
there are too many subarrays. Times are medians, on one thread, and include ranking the proposals.
"""

import time

import numpy as np
from threadpoolctl import threadpool_limits

from cogradar import ModelStore
from cogradar.messages.switch import Switch
from cogradar.physics.geometry import circular
from cogradar.physics.manifold import steering
from cogradar.selection.criteria import SinrCriterion
from cogradar.selection.networks import DRAWS_PER_HEAD, element_proposals
from cogradar.selection.search import exhaustive, greedy, most_enumerated

SCENES = 200
rng, models = np.random.default_rng(0), ModelStore()
network, draws = models.network("any-array"), DRAWS_PER_HEAD * models.card("any-array").heads
METHODS = {
    "`any-array`": lambda criterion, switch: element_proposals(network, criterion, switch),
    "Greedy with swaps": lambda criterion, switch: greedy(criterion, switch)[None],
    f"{draws} random": lambda criterion, switch: switch.highest(
        rng.random((draws, switch.elements))
    ),
    "Exhaustive": lambda criterion, switch: exhaustive(criterion, switch)[None],
}


def measure(method, criterion, switch):
    started = time.perf_counter()
    cost = criterion(method(criterion, switch)).min()
    return cost, 1e3 * (time.perf_counter() - started)


def main():
    print(f"| K of M | {' | '.join(METHODS)} |\n" + "|---" * 5 + "|")
    for elements, size in [(12, 6), (20, 6), (64, 16), (256, 64)]:
        switch, results = Switch.wired(elements, size), []
        methods = list(METHODS.values())[: None if switch.count <= most_enumerated(switch) else -1]
        for scene in range(SCENES):
            count = 1 + scene % 4
            vectors = steering(circular(elements), rng.uniform(0, [2 * np.pi, 0], (count + 1, 2)))
            criterion = SinrCriterion(vectors[:, 0], vectors[:, 1:], 10 ** rng.uniform(1, 3, count))
            results.append([measure(method, criterion, switch) for method in methods])
        costs, times = np.transpose(results)
        losses = (costs - costs.min(axis=0)).mean(axis=1)
        cells = [
            f"{loss:.3f} dB, {ms:.2f} ms"
            for loss, ms in zip(losses, np.median(times, 1), strict=True)
        ]
        print(f"| {size} of {elements} | {' | '.join([*cells, 'too many'][:4])} |")


with threadpool_limits(1):
    main()
