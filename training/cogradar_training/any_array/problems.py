"""Random selection problems: an array, a task and a scene."""

from dataclasses import dataclass

import numpy as np

from cogradar.messages.switch import Switch
from cogradar.physics import geometry
from cogradar.physics.manifold import Manifold, steering
from cogradar.selection.criteria import Criterion, DirectionCriterion, SinrCriterion
from cogradar.types import FloatArray

ELEMENTS = (6, 256)
_ELEMENTS_PER_BATCH = 512
_FLAT = np.array([1, 1, 0])


@dataclass(frozen=True)
class Problems:
    """A batch of scenes that share their sizes."""

    criterion: Criterion
    switch: Switch


def irregular_array(elements: int, angles: int, rng: np.random.Generator) -> FloatArray:
    """A shaken line, ring or grid, or a cloud. No two are alike, and none is exactly regular."""
    spacing, columns = rng.uniform(0.35, 0.7), max(round(elements ** rng.uniform(0.4, 0.6)), 2)
    match rng.integers(angles - 1, 5):
        case 0:
            steps = np.arange(elements) + rng.uniform(0, 0.3) ** 2 * rng.normal(size=elements)
            return np.outer(spacing * steps, [1, 0, 0])
        case 1:
            regular = geometry.circular(elements, spacing)
        case 2:
            regular = geometry.rectangular(elements, columns, spacing)[:elements]
        case 3:
            side = spacing * elements**0.5 * rng.uniform(1, 2)
            cloud: FloatArray = rng.uniform(0, side, (elements, 3)) * _FLAT
            return cloud
        case _:
            return rng.uniform(0, 1.5 * spacing * elements ** (1 / 3), (elements, 3))
    return geometry.jittered(regular, rng.uniform(0, 0.4) ** 2, rng)


def draw(rng: np.random.Generator) -> Problems:
    """Mostly small arrays: they are the hard ones, since few subarrays are nearly as good."""
    sizes = (ELEMENTS[0], 36) if rng.random() < 0.88 else (36, ELEMENTS[1] + 1)
    elements = int(np.exp(rng.uniform(*np.log(sizes))))
    size = int(np.exp(rng.uniform(np.log(3), np.log(0.75 * elements + 1))))
    switch, count = _wiring(elements, size, rng), _ELEMENTS_PER_BATCH // elements
    angles, sources = 1 + (rng.random() < 0.2), int(rng.integers(1, min(size, 6) + 1))
    beamform = rng.random() < 0.45
    sources = max(sources, 2) if beamform else min(sources, size - 1)

    arrays = [irregular_array(elements, angles, rng) for _ in range(count)]
    directions = rng.uniform(0, [2 * np.pi, 1.4 * (angles - 1)], (count, sources, 2))
    vectors = np.array([steering(*each) for each in zip(arrays, directions, strict=True)])
    snr = 10 ** rng.uniform(0, 3, (count, sources))
    if beamform:
        return Problems(SinrCriterion(vectors[..., 0], vectors[..., 1:], snr[:, 1:]), switch)
    columns = np.array(
        [Manifold(p).columns(d, angles) for p, d in zip(arrays, directions, strict=True)]
    )
    targets = list(range(sources if rng.random() < 0.6 else 1))
    snr **= rng.random((count, 1))  # From equal sources to very unequal ones.
    return Problems(DirectionCriterion(columns, snr, targets), switch)


def _wiring(elements: int, size: int, rng: np.random.Generator) -> Switch:
    if rng.random() < 0.95:
        return Switch.wired(elements, size)
    groups = [group.tolist() for group in np.array_split(rng.permutation(elements), size)]
    return Switch.wired(elements, size, groups=groups)
