"""Cubes made from path delays, and their Cramér-Rao bounds. Nothing here comes from the product."""

from typing import NamedTuple

import numpy as np

C = 299_792_458.0
FMCW = {
    "kind": "fmcw",
    "carrier_hz": 77e9,
    "slope_hz_per_s": 30e12,
    "sample_rate_hz": 10e6,
    "samples": 128,
    "chirps": 32,
    "chirp_period_s": 60e-6,
}
PULSE = {
    "kind": "pulse",
    "carrier_hz": 3e9,
    "bandwidth_hz": 4e6,
    "pulse_width_s": 20e-6,
    "sample_rate_hz": 5e6,
    "samples": 400,
    "chirps": 32,
    "chirp_period_s": 200e-6,
    "first_sample_s": 30e-6,
}


class Target(NamedTuple):
    range_m: float
    range_rate_m_s: float
    azimuth_deg: float
    snr_db: float = 30.0
    """On one channel, after integration."""
    elevation_deg: float = 0.0
    acceleration: float = 0.0
    turn_deg_s: float = 0.0
    leaving_deg: float | None = None
    """The azimuth in which its path leaves the transmitters, if that is another."""


def line(count, spacing=0.5):
    return [[spacing * n, 0.0, 0.0] for n in range(count)]


def centred(count, spacing=0.5):
    return [[spacing * (n - (count - 1) / 2), 0.0, 0.0] for n in range(count)]


def unit(azimuth_deg, elevation_deg=0.0):
    azimuth, elevation = np.radians([azimuth_deg, elevation_deg])
    return np.array(
        [*(np.cos(elevation) * np.array([np.cos(azimuth), np.sin(azimuth)])), np.sin(elevation)]
    )


def gaussian(rng, *shape):
    return rng.standard_normal((*shape, 2), np.float32).view(np.complex64)[..., 0] * 0.5**0.5


class Rig:
    """A radar's antennas, in wavelengths, and its waveform. Its noise has the power 1."""

    def __init__(self, tx=None, rx=None, waveform=FMCW, **changes):
        self.tx, self.rx = np.array(tx or line(3, 2.0)), np.array(rx or line(4))
        self.waveform = w = waveform | changes
        self.pulsed, self.wavelength = w["kind"] == "pulse", C / w["carrier_hz"]
        sampled_s = w["pulse_width_s"] if self.pulsed else w["samples"] / w["sample_rate_hz"]
        self.range_cell = C / 2 / (w.get("bandwidth_hz") or w["slope_hz_per_s"] * sampled_s)
        self.greatest_speed = self.wavelength / (4 * w["chirp_period_s"])
        self.speed_cell = 2 * self.greatest_speed / (w["chirps"] * len(self.tx))
        self.gain = w["chirps"] * sampled_s * w["sample_rate_hz"]

    def config(self, transmitters=None, **keys):
        config = {
            "array": {"kind": "custom", "positions_wavelengths": self.rx.tolist()},
            "subarray_size": len(self.rx),
            "task": {"kind": "doa"},
            "waveform": self.waveform,
        }
        if len(self.tx) > 1:
            array = {"kind": "custom", "positions_wavelengths": self.tx.tolist()}
            config["transmit"] = {"array": array, "subarray_size": transmitters}
        return config | keys

    def echo(self, target, transmitters=None, elements=None, edges=None):
        """(chirps, transmitters, elements, samples). `edges` lends its pulse edges."""
        w, tx, rx = (
            self.waveform,
            self.tx[transmitters or slice(None)],
            self.rx[elements or slice(None)],
        )
        count, n = w["chirps"] * len(tx), np.arange(w["samples"]) / w["sample_rate_hz"]
        slow = ((np.arange(count) - (count - 1) / 2) * w["chirp_period_s"]).reshape(
            -1, len(tx), 1, 1
        )

        def delay(of, time):
            back, sideways = (unit(of.azimuth_deg + turn, of.elevation_deg) for turn in (0, 90))
            out = back if of.leaving_deg is None else unit(of.leaving_deg)
            ahead = (tx[:, None] @ out + rx @ back)[..., None]
            if of.turn_deg_s:
                lever = ((tx[:, None] + rx) @ (sideways * [1, 1, 0]))[..., None]
                ahead = ahead + lever * np.radians(of.turn_deg_s) * time
            distance = of.range_m + time * (of.range_rate_m_s + of.acceleration * time / 2)
            return (2 * distance - ahead * self.wavelength) / C

        size = (10 ** (target.snr_db / 10) / self.gain) ** 0.5
        if not self.pulsed:
            t = n - n.mean()
            cycles = (w["carrier_hz"] + w["slope_hz_per_s"] * t) * delay(target, slow + t)
            return size * np.exp(2j * np.pi * cycles)
        t = w["first_sample_s"] + n - w["pulse_width_s"] / 2
        time = slow + t - 2 * target.range_m / C
        tau, slope = delay(target, time), w["bandwidth_hz"] / w["pulse_width_s"]
        inside = np.abs(t - (delay(edges, time) if edges else tau)) < w["pulse_width_s"] / 2
        return (
            size
            * inside
            * np.exp(1j * np.pi * (slope * (t - tau) ** 2 - 2 * w["carrier_hz"] * tau))
        )

    def cube(self, rng, targets=(), transmitters=None, elements=None, real=False):
        w = self.waveform
        cube = gaussian(
            rng, w["chirps"], len(transmitters or self.tx), len(elements or self.rx), w["samples"]
        )
        for target in targets:
            phase = np.exp(2j * np.pi * rng.random())
            cube += self.echo(target, transmitters, elements) * phase * (1 + real) ** 0.5
        return cube.real if real else cube

    def jammer(self, rng, azimuth_deg, jnr_db, turns=None, elements=None):
        w, rx = self.waveform, self.rx[elements or slice(None)]
        steering = np.exp((2j if self.pulsed else -2j) * np.pi * rx @ unit(azimuth_deg))
        noise = gaussian(rng, w["chirps"], turns or len(self.tx), 1, w["samples"])
        return 10 ** (jnr_db / 20) * noise * steering[:, None]

    def clutter(self, rng, bins, rows, cnr_db, azimuth_deg=None):
        """FMCW clutter that fills these range bins and Doppler rows, from all sides or from one."""
        w = self.waveform
        cells = np.zeros((w["chirps"], len(self.tx), len(self.rx), w["samples"]), complex)
        patch = gaussian(rng, len(rows), len(self.tx), len(self.rx), len(bins))
        if azimuth_deg is not None:
            steering = np.exp(-2j * np.pi * (self.tx[:, None] + self.rx) @ unit(azimuth_deg))
            patch = patch[:, :1, :1] * steering[..., None]
        cells[np.ix_(rows, range(len(self.tx)), range(len(self.rx)), bins)] = patch
        return 10 ** (cnr_db / 20) * np.fft.ifft2(cells, axes=(0, 3), norm="ortho")

    def bounds(self, target, transmitters=None, elements=None, elevation=False):
        """Standard deviations of range, range rate, azimuth and perhaps elevation."""
        steps = {
            "range_m": 1e-4 * self.range_cell,
            "range_rate_m_s": 1e-5 * self.speed_cell,
            "azimuth_deg": 1e-4,
        }
        steps |= {"elevation_deg": 1e-4} if elevation else {}
        own = self.echo(target, transmitters, elements).ravel()
        columns = []
        for key, step in steps.items():
            moved = target._replace(**{key: getattr(target, key) + step})
            other = self.echo(moved, transmitters, elements, edges=target).ravel()
            other *= np.exp(-1j * np.angle(np.vdot(own, other)))
            slope = (other - own) / step
            columns.append(slope - own * np.vdot(own, slope) / np.vdot(own, own))
        slopes = np.array(columns)
        return np.sqrt(np.diag(np.linalg.inv(2 * (slopes.conj() @ slopes.T).real)))


