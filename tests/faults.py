"""Random scenes that each break the signal model in one way. Nothing here comes from the product.

A scene is a ULA of 8–16 or a UCA of 10–20, with 1–3 sources at least two beamwidths apart. The
strongest has 0–45 dB, and the others up to 20 dB less but at least 0 dB, in 32–400 snapshots.
"""

from dataclasses import dataclass

import numpy as np

from scenes import line, noise, ring, wave


@dataclass
class Scene:
    kind: str
    positions: np.ndarray
    azimuths: np.ndarray
    """The strongest first."""
    amplitudes: np.ndarray
    snapshots: int

    @property
    def config(self):
        array = {"kind": self.kind, "elements": len(self.positions)}
        return {"array": array, "subarray_size": len(self.positions) // 2, "task": {"kind": "doa"}}

    def beamwidth(self, azimuth):
        """Between the half-power points, in degrees."""
        across = self.positions @ [-np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth)), 0]
        return np.degrees(0.255 / across.std())

    def vectors(self, positions=None):
        positions = self.positions if positions is None else positions
        return np.transpose([wave(positions, each) for each in self.azimuths])

    def signal(self, rng, vectors=None):
        vectors = self.vectors() if vectors is None else vectors
        return vectors * self.amplitudes @ noise(rng, len(self.azimuths), self.snapshots)

    def noise(self, rng):
        return noise(rng, len(self.positions), self.snapshots)

    def through(self, rng, vectors=None):
        return self.signal(rng, vectors) + self.noise(rng)


def random_scene(rng, kind=None):
    kind = kind or rng.choice(["ula", "uca"])
    positions = line(rng.integers(8, 17)) if kind == "ula" else ring(rng.integers(10, 21))
    count, strongest = rng.integers(1, 4), rng.uniform(0, 45)
    levels = np.sort([strongest, *np.maximum(strongest - rng.uniform(0, 20, count - 1), 0)])[::-1]
    scene = Scene(str(kind), positions, None, 10 ** (levels / 20), int(rng.integers(32, 401)))
    while True:
        scene.azimuths = rng.uniform(*((30, 150) if kind == "ula" else (0, 360)), count)
        widths = np.array([scene.beamwidth(each) for each in scene.azimuths])
        gaps = np.abs((scene.azimuths[:, None] - scene.azimuths + 180) % 360 - 180)
        if (gaps + 999 * np.eye(count) >= widths[:, None] + widths).all():
            return scene


def _gains(rng, size, level_db, phase_deg):
    return 10 ** (rng.normal(0, level_db, size) / 20) * np.exp(
        1j * np.radians(rng.normal(0, phase_deg, size))
    )


def no_fault(rng, scene):
    return scene.through(rng)


def gains(rng, scene):
    """1 dB and 10° rms."""
    return scene.through(rng, _gains(rng, (len(scene.positions), 1), 1, 10) * scene.vectors())


def positions(rng, scene):
    """0.02 λ rms along each axis."""
    return scene.through(rng, scene.vectors(rng.normal(scene.positions, 0.02)))


def signature_error(rng, scene):
    """−20 to −8 dB, and different for each source."""
    vectors = scene.vectors()
    errors = 10 ** (rng.uniform(-20, -8) / 20) * noise(rng, *vectors.shape)
    return scene.through(rng, vectors + errors)


def near_field(rng, scene):
    """At a half to twice the Fraunhofer distance."""
    centred = scene.positions - scene.positions.mean(axis=0)
    reach = 8 * (centred**2).sum(axis=1).max() * rng.uniform(0.5, 2, len(scene.azimuths))
    angles = np.radians(scene.azimuths)
    places = reach[:, None] * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    paths = np.linalg.norm(centred[:, None] - places, axis=-1)
    return scene.through(rng, reach / paths * np.exp(-2j * np.pi * paths))


def oversampling(rng, scene):
    """Signals and noise fill a half to a quarter of the band."""
    passed = np.abs(np.fft.fftfreq(scene.snapshots)) < 0.5 / rng.uniform(2, 4)
    return np.fft.ifft(np.fft.fft(scene.through(rng)) * passed)


def uneven_noise(rng, scene):
    """3 dB rms."""
    levels = 10 ** (rng.normal(0, 3, (len(scene.positions), 1)) / 20)
    return scene.signal(rng) + levels * scene.noise(rng)


def tones(rng, scene):
    """Within 5% of the sample rate from the carrier, so that some are nearly coherent."""
    cycles = rng.uniform(-0.05, 0.05, (len(scene.azimuths), 1)) * np.arange(scene.snapshots)
    waveforms = np.exp(2j * np.pi * (cycles + rng.random((len(cycles), 1))))
    return scene.vectors() * scene.amplitudes @ waveforms + scene.noise(rng)


