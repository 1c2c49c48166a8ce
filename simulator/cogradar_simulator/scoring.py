"""How well a run went."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import Field

from cogradar.messages.decision import Reply
from cogradar_simulator.judge import GROSS_ERROR_DEG, Estimate, Judge, Verdict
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


def score(scenario: Scenario, records: Sequence[Record]) -> Score:
    judge, size = Judge(scenario), len(scenario.radar.array.positions())
    verdicts = [judge(record.truth, record.decision) for record in records]
    decisions = [record.decision for record in records]
    full = [decision.scan == "full" for decision in decisions]
    subarrays = [d.elements for d in decisions if d.scan == "subarray"]
    choices = (d.next for d in decisions if d.next.reason in ("select", "reselect"))
    selectors = [command.selector for command in choices]
    expected = [(r.truth.targets, r.decision.status == "ok") for r in records]
    estimates = [estimate for verdict in verdicts for estimate in verdict.estimates]
    latencies_ms = [1e3 * record.latency_s for record in records]
    on_subarrays = [verdict for verdict, whole in zip(verdicts, full, strict=True) if not whole]
    return Score(
        scans=len(records),
        full_scan_share=sum(full) / len(records),
        sweep_scan_share=sum(d.scan == "sweep" for d in decisions) / len(records),
        saved_share=1 - sum(len(d.elements) for d in decisions) / (size * len(records)),
        switches=sum(before != after for before, after in itertools.pairwise(subarrays)),
        chosen_by=Counter(selectors),
        unanswered=sum(targets > 0 and not ok for targets, ok in expected),
        missed_targets=sum(targets for targets, ok in expected if ok) - len(estimates),
        gross_errors=sum(estimate.error_deg > GROSS_ERROR_DEG for estimate in estimates),
        false_targets=sum(verdict.false_targets for verdict in verdicts),
        coverage=float(np.mean([each.covered for each in estimates])) if estimates else None,
        tracks=len({track.id for decision in decisions for track in decision.tracks}),
        subarray_scans=_accuracy(on_subarrays),
        full_scans=_accuracy(itertools.compress(verdicts, full)),
        sinr=_sinr(on_subarrays or verdicts),
        reference="greedy" if "greedy" in judge.methods else next(iter(judge.methods), None),
        latency=Latency(
            median_ms=float(np.median(latencies_ms)),
            p99_ms=float(np.percentile(latencies_ms, 99)),
            worst_ms=max(latencies_ms),
            step_median_ms=float(np.median([d.timing_us.total for d in decisions])) / 1e3,
        ),
    )


def _accuracy(verdicts: Iterable[Verdict]) -> Accuracy | None:
    estimates: list[Estimate] = [each for verdict in verdicts for each in verdict.estimates]
    if not estimates:
        return None
    best = [each.best_bound_deg for each in estimates if each.best_bound_deg is not None]
    return Accuracy(
        estimates=len(estimates),
        rmse_deg=_rms([each.error_deg for each in estimates]),
        bound_deg=_rms([each.bound_deg for each in estimates]),
        best_bound_deg=_rms(best) if best else None,
    )


def _sinr(verdicts: Sequence[Verdict]) -> Sinr | None:
    reached = [verdict.sinr_db for verdict in verdicts if verdict.sinr_db is not None]
    best = [verdict.best_sinr_db for verdict in verdicts if verdict.best_sinr_db is not None]
    if not reached:
        return None
    losses = np.subtract(best, reached) if best else None
    return Sinr(
        mean_db=float(np.mean(reached)),
        best_db=float(np.mean(best)) if best else None,
        mean_loss_db=None if losses is None else float(losses.mean()),
        p95_loss_db=None if losses is None else float(np.percentile(losses, 95)),
    )


def _rms(values: list[float]) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
