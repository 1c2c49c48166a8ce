"""A calibration from one source at a known direction, and a check on the data's conventions."""

import math
from collections.abc import Callable, Iterable

import numpy as np
from pydantic import Field

from cogradar import RadarConfig
from cogradar.antennas import manifold_of
from cogradar.messages.decision import Reply
from cogradar.types import ComplexArray, FloatArray
from cogradar_recordings.recording import Recording
from cogradar_recordings.samples import RecordingError

Response = Callable[[FloatArray], ComplexArray]
"""An array's steering vectors [M, N] towards directions [N, 2]."""
LEAST_GAP = 5.0
"""Between the first two eigenvalues."""
_DEAD = 0.05
_MATCH = 0.7
"""The squared correlation of phases from which data can be said to follow a convention."""
_MARGIN = 0.15
_MOST_SWAPS = 3
_SWAP_ODDS = 10.0
"""By how much a swap must raise the likelihood, for each pair that was tried."""
_LEAST_SWAP_RAD = 0.5
"""Two channels whose phases should be closer than this may as well have ordinary errors."""


class Calibration(Reply):
    factors: list[tuple[float, float]] = Field(description="They multiply the samples.")
    scans: int = 1
    skipped: int = Field(0, description="Scans that hold NaN or infinity.")
    gain_spread_db: float
    phase_spread_deg: float
    match: float = Field(description="Of the raw phases with the geometry, from 0 to 1.")
    dead_elements: list[int] = Field(description="Their factors are left at 1.")
    looks: list[str] = Field(description="Other conventions that fit far better; one may hold.")
    cannot_tell: list[str] = Field(description="Conventions that this capture cannot rule out.")


def calibrate(recording: Recording, config: RadarConfig, direction: FloatArray) -> Calibration:
    """The source's signature is the covariance's first eigenvector. `direction` is [2]."""
    covariance, scans = mean_covariance(recording, recording, config)
    if not covariance.any():
        raise RecordingError(f"{recording.path}: it holds nothing but zeros or NaN")
    response = manifold_of(config.array).steering
    found = calibrate_signature(_signature(covariance), response, direction)
    return found.model_copy(update={"scans": scans, "skipped": recording.scans - scans})


def other_conventions(response: Response, directions: FloatArray) -> dict[str, ComplexArray]:
    """What the array would give, [M, N], under each of the usual mistakes."""
    expected = response(directions)
    return {
        "conjugated (I and Q swapped, or the other sign of phase)": expected.conj(),
        "in reversed channel order": expected[::-1],
        "mirrored in x": response(directions * [-1, 1] + [np.pi, 0]),
        "mirrored in y (azimuth runs clockwise)": response(directions * [-1, 1]),
    }


def calibrate_signature(
    signature: ComplexArray, response: Response, direction: FloatArray
) -> Calibration:
    """The factors that turn `signature` [M] into the response towards `direction` [2]."""
    expected = response(direction[None])[:, 0]
    lit = np.abs(expected) > _DEAD * np.abs(expected).max()
    alive = lit & (np.abs(signature) > _DEAD * np.median(np.abs(signature[lit])))
    errors = signature[alive] / expected[alive]
    errors /= np.exp(np.log(np.abs(errors)).mean() + 1j * np.angle(errors.sum()))
    factors = np.ones(len(signature), np.complex128)
    factors[alive] = 1 / errors

    def match(first: ComplexArray, second: ComplexArray) -> float:
        return float(abs(np.exp(1j * np.angle(first * second.conj())[alive]).mean()) ** 2)

    conventions = {n: v[:, 0] for n, v in other_conventions(response, direction[None]).items()}
    plain, fits = (
        match(signature, expected),
        {name: match(signature, v) for name, v in conventions.items()},
    )
    # Few elements with random phases fit some convention by chance.
    needed = max(
        _MATCH,
        plain + _MARGIN,
        max(fits.values()) - 0.02,
        1 - 0.02 ** (1 / max(alive.sum() - 1, 1)),
    )
    twins = [name for name, v in conventions.items() if match(v, expected) > 1 - _MARGIN]
    looks = [name for name in conventions if fits[name] >= needed]
    swaps, fit = _swaps(signature[alive], expected[alive])
    if swaps and fit > max((fits[name] + 0.02 for name in looks), default=_MATCH):
        pairs = np.flatnonzero(alive)[swaps].tolist()
        looks = ["swapped between channels " + ", and ".join(f"{a} and {b}" for a, b in pairs)]
    return Calibration(
        factors=[(factor.real, factor.imag) for factor in factors.tolist()],
        gain_spread_db=float(np.std(20 * np.log10(np.abs(errors)))),
        phase_spread_deg=math.degrees(np.angle(errors).std()),
        match=plain,
        dead_elements=np.flatnonzero(~alive).tolist(),
        looks=looks,
        cannot_tell=[] if looks else twins if plain >= _MATCH else list(conventions),
    )


def _swaps(signature: ComplexArray, expected: ComplexArray) -> tuple[list[list[int]], float]:
    """The pairs of channels to exchange, if any, and how well the phases then match.

    With Gaussian phase errors of unknown variance, the likelihood is the residual variance to the
    power −(M − 1) / 2, and that variance is about −ln(match).
    """
    phases, size = np.exp(1j * np.angle(signature)), len(signature)
    apart = np.abs(np.angle(np.outer(expected, expected.conj()))) > _LEAST_SWAP_RAD
    penalty = math.log(_SWAP_ODDS * max(math.comb(size, 2), 1))
    pairs: list[list[int]] = []
    trials = []
    while True:
        total = np.vdot(expected, phases)
        match = min(abs(total / size) ** 2, 1)
        variance = max(-math.log(match + 1e-12), 1e-6)
        trials.append((-(size - 1) / 2 * math.log(variance) - penalty * len(pairs), pairs, match))
        if len(pairs) == min(_MOST_SWAPS, size // 3) or not apart.any():
            return max(trials)[1:]
        change = (phases[:, None] - phases) * (expected[:, None] - expected).conj()
        best = np.argmax(np.abs(total - change) * apart)
        pair = sorted(map(int, np.unravel_index(best, apart.shape)))
        phases[pair], pairs = phases[pair[::-1]], [*pairs, pair]


def mean_covariance(
    scans: Iterable[ComplexArray], recording: Recording, config: RadarConfig
) -> tuple[ComplexArray, int]:
    """Of some of the recording's scans, up to a factor; and how many held no NaN or infinity."""
    total, count = np.zeros((recording.elements,) * 2, np.complex128), 0
    for matrix in scans:
        if np.isfinite(matrix).all():
            if not recording.holds_covariances:
                samples = matrix - config.remove_dc * matrix.mean(axis=1, keepdims=True)
                matrix = samples @ samples.conj().T
            total, count = total + matrix, count + 1
    return total, count


def _signature(covariance: ComplexArray) -> ComplexArray:
    """Channels are first scaled to equal power, or a loud one would pass for the source."""
    levels = np.sqrt(np.maximum(covariance.diagonal().real, 1e-12 * covariance.trace().real))
    eigenvalues, axes = np.linalg.eigh(covariance / np.outer(levels, levels))
    if eigenvalues[-1] < LEAST_GAP * eigenvalues[-2]:
        raise RecordingError(
            "the capture does not hold one clear source: the strongest wave is only "
            f"{eigenvalues[-1] / eigenvalues[-2]:.1f} times the next, not {LEAST_GAP:g}"
        )
    signature: ComplexArray = levels * axes[:, -1]
    return signature
