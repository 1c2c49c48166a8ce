"""Test scenes in plain numpy. Nothing here comes from the product."""

import numpy as np

UCA = {"array": {"kind": "uca", "elements": 20}, "subarray_size": 6, "task": {"kind": "doa"}}
ULA = {"array": {"kind": "ula", "elements": 12}, "subarray_size": 6, "task": {"kind": "doa"}}
BEAM = ULA | {"task": {"kind": "beamform", "look": {"azimuth_deg": 90}}}


def line(count=12, spacing=0.5):
    return np.outer(spacing * np.arange(count), [1, 0, 0])


def ring(count=20):
    points = np.exp(2j * np.pi * np.arange(count) / count)
    points *= 0.5 / abs(points[1] - points[0])
    return np.column_stack([points.real, points.imag, np.zeros(count)])


def custom(positions, size=6, **keys):
    array = {"kind": "custom", "positions_wavelengths": np.asarray(positions).tolist()}
    return UCA | {"array": array, "subarray_size": size} | keys


def wave(positions, azimuth, elevation=0.0):
    az, el = np.radians([azimuth, elevation])
    towards = [np.cos(el) * np.cos(az), np.cos(el) * np.sin(az), np.sin(el)]
    return np.exp(2j * np.pi * (positions @ towards))


def noise(rng, *shape):
    return (rng.normal(size=shape) + 1j * rng.normal(size=shape)) / np.sqrt(2)


def samples(rng, positions, sources, snapshots=100, gains=1.0):
    """`sources` are (azimuth, dB) or (azimuth, elevation, dB)."""
    data = noise(rng, len(positions), snapshots)
    for *direction, level in sources:
        vector = gains * wave(positions, *direction) * 10 ** (level / 20)
        data += np.outer(vector, noise(rng, snapshots))
    return data


def spread_samples(rng, positions, sources, extent_deg, snapshots=100, rays=30):
    """Each source is new independent rays, with this rms arc along each angle that it names."""
    data = noise(rng, len(positions), snapshots)
    for *direction, level in sources:
        extents = [extent_deg / np.cos(np.radians((*direction, 0)[1])), extent_deg]
        places = rng.normal(direction, extents[: len(direction)], (rays, len(direction)))
        vectors = np.transpose([wave(positions, *each) for each in places])
        data += 10 ** (level / 20) / rays**0.5 * vectors @ noise(rng, rays, snapshots)
    return data


def run(radar, rng, positions, scenes, **keys):
    """Obey the radar through a list of scenes, and return its decisions."""
    return [
        radar.step(samples(rng, positions, scene, **keys)[radar.next.elements]) for scene in scenes
    ]


def azimuths(decision):
    return sorted(target.azimuth_deg for target in decision.targets)


def interference(positions, interferers, gains=1.0):
    vectors = [gains * wave(positions, az) * 10 ** (level / 20) for az, level in interferers]
    return np.eye(len(positions)) + sum(np.outer(v, v.conj()) for v in vectors)


def sinr_loss_db(command, positions, target, interferers, gains=1.0):
    """How far the weights are below the best weights on the same elements."""
    rows, weights = command.elements, command.complex_weights
    vector = (gains * wave(positions, target))[rows]
    disturbance = interference(positions, interferers, gains)[np.ix_(rows, rows)]
    reached = abs(weights.conj() @ vector) ** 2 / (weights.conj() @ disturbance @ weights).real
    return 10 * np.log10((vector.conj() @ np.linalg.solve(disturbance, vector)).real / reached)


def one_source_bound_deg(positions, azimuth, snr_db, snapshots=100):
    """The textbook closed form, for a source in the array's plane."""
    az, snr = np.radians(azimuth), 10 ** (snr_db / 10)
    slopes = 2 * np.pi * (positions @ [-np.sin(az), np.cos(az), 0])
    information = 2 * snapshots * snr * len(slopes) * slopes.var() / (1 + 1 / (len(slopes) * snr))
    return np.degrees(information**-0.5)
