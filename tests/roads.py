"""Bodies on a road, and the frames that a moving radar takes of them. Places are x + jy.

Nothing here comes from the product. The radar looks along +y.
"""

from typing import NamedTuple

import numpy as np

from cubes import C, gaussian, unit

PERIOD_S = 0.05


class Body(NamedTuple):
    centre: complex
    velocity: complex
    offsets: np.ndarray
    """Of its scatterers."""
    snr_db: float
    """The mean of each, on one channel and after integration."""
    fades: bool = True
    """Whether each frame draws Rayleigh amplitudes."""
    swing_m_s: float = 0.0
    """How far the range rates of all but its first scatterer stray, as limbs' do."""

    def at(self, time_s, own=0j):
        return self.centre + (self.velocity - own) * time_s


def box(rng, centre, velocity, length_m, width_m, count, snr_db, along=None):
    """It lies along its velocity, or else along y."""
    along = along or (velocity / abs(velocity) if velocity else 1j)
    offsets = rng.uniform(-0.5, 0.5, (count, 2)) @ [length_m, 1j * width_m]
    return Body(centre, velocity, offsets * along, snr_db)


def point(centre, velocity, snr_db):
    return Body(centre, velocity, np.zeros(1), snr_db, fades=False)


def walker(rng, centre, velocity, snr_db):
    limbs = rng.uniform(-0.3, 0.3, (8, 2)) @ [1, 1j]
    return Body(centre, velocity, np.append(0, limbs), snr_db, swing_m_s=1.5)


def rail(rng, x_m, snr_db, apart_m=0.5, length_m=200):
    places = np.arange(0, length_m, apart_m)
    return Body(complex(x_m), 0j, 1j * (places + rng.uniform(0, apart_m, len(places))), snr_db)


def mirrored(body, x_m, loss_db):
    """Its image in a wall that runs along y."""
    return body._replace(
        centre=2 * x_m - np.conj(body.centre),
        velocity=-np.conj(body.velocity),
        offsets=-np.conj(body.offsets),
        snr_db=body.snr_db - loss_db,
    )


def motorway(rng):
    """Four vehicles and a cyclist, and two rails, for a radar that drives at 15 m/s."""

    def near(value, reach):
        return value + rng.uniform(-reach, reach)

    users = [
        box(rng, complex(near(0, 0.3), near(22, 4)), 1j * near(17, 2), 4.5, 1.8, 20, near(32, 5)),
        box(rng, complex(-3.5, near(12, 2)), 1j * near(21, 2), 4.5, 1.8, 20, near(35, 5)),
        box(rng, complex(-3.5, near(34, 2)), 1j * near(18.5, 1), 4.5, 1.8, 20, near(27, 5)),
        box(rng, complex(3.5, near(30, 3)), 1j * near(12, 2), 12, 2.5, 50, near(33, 5)),
        box(rng, complex(6, near(38, 3)), 1j * near(5, 1), 1.8, 0.5, 4, near(22, 2)),
    ]
    return users, [rail(rng, x_m, near(27, 4)) for x_m in (-6.5, 8)]


def frame(rig, rng, bodies, time_s=0.0, own=0j, on=None):
    """With noise. The receiver's filter and the antennas' fronts keep out all that is not in view.

    `on` is a command, whose antennas run.
    """
    places, velocities, sizes = [], [], []
    for body in bodies:
        count, own_places = len(body.offsets), body.at(time_s, own) + body.offsets
        size = gaussian(rng, count) if body.fades else np.exp(2j * np.pi * rng.random(count))
        swing = np.append(0, rng.uniform(-1, 1, count - 1)) * body.swing_m_s
        if body.swing_m_s:
            size = np.append(1, 10 ** -rng.uniform(0.4, 1, count - 1)) * size / abs(size)
        places.append(own_places)
        velocities.append(body.velocity - own + swing * own_places / abs(own_places))
        sizes.append(size * 10 ** (body.snr_db / 20))
    place, velocity, size = map(np.concatenate, (places, velocities, sizes))
    reach_m = (rig.waveform["samples"] - 3) * rig.range_cell
    seen = (place.imag > 0.2 * abs(place)) & (abs(place) < reach_m)
    sent, heard = (on.transmitters, on.elements) if on else (None, None)
    return rig.cube(rng, (), sent, heard) + echoes(
        rig, place[seen], velocity[seen], size[seen], sent, heard
    )


def echoes(rig, places, velocities, sizes, transmitters=None, elements=None):
    """The sum of `Rig.echo` over many points, by one matrix product for each sample."""
    w, tx, rx = rig.waveform, rig.tx[transmitters or slice(None)], rig.rx[elements or slice(None)]
    count = w["chirps"] * len(tx)
    fast = (np.arange(w["samples"]) - (w["samples"] - 1) / 2) / w["sample_rate_hz"]
    slow = ((np.arange(count) - (count - 1) / 2) * w["chirp_period_s"]).reshape(-1, len(tx)).T
    per_m = (w["carrier_hz"] + w["slope_hz_per_s"] * fast)[:, None, None, None] / C
    ranges, units = abs(places), places / abs(places)
    rates = (velocities * units.conj()).real
    ahead = ((tx[:, None] + rx)[..., :2] @ [1, -1j])[:, None] * units[:, None]
    start = per_m * (2 * (ranges + rates * fast[:, None, None, None]).swapaxes(2, 3))
    by_channel = _phasor((start - per_m * ahead.real * rig.wavelength) % 1)
    by_channel *= (sizes[:, None] / rig.gain**0.5).astype(np.complex64)
    by_chirp = _phasor((2 * per_m * slow[..., None]).astype(np.float32) * rates.astype(np.float32))
    return (by_chirp @ by_channel).transpose(2, 1, 3, 0)


def _phasor(cycles):
    angles = np.float32(2 * np.pi) * cycles.astype(np.float32)
    values = np.empty(angles.shape, np.complex64)
    values.real, values.imag = np.cos(angles), np.sin(angles)
    return values


def bursts(rig, rng, azimuth_deg, inr_db, slope_ratio=-0.5, period_ratio=1.037):
    """Another radar sweeps the same band, and is heard while its beat is inside the receiver's."""
    w = rig.waveform
    fast = (np.arange(w["samples"]) - (w["samples"] - 1) / 2) / w["sample_rate_hz"]
    count, sampled_s = w["chirps"] * len(rig.tx), np.ptp(fast)
    drift = (rng.random() + np.arange(count) * (period_ratio - 1)) % 1
    time = fast - (drift[:, None] - 0.5) * sampled_s
    rate = w["slope_hz_per_s"] * (1 - slope_ratio) / 2.5
    heard = np.exp(-((2 * rate * time / w["sample_rate_hz"]) ** 8))
    burst = heard * np.exp(1j * np.pi * (rate * time**2 + 2 * rng.random((count, 1))))
    arrival = np.exp(-2j * np.pi * rig.rx @ unit(azimuth_deg))[:, None]
    return 10 ** (inr_db / 20) * burst.reshape(w["chirps"], -1, 1, len(fast)) * arrival


def place_of(entry):
    """Of a source, a track or an object."""
    if hasattr(entry, "x_m"):
        return complex(entry.x_m, entry.y_m)
    return entry.range_m * np.exp(1j * np.radians(entry.azimuth_deg))
