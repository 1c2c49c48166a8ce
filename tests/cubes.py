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

    def cube(self, rng, targets=(), transmitters=None, elements=None):
        w = self.waveform
        cube = gaussian(
            rng, w["chirps"], len(transmitters or self.tx), len(elements or self.rx), w["samples"]
        )
        for target in targets:
            cube += self.echo(target, transmitters, elements) * np.exp(2j * np.pi * rng.random())
        return cube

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
