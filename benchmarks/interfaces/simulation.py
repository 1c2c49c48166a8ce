"""The simulator, its scoring, studies and labelling. A time is one scan's, or one scene's."""

import shutil
from functools import partial

import numpy as np
from common import COGRADAR, Case, arithmetic, mimo, python, ring, scenario

from cogradar.selection.cards import SceneRange
from cogradar_simulator import FrontEnd, InProcess, Scenario, play, score, study
from cogradar_simulator.best import REMEMBERED
from cogradar_simulator.frames import run_scans
from cogradar_training.labels import best_subarrays
from cogradar_training.progress import silently
from cogradar_training.scenes import World

RNG = np.random.default_rng(0)


def scenes():
    return {
        "7 of 18": scenario(ring(18), 7, [70], scans=100),
        "24 of 96, 3 sources": scenario(ring(96), 24, [70], [150], [260]),
        "32 × 2 × 4 × 128, 2 targets": mimo(2, 4, 32, 128, 2, scans=20),
    }


def noise(shape):
    return RNG.standard_normal((*shape, 2)).view(complex)[..., 0]


def simulator(bench):
    return (simulator_case(size, scene) for size, scene in scenes().items())


def simulator_case(size, scene):
    scans, front_end = list(run_scans(scene, InProcess())), FrontEnd(scene)

    def work():
        return [front_end.scan(each.seq, each.elements, each.transmitters) for each in scans]

    def floor():
        return [noise(each.samples.shape) for each in scans]

    return Case(size, "library", work, floor, "drawing its noise", len(scans))


def scoring(bench):
    for size, scene in scenes().items():
        records = list(play(scene, InProcess()))
        samples = [each.samples for each in run_scans(scene, InProcess())]
        floor = partial(lambda samples: list(map(arithmetic, samples)), samples)
        floor_is = "two FFTs" if scene.radar.waveform else "covariance and eigh"
        work = partial(score, scene, records)
        yield Case(size, "library", work, floor, floor_is, len(records), REMEMBERED.clear)


def studies(bench):
    """On one core. The command's time includes its start."""
    levels, floor_is = [0, 10], "noise, covariance and eigh"
    large = scenario(ring(96), 24, [70], [150], [260], scans=50)
    for size, scene, seeds in [
        ("the default", Scenario.load("snr-steps"), 4),
        ("24 of 96", large, 2),
    ]:
        shapes = (
            [each.samples.shape for each in run_scans(scene, InProcess())] * seeds * len(levels)
        )
        floor = partial(lambda shapes: [arithmetic(noise(shape)) for shape in shapes], shapes)
        work = partial(study, scene, snr_db=levels, seeds=seeds, workers=1)
        yield Case(size, "library", work, floor, floor_is, len(shapes), REMEMBERED.clear)

        (bench.folder / "scene.json").write_text(scene.model_dump_json())
        plan = bench.folder / "study.toml"
        plan.write_text(f'scenario = "scene.json"\nsnr_db = {levels}\nseeds = {seeds}\n')
        flags = ["--workers", 1, "--json", "--out", (out := bench.folder / "study")]
        work = partial(python, *COGRADAR, "sweep", plan, *flags)
        afresh = partial(shutil.rmtree, out, ignore_errors=True)
        yield Case(size, "command", work, floor, floor_is, len(shapes), afresh, turns=1)


def labelling(bench):
    """No search can know its best subarray with less than a look at those one swap away."""
    beam = {"task": {"kind": "beamform", "look": {"azimuth_deg": 80}}}
    for elements, size, count in [(14, 5, 100), (18, 7, 20), (96, 24, 10)]:
        values, rows = (
            noise([elements]),
            RNG.integers(elements, size=(size, size * (elements - size))),
        )
        floor = partial(lambda v, r, n: [v[r].sum(axis=0) for _ in range(n)], values, rows, count)
        for keys in ({}, beam):
            world = World(radar := scenario(ring(elements), size, **keys).radar, SceneRange())
            work = partial(best_subarrays, world, world.draw(count, RNG), silently)
            name = f"{size} of {elements}, {radar.task.kind}"
            yield Case(name, "library", work, floor, "a sum for each swap", count)


PARTS = {"simulator": simulator, "scoring": scoring, "study": studies, "labelling": labelling}
