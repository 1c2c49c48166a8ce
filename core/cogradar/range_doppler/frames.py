"""A frame's way from its cube to its cells."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cogradar.errors import ScanError
from cogradar.messages.config import RadarConfig
from cogradar.range_doppler import cfar
from cogradar.range_doppler.background import Background, background_of
from cogradar.range_doppler.cfar import DETECTED, DOPPLER_BIN, PEAK, RANGE_BIN, apart
from cogradar.range_doppler.echoes import Echo, EchoFitter
from cogradar.range_doppler.fast_time import fast_time_of
from cogradar.range_doppler.results import RangeDopplerMap
from cogradar.range_doppler.strips import Axes, Match
from cogradar.range_doppler.transform import Workspace
from cogradar.range_doppler.window import centred, sidelobes, window
from cogradar.types import ComplexArray, FloatArray

MAX_CELLS = 128
"""In a frame's list. The strongest are kept."""
_MOST_PEAKS = 4096
_STILL_BINS = 0.25
"""With `remove_clutter`, anything slower is still."""
_NOTCH_BINS = 2.5
"""An echo this slow loses part of its main lobe with the clutter."""


class Motion(NamedTuple):
    """Of an echo, for one fold of its speed."""

    range_m: float
    range_rate_m_s: float
    range_variance: float
    range_rate_variance: float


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
    fitter: EchoFitter
    """Until the next frame is processed."""


