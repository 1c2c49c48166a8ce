"""Cells that hold several sources: which of them to keep, and the range and speed of each."""

import math
from dataclasses import astuple
from itertools import pairwise

import numpy as np

from cogradar.antennas import Antennas
from cogradar.budget import CALL, Budget
from cogradar.estimation.moves import FAINT_COPY
from cogradar.estimation.scene import Scene, directions_in
from cogradar.front_ends.cube.echoes import Echo
from cogradar.front_ends.cube.frames import Processor
from cogradar.front_ends.cube.reading import CubeReading
from cogradar.front_ends.cube.speeds import motion_of
from cogradar.front_ends.health import (
    doubt,
    of_each_source,
)
from cogradar.physics.sphere import moved, unit_vectors
from cogradar.priors import NEGLIGIBLE, SURE
from cogradar.records import Detection
from cogradar.tables import Table
from cogradar.types import BoolArray, FloatArray

_OWN_SHARE = 0.15
"""A masked echo's direction explains this much of what its neighbours leave, at the least."""
_PART = 150 * CALL
"""What measuring one source of a cell takes, beside its fits."""
_SAME_ECHO = ((1.5, 0.5), (2.5, 0.2))
"""Two entries are one echo if they are nearer than either pair: in cells, and in beamwidths."""