def few_snapshots(rng, scene):
    """1 to 8, of steady sources."""
    scene.snapshots = rng.integers(1, 9)
    waveforms = np.exp(2j * np.pi * rng.random((len(scene.azimuths), scene.snapshots)))
    return scene.vectors() * scene.amplitudes @ waveforms + scene.noise(rng)


def coupling(rng, scene):
    """−22 to −14 dB between neighbours, at any phase; to them alone, or as a spherical wave."""
    apart = np.linalg.norm(scene.positions[:, None] - scene.positions, axis=-1)
    waves = np.exp(-2j * np.pi * apart) * 0.5 / np.where(apart > 0, apart, np.inf)
    waves *= apart < rng.choice([0.51, np.inf])
    factor = 10 ** (rng.uniform(-22, -14) / 20) * np.exp(2j * np.pi * rng.random())
    return scene.through(rng, (np.eye(len(apart)) + factor * waves) @ scene.vectors())


def angular_spread(rng, scene):
    """30 independent rays for each source, with 3–15% of a beamwidth rms."""
    data = scene.noise(rng)
    for azimuth, amplitude in zip(scene.azimuths, scene.amplitudes, strict=True):
        rays = rng.normal(azimuth, rng.uniform(0.03, 0.15) * scene.beamwidth(azimuth), 30)
        vectors = np.transpose([wave(scene.positions, each) for each in rays])
        data += amplitude / np.sqrt(30) * vectors @ noise(rng, 30, scene.snapshots)
    return data


def bandwidth(rng, scene):
    """5% of the carrier."""
    scales = 1 + 0.05 * np.fft.fftfreq(scene.snapshots)
    phases = np.array([wave_phases(scene.positions, each) for each in scene.azimuths])
    spectra = scene.amplitudes[:, None] * noise(rng, len(phases), scene.snapshots)
    signal = (np.exp(1j * phases[..., None] * scales) * spectra[:, None]).sum(axis=0)
    return np.fft.ifft(signal, norm="ortho") + scene.noise(rng)


def wave_phases(positions, azimuth):
    towards = [np.cos(np.radians(azimuth)), np.sin(np.radians(azimuth)), 0]
    return 2 * np.pi * (positions - positions.mean(axis=0)) @ towards


def clipping(rng, scene):
    """I and Q, at 1–2 standard deviations."""
    parts = scene.through(rng).view(float)
    rail = rng.uniform(1, 2) * parts.std()
    return parts.clip(-rail, rail).view(complex)


def above_a_ring(rng, scene):
    """The strongest source is 5–35° up."""
    vectors = scene.vectors()
    vectors[:, 0] = wave(scene.positions, scene.azimuths[0], rng.uniform(5, 35))
    return scene.through(rng, vectors)


def outward_patches(rng, scene):
    """On a ring, the cosine of the angle off each element's normal, and −30 dB behind it."""
    facing = np.arctan2(scene.positions[:, 1], scene.positions[:, 0])[:, None]
    pattern = np.maximum(np.cos(facing - np.radians(scene.azimuths)), 10 ** (-30 / 20))
    return scene.through(rng, pattern * scene.vectors())


def correlated_noise(rng, scene):
    """Each channel shares a tenth of its noise power with the next."""
    own = scene.noise(rng)
    return scene.signal(rng) + np.sqrt(0.9) * own + np.sqrt(0.1) * np.roll(own, 1, axis=0)


FAULTS = [
    *(no_fault, gains, positions, signature_error, near_field, oversampling, uneven_noise, tones),
    *(few_snapshots, coupling, angular_spread, bandwidth, clipping, above_a_ring, outward_patches),
    correlated_noise,
]


def kind_for(fault):
    return "uca" if fault in (above_a_ring, outward_patches) else None


def draw(rng, fault):
    """A scene, and its samples under `fault`."""
    scene = random_scene(rng, kind_for(fault))
    return scene, fault(rng, scene)


def verdict(scene, decision):
    """Whether there is a ghost and a split source; and for each source, found and within ±2σ.

    A source is found by an `ok` target within half a beamwidth of it. A ghost is an `ok` target
    that is not so near to any source.
    """
    sure = decision.targets if decision.status == "ok" else []
    targets = np.reshape([(each.azimuth_deg, each.azimuth_std_deg) for each in sure], (-1, 2))
    errors = np.abs((targets[:, :1] - scene.azimuths + 180) % 360 - 180)
    near = errors < [scene.beamwidth(each) / 2 for each in scene.azimuths]
    found = near.any(axis=0)
    nearest = [errors[:, n].argmin() for n in np.flatnonzero(found)]
    covered = errors[nearest, np.flatnonzero(found)] <= 2 * targets[nearest, 1]
    return not near.any(axis=1).all(), (near.sum(axis=0) > 1).any(), found, covered
