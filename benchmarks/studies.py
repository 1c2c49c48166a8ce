"""How quickly a study runs on one core, and where its time goes.

    python benchmarks/studies.py [SCENARIO ...]

The parts are in microseconds of CPU time for a scan, each the least of several runs. "Noise" is
a floor for the simulation: NumPy drawing the Gaussian numbers of the channels that run.
"Scoring" is of a first run. The study's ten seeds share its search for the best subarrays.
"""

import math
import sys
import time
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from cogradar import Radar
from cogradar_simulator import FrontEnd, InProcess, Scenario, play, score, study
from cogradar_simulator.best import REMEMBERED

SCENARIOS = ("snr-steps", "jammer", "overhead", "close-pair", "two-crossing", "road")
REPEATS, SEEDS = 3, 10


def simulate(scenario, records):
    front_end = FrontEnd(scenario)
    for seq, record in enumerate(records):
        front_end.scan(seq, record.decision.elements, record.decision.transmitters)


def draw_noise(scenario, records):
    rng, waveform = np.random.default_rng(0), scenario.radar.waveform
    samples = waveform.chirps * waveform.samples if waveform else scenario.snapshots
    for decision in (record.decision for record in records):
        rng.standard_normal(
            2 * len(decision.elements) * len(decision.transmitters or [0]) * samples
        )


def step(scenario, scans):
    radar = Radar(scenario.radar)
    for scan in scans:
        radar.step(scan)


def measure(name):
    scenario = Scenario.load(name)
    scenario = scenario.changed(scans=30) if scenario.radar.waveform else scenario
    records, front_end = list(play(scenario, InProcess())), FrontEnd(scenario)
    used = [(record.decision.elements, record.decision.transmitters) for record in records]
    scans = [front_end.scan(seq, *antennas)[0] for seq, antennas in enumerate(used)]
    parts = {
        "Study": partial(study, scenario, seeds=SEEDS),
        "Radar": partial(step, scenario, scans),
        "Simulation": partial(simulate, scenario, records),
        "Noise": partial(draw_noise, scenario, records),
        "Scoring": partial(score, scenario, records),
    }
    least = dict.fromkeys(parts, math.inf)
    for _ in range(REPEATS):
        for label, part in parts.items():
            REMEMBERED.clear()
            started = time.process_time()
            part()
            least[label] = min(least[label], 1e6 * (time.process_time() - started) / len(scans))
    least["Study"] /= SEEDS
    return {"Scans/s": 1e6 / least["Study"]} | least


if __name__ == "__main__":
    with threadpool_limits(1):
        for number, name in enumerate(sys.argv[1:] or SCENARIOS):
            figures = measure(name)
            if not number:
                print(
                    "| Scenario | " + " | ".join(figures) + " |\n|---" + "|---" * len(figures) + "|"
                )
            print(f"| `{name}` | " + " | ".join(f"{each:,.0f}" for each in figures.values()) + " |")
