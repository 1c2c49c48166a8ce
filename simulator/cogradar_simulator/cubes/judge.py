"""One frame's decision beside the truth and the bounds."""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment

from cogradar import Decision
from cogradar.messages.config import BeamformTask
from cogradar.messages.switch import Switch
from cogradar.types import BoolArray, ComplexArray, FloatArray
from cogradar_simulator.cubes.bounds import Side, best_pair, bounds
from cogradar_simulator.cubes.frames import Frames
from cogradar_simulator.hardware import Antennas
from cogradar_simulator.other_radars import Chirps
from cogradar_simulator.scenario import Scenario
from cogradar_simulator.truth import Truth
from cogradar_simulator.verdict import (
    GROSS_ERROR_DEG,
    Estimate,
    Verdict,
    covers,
    decibels,
    error_deg,
)

GATE_CELLS = 2
"""An answer is of a reflector if it is this near in range, and in range rate but for a fold."""
_UNMATCHED = 1e9


class CubeJudge:
    def __init__(self, scenario: Scenario, frames: Frames, search: bool) -> None:
        radar, self._frames, self._search = scenario.radar, frames, search
        transmit = radar.transmit.wiring() if radar.transmit else Switch.wired(1, 1)
        self._switches, self._angles = (transmit, radar.wiring()), radar.field_of_view.angles
        self._beamform = isinstance(radar.task, BeamformTask)
        self._moves = scenario.platform is not None
        self._jammers = [
            index for index, each in enumerate(scenario.sources) if not isinstance(each, Chirps)
        ]
        """Bursts can be cut out, so the bounds leave other radars out."""
        self.methods: set[str] = set()

    def __call__(self, truth: Truth, decision: Decision) -> Verdict:
        transmitters, elements = np.array(decision.transmitters or [0]), np.array(decision.elements)
        verdict = self._match(truth, decision, len(transmitters))
        weighed = self._beamform and truth.targets and decision.weights is not None
        if not (verdict.estimates or weighed):
            return verdict
        waveform, snr, sides = self._frames.waveform, truth.snr[: truth.targets], self._sides(truth)
        used, best = bounds(waveform, sides, snr, transmitters, elements), None
        if weighed:
            verdict.sinr_db = decibels(snr[0] * self._sinr_gain(sides, decision))
        if self._search and decision.scan != "full":
            wanted = np.where(np.arange(len(snr)) > 0, np.inf, snr) if self._beamform else snr
            outward, back, method = best_pair(sides, self._switches, wanted, self._beamform)
            self.methods.add(method)
            if not self._beamform:
                best = np.degrees(bounds(waveform, sides, snr, outward, back)[:, 2])
            elif weighed:
                sent, heard = sides[0].terms(outward[None])[0], sides[1].terms(back[None])[0]
                verdict.best_sinr_db = decibels(snr[0] * sent[0, 0] * heard[0, 0])
        for each in verdict.estimates:
            each.range_bound_m, each.range_rate_bound_m_s, arc = used[each.target].tolist()
            each.bound_deg = math.degrees(arc)
            each.best_bound_deg = None if best is None else float(best[each.target])
        return verdict

    def _sides(self, truth: Truth) -> tuple[Side, Side]:
        def columns(antennas: Antennas) -> ComplexArray:
            each_alone = antennas.columns(truth.directions[:, None], self._angles)
            return each_alone * antennas.alive(truth.time_s)[:, None]

        channels, count = self._frames.channels, truth.targets
        outward, back = columns(channels.transmitters), columns(channels.receivers)
        jamming = back[count:, :, 0].T * np.sqrt(truth.snr[count:])
        jamming = jamming[:, np.isin(truth.emitters[count:], self._jammers)]
        return Side(outward[:count], outward[:0, :, 0].T), Side(back[:count], jamming)

    def _sinr_gain(self, sides: tuple[Side, Side], decision: Decision) -> float:
        """Of the first target. Echoes in other cells do not interfere."""
        channels, gain = self._frames.channels, 1.0
        for side, antennas, rows, pairs in (
            (sides[0], channels.transmitters, decision.transmitters, decision.transmit_weights),
            (sides[1], channels.receivers, decision.elements, decision.weights),
        ):
            rows, sent = rows or [0], np.array(pairs or [(1.0, 0.0)]).view(complex)[:, 0]
            weights = channels.as_sampled(sent * antennas.sending[rows].conj())
            rest = np.sum(np.abs(weights.conj() @ side.jamming[rows]) ** 2)
            rest += np.vdot(weights, weights).real
            gain *= abs(np.vdot(weights, side.columns[0, rows, 0])) ** 2 / max(rest, 1e-300)
        return float(gain)

    def _match(self, truth: Truth, decision: Decision, turns: int) -> Verdict:
        """Clutter, bodies, and points that are out of view give neither estimates nor ghosts."""
        if decision.status != "ok":
            return Verdict()
        found, waveform, count = decision.targets, self._frames.waveform, truth.targets
        cells = np.array([waveform.range_cell_m, waveform.speed_cell_m_s(turns)])
        stated = np.array([(each.range_m, each.range_rate_m_s) for each in found], float)
        stated = np.nan_to_num(stated.reshape(-1, 1, 2), nan=-_UNMATCHED)
        errors = stated - np.c_[truth.ranges_m, truth.range_rates_m_s][:count]
        folds, apart = _unfolded(errors / cells, waveform.chirps)
        directions = truth.directions[:count].tolist()
        angles = np.reshape([error_deg(f, d) for f in found for d in directions], folds.shape)
        clutter = self._frames.channels.heard(self._frames.ground.at(truth.time_s)).echoes
        bodies = [each for each in truth.objects if each.size_m]

        def lie_on(echoes: FloatArray, on_any_fold: bool = False) -> BoolArray:
            offsets = (stated - echoes) / cells
            offsets = _unfolded(offsets, waveform.chirps)[1] if on_any_fold else offsets
            return np.asarray(_in_gate(offsets).any(axis=1))

        others = [clutter, np.reshape(truth.out_of_view, (-1, 2)), *(b.echoes for b in bodies)]
        excused = lie_on(np.concatenate(others))
        on_bodies = [lie_on(each.echoes, on_any_fold=True) for each in bodies]
        folded = np.any([lie_on(clutter, on_any_fold=self._moves), *on_bodies], axis=0)

        # An answer that fits something else is taken for a target only if its direction agrees.
        fits = _in_gate(apart) & ~(excused[:, None] & (angles > GROSS_ERROR_DEG))
        fits[:, np.isin(truth.emitters[:count], [each.index for each in bodies])] = False
        costs = (apart**2).sum(axis=-1) + np.abs(folds) + angles / GROSS_ERROR_DEG
        estimates = []
        for entry, target in np.transpose(linear_sum_assignment(np.where(fits, costs, _UNMATCHED))):
            if fits[entry, target]:
                answer, (range_m, rate) = found[entry], errors[entry, target].tolist()
                excused[entry] = True
                estimates.append(
                    Estimate(
                        int(target),
                        int(entry),
                        float(angles[entry, target]),
                        covers(answer, directions[target][0]),
                        range_error_m=range_m,
                        range_rate_error_m_s=rate,
                        range_covered=abs(range_m) <= 2 * (answer.range_std_m or 0),
                        range_rate_covered=abs(rate) <= 2 * (answer.range_rate_std_m_s or 0),
                        wrong_fold=bool(folds[entry, target]),
                    )
                )
        return Verdict(
            estimates,
            false_targets=int(np.sum(~excused & ~folded)),
            bodies_found=sum(
                bool(body.in_view and hits.any())
                for body, hits in zip(bodies, on_bodies, strict=True)
            ),
            wrong_folds=int(np.sum(~excused & folded)),
        )


def _unfolded(cells_apart: FloatArray, chirps: int) -> tuple[FloatArray, FloatArray]:
    """The whole folds in the range rates of `cells_apart` [..., 2], and the rest without them."""
    folds = np.rint(cells_apart[..., 1] / chirps)
    return folds, cells_apart - folds[..., None] * [0, chirps]


def _in_gate(cells_apart: FloatArray) -> BoolArray:
    inside: BoolArray = np.all(np.abs(cells_apart) <= GATE_CELLS, axis=-1)
    return inside
