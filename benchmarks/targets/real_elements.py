"""Arrays whose elements are not isotropic, and say so in their config."""

import numpy as np
from common import Figure, Row

import antennas
from cogradar import Radar
from scenes import line, ring

TURN = np.arange(0, 360, 5)


def real_elements(bench):
    """K = 6. A 15 dB target goes three times round a ring at 1° a scan, or along a line from 20° to
    160°. The coupling is −10 dB between neighbours, and is tabulated every 5°. The samples and the
    best subarray's bound come from plain numpy, and the radar runs in process."""
    circle, sweep = np.arange(1080) + 0.37, np.linspace(20, 160, 1080)
    coupled_ring, coupled_line = antennas.coupled(ring(12)), antennas.coupled(line())
    for name, config, response, azimuths in [
        ("Ring of 16 outward patches", *antennas.patch_ring(), circle),
        ("The same, cos⁴", *antennas.patch_ring(exponent=4), circle),
        (
            "Coupled ring of 12",
            antennas.tabulated(ring(12), coupled_ring, TURN),
            coupled_ring,
            circle,
        ),
        ("Coupled line of 12", antennas.tabulated(line(), coupled_line, TURN), coupled_line, sweep),
    ]:
        decisions, ratio = antennas.follow(Radar(config), bench.rng, response, azimuths, 15)
        found = [
            each.status == "ok"
            and all(abs((one.azimuth_deg - true + 180) % 360 - 180) < 5 for one in each.targets)
            for each, true in zip(decisions, azimuths, strict=True)
        ]
        dead = sum(bool(each.dead_elements) for each in decisions)
        figures = [
            Figure("", ratio, "≤", 1.15),
            Figure("", np.mean(found), "≥", 1, ".1%"),
            Figure("", dead, "≤", 0, "d"),
        ]
        yield Row(name, figures)


real_elements.columns = [
    "Array",
    "RMSE over the best bound (≤ 1.15)",
    "`ok`, within 5°",
    "Scans with a dead element",
]
CHECKS = [real_elements]