class Processor:
    def __init__(self, config: RadarConfig) -> None:
        assert config.waveform
        assert config.field_of_view.range_m
        self.waveform = waveform = config.waveform
        self.fast = fast = fast_time_of(waveform)
        self._ranges_m, self._rate = config.field_of_view.range_m, config.false_alarms_per_frame
        self._axes = Axes(fast.amplitude, fast.window, waveform.chirps, config.remove_clutter)
        channels = config.transmitters * len(config.array.positions())
        self._workspace = Workspace(waveform.chirps, channels, fast.window)
        self._band = fast.band_hz / waveform.carrier_hz
        self._thresholds = lru_cache(8)(cfar.thresholds)
        self._sidelobes = lru_cache(8)(self._sidelobes_for)

    def process(self, cube: np.ndarray, usable: list[bool]) -> Frame:
        """`cube` is as a scan holds it, and `usable` says which of its elements count."""
        (chirps, turns, elements), space = cube.shape[:3], self._workspace
        with np.errstate(all="ignore"):
            self.fast.load(cube, _scale_for(cube), space.shape_for(turns, elements))
            space.transform(self._axes.notch)
        power, ranges = space.power(), self._bins_in_view(cube)
        if not (top := float(power.max())) < math.inf:
            raise _not_finite(cube)
        least = max(top, space.clutter_power) / cfar.DYNAMIC_RANGE + 1e-30
        background = background_of(space.spectrum, ranges, usable, least)
        if background.whitening is not None:
            space.whiten(background.whitening)
            power = space.power()

        channels = turns * int(background.alive.sum())
        limits = self._thresholds(self._rate, chirps, ranges.stop - ranges.start, channels)
        levels = cfar.noise_levels(power, limits, least)
        peaks = cfar.local_maxima(power, limits.second_look * levels[0])
        peaks = peaks[np.argsort(-peaks[:, PEAK])[:_MOST_PEAKS]]
        lobes = self._sidelobes(turns)
        peaks = cfar.sift(peaks, power, space.spectrum, levels, limits, *lobes, 4 * MAX_CELLS)
        if self._axes.notch:
            peaks = self._without_notch_lobes(peaks)
        peaks[:, cfar.NOISE] *= turns * elements / channels
        wanted = (ranges.start - 1 <= peaks[:, RANGE_BIN]) & (peaks[:, RANGE_BIN] <= ranges.stop)
        is_full = bool(wanted.sum() > MAX_CELLS)
        wanted &= wanted.cumsum() <= MAX_CELLS

        fitter = EchoFitter(space, self._axes, self._band, turns)
        echoes = [
            echo
            for p, echo in fitter.fit_all(peaks, wanted.tolist()).items()
            if peaks[p, DETECTED] or (echo.clean and echo.snr > limits.confirmation)
            if not self._axes.notch or abs(echo.fit.place.doppler_bin) > _STILL_BINS
        ]
        return Frame(echoes, background, turns, power, levels[0], ranges, is_full, fitter)

    def motion(self, fit: Match, noise: float, fold: int, turns: int) -> Motion:
        """The range is the mean of the channels' half paths."""
        cell_m_s, sizes = self.waveform.speed_cell_m_s(turns), fit.amplitudes[0]
        rate = (fit.place.doppler_bin + fold * self.waveform.chirps) * cell_m_s
        # The fit took the channels' amplitudes, noise and all, for the echo's own.
        share = 1 - noise * fit.variance * (len(sizes) - 1) / float(np.vdot(sizes, sizes).real)
        noise /= max(share, 0.5) ** 2
        return Motion(
            self.fast.range_m(fit.place.range_bin, rate),
            rate,
            noise * fit.range_variance * self.fast.bin_m**2,
            noise * fit.doppler_variance * cell_m_s**2,
        )

    def turn_phases(self, echo: Echo, fold: int, turns: int) -> ComplexArray:
        """[turns]: what the echo's motion adds from one transmitter's turn to the next."""
        cycles = (echo.fit.place.doppler_bin / self.waveform.chirps + fold) / turns
        return np.exp(2j * np.pi * cycles * np.arange(turns))

    def map_of(self, frame: Frame) -> RangeDopplerMap:
        bins, chirps = np.arange(frame.ranges.start, frame.ranges.stop), self.waveform.chirps
        levels = np.fft.fftshift(frame.power[:, bins], 0) / np.median(frame.noise[bins])
        return RangeDopplerMap(
            self.fast.first_m + bins * self.fast.bin_m,
            (np.arange(chirps) - chirps // 2) * self.waveform.speed_cell_m_s(frame.turns),
            10 * np.log10(np.maximum(levels, 1e-3)),
        )

    def _bins_in_view(self, cube: np.ndarray) -> slice:
        """Without Q, the upper half of the beat frequencies mirrors the lower."""
        fast, is_real = self.fast, cube.ndim == 4 and cube.dtype.kind != "c"
        if is_real and fast.is_baseband:
            raise ScanError("cube: the samples are real only; a pulse needs I and Q")
        near, far = ((each - fast.first_m) / fast.bin_m for each in self._ranges_m)
        start = max(math.floor(near), 0)
        stop = min(math.ceil(far) + 1, fast.bins // 2 - 2 if is_real else fast.bins)
        if start >= stop:
            raise ScanError("cube: real samples reach half as far, short of field_of_view.range_m")
        return slice(start, stop)

    def _sidelobes_for(self, turns: int) -> tuple[FloatArray, FloatArray]:
        """In range and in Doppler. The window hides the ends of the fastest echo's walk."""
        chirps = self.waveform.chirps
        smear = self._band * turns * chirps / 2 / 4
        return (
            sidelobes(self.fast.point_echoes() * self.fast.window, smear),
            sidelobes(window(centred(chirps)), smear),
        )

    def _without_notch_lobes(self, peaks: FloatArray) -> FloatArray:
        """The notch cuts a slow echo's lobe in two. The greater part stands for it."""
        slow = np.abs(apart(peaks[:, DOPPLER_BIN], 0, self.waveform.chirps)) < _NOTCH_BINS
        beside = np.abs(peaks[:, RANGE_BIN, None] - peaks[:, RANGE_BIN]) < 1
        kept: FloatArray = peaks[~(slow & np.tril(beside & slow, -1).any(axis=1))]
        return kept


def _scale_for(cube: np.ndarray) -> float:
    """What keeps the powers within single precision, judged by the first chirps."""
    size = float(np.abs(cube[0, 0, :, ::4]).max()) if cube.dtype.kind != "i" else 1.0
    return 1.0 if 1e-6 < size < 1e6 or not 1e-300 < size < math.inf else 1 / size


def _not_finite(cube: np.ndarray) -> ScanError:
    if len(places := np.argwhere(~np.isfinite(cube))):
        return ScanError(f"cube: the sample at {places[0, :4].tolist()} is NaN or infinite")
    return ScanError("cube: some samples are vastly larger than the rest; check `sample_type`")
