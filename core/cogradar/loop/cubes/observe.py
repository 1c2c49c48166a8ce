"""A frame's echoes as targets: each with a direction, a range and a range rate."""

import math
from typing import NamedTuple

import numpy as np

from cogradar.estimation.confidence import Estimate, Source
from cogradar.estimation.prior import NO_PRIOR, gaussian
from cogradar.priors import NEGLIGIBLE
from cogradar.range_doppler.channels import Channels
from cogradar.range_doppler.crowds import doubted, reconsider, responses
from cogradar.range_doppler.directions import Fold, Located, locate
from cogradar.range_doppler.echoes import ENERGY, WINDOW_LOSS
from cogradar.range_doppler.frames import Echo, Frame, Motion, Processor
from cogradar.range_doppler.peaks import DOPPLER_BIN
from cogradar.tracking.ranges import prior_at
from cogradar.types import ComplexArray, FloatArray

_STILL, _STILL_CELLS = 0.1, 0.02
"""The odds that an echo is still, and how near to no speed a real one then measures."""
_TOO_FAST = math.exp(2 * NEGLIGIBLE)
"""The odds of a speed beyond what the chirps can tell. Only its walk in range can show one."""
_SLOW_CELLS = 4.0
"""Below this, every speed is about as likely."""
_HOPELESS = 10 * NEGLIGIBLE
"""No direction and no track makes up for a walk in range that fits this much worse."""


class Target(NamedTuple):
    source: Source
    motions: list[Motion]
    fold_confidences: list[float]
    """Both for each of the source's lobes."""
    echo: Echo
    snapshot: ComplexArray
    """Of its cell, at baseband and with white noise of power 1."""

    @property
    def snr(self) -> float:
        """On one channel, over its own noise."""
        return self.source.lobes[0].snr * self.echo.over_noise


