"""A ring of 16 outward patches that runs 6 at a time: your selector against the built-in one."""

import numpy as np

from cogradar_simulator import study


def loudest(problem):
    """The K elements that receive the most power."""
    return np.argsort(problem.covariance.diagonal().real)[-problem.size :]


ring = {"kind": "uca", "elements": 16, "radius_m": 0.066, "carrier_hz": 5.8e9}
patches = {"facing": "outward", "element": {"kind": "cos", "exponent": 1, "back_db": -30}}
scenario = {
    "description": "A target circles a ring of 16 patches at 1° a scan",
    "radar": {"array": ring | patches, "subarray_size": 6, "task": {"kind": "doa"}},
    "targets": [{"azimuth_deg": {"start": 0, "per_s": 100}, "snr_db": 15}],
    "scans": 180,
}
selectors = {"auto": "auto", "loudest": loudest}
results = study(scenario, snr_db=[-10, -5, 5, 15], selectors=selectors, seeds=3)
print(results)
results.plot("patch-ring.png")
