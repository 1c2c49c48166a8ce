"""The library's questions to a radar, in degrees and dB."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from cogradar.antennas import Antennas, Subarray
from cogradar.beamforming.gains import Gains
from cogradar.errors import ConfigError
from cogradar.messages.decision import Decision
from cogradar.physics.bounds import arc_variances
from cogradar.physics.view import View
from cogradar.types import ComplexArray, FloatArray


def directions_of(
    view: View, azimuth_deg: ArrayLike, elevation_deg: ArrayLike | None
) -> FloatArray:
    """[..., 2] in radians. A view of one elevation supplies that."""
    if elevation_deg is None:
        low, high = view.field.elevation
        elevation_deg = np.degrees(min(max(0.0, low), high))
    azimuths, elevations = _broadcast(azimuth_deg=azimuth_deg, elevation_deg=elevation_deg)
    if (np.abs(elevations) > 90).any():
        raise ConfigError("elevation_deg: must lie from -90 to 90")
    return np.radians(np.stack([azimuths, elevations], axis=-1))


def calibrated_weights(
    antennas: Antennas, learnt: Gains | None, decision: Decision
) -> tuple[list[int], ComplexArray] | None:
    if (receive := decision.complex_weights) is None:
        return None
    channels = antennas.channels(Subarray(decision.elements, decision.transmitters))
    transmit = np.array(decision.transmit_weights or [(1.0, 0.0)]).view(np.complex128)
    response = antennas.gains.reshape(-1, antennas.receivers) / antennas.factors
    response = (response * (learnt.factors if learnt else 1)).ravel()[channels]
    return channels, antennas.as_sent((transmit * receive).ravel()) * response.conj()


def bounds_deg(
    view: View,
    gains: ComplexArray,
    directions: FloatArray,
    snr_db: ArrayLike,
    snapshots: ArrayLike,
    elements: Sequence[int],
    together: bool,
) -> FloatArray:
    """[..., 2]: the roots of the bounds on azimuth and elevation, the second 0 in a 1-D view."""
    rows, size = np.asarray(elements), len(gains)
    if rows.dtype.kind not in "iu" or not len(set(rows.flat) & set(range(size))) == rows.size > 1:
        raise ConfigError(f"elements: give two or more different ones, from 0 to {size - 1}")
    azimuths, elevations, levels, counts = _broadcast(
        azimuth_deg=directions[..., 0],
        elevation_deg=directions[..., 1],
        snr_db=snr_db,
        snapshots=snapshots,
    )
    if (counts <= 0).any():
        raise ConfigError("snapshots: must be positive")
    sources = azimuths.shape[-1] if together and azimuths.ndim else 1
    scenes = np.stack([azimuths, elevations, 10 ** (levels / 10)], axis=-1).reshape(-1, sources, 3)
    variances = np.zeros((len(scenes), sources, 2))
    for scene, result in zip(scenes, variances, strict=True):
        columns = gains[:, None] * view.manifold.columns(scene[:, :2], view.angles)
        result[:, : view.angles] = arc_variances(columns[rows.ravel()], scene[:, 2])
    variances = variances.reshape(*azimuths.shape, 2) / counts[..., None]
    variances[..., 0] /= np.cos(elevations) ** 2
    return np.degrees(np.sqrt(variances))


def _broadcast(**named: ArrayLike) -> Sequence[FloatArray]:
    try:
        arrays = np.broadcast_arrays(*(np.asarray(each, float) for each in named.values()))
    except (ValueError, TypeError):
        raise ConfigError(f"{', '.join(named)}: expected numbers whose shapes agree") from None
    for name, values in zip(named, arrays, strict=True):
        if not np.isfinite(values).all():
            raise ConfigError(f"{name}: must be finite")
    return arrays
