"""The time for one scan, method by method."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from cogradar import Radar
from cogradar_simulator.figures import Row
from cogradar_training.papers import cases, published
from cogradar_training.papers.lab import Lab, Tables
from cogradar_training.papers.methods import LOOP, Baselines, loop_step
from cogradar_training.papers.rmse import FULL, learners


def _milliseconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return 1e3 * (time.perf_counter() - started)


def time_methods(lab: Lab) -> Tables:
    """Medians, from the covariance on, one scan at a time. Never resumed: timings go stale."""
    world, rng = cases.world_of("uca20"), lab.rng("timing")
    baselines, radar = Baselines(lab, "uca20", world), Radar(world.radar)
    scans = world.covariances(world.draw(lab.pick(3, 300), rng, snr_db=10), rng)[:, None]
    times: dict[str, list[tuple[float, float]]] = {}
    for label, build in (learners(lab, "uca20") | baselines.builders()).items():
        method = build()
        times[label] = [
            (
                _milliseconds(partial(method, scan)),
                _milliseconds(partial(baselines.beam_scan, scan, method(scan))),
            )
            for scan in scans
        ]
    times[FULL] = [(0.0, _milliseconds(partial(baselines.beam_scan, scan))) for scan in scans]
    times[LOOP] = []
    for scan in scans:
        radar.reset()
        step = partial(loop_step, radar, world, scan[0])
        times[LOOP].append((_milliseconds(step), _milliseconds(step)))

    rows: list[Row] = []
    for label, pairs in times.items():
        (choose, estimate), name = np.median(pairs, axis=0).tolist(), label.partition(",")[0]
        rows.append(
            {
                "method": label,
                "choose_ms": choose,
                "estimate_ms": estimate,
                "published_choose_ms": published.CHOICE_MS.get(name),
                "published_estimate_ms": published.ESTIMATE_MS.get(name),
            }
        )
    title = f"Time for one scan: {cases.title('uca20')}"
    with lab.album.figure("timing", title) as (panel,):
        chosen = [row["choose_ms"] for row in rows]
        panel.barh(list(times), chosen, label="choose")
        panel.barh(list(times), [row["estimate_ms"] for row in rows], left=chosen, label="estimate")
        panel.set(xlabel="Median time (ms)")
    return {title: rows}
