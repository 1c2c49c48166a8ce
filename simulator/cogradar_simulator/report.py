"""A run as one self-contained web page."""

import io
import math
from array import array
from collections.abc import Iterable, Mapping, Sequence
from html import escape

import numpy as np
from matplotlib.figure import Figure

from cogradar.messages.text import printable
from cogradar_simulator.run import Record
from cogradar_simulator.scenario import Scenario
from cogradar_simulator.score_sheet import score_notes, score_rows, setting
from cogradar_simulator.scoring import Score

_STYLE = """
body { max-width: 60em; margin: 2em auto; padding: 0 1em; font: 15px/1.5 system-ui, sans-serif; }
h1 { font-size: 1.3em; } svg { width: 100%; height: auto; } table { border-collapse: collapse; }
td, th { padding: 2px 12px; border-bottom: 1px solid #ddd; text-align: right; white-space: pre; }
td:first-child { text-align: left; }
"""
_MOST_VECTOR_SCANS = 3000
"""Beyond this, the marks are embedded as a picture, which keeps the page small."""


def report(
    title: str, scenario: Scenario, records: Iterable[Record], scores: Mapping[str, Score]
) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    title = escape(printable(title))
    table = [row("th", ["", *scores]), *(row("td", each) for each in score_rows(scores.values()))]
    notes = " ".join(score_notes(next(iter(scores.values()))))
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>'
        f'<meta name="viewport" content="width=device-width"><style>{_STYLE}</style>'
        f"<h1>{title}</h1><p>{escape(setting(scenario))}</p>{_plots(scenario, records)}"
        f"<table>{''.join(table)}</table><p>{escape(notes)}</p></html>\n"
    )


def _plots(scenario: Scenario, records: Iterable[Record]) -> str:
    figure = Figure(figsize=(9, 9), layout="constrained")
    where, error, level, used, latency = figure.subplots(5, sharex=True)
    field, marks = (
        scenario.radar.field_of_view.sector,
        {"rasterized": scenario.scans > _MOST_VECTOR_SCANS},
    )
    # Flat arrays, and a picture of bounded width: a run may have 200,000 scans.
    true, found, nulled, scans = array("d"), array("d"), array("d"), array("d")
    stride = math.ceil(scenario.scans / _MOST_VECTOR_SCANS)
    on = np.zeros((len(scenario.radar.array.positions()), math.ceil(scenario.scans / stride)))
    for seq, record in enumerate(records):
        time_s, decision = record.truth.time_s, record.decision
        sinr_db = math.nan if decision.sinr_db is None else decision.sinr_db
        scans.extend((time_s, sinr_db, 1e3 * record.latency_s))
        on[decision.elements, seq // stride] += (1 if decision.scan == "subarray" else 0.3) / stride
        for true_azimuth, _ in record.truth.directions:
            true.extend((time_s, math.degrees(field.wrap(true_azimuth))))
        for interferer in decision.interferers:
            nulled.extend((time_s, interferer.azimuth_deg))
        for target in decision.targets if decision.status == "ok" else ():
            misses = (
                target.azimuth_deg - np.degrees(record.truth.directions[:, 0]) + 180
            ) % 360 - 180
            miss = min(misses, key=abs, default=np.nan)
            found.extend(
                (time_s, target.azimuth_deg, miss, 2 * target.azimuth_std_deg, target.snr_db)
            )
    at, azimuth, miss, band, snr_db = np.reshape(found, (-1, 5)).T
    times, sinrs_db, latencies_ms = np.reshape(scans, (-1, 3)).T
    where.plot(*np.reshape(true, (-1, 2)).T, ".", color="0.8", ms=8, label="truth", **marks)
    where.plot(at, azimuth, ".", ms=2, label="targets", **marks)
    where.plot(*np.reshape(nulled, (-1, 2)).T, "C3.", ms=2, label="interferers", **marks)
    every = slice(None, None, stride)
    error.vlines(
        at[every], -band[every], band[every], color="C0", alpha=0.15, label="stated ±2σ", **marks
    )
    error.plot(at, miss, ".", ms=2, **marks)
    level.plot(at, snr_db, ".", ms=2, label="SNR", **marks)
    level.plot(times, sinrs_db, "C2.", ms=2, label="SINR", **marks)

    extent = (0, times[-1] + scenario.radar.scan_period_s, -0.5, len(on) - 0.5)
    used.locator_params(axis="y", integer=True)
    used.imshow(
        on,
        "Blues",
        interpolation="nearest",
        vmin=0,
        vmax=1.3,
        aspect="auto",
        origin="lower",
        extent=extent,
    )
    latency.semilogy(times, latencies_ms, ".", ms=2, **marks)

    labels = ("Azimuth (°)", "Error (°)", "dB", "Elements on", "Round trip (ms)")
    for panel, label in zip(figure.axes, labels, strict=True):
        panel.set_ylabel(label)
    for panel in (where, error, level):
        panel.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, markerscale=2)
    latency.set_xlabel("Time (s)")
    blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(svg := io.StringIO(), format="svg", metadata=blank)
    return svg.getvalue()[svg.getvalue().index("<svg") :]
