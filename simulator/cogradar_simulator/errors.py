"""One scan's true sources, each with the radar's errors, for the dashboard and the report."""

import math
from typing import Any

import numpy as np

from cogradar.physics.sphere import separation
from cogradar_simulator.judge import Judge, _match
from cogradar_simulator.run import Record

TrueSource = dict[str, Any]


def true_sources(judge: Judge, record: Record) -> list[TrueSource]:
    truth, decision = record.truth, record.decision
    sources: list[TrueSource] = [
        {"azimuth_deg": a, "elevation_deg": e} for a, e in np.degrees(truth.directions).tolist()
    ]
    estimates = judge(truth, decision).estimates
    for target, estimate in zip(_match(truth, decision)[0], estimates, strict=True):
        directions = np.radians([(t.azimuth_deg, t.elevation_deg) for t in decision.targets])
        entry = np.argmin([separation(each, truth.directions[target]) for each in directions])
        found = decision.targets[entry]
        error = math.remainder(found.azimuth_deg - sources[target]["azimuth_deg"], 360)
        std = found.azimuth_std_deg
        if found.elevation_std_deg is not None:
            across = std * math.cos(math.radians(found.elevation_deg))
            error, std = estimate.error_deg, math.hypot(across, found.elevation_std_deg)
        sources[target]["errors"] = {"angle_deg": (error, 2 * std, estimate.bound_deg)}
    return sources