class Observer:
    """For one frame. `tracks` are as predicted for it, and `cells` are as `prior_at` takes them."""

    def __init__(
        self,
        processor: Processor,
        frame: Frame,
        aperture: Channels,
        tracks: FloatArray,
        cells: FloatArray,
    ) -> None:
        self._processor, self._frame, self._aperture = processor, frame, aperture
        self._tracks, self._cells = tracks, cells
        self._speed_cell = float(cells[1])
        fastest = processor.waveform.greatest_speed_m_s / (_SLOW_CELLS * self._speed_cell)
        self._speeds = 2 * math.log1p(fastest)
        self._centre_m = aperture.centre_m.tolist()

    def targets_in(self, echo: Echo) -> list[Target]:
        aperture, turns = self._aperture, self._frame.turns
        motions, folds = self._folds(
            echo, {n: walk for n, walk in echo.folds.items() if walk > _HOPELESS}
        )
        if len(aperture.rows) > aperture.view.angles:
            found, is_plain = locate(aperture, list(folds.values()))
        else:
            found, is_plain = (
                [self._anywhere(max(folds.values(), key=lambda fold: fold.evidence))],
                True,
            )
        if not is_plain:  # The walk in range may be that of a mixture, so every fold is open again.
            motions, folds = self._folds(echo, dict.fromkeys([*folds, *echo.folds_in_reach], 0.0))
            found = reconsider(aperture, found, folds, turns)
            least = echo.leaked * sum(each.source.lobes[0].snr for each in found)
            found = found[:1] + [each for each in found[1:] if each.source.lobes[0].snr > least]

        targets = []
        beams = np.linalg.pinv(responses(aperture, found, folds)) if len(found) > 1 else ()
        for n, (source, numbers, shares) in enumerate(found):
            if len(beams):
                source, motions = self._parted(echo, beams[n], source, numbers)
            source = Source([aperture.widened(each) for each in source.lobes], *source[1:])
            lobes = zip(source.lobes, numbers, strict=True)
            own = [self._from_origin(motions[number], lobe) for lobe, number in lobes]
            confidences = [shares[number] for number in numbers]
            targets.append(Target(source, own, confidences, echo, folds[numbers[0]].snapshot))
        return targets

    def _folds(
        self, echo: Echo, walks: dict[int, float]
    ) -> tuple[dict[int, Motion], dict[int, Fold]]:
        processor, motions, folds = self._processor, {}, {}
        snapshot = echo.snapshot[:, self._frame.background.alive].ravel()
        for number, walk in walks.items():
            motion = motions[number] = processor.motion(echo.fit, number, self._frame.turns)
            phases = processor.turn_phases(echo, number).repeat(len(snapshot) // self._frame.turns)
            evidence = walk + self._speed_prior(motion)
            folds[number] = Fold(number, snapshot * phases, phases, self._prior(motion), evidence)
        return motions, folds

    def _prior(self, motion: Motion) -> FloatArray:
        if not len(self._tracks):
            return NO_PRIOR
        return prior_at(self._tracks, np.array([*motion, 0.0, 0.0]), self._cells)

    def _speed_prior(self, motion: Motion) -> float:
        """The log prior of a speed: even in its logarithm, with a peak for what stands still."""
        cell, rate = self._speed_cell, motion.range_rate_m_s
        beyond = abs(rate) > self._processor.waveform.greatest_speed_m_s
        moving = (_TOO_FAST if beyond else 1) / (abs(rate) + _SLOW_CELLS * cell) / self._speeds
        return math.log(
            moving
            + _STILL * gaussian(rate, motion.range_rate_variance + (_STILL_CELLS * cell) ** 2)
        )

    def _anywhere(self, fold: Fold) -> Located:
        """Too few channels give no direction."""
        view, snr = self._aperture.view, float(np.mean(np.abs(fold.snapshot) ** 2))
        middle = sum(view.field.azimuth) / 2, sum(view.field.elevation) / 2
        lobe = Estimate(*middle, math.pi, math.pi * (view.angles - 1), 1.0, snr, 1 / view.beams)
        return Located(Source([lobe], None), [fold.number], {fold.number: 1 / self._frame.turns})

    def _parted(
        self, echo: Echo, beam: ComplexArray, source: Source, folds: list[int]
    ) -> tuple[Source, dict[int, Motion]]:
        """One of a cell's sources, measured through a `beam` with nulls on the others.

        Its own Doppler corrects its direction, and its own walk in range checks its fold.
        """
        frame, weights = self._frame, np.zeros(echo.snapshot.shape, complex)
        weights[:, frame.background.alive] = beam.reshape(frame.turns, -1) / np.linalg.norm(beam)
        processor, rivals = self._processor, echo.folds_in_reach
        fits = {n: processor.fit_beam(frame, echo, weights.ravel(), n) for n in {*rivals, folds[0]}}
        fit, chirps = fits[folds[0]], processor.waveform.chirps
        cycles = (fit[DOPPLER_BIN] - echo.fit[DOPPLER_BIN]) / (chirps * frame.turns)
        source = source._replace(
            lobes=[self._aperture.turned(each, cycles) for each in source.lobes]
        )
        # The energies of a windowed fit and a plain one are on different scales.
        alike = [
            each for each in fits.values() if (each[WINDOW_LOSS] > 1) == (fit[WINDOW_LOSS] > 1)
        ]
        loss = fit[ENERGY] - max(each[ENERGY] for each in alike)
        if loss < NEGLIGIBLE * (1 + processor.model_error * fit[ENERGY]):
            source = doubted(source)
        return source, {each: processor.motion(fit, each, frame.turns) for each in folds}

    def _from_origin(self, motion: Motion, lobe: Estimate) -> Motion:
        """The channels' mean path starts at the middle of the virtual array."""
        (x, y, z), level = self._centre_m, math.cos(lobe.elevation)
        offset = level * (x * math.cos(lobe.azimuth) + y * math.sin(lobe.azimuth))
        offset += z * math.sin(lobe.elevation)
        lever = x * x + y * y + z * z - offset**2
        doubt = max(lever, 0.0) * min(lobe.across**2 + lobe.upward**2, 1.0)
        return Motion(
            motion.range_m + offset,
            motion.range_rate_m_s,
            motion.range_variance + doubt,
            motion.range_rate_variance,
        )
