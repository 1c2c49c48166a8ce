"""A picture of one decision."""

import io

import numpy as np
from matplotlib.figure import Figure

from cogradar import Decision, Radar
from cogradar.loop.chart import Chart
from cogradar.messages.text import printable


def plot_decision(radar: Radar, decision: Decision, title: str, kind: str) -> bytes:
    """The spectrum with the sources marked, and the array with the chosen elements.

    `kind` is png, svg or pdf.
    """
    assert radar.scene is not None
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    sky, array = figure.subplots(1, 2, width_ratios=(2, 1))
    chart, flat = Chart(radar.view, (4001, 361)), radar.view.angles == 1
    levels, azimuths = chart.spectrum_db(radar.scene), np.degrees(chart.azimuths)
    if flat:
        sky.plot(azimuths, levels, color="0.4", lw=1, label="plain beam")
        sky.set(
            ylabel="Power over one element's noise (dB)",
            ylim=(max(levels.min(), levels.max() - 50), None),
        )
    else:
        image = levels.reshape(len(chart.elevations), -1)
        mesh = sky.pcolormesh(
            azimuths, np.degrees(chart.elevations), image, cmap="Greys", rasterized=True
        )
        mesh.set_clim(vmin=max(levels.min(), levels.max() - 30))
        figure.colorbar(mesh, label="Plain beam over one element's noise (dB)")
        sky.set(ylabel="Elevation (°)")
    for name, sources, colour in [
        ("targets", decision.targets, "C0"),
        ("interferers", decision.interferers, "C3"),
    ]:
        points = [
            (each.azimuth_deg, each.snr_db if flat else each.elevation_deg) for each in sources
        ]
        if points:
            sky.plot(*np.transpose(points), "o", color=colour, mfc="none", ms=12, mew=2, label=name)
    sky.set(xlabel="Azimuth (°)", xlim=azimuths[[0, -1]])
    if flat or decision.targets or decision.interferers:
        sky.legend()

    x, y, _ = radar.view.positions.T
    chosen, dead = decision.next.elements, decision.dead_elements
    array.plot(x, y, "o", color="0.6", mfc="none")
    array.plot(x[chosen], y[chosen], "o", label=f"next: {decision.next.selector}")
    array.plot(x[dead], y[dead], "C3x", label="dead" if dead else None)
    array.set(xlabel="x (wavelengths)", ylabel="y (wavelengths)")
    array.set_aspect("equal", "datalim")
    array.legend()
    figure.suptitle(f"{printable(title)}: {decision.status}", parse_math=False)
    figure.savefig(saved := io.BytesIO(), format=kind, dpi=120)
    return saved.getvalue()
