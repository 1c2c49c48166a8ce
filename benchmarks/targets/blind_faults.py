"""Faults of real receivers that are kept out of the estimator's design and its tests.

Whoever tunes the estimator to one of these should move it to tests/faults.py or to the examined
ones, and add another here.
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


def gain_step(rng, scene):
    """Each channel's gain control steps by 3 dB, at its own moment."""
    moments = rng.integers(scene.snapshots, size=(len(scene.positions), 1))
    return scene.through(rng) * np.where(np.arange(scene.snapshots) < moments, 1, 10 ** (-3 / 20))


def lost_samples(rng, scene):
    """One channel gives zeros for a tenth to a half of the scan."""
    data = scene.through(rng)
    data[rng.integers(len(data)), : int(scene.snapshots * rng.uniform(0.1, 0.5))] = 0
    return data


def bent_array(rng, scene):
    """It bows sideways by up to 0.1 λ at its ends."""
    along = scene.positions[:, 0] - scene.positions[:, 0].mean()
    bow = rng.uniform(-0.1, 0.1) * (along / np.abs(along).max()) ** 2
    return scene.through(rng, scene.vectors(scene.positions + np.outer(bow, [0, 1, 0])))


def ripple(rng, scene):
    """A radome gives each element 1 dB and 8° of ripple, which changes with the direction."""
    cycles, offsets = (
        rng.integers(2, 7, (len(scene.positions), 1)),
        noise(rng, len(scene.positions), 1),
    )
    waves = offsets * np.exp(1j * cycles * np.radians(scene.azimuths))
    return scene.through(rng, scene.vectors() * np.exp(0.163 * waves.real + 0.197j * waves.imag))


BLIND_FAULTS = [
    *(phase_noise, unequal_iq, shared_iq, impulses, crosstalk, compression, motion),
    *(gain_step, lost_samples, bent_array, ripple),
]
EXAMINED_FAULTS = [timing_skew, clock_spur]
"""The prior for a signature with no direction was set after a look at these, so they are not
blind."""
