"""Scores side by side, one column a run."""

from collections.abc import Callable

from rich import box
from rich.table import Table

from cogradar_simulator import Score
from cogradar_simulator.judge import GROSS_ERROR_DEG


def _ratio(score: Score) -> float | None:
    scans = score.subarray_scans
    return scans.rmse_deg / scans.best_bound_deg if scans and scans.best_bound_deg else None


_ROWS: list[tuple[str, str, Callable[[Score], object]]] = [
    ("RMSE, subarray scans", "{:.4f}°", lambda s: s.subarray_scans and s.subarray_scans.rmse_deg),
    ("  bound, in use", "{:.4f}°", lambda s: s.subarray_scans and s.subarray_scans.bound_deg),
    ("  bound, best K", "{:.4f}°", lambda s: s.subarray_scans and s.subarray_scans.best_bound_deg),
    ("  RMSE / best bound", "{:.2f}", _ratio),
    ("RMSE, full scans", "{:.4f}°", lambda s: s.full_scans and s.full_scans.rmse_deg),
    ("  bound", "{:.4f}°", lambda s: s.full_scans and s.full_scans.bound_deg),
    ("SINR", "{:.2f} dB", lambda s: s.sinr and s.sinr.mean_db),
    ("  best K", "{:.2f} dB", lambda s: s.sinr and s.sinr.best_db),
    ("  mean loss", "{:.3f} dB", lambda s: s.sinr and s.sinr.mean_loss_db),
    ("  95% of scans", "{:.3f} dB", lambda s: s.sinr and s.sinr.p95_loss_db),
    (f"Errors over {GROSS_ERROR_DEG:g}°", "{}", lambda s: s.gross_errors),
    ("Truth within ±2σ", "{:.1%}", lambda s: s.coverage),
    ("Scans unanswered", "{}", lambda s: s.unanswered),
    ("Targets missed", "{}", lambda s: s.missed_targets),
    ("False targets", "{}", lambda s: s.false_targets),
    ("Full scans", "{:.1%}", lambda s: s.full_scan_share),
    ("Sweep scans", "{:.1%}", lambda s: s.sweep_scan_share or None),
    ("Element-scans saved", "{:.1%}", lambda s: s.saved_share),
    ("Tracks", "{}", lambda s: s.tracks),
    ("Switches", "{}", lambda s: s.switches),
    ("Latency, median", "{:.2f} ms", lambda s: s.latency.median_ms),
    ("  p99", "{:.2f} ms", lambda s: s.latency.p99_ms),
    ("  in the radar", "{:.2f} ms", lambda s: s.latency.step_median_ms),
]


def score_table(scores: dict[str, Score]) -> Table:
    first = next(iter(scores.values()))
    chosen = ", ".join(f"{name} {count} times" for name, count in first.chosen_by.items())
    notes = [f"Chosen by {chosen}."] if chosen else []
    notes += [f"Best K by {first.reference} search."] if first.reference else []
    table = Table(
        box=box.SIMPLE_HEAD,
        caption="\n".join(notes),
        caption_justify="left",
        min_width=40,
        padding=(0, 0, 0, 1) if len(scores) < 3 else 0,
        show_edge=False,
    )
    table.add_column(no_wrap=True)
    for name in scores:
        table.add_column(name, justify="right", overflow="fold")
    for label, form, value_of in _ROWS:
        values = [value_of(score) for score in scores.values()]
        if any(value is not None for value in values):
            table.add_row(label, *("-" if v is None else form.format(v) for v in values))
    return table
