"""From a peak of the map to its range, its speed and its snapshot, off the grid.

Each echo is fitted twice. The fit without the window attains the bound, but hears the sidelobes of
anything that is not modelled. So it is kept only if the windowed fit agrees with it, to within
what noise explains (Hausman's test).
"""

import math
from typing import NamedTuple

import numpy as np

from cogradar.estimation.subspace import by_chance
from cogradar.range_doppler import strips
from cogradar.range_doppler.cfar import DOPPLER_BIN, NOISE, OVER_NOISE, PEAK, RANGE_BIN, apart
from cogradar.range_doppler.strips import Axes, Match, Place
from cogradar.range_doppler.transform import Workspace
from cogradar.range_doppler.window import TAPS
from cogradar.types import ComplexArray, FloatArray

_ROWS = 7
"""Either side of an echo that does not walk. Its slope has 92% of its energy within them."""
_HEARD = 0.1
"""A sidelobe of this many standard deviations of the noise is worth subtracting."""
_MOST_NEIGHBOURS = 8
_MOST_STEPS = 6
_SETTLED = 0.1
"""In standard deviations: what the next step would still move."""
_MODEL_ERROR = 1e-4
"""The share of an echo's energy that no real one matches its model to."""


class Echo(NamedTuple):
    fit: Match
    noise: float
    """In the strip, with any clutter."""
    over_noise: float
    """How many times the noise alone that is."""
    folds: dict[int, float]
    """For each number of folds in its speed, the log likelihood that its walk in range gives."""
    clean: bool
    """Whether it is fitted without the window."""
    neighbours: list[Match]
    """What was taken out before."""

    @property
    def snr(self) -> float:
        """Summed over the channels, noise included."""
        return _energy(self.fit) / self.noise


