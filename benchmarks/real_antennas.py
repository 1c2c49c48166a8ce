"""What `any-array` loses to exhaustive search on patterned and coupled elements.

    python benchmarks/real_antennas.py [--scenes 200] [--seed 0] [--models DIR]

K is 6. A scene has 1 to 4 interferers of 10 to 30 dB beside a 10 dB target, or 1 to 4 targets of
10 dB; in 2-D, at most 3 sources for `doa`. Their directions are known, about 10° or more apart in
azimuth. Each cell is the best of the network's proposals, then the choice after the check, and in
brackets the share of scenes on which the check handed over to search.
"""

import argparse

import numpy as np
from threadpoolctl import threadpool_limits

from cogradar import ModelStore, RadarConfig
from cogradar.antennas import manifold_of
from cogradar.physics.geometry import circular, linear, rectangular
from cogradar.selection.check import check
from cogradar.selection.criteria import DirectionCriterion, SinrCriterion
from cogradar.selection.networks import ElementScorer
from cogradar.selection.problem import Problem
from cogradar.selection.search import exhaustive

TASKS = ["SINR, dB", "Variance: one target among interferers", "Variance: all are targets"]


def custom(positions, **keys):
    return {"kind": "custom", "positions_wavelengths": positions.tolist()} | keys


def patches(positions, facing, exponent=1):
    return custom(positions, facing=facing, element={"kind": "cos", "exponent": exponent})


def radar(array):
    return RadarConfig.parse({"array": array, "subarray_size": 6, "task": {"kind": "doa"}})


def coupled(array):
    """As a table every 5°. Each element passes on a spherical wave, −10 dB at half a wavelength."""
    manifold, azimuths = manifold_of(radar(array).array), np.arange(0, 360, 5)
    distances = np.linalg.norm(manifold.positions[:, None] - manifold.positions, axis=-1)
    np.fill_diagonal(distances, 1)
    coupling = 10 ** (-10 / 20) * 0.5 / distances * np.exp(-2j * np.pi * distances)
    np.fill_diagonal(coupling, 1)
    response = coupling @ manifold.steering(np.radians(azimuths)[:, None] * [1, 0])
    element = {"kind": "measured", "azimuths_deg": azimuths, "response": response}
    return custom(manifold.positions, element=element)


_ARC, _TIERS = circular(36)[2:16], np.vstack([circular(8), circular(8) + np.array([0, 0, 0.5])])
ARRAYS = {
    "Ring of 16 patches": (patches(circular(16), "outward"), (0, 360), 0),
    "Arc of 14 patches, cos²": (patches(_ARC, _ARC.tolist(), 2), (30, 150), 0),
    "Panel of 4 × 4, 2-D": (patches(rectangular(4, 4)[:, [0, 2, 1]], [0, 1, 0]), (30, 150), 40),
    "Cylinder of 2 × 8, 2-D": (patches(_TIERS, (_TIERS * [1, 1, 0]).tolist()), (0, 360), 40),
    "Coupled line of 12": (coupled(custom(linear(12))), (20, 160), 0),
    "Coupled ring of 16 patches": (coupled(patches(circular(16), "outward")), (0, 360), 0),
}
"""Each with the azimuths of its sources, and their greatest elevation."""


def scene(manifold, azimuths, elevation, task, number, rng):
    angles, count = 1 + bool(elevation), 1 + number % 4 + (task != TASKS[2])
    count = min(count, 3) if angles == 2 and task != TASKS[0] else count
    places = rng.choice(np.arange(*azimuths, 10), count, replace=False) + rng.uniform(-2, 2, count)
    directions = np.radians(np.column_stack([places, rng.uniform(-elevation, elevation, count)]))
    columns, snr = manifold.columns(directions, angles), 10 ** rng.uniform(1, 3, count)
    if task == TASKS[0]:
        return SinrCriterion(columns[:, 0], columns[:, 1:count], snr[1:])
    targets = [0] if task == TASKS[1] else list(range(count))
    snr[targets] = 10
    return DirectionCriterion(columns, snr, targets)


def losses(selector, config, criterion):
    """In dB, before and after the check; and whether search took over."""
    problem = Problem(criterion, config.wiring(), None, None, None)
    proposal = selector.propose(problem)
    choice = check(proposal, problem, None, config.hold_within_db, config.search_margin_db)
    checked, best = criterion(np.array([choice.subarray, exhaustive(criterion, problem.switch)]))
    alone = criterion(proposal.subarrays).min()
    return alone - best, checked - best, choice.selector != selector.name


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scenes", type=int, default=200, help="for each cell")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--models", nargs="*", default=[], help="folders with another any-array")
    options = parser.parse_args()
    selector = ElementScorer("any-array", ModelStore(options.models).network("any-array"), True)
    print(f"| Array | {' | '.join(TASKS)} |\n" + "|---" * 4 + "|")
    for name, (array, *view) in ARRAYS.items():
        config, rng, cells = radar(array), np.random.default_rng(options.seed), []
        manifold = manifold_of(config.array)
        for task in TASKS:
            scenes = (scene(manifold, *view, task, n, rng) for n in range(options.scenes))
            *both, handed = np.transpose([losses(selector, config, each) for each in scenes])
            if task == TASKS[0]:
                figures = [f"{each.mean():.3f}" for each in both]
            else:
                figures = [f"{np.mean(10 ** (each / 10)) - 1:.1%}" for each in both]
            cells.append(f"{' / '.join(figures)} ({handed.mean():.0%})")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