def openradar_frame(path):
    """The radar and the cube of OpenRadar's recording, whose file holds unsigned words."""
    words = np.load(path)[..., None].view(float).astype(np.uint16).view(np.int16)
    sweep = {"carrier_hz": 78.96e9, "slope_hz_per_s": 60e12, "sample_rate_hz": 2.5e6}
    rig = Rig(line(2, 2.0), chirps=128, chirp_period_s=92e-6, **sweep)
    return rig, words.reshape(128, 2, 4, 128, 2)


def entry_for(rig, decision, target, within_deg=10.0, among="targets"):
    """The sure entry that lies within a cell of `target`, if there is one."""
    for entry in getattr(decision, among):
        if (
            getattr(entry, "confidence", 1) >= 0.999
            and entry.range_m is not None
            and abs(entry.range_m - target.range_m) < rig.range_cell
            and abs(entry.range_rate_m_s - target.range_rate_m_s) < rig.speed_cell
            and abs(entry.azimuth_deg - target.azimuth_deg) < within_deg
        ):
            return entry
    return None


def listed(decision):
    """How many echoes a decision lists, sure or not."""
    entries = decision.targets + decision.candidates + decision.interferers
    return len({each.source for each in entries if each.range_m is not None})


def impairments(rig):
    """Functions from a generator and targets to their echoes, as a faulty FMCW radar has them."""
    chirps, samples = rig.waveform["chirps"], rig.waveform["samples"]
    shape, slow = (len(rig.tx), len(rig.rx), 1), np.arange(chirps * len(rig.tx))

    def echoes(rng, targets):
        return sum(rig.echo(each) * np.exp(2j * np.pi * rng.random()) for each in targets)

    def times(factor):
        return lambda rng, targets: echoes(rng, targets) * factor(rng)

    def by_chirp(phases):
        return times(lambda rng: np.exp(1j * phases(rng)).reshape(chirps, -1, 1, 1))

    def gains(decibels, degrees):
        spread = decibels * np.log(10) / 20 + 1j * np.radians(degrees)
        return times(
            lambda rng: np.exp(
                spread.real * rng.normal(size=shape) + 1j * spread.imag * rng.normal(size=shape)
            )
        )

    def leakage(rng, targets):
        near = rig.echo(Target(0.08, 0, 90, 80)) * gaussian(rng, *shape)
        settling = np.exp(-np.arange(samples) / 6) * 30 * gaussian(rng, *shape)
        return echoes(rng, targets) + near + settling + 50 * gaussian(rng, *shape)

    def unequal(rng, targets):
        cube = echoes(rng, targets)
        return cube + 0.03 * cube.conj()

    def extended(rng, targets):
        """Five points within a cell, and within a degree."""
        cell = np.array([rig.range_cell, rig.speed_cell, 1.0])
        parts = [
            Target(*(t[:3] + cell * rng.uniform(-0.5, 0.5, 3)), t.snr_db - 7) for t in targets * 5
        ]
        return echoes(rng, parts)

    def skirts(rng, targets):
        """The oscillator's phase noise, as far as an echo's delay leaves it: 3° rms, and red."""
        white = rng.normal(size=(chirps, shape[0], 1, samples))
        slope = 1 / np.hypot(1, np.fft.rfftfreq(samples, 1 / samples) / 8)
        phases = np.fft.irfft(np.fft.rfft(white) * slope)
        return echoes(rng, targets) * np.exp(0.05j * phases / phases.std())

    def bursts(share):
        """Another radar's sweep crosses this one in a `share` of the chirps, 40 dB over noise."""

        def make(rng, targets):
            time = np.arange(samples) - samples * rng.random((chirps, shape[0], 1, 1))
            burst = 100 * np.exp(-((time / 4) ** 8) + 1j * np.pi * time**2 / 8)
            draws = rng.random((2, *time.shape[:3], 1))
            burst = burst * np.exp(2j * np.pi * draws[0]) * (draws[1] < share)
            arrival = np.exp(-2j * np.pi * rig.rx @ unit(rng.uniform(40, 140)))[:, None]
            return echoes(rng, targets) + burst * arrival

        return make

    def wall(rng, targets):
        """The two paths that meet a wall on one leg only, which no point could give."""
        paths = []
        for t in targets:
            image = t.azimuth_deg + np.sign(90 - t.azimuth_deg) * rng.uniform(15, 60)
            mixed = Target(
                t.range_m + rng.uniform(1, 2), t.range_rate_m_s * 0.9, image, t.snr_db - 10
            )
            paths += [
                mixed._replace(leaving_deg=t.azimuth_deg),
                mixed._replace(azimuth_deg=t.azimuth_deg, leaving_deg=image),
            ]
        turn = np.exp(2j * np.pi * rng.random())
        return echoes(rng, targets) + turn * sum(map(rig.echo, paths))

    def walking(rng, targets):
        """A torso, and eight parts of limbs that swing within 0.3 m and 1.5 m/s of it."""
        limbs = [
            Target(
                *(t[:3] + rng.uniform(-1, 1, 3) * [0.3, 1.5, np.degrees(0.25 / t.range_m)]),
                t.snr_db - rng.uniform(8, 20),
                acceleration=rng.uniform(-15, 15),
            )
            for t in targets * 8
        ]
        return echoes(rng, targets + limbs)

    return {
        "Gains of 1 dB and 10°": gains(1, 10),
        "Gains of 2 dB and 25°": gains(2, 25),
        "Antennas' phases 15° out": times(
            lambda rng: np.exp(
                0.26j * (rng.normal(size=(shape[0], 1, 1)) + rng.normal(size=shape[1:]))
            )
        ),
        "Phase noise, 3° a chirp": by_chirp(lambda rng: rng.normal(0, 0.05, len(slow))),
        "Phase walk, 1° a chirp": by_chirp(lambda rng: rng.normal(0, 0.017, len(slow)).cumsum()),
        "Vibration": by_chirp(lambda rng: 0.1 * np.sin(rng.uniform(0.15, 0.6) * slow)),
        "Ripple along the sweep": times(
            lambda rng: 1 + 0.1 * np.sin(rng.uniform(0.2, 1) * np.arange(samples))
        ),
        "A bent sweep": times(lambda rng: np.exp(1j * np.linspace(-1, 1, samples) ** 2)),
        "Leakage and offsets": leakage,
        "Unequal I and Q": unequal,
        "Braking at 30 m/s²": lambda rng, ts: echoes(
            rng, [t._replace(acceleration=-30) for t in ts]
        ),
        "Phase noise within a chirp": skirts,
        "Bursts in 3% of the chirps": bursts(0.03),
        "Bursts in every chirp": bursts(1),
        "Paths by way of a wall": wall,
        "Extended targets": extended,
        "People who walk": walking,
    }