class SharedCells:
    def __init__(self, processor: Processor, antennas: Antennas) -> None:
        self.processor, self.antennas = processor, antennas

    def resolve(
        self, reading: CubeReading, scene: Scene, found: Table[Detection], budget: Budget
    ) -> Table[Detection]:
        frame = reading.frame
        is_masked = frame.echoes.peaks["is_masked"][frame.listed]
        if is_masked.any():
            found = self._unmasked(reading, scene, found, budget)
        if (found["is_likeliest"] & (np.diff(found["cell"], prepend=-1) == 0)).any():
            found = self._parted(reading, scene, found, budget)
        return _without_repeats(found, is_masked[found["cell"]]) if is_masked.any() else found

    def _unmasked(
        self, reading: CubeReading, scene: Scene, found: Table[Detection], budget: Budget
    ) -> Table[Detection]:
        """A masked echo's cell holds what masks it too. Keep its own source, if that is sure."""
        frame, aperture, heads = reading.frame, scene.cells.aperture, found[found["is_likeliest"]]
        rows = frame.listed[heads["cell"]] - (len(frame.echoes.peaks) - len(frame.rests))
        is_kept, own = rows < 0, heads[rows >= 0]
        channels = self.antennas.channels(reading.heard)
        rests = frame.rests[rows[rows >= 0]][:, [channels.index(n) for n in aperture.rows.tolist()]]
        vectors = aperture.steering(directions_in(own), reading.folds["cycles"][own["fold"]])
        shares = np.abs((vectors * rests).sum(axis=1)) ** 2
        shares /= np.vecdot(vectors, vectors).real * np.vecdot(rests, rests).real + 1e-300
        best = np.full(len(frame.listed), _OWN_SHARE)
        np.maximum.at(best, own["cell"], shares)
        is_kept[rows >= 0] = (shares == best[own["cell"]]) & (own["confidence"] >= SURE)
        budget.left -= 150 * CALL + 60 * vectors.size
        return found[of_each_source(found, is_kept)]

    def _parted(
        self, reading: CubeReading, scene: Scene, found: Table[Detection], budget: Budget
    ) -> Table[Detection]:
        """Where a cell has several sources, drop what may be leakage, and measure the rest."""
        frame = reading.frame
        heads = found[found["is_likeliest"]]
        is_first = np.diff(heads["cell"], prepend=-1) > 0
        totals = np.bincount(heads["cell"], heads["snr"], len(frame.listed))
        leakage = frame.echoes.peaks["leaked"][frame.listed] * totals
        # Their speeds differ by up to a bin, which turns the slots of all but the strongest.
        totals[heads["cell"][is_first]] -= heads["snr"][is_first]
        leakage += totals * (math.tau / self.processor.waveform.chirps) ** 2 / 12
        is_kept = is_first | ((heads["presence"] >= SURE) & (heads["snr"] > leakage[heads["cell"]]))
        found, sources = found[of_each_source(found, is_kept)], np.bincount(heads["cell"][is_kept])
        reserve = budget.left / 2
        for cell in np.flatnonzero(sources > 1).tolist():
            own = found[slice(*np.searchsorted(found["cell"], [cell, cell + 1]))]
            is_affordable = budget.left - sources[cell] * _PART > reserve
            if is_affordable and frame.echoes.fits["is_fitted"][frame.listed[cell]]:
                self._part(reading, scene, own, budget)
            else:  # Each lies somewhere in the cell's main lobe.
                own["range"]["variance"] += own["resolution"]["range_m"] ** 2 / 4
                own["range"]["rate_variance"] += own["resolution"]["speed_m_s"] ** 2 / 4
        return found

    def _part(
        self, reading: CubeReading, scene: Scene, own: Table[Detection], budget: Budget
    ) -> None:
        """Measure each of a cell's sources through a beam with nulls on the others.

        Its own Doppler corrects its direction, and its own migration checks its fold.
        """
        frame, folds, processor = reading.frame, reading.folds, self.processor
        aperture, starts = scene.cells.aperture, np.flatnonzero(own["is_likeliest"]).tolist()
        vectors = aperture.steering(
            directions_in(own[starts]), folds["cycles"][own["fold"][starts]]
        )
        peak, channels = int(frame.listed[own["cell"][0]]), self.antennas.channels(reading.heard)
        first, doppler_bin = frame.echoes.fits[peak].first_fold, frame.echoes.fits[peak].doppler_bin
        beams = np.zeros((len(starts), len(channels)), complex)
        beams[:, [channels.index(row) for row in aperture.rows.tolist()]] = np.linalg.pinv(
            vectors.T
        )
        # A loud source speaks for all, if the nulls cost its beam under half of its gain.
        is_clear = np.vecdot(beams, beams).real * np.vecdot(vectors, vectors).real < 2
        is_clear &= own["snr"][starts] > FAINT_COPY * own["snr"][0]
        is_refuted = np.zeros(len(own), bool)
        for n, (start, stop) in enumerate(pairwise([*starts, len(own)])):
            lobes, numbers = own[start:stop], folds["number"][own["fold"][start:stop]].tolist()
            rivals = [numbers[0] + away for away in (0, -frame.slots, frame.slots)]
            within = range(first + frame.slots, first + 2 * frame.slots)
            rivals += [k for k in within if k not in rivals]
            beam = beams[n] / np.linalg.norm(beams[n])
            fit, *others = processor.fit_beam(frame, peak, beam, rivals, budget)
            lobes["range"] = [astuple(motion_of(processor, fit, k, frame.slots)) for k in numbers]
            self._turn(
                lobes,
                scene,
                (fit.doppler_bin - doppler_bin) / (processor.waveform.chirps * frame.slots),
            )
            below, above, *leads = (_lead_of(each, fit, processor.model.error) for each in others)
            if fit.window_loss == 1:
                lobes["aliases"][0] = below, above
            if max(0.0, below, above) - max(leads, default=0.0) < NEGLIGIBLE:
                is_refuted[start:stop] = True
                is_refuted |= is_clear[n]
            budget.left -= _PART
        doubt(own, is_refuted)

    def _turn(self, lobes: Table[Detection], scene: Scene, cycles: float) -> None:
        """Had each transmitter's phase been so many `cycles` further on than the last's."""
        view, aperture = self.antennas.view, scene.cells.aperture
        positions = view.positions[aperture.rows] - view.positions[aperture.rows].mean(axis=0)
        phases = math.tau * cycles * (np.arange(len(positions)) * aperture.slots // len(positions))
        for n, (azimuth, elevation) in enumerate(directions_in(lobes).tolist()):
            axes = np.array([[azimuth + math.pi / 2, 0], [azimuth, elevation + math.pi / 2]])
            slopes = math.tau * unit_vectors(axes[: view.angles]) @ positions.T
            # An angle that the array hardly sees moves by no more than a lobe's width allows.
            prior = np.eye(view.angles) / view.beamwidth**2 / lobes["snr"][n]
            arcs = np.linalg.solve(slopes @ slopes.T + prior, slopes @ phases).tolist()
            turned = moved((azimuth, elevation), *[*arcs, 0.0][:2])
            lobes["bearing"]["azimuth"][n] = turned[0]
            lobes["bearing"]["elevation"][n] = turned[1] if view.angles == 2 else elevation


def _lead_of(rival: Echo, fit: Echo, error: float) -> float:
    """In log likelihood. A windowed fit and a plain one are on different scales, so it has none."""
    if (rival.window_loss > 1) != (fit.window_loss > 1):
        return NEGLIGIBLE
    return (rival.energy - fit.energy) / (1 + error * fit.energy)


def _without_repeats(found: Table[Detection], is_masked: BoolArray) -> Table[Detection]:
    """An echo may be found both as masked and as a further source in its neighbour's cell."""
    own, others = found[is_masked], found[~is_masked & found["is_likeliest"]]
    cell = others["resolution"]

    def are_within(record: str, field: str, reach: FloatArray) -> BoolArray:
        near: BoolArray = np.abs(own[record][field][:, None] - others[record][field]) < reach
        return near

    is_same = np.zeros((len(own), len(others)), bool)
    for cells, beams in _SAME_ECHO:
        is_near = are_within("range", "value", cells * cell["range_m"])
        is_near &= are_within("range", "rate", cells * cell["speed_m_s"])
        is_same |= is_near & are_within("bearing", "azimuth", beams * cell["beamwidth"])
    is_kept = ~is_masked
    is_kept[is_masked] = ~is_same.any(axis=1)
    return found[is_kept]
