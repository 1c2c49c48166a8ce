"""A case to time, what cases share, and the radars and scenes that they run."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import scipy.fft
from echo import running_echo

from cogradar_service.child import running_service
from cogradar_simulator import Scenario

COGRADAR = ["-m", "cogradar_cli"]


@dataclass
class Case:
    size: str
    through: str
    work: Callable[[], object]
    floor: Callable[[], object]
    floor_is: str
    count: int = 1
    """The times are divided by it."""
    before: Callable[[], object] = lambda: None
    """Runs before each turn, and is not timed."""
    turns: int = 2


class Bench:
    """Each of these is started when a case first needs it."""

    def __init__(self, stack):
        self.stack = stack

    @cached_property
    def service(self):
        return self.stack.enter_context(running_service())

    @cached_property
    def echo(self):
        return self.stack.enter_context(running_echo())

    @cached_property
    def folder(self):
        return Path(self.stack.enter_context(tempfile.TemporaryDirectory()))


def python(*words, **options):
    run = subprocess.run([sys.executable, *map(str, words)], capture_output=True, **options)
    if run.returncode:
        raise SystemExit(run.stderr.decode())


def arithmetic(samples):
    """What no estimator can do without: a covariance and its eigenvectors, or a cube's two FFTs."""
    if samples.ndim == 4:
        return scipy.fft.fft(scipy.fft.fft(samples, axis=3), axis=0, overwrite_x=True)
    return np.linalg.eigh(samples @ samples.conj().T)


def scenario(array, size, *directions, scans=40, interferers=(), **keys):
    """Sources at 10 dB that drift by 10° a second, each (azimuth,) or (azimuth, elevation)."""

    def emitter(azimuth, elevation=0):
        drifting = {"start": azimuth, "per_s": 10}
        return {"azimuth_deg": drifting, "elevation_deg": elevation, "snr_db": 10}

    radar = {"array": array, "subarray_size": size, "task": {"kind": "doa"}} | keys
    sources = {"targets": [emitter(*each) for each in directions]}
    sources["interferers"] = [emitter(*each) for each in interferers]
    return Scenario.parse({"radar": radar, "scans": scans} | sources)


def line(elements, **keys):
    return {"kind": "ula", "elements": elements} | keys


def ring(elements, **keys):
    return {"kind": "uca", "elements": elements} | keys


def measured_ring(elements, directions):
    """With a table in which each element couples to its neighbours at -15 dB."""
    azimuths = np.arange(directions) * 2 * np.pi / directions
    bearings = np.arange(elements)[:, None] * 2 * np.pi / elements
    ideal = np.exp(2j * np.pi * np.cos(azimuths - bearings) / (4 * np.sin(np.pi / elements)))
    response = ideal + 0.18j * (np.roll(ideal, 1, axis=0) + np.roll(ideal, -1, axis=0))
    table = {"kind": "measured", "azimuths_deg": np.degrees(azimuths), "response": response}
    return ring(elements, element=table)


def mimo(transmitters, elements, chirps, samples, targets, scans):
    """At 77 GHz, on half of the transmitters and half of the receivers."""
    waveform = {"kind": "fmcw", "carrier_hz": 77e9, "slope_hz_per_s": 15e12, "chirps": chirps}
    waveform |= {"sample_rate_hz": 10e6, "samples": samples, "chirp_period_s": 60e-6}
    transmit = line(transmitters, spacing_wavelengths=elements / 2)
    radar = {"array": line(elements), "subarray_size": elements // 2, "task": {"kind": "doa"}}
    radar |= {"transmit": {"array": transmit, "subarray_size": transmitters // 2}}
    radar |= {"waveform": waveform, "scan_period_s": 0.05}
    reflectors = [
        {"position_m": [5 * n - 8, 12 + 7 * n], "velocity_m_s": [0, 2 * n - 3], "snr_db": 25}
        for n in range(targets)
    ]
    return Scenario.parse({"radar": radar, "scans": scans, "targets": reflectors})
