"""Faults of the receivers that a frame shows: clipping, and elements that give only noise."""

import numpy as np

from cogradar.estimation.subspace import by_chance
from cogradar.loop.cubes.observe import Target
from cogradar.range_doppler.crowds import doubted
from cogradar.range_doppler.frames import Echo

_RAIL_SHARE = 0.003
_CLEARLY_HEARD = 10.0
"""Times what noise reaches by chance."""


def clipped_share(excerpt: np.ndarray) -> float:
    """Of some of a converter's samples, those on its rails. 0 for other than whole numbers."""
    parts = np.abs(excerpt.view(float))
    if (rail := float(parts.max())) < 100 or not rail.is_integer():
        return 0.0
    count = np.count_nonzero(parts >= rail - 1)
    return count / parts.size if count > max(_RAIL_SHARE * parts.size, 4) else 0.0


def doubt_clipping(targets: list[Target], clipped: float) -> list[Target]:
    """Clipping a share q of the samples turns at most q/3 of the power into false echoes."""
    levels = [each.snr for each in targets]
    floor = min(clipped / 3 * sum(levels), max(levels, default=0.0) / 2)
    return [
        each._replace(source=doubted(each.source)) if each.snr < floor else each for each in targets
    ]


def deaf_elements(echoes: list[Echo]) -> list[bool] | None:
    """Which of a frame's elements hear none of its strongest echo; None if that is too faint."""
    if not echoes:
        return None
    snapshot = echoes[0].snapshot
    powers, chance = (
        np.vecdot(snapshot.T, snapshot.T).real.tolist(),
        len(snapshot) * by_chance(2 * len(snapshot)),
    )
    if len(powers) < 3 or sorted(powers)[len(powers) // 2] < _CLEARLY_HEARD * chance:
        return None
    return [power < chance for power in powers]
