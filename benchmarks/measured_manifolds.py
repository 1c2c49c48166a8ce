"""The bias of coupled arrays, with ideal steering and with measured manifolds. It needs nec2c.

PYTHONPATH=tests python benchmarks/measured_manifolds.py
"""

import tempfile
from pathlib import Path

import numpy as np

from cogradar_recordings import read_manifold
from cogradar_recordings.manifolds.survey import survey
from coupled_arrays import biases_deg, captured, nec_currents, nec_table, on_a_car
from scenes import line, ring

DIPOLES, RING = {"kind": "ula", "elements": 8}, {"kind": "uca", "elements": 5}
SEEDS = 10


def surveyed(array, positions, vectors, listed, rng, **capture):
    """The array with a manifold from noisy captures, and the error that `calibrate` reports."""
    signatures = np.linalg.svd(captured(rng, vectors, **capture), full_matrices=False)[0][..., 0].T
    directions = np.radians(np.column_stack([listed, np.zeros(len(listed))]))
    pattern, report = survey(directions, signatures, positions)
    return array | {"element": pattern.element()}, report.left_out.median_deg


def show(name, biases, reported=()):
    said = f"; reported median {np.mean(reported):.3f}°" if len(reported) else ""
    print(
        f"{name}: median {np.nanmedian(biases):.4f}°, worst {np.nanmax(biases):.4f}°{said}", end=""
    )
    print(f"; not ok in {np.isnan(biases).sum()} of {np.size(biases)}")


def dipoles(folder):
    azimuths = 12.5 + 5 * np.arange(32)
    currents = nec_currents(folder, 12.5, 5, 32)
    show("Dipoles, ideal steering", biases_deg(DIPOLES, currents, azimuths))
    measured = read_manifold(nec_table(folder), DIPOLES)
    show("Dipoles, NEC's table", biases_deg(measured, currents, azimuths))
    for step in (5, 10):
        listed = np.arange(10, 171, step)
        vectors, runs = nec_currents(folder, 10, step, len(listed)), []
        for seed in range(SEEDS):
            array, said = surveyed(DIPOLES, line(8), vectors, listed, np.random.default_rng(seed))
            runs.append((biases_deg(array, currents, azimuths), said))
        show(f"Dipoles, a turntable in steps of {step}°", *zip(*runs, strict=True))


def drive_round():
    tried = np.arange(2.5, 360, 5)
    show("Ring on a car, ideal steering", biases_deg(RING, on_a_car(tried), tried))
    runs = []
    for rng in map(np.random.default_rng, range(SEEDS)):
        true = rng.uniform(0, 360, 300)
        heard = on_a_car(true + 100 * (rng.random(300) < 0.04))
        listed = true + rng.normal(0, 1.5, 300)
        array, said = surveyed(RING, ring(5), heard, listed, rng, snr_db=15, snapshots=50)
        runs.append((biases_deg(array, on_a_car(tried), tried), said))
    show("Ring on a car, a drive round", *zip(*runs, strict=True))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        dipoles(Path(scratch))
    drive_round()
