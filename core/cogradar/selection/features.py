"""What a network sees. Training and serving both call this."""

import numpy as np
from numpy.typing import NDArray

from cogradar.messages.switch import Switch
from cogradar.selection.criteria import Criterion
from cogradar.types import ComplexArray

FEATURE_VERSION = 1
"""A card states the one that its network was trained on."""
Features = NDArray[np.float32]
NODE_FEATURES, EDGE_FEATURES, NOISE_FEATURES = 14, 4, 2
_PROJECTED_OUT = 100.0
"""The bound ignores all that lies along a steering vector, as weights do a loud interferer."""


def covariance_planes(covariance: ComplexArray) -> Features:
    """Phase over π, real part and imaginary part: from [..., M, M] to [..., 3, M, M].

    The covariance is first scaled to a mean power of 1, so the receiver's gain drops out.
    """
    *batch, _, size = covariance.shape
    scaled = covariance * (size / covariance.trace(0, -2, -1).real[..., None, None])
    planes = np.empty((*batch, 3, size, size), np.float32)
    planes[..., 1, :, :], planes[..., 2, :, :] = scaled.real, scaled.imag
    planes[..., 0, :, :] = np.arctan2(planes[..., 2, :, :], planes[..., 1, :, :]) / np.pi
    return planes


def element_graph(
    criterion: Criterion, switch: Switch, rng: np.random.Generator
) -> dict[str, Features]:
    """`nodes` [..., M, 14] and `edges` [..., 4, M, M], for the M elements that `switch` can run.

    Both criteria ask for elements on which some wanted columns stay long after the span of some
    nuisance columns is projected out. For SINR these are the look vector and the interferers; for
    the bound, the targets' derivatives and all steering vectors. So the geometry drops out. The
    nodes hold the cost's gradient in each element's weight, and the edges its curvature.
    """
    nuisance, wanted = _nuisance_and_wanted(criterion, switch)
    elements, sources = nuisance.shape[-2:]
    gram = nuisance.conj().mT @ nuisance + np.eye(sources) * (elements / switch.size)
    projector = nuisance @ np.linalg.solve(gram, nuisance.conj().mT)
    left = wanted - projector @ wanted

    # Each column counts by its share of the cost, which is the sum of 1 / gain.
    gains = np.vecdot(wanted.mT, left.mT).real[..., None, :] + 1e-12
    shares = 1 / gains / (1 / gains).sum(axis=-1, keepdims=True)
    scale = np.sqrt(shares * elements / gains)
    left, wanted = left * scale, wanted * scale
    pull, agreement = np.abs(left) ** 2, np.vecdot(wanted, left)
    kept = 1 / (np.abs(wanted) ** 2).sum(axis=-1).mean(axis=-1, keepdims=True)
    leverage = np.diagonal(projector, axis1=-2, axis2=-1).real * (elements / switch.size)
    pulls = pull.sum(axis=-1)

    columns = [
        *(pulls, np.sqrt(pulls), leverage, switch.shares),
        *(agreement.real * np.sqrt(kept), agreement.imag * np.sqrt(kept), kept),
        *(shares.max(axis=-1), sources / switch.size, 3 / switch.size, 6 / elements),
        float(bool(criterion.targets)),
        *rng.standard_normal((NOISE_FEATURES, *pulls.shape)),  # It tells tied elements apart.
    ]
    nodes = np.empty((*pulls.shape, NODE_FEATURES), np.float32)
    for index, column in enumerate(columns):
        nodes[..., index] = column
    coupling = projector * (left.conj() @ left.mT)
    edges = [
        *(coupling.real, coupling.imag),
        np.abs(projector) ** 2 * (elements / max(sources, 1)),
        (pull / shares) @ pull.mT / elements,
    ]
    return {"nodes": nodes, "edges": np.stack(edges, axis=-3, dtype=np.float32)}


def _nuisance_and_wanted(criterion: Criterion, switch: Switch) -> tuple[ComplexArray, ComplexArray]:
    columns, sources = criterion.columns[..., switch.members, :], criterion.snr.shape[-1]
    nuisance, wanted = columns[..., :sources], columns[..., sources:]
    if not criterion.targets:
        return nuisance, wanted
    by_source = wanted.reshape(*wanted.shape[:-1], sources, -1)
    scaled = (by_source * np.sqrt(criterion.snr)[..., None, :, None])[..., criterion.targets, :]
    return _PROJECTED_OUT * nuisance, scaled.reshape(*wanted.shape[:-1], -1)
