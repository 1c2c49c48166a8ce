"""Real antennas in plain numpy: each gives a config, and its true response to a direction."""

import itertools

import numpy as np

from scenes import noise, ring, wave

DOA = {"subarray_size": 6, "task": {"kind": "doa"}}


def unit(azimuth, elevation=0.0):
    az, el = np.radians([azimuth, elevation])
    return np.array([np.cos(el) * np.cos(az), np.cos(el) * np.sin(az), np.sin(el)])


def patches(positions, normals, exponent=1.0, back_db=-30.0):
    normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)

    def response(*direction):
        gains = np.maximum((normals @ unit(*direction)).clip(0) ** exponent, 10 ** (back_db / 20))
        return gains * wave(positions, *direction)

    element = {"kind": "cos", "exponent": exponent, "back_db": back_db}
    array = {"kind": "custom", "positions_wavelengths": positions.tolist()}
    return DOA | {"array": array | {"element": element, "facing": normals.tolist()}}, response


def patch_ring(count=16, **pattern):
    config, response = patches(ring(count), ring(count), **pattern)
    array = {"kind": "uca", "elements": count, "facing": "outward"}
    return DOA | {"array": array | {"element": config["array"]["element"]}}, response


def coupled(positions, level_db=-10.0):
    """Each element passes on a spherical wave, which is at `level_db` half a wavelength away."""
    distances = np.linalg.norm(positions[:, None] - positions, axis=-1) + np.eye(len(positions))
    matrix = 10 ** (level_db / 20) * 0.5 / distances * np.exp(-2j * np.pi * distances)
    np.fill_diagonal(matrix, 1)
    return lambda *direction: matrix @ wave(positions, *direction)


def tabulated(positions, response, azimuths, elevations=None):
    directions = zip(azimuths, 0 * azimuths if elevations is None else elevations, strict=True)
    table = np.array([response(*each) for each in directions]).T
    element = {"kind": "measured", "azimuths_deg": azimuths, "elevations_deg": elevations}
    array = {"kind": "custom", "positions_wavelengths": positions.tolist()}
    return DOA | {"array": array | {"element": element | {"response": table}}}


def received(rng, response, sources, snapshots=100):
    """`sources` are (azimuth, dB) or (azimuth, elevation, dB)."""
    data = noise(rng, len(response(0.0)), snapshots)
    for *direction, level in sources:
        data += np.outer(response(*direction), noise(rng, snapshots)) * 10 ** (level / 20)
    return data


def bounds_deg(response, azimuth, snr_db, subarrays, snapshots=100):
    """The closed form for one source, for each of `subarrays`, by a numerical derivative."""
    vectors, snr = response(azimuth)[subarrays], 10 ** (snr_db / 10)
    slopes = ((response(azimuth + 1e-4) - response(azimuth - 1e-4)) / 2e-4)[subarrays]
    gain = (np.abs(vectors) ** 2).sum(axis=-1)
    left = (np.abs(slopes) ** 2).sum(axis=-1) - np.abs(np.vecdot(vectors, slopes)) ** 2 / gain
    return (2 * snapshots * snr * left / (1 + 1 / (gain * snr))) ** -0.5


def follow(radar, rng, response, azimuths, snr_db):
    """The decisions, and over subarray scans the RMSE over the best subarray's bound."""
    count, size = len(response(0.0)), radar.config.subarray_size
    subarrays = np.array(list(itertools.combinations(range(count), size)))
    decisions, errors, bounds = [], [], []
    for azimuth in azimuths:
        scan = received(rng, response, [(azimuth, snr_db)])
        decisions.append(decision := radar.step(scan[radar.next.elements]))
        if decision.scan == "subarray" and decision.status == "ok":
            errors.append((decision.targets[0].azimuth_deg - azimuth + 180) % 360 - 180)
            bounds.append(bounds_deg(response, azimuth, snr_db, subarrays).min())
    return decisions, np.linalg.norm(errors) / np.linalg.norm(bounds)
