"""Arrays whose bias depends on direction: dipoles solved by nec2c, and a ring beside a mast."""

import re
import subprocess

import numpy as np

import cogradar
from programs import tool
from scenes import noise, ring, wave


def nec(folder, cards):
    """Eight upright half-wave dipoles, half a wavelength apart along x, each loaded with 50 Ω."""
    wires = [f"GW {n + 1} 11 {n / 2} 0 -0.25 {n / 2} 0 0.25 0.001" for n in range(8)]
    loads = [f"LD 4 {n + 1} 6 6 50 0" for n in range(8)]
    deck = ["CE", *wires, "GE 0", *loads, "FR 0 1 0 0 299.8 0", *cards, "EN", ""]
    (folder / "in.nec").write_text("\n".join(deck))
    subprocess.run([tool("nec2c"), "-iin.nec", "-oout.txt"], cwd=folder, check=True)
    return (folder / "out.txt").read_text()


def nec_table(folder):
    """A CSV file of Eθ every 5° from 0° to 180°, as each dipole transmits in turn."""
    cards = [
        card for n in range(8) for card in (f"EX 0 {n + 1} 6 0 1 0", "RP 0 1 37 1000 90 0 0 5")
    ]
    fields = re.findall(r"(?m)^ +90\.00 .* (\S+) +(\S+) +\S+ +\S+$", nec(folder, cards))
    rows = np.array(fields, float).reshape(8, 37, 2).swapaxes(0, 1).reshape(37, 16)
    table, header = np.column_stack([5 * np.arange(37), rows]), "phi_deg" + ",mag,phase_deg" * 8
    np.savetxt(folder / "nec.csv", table, delimiter=",", header=header)
    return folder / "nec.csv"


def nec_currents(folder, first, step, count):
    """[8, count]: in the loads, as plane waves arrive."""
    printed = nec(folder, [f"EX 1 1 {count} 0 90 {first} 0 0 {step}", "XQ"])
    rows = re.findall(r"(?m)^ +(\d+) +\d+(?: +\S+){4} +(\S+E\S+) +(\S+E\S+) +\S+ +\S+$", printed)
    segment, real, imaginary = np.array(rows, float).T
    return (real + 1j * imaginary)[segment % 11 == 6].reshape(count, 8).T


def biases_deg(array, currents, azimuths):
    """From covariances with no sampling error, at 40 dB. NaN unless the status is ok."""
    radar = cogradar.Radar({"array": array, "subarray_size": 4, "task": {"kind": "doa"}})
    errors = []
    for vector, azimuth in zip(currents.T / abs(currents).mean(), azimuths, strict=True):
        covariance = 1e4 * np.outer(vector, vector.conj()) + np.eye(len(vector))
        decision = radar.analyze({"covariance": covariance, "snapshots": 100})
        found = decision.targets[0].azimuth_deg if decision.status == "ok" else np.nan
        errors.append(abs((found - azimuth + 180) % 360 - 180))
    return np.array(errors)


def captured(rng, vectors, snr_db=20, snapshots=200):
    """[captures, M, snapshots], each with its own phase and level."""
    vectors = vectors.T / np.sqrt(np.mean(abs(vectors) ** 2))
    levels = 10 ** ((snr_db + rng.uniform(-5, 5, (len(vectors), 1, 1))) / 20)
    signals = levels * noise(rng, len(vectors), 1, snapshots)
    return vectors[..., None] * signals + noise(rng, *vectors.shape, snapshots)


def on_a_car(azimuths):
    """A ring of five, with coupling and a mast that scatters."""
    rng = np.random.default_rng(3)
    mixing = np.hstack([np.eye(5) + 0.2 * noise(rng, 5, 5), 0.25 * noise(rng, 5, 1)])
    places = np.vstack([ring(5), [0.9, 0.4, 0]])
    return mixing @ np.transpose([wave(places, each) for each in azimuths])
