"""One decision beside the truth, the bound and the best subarray."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from cogradar import Decision
from cogradar.beamforming.mvdr import sinr_gain
from cogradar.messages.config import BeamformTask
from cogradar.physics.bounds import arc_variances
from cogradar.physics.manifold import phase_slopes
from cogradar.physics.signals import model_covariance
from cogradar.physics.sphere import separation
from cogradar.selection.criteria import Criterion, DirectionCriterion, SinrCriterion
from cogradar.selection.search import search
from cogradar.types import FloatArray, IndexArray
from cogradar_simulator.front_end import FrontEnd, Truth
from cogradar_simulator.scenario import Scenario

GROSS_ERROR_DEG = 5.0
_ENUMERATED_PER_RUN = 20_000_000
"""A run whose scans would need more subarrays scored in all is judged against greedy search."""

Matches = dict[int, tuple[float, bool]]


@dataclass(frozen=True)
class Estimate:
    """Of one true target. All are great-circle angles."""

    error_deg: float
    covered: bool
    """Whether the true azimuth is within two of the stated standard deviations."""
    bound_deg: float
    """The root of the bound for the elements that the scan used."""
    best_bound_deg: float | None
    """The same for the best K elements; only on subarray scans of the `doa` task."""


@dataclass(frozen=True)
class Verdict:
    estimates: list[Estimate]
    false_targets: int
    sinr_db: float | None
    """What the weights give the first target; only for the `beamform` task."""
    best_sinr_db: float | None
    """What the best K elements and weights would give; only on subarray scans."""


class Judge:
    def __init__(self, scenario: Scenario) -> None:
        self._scenario, self._front_end = scenario, FrontEnd(scenario)
        self._positions = scenario.radar.array.positions()
        self._beamform = isinstance(scenario.radar.task, BeamformTask)
        self._switch = scenario.radar.wiring()
        self.methods: set[str] = set()
        """What found the best subarrays."""

    def __call__(self, truth: Truth, decision: Decision) -> Verdict:
        subarray = decision.scan != "full"
        errors, false_targets = _match(truth, decision)
        estimates = self._estimates(truth, decision, errors, subarray) if errors else []
        sinr_db = best_sinr_db = None
        if self._beamform and truth.targets and (weights := decision.complex_weights) is not None:
            vectors, rows = self._front_end.steering(truth), decision.elements
            weights = weights * self._front_end.sending[rows].conj()
            interference = model_covariance(vectors[rows, 1:], truth.snr[1:])
            gain = sinr_gain(weights, interference, vectors[rows, 0])
            sinr_db = 10 * math.log10(max(truth.snr[0] * gain, 1e-30))
            if subarray:
                criterion = SinrCriterion(vectors[:, 0], vectors[:, 1:], truth.snr[1:])
                cost = criterion(self._best(criterion)[None])[0]
                best_sinr_db = 10 * math.log10(truth.snr[0]) - float(cost)
        return Verdict(estimates, false_targets, sinr_db, best_sinr_db)

    def _estimates(
        self, truth: Truth, decision: Decision, errors: Matches, subarray: bool
    ) -> list[Estimate]:
        angles = self._scenario.radar.field_of_view.angles
        slopes = phase_slopes(self._positions, truth.directions, angles)
        targets = list(range(truth.targets))
        criterion = DirectionCriterion(self._front_end.steering(truth), slopes, truth.snr, targets)

        def bounds_deg(elements: IndexArray | list[int]) -> FloatArray:
            variances = arc_variances(criterion.columns[elements], truth.snr)
            bounds: FloatArray = np.sqrt(variances.sum(axis=1) / self._scenario.snapshots)
            return np.degrees(bounds)

        used = bounds_deg(decision.elements)
        best = bounds_deg(self._best(criterion)) if subarray and not self._beamform else None
        return [
            Estimate(*error, float(used[target]), None if best is None else float(best[target]))
            for target, error in errors.items()
        ]

    def _best(self, criterion: Criterion) -> IndexArray:
        most = _ENUMERATED_PER_RUN // self._scenario.scans
        subarray, method = search(criterion, self._switch, most)
        self.methods.add(method)
        return subarray


def _match(truth: Truth, decision: Decision) -> tuple[Matches, int]:
    """The error of each true target that was answered, and how many answers match nothing."""
    if decision.status != "ok":
        return {}, 0
    found = np.radians([(each.azimuth_deg, each.elevation_deg) for each in decision.targets])
    distances = np.degrees([[separation(f, true) for true in truth.directions] for f in found])
    errors, false_targets, true_azimuths = {}, len(found), np.degrees(truth.directions[:, 0])
    for row, source in zip(*linear_sum_assignment(distances), strict=True):
        if source < truth.targets:
            found_as = decision.targets[row]
            miss = math.remainder(found_as.azimuth_deg - true_azimuths[source], 360)
            covered = abs(miss) <= 2 * found_as.azimuth_std_deg
            errors[int(source)] = float(distances[row, source]), covered
        if source < truth.targets or distances[row, source] <= GROSS_ERROR_DEG:
            false_targets -= 1
    return errors, false_targets
