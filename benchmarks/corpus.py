"""Freeze the decisions on a few thousand scans and frames, and compare a later version with them.

    python benchmarks/corpus.py freeze decisions.json      # Before a change.
    python benchmarks/corpus.py compare decisions.json     # After it. Add names to take only those.

The samples come from seeds, in plain numpy. A comparison sends the antennas that the frozen run
asked for, so one different choice does not change all that follows.
"""

import argparse
import json
import sys
import zlib
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from cogradar import Radar

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import cubes
import faults
from scenes import BEAM, UCA, ULA, custom, line, noise, ring, samples

PANEL = 0.5 * np.array([(x, y, 0) for y in range(4) for x in range(4)])


def first_scans(fault, rng):
    """Each run is a config, and a function for each scan that takes the command."""
    for _ in range(100):
        scene, data = faults.draw(rng, fault)
        yield scene.config, [lambda command, data=data: data]


def loop(config, positions, scene, rng, errors=0.0):
    gains = np.exp(errors * noise(rng, len(positions)))

    def scan(n, command):
        rows = command["elements"]
        return {"iq": samples(rng, positions, scene(n), gains=gains)[rows], "elements": rows}

    yield config, [partial(scan, n) for n in range(150)]


def frames(rig, config, scene, rng, impair=None, runs=1, count=40):
    def frame(targets, n, command):
        moved = [t._replace(range_m=t.range_m + 0.01 * n * t.range_rate_m_s) for t in targets]
        cube = rig.cube(rng, moved, command["transmitters"], command["elements"])
        antennas = {key: command[key] for key in ("transmitters", "elements")}
        return {"cube": impair(rng, cube) if impair else cube} | antennas

    for _ in range(runs):
        targets = scene(rng)
        yield config, [partial(frame, targets, n) for n in range(count)]


def echoes(count, snr_db, rng):
    ranges = np.linspace(8, 40, count) + rng.uniform(0, 2, count)
    return [cubes.Target(r, rng.uniform(-14, 14), rng.uniform(40, 140), snr_db) for r in ranges]


def in_one_cell(rng):
    first = echoes(1, 30, rng)[0]
    return [first._replace(azimuth_deg=first.azimuth_deg + turn) for turn in (-10, 10)]


def channel_errors(rng, cube):
    return cube * np.exp(0.1 * noise(np.random.default_rng(0), *cube.shape[1:3]))[..., None]


RIG, WIDE = cubes.Rig(), cubes.Rig(cubes.line(4, 4.0), cubes.line(8))
PULSED = cubes.Rig(cubes.line(1), cubes.line(8), cubes.PULSE)
CHOOSING = WIDE.config(2, subarray_size=4)
PARTS = {fault.__name__: partial(first_scans, fault) for fault in faults.FAULTS} | {
    "drift": partial(loop, UCA, ring(), lambda n: [(30 + 0.3 * n, 5)]),
    "jumps": partial(loop, UCA, ring(), lambda n: [(n // 7 * 97.3 % 360, 0)]),
    "crossing": partial(loop, UCA, ring(), lambda n: [(60 + 0.4 * n, 10), (120 - 0.4 * n, 10)]),
    "pulses": partial(loop, UCA, ring(), lambda n: [(200, 10)] * (n % 5 == 0)),
    "interferer": partial(loop, BEAM, line(), lambda n: [(90, 0), (20 + 0.3 * n, 18)]),
    "errors": partial(loop, BEAM, line(), lambda n: [(90, 10), (20 + 0.3 * n, 25)], errors=0.1),
    "sweep": partial(loop, ULA | {"acquisition": "sweep"}, line(), lambda n: [(70, 5), (110, 5)]),
    "overhead": partial(
        loop,
        custom(PANEL, field_of_view={"elevation_deg": [0, 90]}),
        PANEL,
        lambda n: [(40 + n, 30 + 0.3 * n, 10)],
    ),
    "faint_echoes": partial(frames, RIG, RIG.config(), partial(echoes, 4, 13), runs=100, count=1),
    "echoes": partial(frames, RIG, RIG.config(), partial(echoes, 6, 30), runs=5, count=20),
    "one_cell": partial(frames, RIG, RIG.config(), in_one_cell, runs=100, count=1),
    "channel_errors": partial(
        frames, RIG, RIG.config(), partial(echoes, 3, 45), impair=channel_errors, runs=20, count=5
    ),
    "jammer": partial(
        frames,
        RIG,
        RIG.config(),
        partial(echoes, 2, 30),
        impair=lambda rng, cube: cube + RIG.jammer(rng, 25, 20),
    ),
    "pairs": partial(frames, WIDE, CHOOSING, partial(echoes, 2, 25), runs=3),
    "pulsed": partial(frames, PULSED, PULSED.config(), lambda rng: [cubes.Target(8e3, 40, 70)]),
}


def decisions_of(name, frozen=None):
    """With `frozen` decisions, each scan runs the antennas that it ran then."""
    made = []
    for config, scans in PARTS[name](np.random.default_rng(zlib.crc32(name.encode()))):
        radar = Radar(config)
        for scan in scans:
            command = frozen[len(made)] if frozen else radar.next.model_dump()
            made.append(radar.step(scan(command)).model_dump(exclude={"timing_us"}))
    return made


def shifts(before, after):
    """How far each sure target has moved, in its own standard deviations."""
    for target in before["targets"] if before["status"] == after["status"] == "ok" else []:
        turns = np.array([each["azimuth_deg"] for each in after["targets"]]) - target["azimuth_deg"]
        yield np.abs((turns + 180) % 360 - 180).min() / target["azimuth_std_deg"]


def compare(name, frozen):
    pairs = list(zip(frozen, decisions_of(name, frozen), strict=True))
    aspects = [
        lambda decision: decision["status"],
        lambda decision: len(decision["targets"]),
        lambda decision: len(decision["tracks"]),
        lambda decision: decision["next"]["elements"],
    ]
    cells = [sum(aspect(old) != aspect(new) for old, new in pairs) for aspect in aspects]
    moved = [shift for pair in pairs for shift in shifts(*pair)] or [0]
    cells += [f"{each:.3f}" for each in np.percentile(moved, [50, 99])]
    print(f"| {name} | {len(pairs)} | {' | '.join(map(str, cells))} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("action", choices=["freeze", "compare"])
    parser.add_argument("file", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    options = parser.parse_args()
    names = options.parts or PARTS
    if options.action == "freeze":
        options.file.write_text(json.dumps({name: decisions_of(name) for name in names}))
        return
    frozen = json.loads(options.file.read_text())
    print("| Part | Scans | Other status | Targets | Tracks | Next | Shift in σ: median | 99% |")
    print("|---" * 8 + "|")
    for name in names:
        compare(name, frozen[name])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
