"""The chain that a user would write: FFTs, CFAR, a beam for each cell, RANSAC and DBSCAN."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter, uniform_filter
from sklearn.cluster import DBSCAN


class Settings(NamedTuple):
    cfar: str
    """`noise` takes the map's median, and `cells` the mean of the cells around."""
    threshold_db: float
    peaks_only: bool
    still_db: float
    """An echo is the ground's if a fold that fits within this of the best makes it still."""
    eps_m: float
    stretch: float
    """How many times further DBSCAN reaches along the road."""
    metres_per_m_s: float
    min_samples: int


def cloud(rig, cube, cfar, threshold_db, peaks_only):
    """[cells, folds], the best fold first: places as x + jy, range rates, and the beams' dB."""
    chirps, slots, _, samples = cube.shape
    windowed = cube * np.blackman(chirps)[:, None, None, None] * np.blackman(samples)
    spectrum = np.fft.fft2(windowed, axes=(0, 3))
    power = (abs(spectrum) ** 2).sum(axis=(1, 2))
    level = np.median(power)
    if cfar == "cells":
        outer, inner = (uniform_filter(power, size, mode="wrap") for size in ((13, 25), (5, 9)))
        level = (outer * 13 * 25 - inner * 5 * 9) / (13 * 25 - 5 * 9)
    is_hit = power > level * 10 ** (threshold_db / 10)
    is_hit &= power >= maximum_filter(power, 3, mode="wrap") * (1 if peaks_only else 0.25)
    rows, bins = is_hit.nonzero()
    before, own, after = (np.log(power[(rows + k) % chirps, bins]) for k in (-1, 0, 1))
    doppler = rows + np.clip((before - after) / (2 * (before + after - 2 * own)), -1, 1)

    span = slots * chirps
    unfolded = (doppler[:, None] + chirps * np.arange(slots) + span / 2) % span - span / 2
    turns = np.exp(-2j * np.pi * unfolded[..., None] * np.arange(slots) / span)
    snapshots = spectrum[rows, :, :, bins][:, None] * turns[..., None]
    azimuths = np.radians(np.arange(10, 170, 0.25))
    steering = np.exp(
        2j * np.pi * np.outer((rig.tx[:, :1] + rig.rx[:, 0]).ravel(), np.cos(azimuths))
    )
    beams = abs(snapshots.reshape(len(rows), slots, -1) @ steering)
    order = np.argsort(-beams.max(axis=2))
    beams = np.take_along_axis(beams, order[..., None], 1)
    rates = np.take_along_axis(unfolded, order, 1) * rig.speed_cell
    coupling_s = rig.waveform["carrier_hz"] / rig.waveform["slope_hz_per_s"]
    ranges_m = bins[:, None] * rig.range_cell - rates * coupling_s
    places = ranges_m * np.exp(1j * azimuths[beams.argmax(axis=2)])
    return places, rates, 20 * np.log10(beams.max(axis=2))


def over_ground(places, rates):
    """The range rates less the ground's. It is told that the radar does over 10 m/s."""
    every = np.stack([places.real, places.imag], -1) / abs(places)[..., None]
    units, best = every[:, 0], rates[:, 0]
    pairs = np.random.default_rng(0).integers(len(best), size=(200, 2))
    proposals = -(np.linalg.pinv(units[pairs]) @ best[pairs][..., None])[..., 0]
    agree = (abs(best + proposals @ units.T) < 0.3) & (proposals[:, 1:] > 10)
    still = agree[agree.sum(axis=1).argmax()]
    return rates + every @ np.linalg.lstsq(units[still], -best[still])[0]


def movers(places, ground_rates, levels_db, settings):
    """The middle of each cluster's box."""
    is_still = (abs(ground_rates) < 1) & (levels_db >= levels_db[:, :1] - settings.still_db)
    places, ground_rates = (each[~is_still.any(axis=1), 0] for each in (places, ground_rates))
    speeds = ground_rates * abs(places) / places.imag
    if not len(places):
        return []
    features = [places.real, places.imag / settings.stretch, speeds * settings.metres_per_m_s]
    labels = DBSCAN(settings.eps_m, min_samples=settings.min_samples).fit_predict(
        np.transpose(features)
    )
    clusters = [places[labels == label] for label in range(labels.max() + 1)]
    return [complex(c.real.min() + c.real.max(), c.imag.min() + c.imag.max()) / 2 for c in clusters]
