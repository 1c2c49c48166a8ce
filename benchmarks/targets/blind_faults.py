"""Faults of real receivers that are kept out of the estimator's design and its tests.

Whoever tunes the estimator to one of these should move it to tests/faults.py, and add another here.
"""

import numpy as np

from scenes import noise, wave


def phase_noise(rng, scene):
    """Each channel's oscillator wanders by 5–20° rms over the scan."""
    steps = rng.normal(size=(len(scene.positions), scene.snapshots)) / np.sqrt(scene.snapshots)
    return scene.through(rng) * np.exp(1j * np.radians(rng.uniform(5, 20)) * steps.cumsum(axis=1))


def timing_skew(rng, scene):
    """0.05 samples rms between the channels."""
    delays = rng.normal(0, 0.05, (len(scene.positions), 1))
    turns = np.exp(-2j * np.pi * delays * np.fft.fftfreq(scene.snapshots))
    return np.fft.ifft(np.fft.fft(scene.through(rng)) * turns)


def unequal_iq(rng, scene):
    """Each channel has its own image, at −30 dB rms."""
    data = scene.through(rng)
    return data + 10 ** (-30 / 20) * noise(rng, len(data), 1) * data.conj()


def shared_iq(rng, scene):
    """All channels have the same image, at −30 dB."""
    data = scene.through(rng)
    return data + 10 ** (-30 / 20) * data.conj()


def impulses(rng, scene):
    """1% of the samples get a spike of 20 dB."""
    spikes = rng.random((len(scene.positions), scene.snapshots)) < 0.01
    return scene.through(rng) + 10 * spikes * scene.noise(rng)


def correlated_noise(rng, scene):
    """Each channel shares a tenth of its noise power with the next."""
    own = scene.noise(rng)
    return scene.signal(rng) + np.sqrt(0.9) * own + np.sqrt(0.1) * np.roll(own, 1, axis=0)


def crosstalk(rng, scene):
    """−30 dB between every pair of channels, at random phases."""
    size = len(scene.positions)
    return (np.eye(size) + 10 ** (-30 / 20) * noise(rng, size, size)) @ scene.through(rng)


def clock_spur(rng, scene):
    """A tone of 0–20 dB, with its own level and phase in each channel."""
    tone = np.exp(2j * np.pi * rng.random() * np.arange(scene.snapshots))
    return (
        scene.through(rng)
        + 10 ** (rng.uniform(0, 20) / 20) * noise(rng, len(scene.positions), 1) * tone
    )


def compression(rng, scene):
    """A soft limiter that takes 0.5 dB at the mean power."""
    data = scene.through(rng)
    return data / np.sqrt(1 + 0.122 * np.abs(data) ** 2 / np.mean(np.abs(data) ** 2))


def motion(rng, scene):
    """Each source moves by up to a fifth of a beamwidth during the scan."""
    data, times = scene.noise(rng), np.linspace(-0.5, 0.5, scene.snapshots)
    for azimuth, amplitude in zip(scene.azimuths, scene.amplitudes, strict=True):
        path = azimuth + rng.uniform(-0.2, 0.2) * scene.beamwidth(azimuth) * times
        vectors = np.transpose([wave(scene.positions, each) for each in path])
        data += amplitude * vectors * noise(rng, scene.snapshots)
    return data


BLIND_FAULTS = [
    *(phase_noise, timing_skew, unequal_iq, shared_iq, impulses),
    *(correlated_noise, crosstalk, clock_spur, compression, motion),
]