class EchoFitter:
    """For the frame that is in `workspace`. `band` is the sweep over the carrier."""

    def __init__(self, workspace: Workspace, axes: Axes, band: float, turns: int) -> None:
        self._workspace, self._axes, self._band, self._turns = workspace, axes, band, turns
        reach = _ROWS + math.ceil(band * turns * axes.chirps / 4)
        self._strip = workspace.strip(min(2 * reach + 1, axes.chirps))
        taps = TAPS[0] ** 2 + 2 * TAPS[1] ** 2 + 2 * TAPS[2] ** 2
        self._noise_gain = taps * float(axes.window @ axes.window)
        self._window_loss = self._noise_gain / (TAPS[0] * axes.window @ axes.amplitude) ** 2
        self._window_loss *= float(axes.amplitude @ axes.amplitude)

    def fit_all(self, peaks: FloatArray, wanted: list[bool]) -> dict[int, Echo]:
        """The echoes of the `wanted` rows of `peaks`, each without its neighbours' sidelobes.

        The strongest go first. Those that hear a weaker one are fitted again once it is known.
        """
        heard, rows, echoes = self._who_hears(peaks), peaks.tolist(), dict[int, Echo]()
        listed = [p for p in range(len(rows)) if wanted[p]]
        first = sorted({*listed, *(q for p in listed for q in heard[p])})
        for p in first + [p for p in listed if max(heard[p], default=0) > p]:
            echoes[p] = self._fit(rows[p], [echoes[q].fit for q in heard[p] if q in echoes])
        return {p: echoes[p] for p in listed}

    def fit_beam(self, echo: Echo, weights: ComplexArray, fold: int) -> Match:
        """One of a cell's targets, through `weights` of length 1 that null the rest."""
        place = self._unfolded(echo.fit.place, fold)
        first = self._load(place, echo.neighbours)
        return self._settle(
            strips.beam(self._strip, weights), first, place, echo.noise, not echo.clean
        )

    def _who_hears(self, peaks: FloatArray) -> list[list[int]]:
        """For each peak, the others whose unwindowed sidelobes reach it, the loudest first."""
        sizes = np.sqrt(self._window_loss * peaks[:, PEAK] / peaks[:, NOISE, None])
        for column, period in (RANGE_BIN, len(self._axes.window)), (DOPPLER_BIN, self._axes.chirps):
            sines = np.sin(np.pi / period * (peaks[:, column, None] - peaks[:, column]))
            sizes /= np.maximum(period * np.abs(sines), 1)
        np.fill_diagonal(sizes, 0)
        loudest = np.argsort(-sizes)[:, :_MOST_NEIGHBOURS].tolist()
        return [
            [q for q in row if own[q] > _HEARD]
            for row, own in zip(loudest, sizes.tolist(), strict=True)
        ]

    def _fit(self, peak: list[float], neighbours: list[Match]) -> Echo:
        chirps, noise = self._axes.chirps, peak[NOISE] / self._noise_gain
        start = Place(peak[RANGE_BIN], apart(peak[DOPPLER_BIN], 0, chirps), 0.0)
        first, strip = self._load(start, neighbours), self._strip
        lowest = math.ceil(-self._turns / 2 - start.doppler_bin / chirps)
        places = {fold: self._unfolded(start, fold) for fold in range(lowest, lowest + self._turns)}
        energies = dict.fromkeys(places, 0.0)
        if self._turns > 1:
            cell = self._workspace.spectrum[
                round(start.doppler_bin), ..., round(start.range_bin) % strip.shape[3]
            ]
            weights = cell.ravel().astype(complex)
            beam = strips.beam(strip, weights / np.linalg.norm(weights))
            for fold, place in places.items():
                fit = strips.match(beam, first, self._axes, place, False)
                energies[fold] = (_energy(fit) + fit.step) / noise
        best = max(energies, key=energies.__getitem__)

        tapered = self._settle(strip, first, places[best], noise, True)
        plain = self._settle(strip, first, tapered.place, noise, False)
        excess = _disagreement(plain, tapered, noise)
        doubt = 1 + excess + _MODEL_ERROR * energies[best]
        folds = {fold: (energy - energies[best]) / doubt for fold, energy in energies.items()}
        if excess:  # The echo may be no point, so its error bars cover the other fit too.
            across, along = (plain.place[k] - tapered.place[k] for k in (0, 1))
            plain = tapered._replace(
                range_variance=tapered.range_variance + across**2 / noise,
                doppler_variance=tapered.doppler_variance + along**2 / noise,
            )
        return Echo(plain, noise, peak[OVER_NOISE], folds, not excess, neighbours)

    def _unfolded(self, place: Place, fold: int) -> Place:
        walk = self._band * (place.doppler_bin + fold * self._axes.chirps)
        return Place(place.range_bin, place.doppler_bin, walk)

    def _load(self, place: Place, neighbours: list[Match]) -> int:
        """Fill the strip around `place`, and say which row it starts at."""
        first = round(place.doppler_bin) - self._strip.shape[1] // 2
        strips.gather(self._workspace.rows.view(np.float32), first, self._strip)
        for other in neighbours:
            strips.subtract(self._strip, first, self._axes, other.place, other.amplitudes)
        return first

    def _settle(
        self, strip: np.ndarray, first: int, place: Place, noise: float, tapered: bool
    ) -> Match:
        for _ in range(_MOST_STEPS):
            fit = strips.match(strip, first, self._axes, place, tapered)
            moved = math.hypot(fit.place[0] - place[0], fit.place[1] - place[1])
            # A step leaves an error of about its own size times its length in bins, and the
            # amplitudes, which are from before it, are as far out.
            if 2 * moved * math.sqrt(fit.step / noise) < _SETTLED:
                break
            place = fit.place
        return fit


def _energy(fit: Match) -> float:
    return float(np.vdot(fit.amplitudes[0], fit.amplitudes[0]).real) / fit.variance


def _disagreement(plain: Match, tapered: Match, noise: float) -> float:
    """The χ² between two fits, over its mean for noise alone; or 0 if chance explains it.

    The difference between an efficient estimate and another has the difference of their variances.
    """
    difference = plain.amplitudes[0] - tapered.amplitudes[0]
    sizes = float(np.vdot(difference, difference).real) / abs(tapered.variance - plain.variance)
    across = (plain.place[0] - tapered.place[0]) ** 2 / abs(
        tapered.range_variance - plain.range_variance
    )
    along = (plain.place[1] - tapered.place[1]) ** 2 / abs(
        tapered.doppler_variance - plain.doppler_variance
    )
    channels, places = len(difference), (across + along) / (2 * noise)
    if sizes / noise < channels * by_chance(2 * channels) and places < by_chance(2):
        return 0.0
    return max(sizes / noise - channels, 0.0) + places
