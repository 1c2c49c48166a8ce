"""How well a run went."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import Field

from cogradar.messages.decision import Reply
from cogradar_simulator.judge import GROSS_ERROR_DEG, Judge, Verdict
from cogradar_simulator.run import Record
from cogradar_simulator.scenario import Scenario


class Accuracy(Reply):
    """Root mean squares over the same estimates, gross errors included."""

    estimates: int
    rmse_deg: float
    bound_deg: float = Field(description="For the elements in use.")
    best_bound_deg: float | None = Field(description="For the best K elements.")


class Sinr(Reply):
    """On subarray scans, or on all scans if every one is full."""

    mean_db: float
    best_db: float | None
    mean_loss_db: float | None
    p95_loss_db: float | None


class Latency(Reply):
    median_ms: float
    p99_ms: float
    worst_ms: float
    step_median_ms: float = Field(description="The part spent inside the radar.")


class Score(Reply):
    scans: int
    full_scan_share: float
    sweep_scan_share: float
    saved_share: float = Field(description="Of element-scans, against running all M every time.")
    switches: int = Field(description="Changes from one subarray to another.")
    chosen_by: dict[str, int] = Field(description="What chose each new subarray.")
    unanswered: int = Field(description="Scans with a target on, but a status other than ok.")
    missed_targets: int = Field(description="True targets left out of scans that were ok.")
    gross_errors: int = Field(description=f"Estimates more than {GROSS_ERROR_DEG:g}° off.")
    false_targets: int = Field(description="Reported targets beyond those that are there.")
    coverage: float | None = Field(description="Of estimates whose ±2σ holds the true azimuth.")
    tracks: int = Field(description="How many track ids were given out.")
    subarray_scans: Accuracy | None
    full_scans: Accuracy | None
    sinr: Sinr | None
    reference: str | None = Field(description="What found the best subarrays.")
    latency: Latency


def score(scenario: Scenario, records: Iterable[Record]) -> Score:
    """It reads `records` once, and keeps only a few numbers of each."""
    judge, size = Judge(scenario), len(scenario.radar.array.positions())
    counts, chosen_by, tracks, last_subarray = Counter[str](), Counter[str](), set[int](), None
    on_subarrays, on_all, latencies_ms, steps_ms = _Tally(), _Tally(), array("d"), array("d")
    for record in records:
        truth, decision = record.truth, record.decision
        verdict = judge(truth, decision)
        (on_all if decision.scan == "full" else on_subarrays).add(verdict)
        counts[decision.scan] += 1
        counts["rows"] += len(decision.elements)
        if decision.scan == "subarray":
            counts["switches"] += last_subarray not in (None, decision.elements)
            last_subarray = decision.elements
        if decision.next.reason in ("select", "reselect"):
            chosen_by[decision.next.selector] += 1
        if decision.status == "ok":
            counts["missed"] += truth.targets - len(verdict.estimates)
        else:
            counts["unanswered"] += truth.targets > 0
        counts["false"] += verdict.false_targets
        for estimate in verdict.estimates:
            counts["estimates"] += 1
            counts["gross"] += estimate.error_deg > GROSS_ERROR_DEG
            counts["covered"] += estimate.covered
        tracks.update(track.id for track in decision.tracks)
        latencies_ms.append(1e3 * record.latency_s)
        steps_ms.append(decision.timing_us.total / 1e3)
    scans = len(latencies_ms)
    return Score(
        scans=scans,
        full_scan_share=counts["full"] / scans,
        sweep_scan_share=counts["sweep"] / scans,
        saved_share=1 - counts["rows"] / (size * scans),
        switches=counts["switches"],
        chosen_by=chosen_by,
        unanswered=counts["unanswered"],
        missed_targets=counts["missed"],
        gross_errors=counts["gross"],
        false_targets=counts["false"],
        coverage=counts["covered"] / counts["estimates"] if counts["estimates"] else None,
        tracks=len(tracks),
        subarray_scans=on_subarrays.accuracy(),
        full_scans=on_all.accuracy(),
        sinr=(on_all if counts["full"] == scans else on_subarrays).sinr(),
        reference="greedy" if "greedy" in judge.methods else next(iter(judge.methods), None),
        latency=Latency(
            median_ms=float(np.median(latencies_ms)),
            p99_ms=float(np.percentile(latencies_ms, 99)),
            worst_ms=max(latencies_ms),
            step_median_ms=float(np.median(steps_ms)),
        ),
    )


class _Tally:
    """The verdicts on one kind of scan."""

    def __init__(self) -> None:
        self._errors, self._bounds, self._best_bounds = array("d"), array("d"), array("d")
        self._sinr, self._best_sinr = array("d"), array("d")

    def add(self, verdict: Verdict) -> None:
        for estimate in verdict.estimates:
            self._errors.append(estimate.error_deg)
            self._bounds.append(estimate.bound_deg)
            if estimate.best_bound_deg is not None:
                self._best_bounds.append(estimate.best_bound_deg)
        if verdict.sinr_db is not None:
            self._sinr.append(verdict.sinr_db)
        if verdict.best_sinr_db is not None:
            self._best_sinr.append(verdict.best_sinr_db)

    def accuracy(self) -> Accuracy | None:
        if not self._errors:
            return None
        return Accuracy(
            estimates=len(self._errors),
            rmse_deg=_rms(self._errors),
            bound_deg=_rms(self._bounds),
            best_bound_deg=_rms(self._best_bounds) if self._best_bounds else None,
        )

    def sinr(self) -> Sinr | None:
        reached, best = self._sinr, self._best_sinr
        if not reached:
            return None
        losses = np.subtract(best, reached) if best else None
        return Sinr(
            mean_db=float(np.mean(reached)),
            best_db=float(np.mean(best)) if best else None,
            mean_loss_db=None if losses is None else float(losses.mean()),
            p95_loss_db=None if losses is None else float(np.percentile(losses, 95)),
        )


def _rms(values: Sequence[float]) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
