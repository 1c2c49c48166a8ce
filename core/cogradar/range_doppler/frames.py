"""A frame's way from its cube to its echoes."""

import cmath
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cogradar.errors import ScanError
from cogradar.messages.config import RadarConfig
from cogradar.range_doppler import cfar
from cogradar.range_doppler.background import Background, background_of
from cogradar.range_doppler.echoes import (
    DOPPLER_VARIANCE,
    ENERGY,
    FIRST_FOLD,
    FOLDS,
    RANGE_VARIANCE,
    WALK,
    WINDOW_LOSS,
    fit_echoes,
)
from cogradar.range_doppler.fast_time import fast_time_of
from cogradar.range_doppler.peaks import (
    DETECTED,
    DOPPLER_BIN,
    LEAKED,
    OVER_NOISE,
    PEAK,
    RANGE_BIN,
    local_maxima,
    still_peaks,
)
from cogradar.range_doppler.results import RangeDopplerMap
from cogradar.range_doppler.transform import Workspace
from cogradar.range_doppler.window import TAPS, centred, point_shape, sidelobes, window
from cogradar.types import ComplexArray, FloatArray

MAX_CELLS = 128
"""In a frame's list. The strongest are kept."""
_MOST_PEAKS = 4096
_STRIP_ROWS = 7
"""Either side of an echo that does not walk. Its slope has 92% of its energy within them."""
_STILL_BINS = 0.25
"""With `remove_clutter`, anything slower is still."""
_NOTCH_BINS = 2.5
"""An echo this slow loses part of its main lobe with the clutter."""
_NO_WEIGHTS, _NO_RESULT = np.zeros(0, complex), np.zeros(0)


class Motion(NamedTuple):
    """Of an echo, for one fold of its speed."""

    range_m: float
    range_rate_m_s: float
    range_variance: float
    range_rate_variance: float


class Echo(NamedTuple):
    peak: int
    fit: list[float]
    """Its row of a table of fits."""
    snapshot: ComplexArray
    """[transmitters, elements], at baseband and with noise of power 1. Its Doppler phase is in."""
    over_noise: float
    """How many times the receivers' own that noise is, with any clutter and the window."""
    leaked: float
    """The share of its power that may be another's, from another direction."""

    @property
    def folds(self) -> dict[int, float]:
        """For each number of folds in its speed, the log likelihood of its walk in range."""
        return dict(enumerate(self.fit[FOLDS:], int(self.fit[FIRST_FOLD])))

    @property
    def folds_in_reach(self) -> range:
        """Those that the transmitters' phases can tell apart."""
        first = int(self.fit[FIRST_FOLD]) + len(self.snapshot)
        return range(first, first + len(self.snapshot))


class Frame(NamedTuple):
    echoes: list[Echo]
    """The strongest first."""
    background: Background
    turns: int
    power: np.ndarray
    noise: FloatArray
    """Of `power`, at each range bin."""
    ranges: slice
    """The range bins that are in view."""
    is_full: bool
    """Whether there were more echoes than `MAX_CELLS`."""
    tables: tuple[FloatArray, FloatArray, ComplexArray]
    """The peaks, their fits and their amplitudes."""


