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


def line(count, spacing=0.5):
    return [[spacing * n, 0.0, 0.0] for n in range(count)]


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
            ahead = (tx[:, None] + rx) @ unit(of.azimuth_deg, of.elevation_deg) * self.wavelength
            distance = of.range_m + time * (of.range_rate_m_s + of.acceleration * time / 2)
            return (2 * distance - ahead[..., None]) / C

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
        "Extended targets": extended,
    }
