"""Arrays that differ from their config."""

import numpy as np
from common import UCA, ULA, Figure, finds, source
from one_source import sweeping_interferer

ERRORS = {"gain_error_db": 0.5, "phase_error_deg": 5}


def element_errors(bench):
    """Element errors of 0.5 dB and 5° rms, drawn anew for each run. SINR: the sweeping
    interferer, 5 runs at each SNR, against the best subarray and weights for the true array.
    Coverage: 100 runs of 30 scans on each array. Counting: the first scan of 300 runs on each,
    before any learning."""
    for snr in (0, 20):
        runs = [sweeping_interferer(bench, snr, hardware=ERRORS) for _ in range(5)]
        yield Figure(
            f"Mean loss at {snr} dB SNR, dB", np.mean([r.sinr.mean_loss_db for r in runs]), "≤", 1
        )
    for name, radar, beamwidth in [("UCA", UCA, 13), ("ULA", ULA, 8.5)]:

        def run(scans, *targets, radar=radar):
            return bench.scenario(radar, scans, targets, hardware=ERRORS)

        azimuths = bench.rng.uniform(55, 100, 300)
        covered = [bench.score(run(30, source(a, 20))).coverage for a in azimuths[:100]]
        yield Figure(f"{name}: truth within ±2σ at 20 dB", np.mean(covered), "≥", 0.9, ".1%")
        alone = [bench.records(run(1, source(a, 30)))[0].decision for a in azimuths]
        single = np.mean([each.status == "ok" and len(each.targets) == 1 for each in alone])
        yield Figure(f"{name}: one 30 dB source gives one target", single, "≥", 0.95, ".1%")
        found = [
            finds(bench.records(run(1, source(a, 30), source(weak, 0)))[0].decision, weak, 2)
            for a, weak in zip(azimuths, azimuths + 3 * beamwidth, strict=True)
        ]
        yield Figure(
            f"{name}: a 0 dB source 3 beamwidths off is found", np.mean(found), "≥", 0.95, ".1%"
        )


def dead_elements(bench):
    """UCA, 6 of 20, with a 0 to 20 dB target. A random element is dead from scan 15 to scan 54:
    100 runs where it gives zeros, and 100 where it gives noise."""
    for kind in ("silent", "deaf"):
        noticed = recovered = gross = 0
        for _ in range(100):
            element = int(bench.rng.integers(20))
            failure = {"element": element, "kind": kind, "from_s": 0.15, "until_s": 0.55}
            target = source(bench.rng.uniform(0, 360), bench.rng.uniform(0, 20))
            records = bench.records(bench.scenario(UCA, 70, [target], hardware={"dead": [failure]}))
            decisions = [record.decision for record in records]
            died, back = (next(d.seq for d in decisions[s:] if d.scan == "full") for s in (15, 55))
            noticed += all(
                d.dead_elements == [element]
                and (d.next.selector == "full" or element not in d.next.elements)
                for d in decisions[died:55]
            )
            recovered += not decisions[back].dead_elements
            azimuth = target["azimuth_deg"]["start"]
            gross += sum(d.status == "ok" and not finds(d, azimuth, 5) for d in decisions)
        yield Figure(
            f"{kind}: reported and left out from the next full scan", noticed, "≥", 100, "d"
        )
        yield Figure(f"{kind}: taken back at the next full scan", recovered, "≥", 100, "d")
        yield Figure(f"{kind}: errors over 5°", gross, "≤", 0, "d")


def other_errors(bench):
    """The sweeping interferer at 10 dB SNR, with one kind of fault at a time: the mean loss in
    dB."""
    faults = {
        "Position errors of 0.01 wavelengths": {"position_error_wavelengths": 0.01},
        "Mutual coupling of -20 dB": {"coupling_db": -20},
        "An 8-bit converter": {"adc_bits": 8},
        "Commands that lag by 2 scans": {"command_lag_scans": 2},
    }
    for name, hardware in faults.items():
        yield Figure(name, sweeping_interferer(bench, 10, hardware=hardware).sinr.mean_loss_db)


CHECKS = [element_errors, dead_elements, other_errors]