class Processor:
    def __init__(self, config: RadarConfig) -> None:
        assert config.waveform
        assert config.field_of_view.range_m
        self.waveform = waveform = config.waveform
        self._fast = fast = fast_time_of(waveform)
        self.model_error = fast.model_error
        self._ranges_m, self._rate = config.field_of_view.range_m, config.false_alarms_per_frame
        self._notch, self._band = config.remove_clutter, fast.band_hz / waveform.carrier_hz
        channels = config.transmitters * len(config.array.positions())
        self._workspace = Workspace(waveform.chirps, channels, fast.window)
        self._shapes = np.array([fast.amplitude, fast.window])
        (energy, overlap), (_, spread) = (self._shapes @ self._shapes.T).tolist()
        noise_gain = (TAPS[0] ** 2 + 2 * TAPS[1] ** 2 + 2 * TAPS[2] ** 2) * spread
        echo_gain = (TAPS[0] * overlap) ** 2 / energy
        self._settings = self._band, noise_gain, echo_gain, fast.model_error, self._notch
        self._point_shape = point_shape(fast.amplitude * fast.window)
        self._thresholds = lru_cache(8)(cfar.thresholds)
        self._sidelobes: dict[int, tuple[FloatArray, FloatArray]] = {}

    def process(self, cube: np.ndarray, usable: list[bool]) -> Frame:
        """`cube` is as a scan holds it, and `usable` says which of its elements count."""
        (chirps, turns, elements), space = cube.shape[:3], self._workspace
        ranges = self._bins_in_view(cube)
        with np.errstate(all="ignore"):
            self._fast.load(cube, _scale_for(cube), space.shape_for(turns, elements))
            space.transform(self._notch)
        power = space.power()
        if not (top := float(power.max())) < math.inf:
            raise _not_finite(cube)
        least = float(space.still_power().max(initial=top)) / cfar.DYNAMIC_RANGE + 1e-30
        background, channels = (
            background_of(space.spectrum, ranges, usable, least),
            turns * elements,
        )
        if background.whitening is not None:
            space.whiten(background.whitening)
            channels = turns * int(background.alive.sum())
            power = space.power() * np.float32(turns * elements / channels)

        limits = self._thresholds(self._rate, chirps, ranges.stop - ranges.start, channels)
        levels = cfar.noise_levels(power, limits, least)
        peaks = local_maxima(power, limits.second_look * levels[0])
        peaks = cfar.sift(
            peaks[np.argsort(-peaks[:, PEAK])[:_MOST_PEAKS]], power, space.spectrum,
            still_peaks(space.still_power(), levels[0]), space.still,
            *self._sidelobes_for(turns), self._point_shape, levels, tuple(limits), 4 * MAX_CELLS,
        )  # fmt: skip
        if self._notch:
            peaks = self._without_notch_lobes(peaks)
        wanted = (ranges.start - 1 <= peaks[:, RANGE_BIN]) & (peaks[:, RANGE_BIN] <= ranges.stop)
        if is_full := len(peaks) > MAX_CELLS and bool(wanted.sum() > MAX_CELLS):
            wanted &= wanted.cumsum() <= MAX_CELLS

        fits = np.zeros((len(peaks), FOLDS + 3 * turns))
        amplitudes = np.zeros((len(peaks), 2, turns * elements), complex)
        self._fit((tables := (peaks, fits, amplitudes)), wanted, _NO_WEIGHTS, _NO_RESULT)
        snapshots, echoes = amplitudes[:, 0].conj().reshape(-1, turns, elements), []
        for p, (peak, fit) in enumerate(zip(peaks.tolist(), fits.tolist(), strict=True)):
            passes = peak[DETECTED] or (fit[WINDOW_LOSS] == 1 and fit[ENERGY] > limits.confirmation)
            if wanted[p] and passes and not (self._notch and abs(fit[DOPPLER_BIN]) < _STILL_BINS):
                scale = math.sqrt(fit[ENERGY] / np.vdot(snapshots[p], snapshots[p]).real)
                echoes.append(
                    Echo(
                        p,
                        fit,
                        scale * snapshots[p],
                        peak[OVER_NOISE] * fit[WINDOW_LOSS],
                        peak[LEAKED],
                    )
                )
        return Frame(echoes, background, turns, power, levels[0], ranges, is_full, tables)

    def fit_beam(self, frame: Frame, echo: Echo, weights: ComplexArray, fold: int) -> list[float]:
        """The fit through `weights` of length 1, for the frame that was processed last."""
        result = np.zeros(FOLDS)
        result[WALK] = self._band * (echo.fit[DOPPLER_BIN] + fold * self.waveform.chirps)
        self._fit(frame.tables, np.arange(len(frame.tables[0])) == echo.peak, weights, result)
        fit: list[float] = result.tolist()
        return fit

    def _fit(
        self,
        tables: tuple[FloatArray, FloatArray, ComplexArray],
        wanted: np.ndarray,
        weights: ComplexArray,
        result: FloatArray,
    ) -> None:
        space, (peaks, fits, amplitudes) = self._workspace, tables
        chirps, turns = space.spectrum.shape[:2]
        reach = _STRIP_ROWS + math.ceil(self._band * turns * chirps / 4)
        fit_echoes(
            space.rows.view(np.float32), space.spectrum, space.strip(min(2 * reach + 1, chirps)),
            self._shapes, self._settings, peaks, wanted, fits, amplitudes, weights, result,
        )  # fmt: skip

    def motion(self, fit: list[float], fold: int, turns: int) -> Motion:
        """The range is the mean of the channels' half paths."""
        cell_m_s, fast = self.waveform.speed_cell_m_s(turns), self._fast
        rate = (fit[DOPPLER_BIN] + fold * self.waveform.chirps) * cell_m_s
        return Motion(
            fast.range_m(fit[RANGE_BIN], rate),
            rate,
            (fit[RANGE_VARIANCE] + fast.bias_variance) * fast.bin_m**2,
            fit[DOPPLER_VARIANCE] * cell_m_s**2,
        )

    def turn_phases(self, echo: Echo, fold: int) -> ComplexArray:
        """For each transmitter, what takes the Doppler phase of its turn out of a snapshot."""
        turns = len(echo.snapshot)
        step = 1j * math.tau * (echo.fit[DOPPLER_BIN] / self.waveform.chirps + fold) / turns
        return np.array([cmath.exp(step * turn) for turn in range(turns)])

    def map_of(self, frame: Frame) -> RangeDopplerMap:
        bins, chirps = np.arange(frame.ranges.start, frame.ranges.stop), self.waveform.chirps
        levels = np.fft.fftshift(frame.power[:, bins], 0) / np.median(frame.noise[bins])
        return RangeDopplerMap(
            self._fast.first_m + bins * self._fast.bin_m,
            (np.arange(chirps, dtype=np.float64) - chirps // 2)
            * self.waveform.speed_cell_m_s(frame.turns),
            10 * np.log10(np.maximum(levels, 1e-3)),
        )

    def _bins_in_view(self, cube: np.ndarray) -> slice:
        """Without Q, the upper half of the beat frequencies mirrors the lower."""
        fast, first = self._fast, cube[0, 0, 0]
        parts = cube[..., 1] if cube.ndim == 5 else cube.imag if cube.dtype.kind == "c" else None
        is_real = parts is None or bool(first.any() and not parts[0].any())
        if is_real and self.waveform.kind == "pulse":
            raise ScanError("cube: the samples are real only; a pulse needs I and Q")
        near, far = ((each - fast.first_m) / fast.bin_m for each in self._ranges_m)
        start = max(math.floor(near), 0)
        stop = min(math.ceil(far) + 1, fast.bins // 2 - 2 if is_real else fast.bins)
        if start >= stop:
            raise ScanError("cube: real samples reach half as far, short of field_of_view.range_m")
        return slice(start, stop)

    def _sidelobes_for(self, turns: int) -> tuple[FloatArray, FloatArray]:
        """In range and in Doppler. The window hides the ends of the fastest echo's walk."""
        if turns not in self._sidelobes:
            fast, chirps = self._fast, self.waveform.chirps
            smear = self._band * turns * chirps / 2 / 4
            self._sidelobes[turns] = (
                sidelobes(fast.point_echoes * fast.window, smear),
                sidelobes(window(centred(chirps)), smear),
            )
        return self._sidelobes[turns]

    def _without_notch_lobes(self, peaks: FloatArray) -> FloatArray:
        """The notch cuts a slow echo's lobe in two. The greater part stands for it."""
        slow = (peaks[:, DOPPLER_BIN] + _NOTCH_BINS) % self.waveform.chirps < 2 * _NOTCH_BINS
        beside = np.abs(peaks[:, RANGE_BIN, None] - peaks[:, RANGE_BIN]) < 1
        kept: FloatArray = peaks[~(slow & np.tril(beside & slow, -1).any(axis=1))]
        return kept


def _scale_for(cube: np.ndarray) -> float:
    """What keeps the powers within single precision, judged by the first chirp."""
    size = float(np.abs(cube[0, 0, :, ::4]).max()) if cube.dtype.kind != "i" else 1.0
    return 1.0 if 1e-6 < size < 1e6 or not 1e-300 < size < math.inf else 1 / size


def _not_finite(cube: np.ndarray) -> ScanError:
    if len(places := np.argwhere(~np.isfinite(cube))):
        return ScanError(f"cube: the sample at {places[0, :4].tolist()} is NaN or infinite")
    return ScanError("cube: some samples are vastly larger than the rest; check `sample_type`")
