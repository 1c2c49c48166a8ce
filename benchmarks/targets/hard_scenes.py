"""Several sources, fast ones, two angles, and fewer looks."""

import numpy as np
from common import BEAM, UCA, ULA, Figure, finds, over_bound, source

from cogradar_simulator import Scenario, score


def two_angles(bench):
    """Azimuth and elevation on the `overhead` scenario, which passes the zenith, 3 runs; then a
    10 dB target on the horizon of the same flat array, and one below a cube of 27 elements."""
    runs = [bench.score(bench.built_in("overhead")) for _ in range(3)]
    yield Figure("Overhead: RMSE over the best bound", over_bound(runs), "≤", 1.3)
    yield Figure("Overhead: tracks", max(run.tracks for run in runs), "≤", 1, "d")
    radar = bench.built_in("overhead").radar
    horizon = bench.score(bench.scenario(radar, 500, [source(70, 10, 0.02)]))
    yield Figure("Horizon: answered", 1 - horizon.unanswered / 500, "≥", 0.98, ".1%")
    yield Figure("Horizon: RMSE, degrees", horizon.subarray_scans.rmse_deg)
    cube = {
        "kind": "custom",
        "positions_wavelengths": (0.45 * np.array([*np.ndindex(3, 3, 3)])).tolist(),
    }
    radar = UCA | {"array": cube, "field_of_view": {"elevation_deg": [-90, 90]}}
    below = bench.score(bench.scenario(radar, 500, [source(200, 10, 0.1, elevation_deg=-35)]))
    yield Figure("Cube: RMSE over the best bound", over_bound([below]), "≤", 1.3)


def ambiguity(bench):
    """Wrong angles that are called `ok`, in 1,000 scans each at 0 dB: a source 2° from a ULA's
    endfire, and one with a grating lobe on a ULA whose spacing is a wavelength."""
    wide = ULA | {"array": {"kind": "ula", "elements": 12, "spacing_wavelengths": 1}}
    for name, radar, azimuth in [("Endfire", ULA, 2), ("Grating lobe", wide, 50)]:
        records = bench.records(bench.scenario(radar, 1000, [source(azimuth, 0)]))
        decisions = [record.decision for record in records]
        wrong = sum(d.status == "ok" and not finds(d, azimuth, 10) for d in decisions)
        listed = [any(abs(t.azimuth_deg - azimuth) < 10 for t in d.targets) for d in decisions]
        yield Figure(f"{name}: `ok` but wrong", wrong, "≤", 0, "d")
        yield Figure(f"{name}: truth among the candidates", np.mean(listed), "≥", 0.99, ".1%")


def several_sources(bench):
    """Two 10 dB targets one half-power beamwidth apart (13° on the UCA, 8.5° on the ULA), 4 runs
    of 300 scans; the `multipath` scenario; and one snapshot of two steady 20 dB targets on the
    ULA."""
    for name, radar, apart in [("UCA", UCA, 13), ("ULA", ULA, 8.5)]:
        pairs = [[source(a, 10, 0.02), source(a + apart, 10, 0.02)] for a in (72, 80, 88, 96)]
        runs = [bench.score(bench.scenario(radar, 300, pair)) for pair in pairs]
        yield Figure(f"{name} pair: RMSE over the best joint bound", over_bound(runs), "≤", 1.3)
    scenario = bench.built_in("multipath")
    for estimator in ("ml", "bartlett", "capon", "music"):
        run = bench.score(scenario.changed(radar=scenario.radar.changed(estimator=estimator)))
        yield Figure(f"Multipath, `{estimator}`: RMSE, degrees", run.subarray_scans.rmse_deg)
    pair = [source(azimuth, 20, swerling=0) for azimuth in (70, 100)]
    decisions = [r.decision for r in bench.records(bench.scenario(ULA, 1000, pair, snapshots=1))]
    both = np.mean([finds(each, 70, 3) and finds(each, 100, 3) for each in decisions])
    stray = [
        each.status == "ok"
        and any(min(abs(t.azimuth_deg - a) for a in (70, 100)) > 5 for t in each.targets)
        for each in decisions
    ]
    yield Figure("One snapshot: both found", both, form=".1%")
    yield Figure("One snapshot: `ok` with a wrong angle", np.mean(stray), form=".1%")


def tracks(bench):
    """UCA, 6 of 20, 10 dB, 5 runs each: a target at 1° a scan; and two at 0.5° a scan that
    cross, scored while they are more than 13° apart."""
    starts = bench.rng.uniform(0, 360, 5)
    fast = [bench.score(bench.scenario(UCA, 400, [source(start, 10, 1)])) for start in starts]
    yield Figure("Fast: RMSE over the best bound", over_bound(fast), "≤", 1.3)
    yield Figure("Fast: full scans", max(run.full_scan_share for run in fast), form=".1%")
    runs, kept = [], 0
    for start in starts:
        scenario = bench.scenario(UCA, 240, [source(start, 10, 0.5), source(start + 120, 10, -0.5)])
        records = bench.records(scenario)
        runs.append(score(scenario, records[:107] + records[134:]))
        before, after = (
            {track.id: track.azimuth_rate_deg_s > 0 for track in records[scan].decision.tracks}
            for scan in (60, -1)
        )
        kept += before == after
    yield Figure("Crossing: RMSE over the best joint bound", over_bound(runs), "≤", 1.3)
    yield Figure("Crossing: runs that keep both ids", kept, "≥", 5, "d")


def adaptive(bench):
    """Every built-in scenario without a waveform, under both refresh policies, 3 runs each on the
    same noise. Looks are full or sweep scans. The error is the subarray scans' RMSE for `doa`, and
    the inverse of the SINR for `beamform`. Each row is the worst scenario's."""
    looks, errors = {}, {}
    for name in (each for each in Scenario.names() if not Scenario.load(each).radar.waveform):
        totals = np.zeros((2, 2))
        for scenario in [bench.built_in(name) for _ in range(3)]:
            for total, kind in zip(totals, ("adaptive", "periodic"), strict=True):
                radar = scenario.radar.changed(refresh={"kind": kind})
                run = bench.score(scenario.changed(radar=radar))
                error = 10 ** (-run.sinr.mean_db / 10) if run.sinr else run.subarray_scans.rmse_deg
                total += run.full_scan_share + run.sweep_scan_share, error
        looks[name], errors[name] = totals[0] / totals[1]
    for what, ratios, most in [("Looks", looks, 0.5), ("Error", errors, 1.1)]:
        worst = max(ratios, key=ratios.get)
        yield Figure(f"{what}, adaptive over periodic (`{worst}`)", ratios[worst], "≤", most, ".2f")


def sweep_acquisition(bench):
    """Still scenes with `"acquisition": "sweep"`, against full scans on the same noise. Every
    scan from the 50th to the 650th counts, sweep and full scans too. Each row is the worst of 4
    scenes."""

    def both_ways(radar, *sources):
        scenario = bench.scenario(radar, 650, *sources)
        for acquisition in ("sweep", "full"):
            own = scenario.changed(radar=scenario.radar.changed(acquisition=acquisition))
            yield score(own, bench.records(own)[50:])

    def rmse(run):
        parts = [part for part in (run.subarray_scans, run.full_scans) if part]
        return np.sqrt(
            np.average([p.rmse_deg**2 for p in parts], weights=[p.estimates for p in parts])
        )

    for name, radar in [("UCA", UCA), ("ULA", ULA)]:
        ratios, losses = [], []
        for count in (1, 1, 2, 2):
            first, second = bench.rng.uniform([30, 105], [75, 150])
            sources = [source(first, 10), source(second, 5)][:count]
            sweep, full = both_ways(radar, sources)
            ratios.append(rmse(sweep) / rmse(full))
            loud = [each | {"snr_db": 25} for each in sources]
            sweep, full = both_ways(radar | {"task": BEAM["task"]}, [source(90, 0)], loud)
            losses.append(full.sinr.mean_db - sweep.sinr.mean_db)
        yield Figure(f"{name}: RMSE over that with full scans", max(ratios), "≤", 1.2)
        yield Figure(f"{name}: SINR below that with full scans, dB", max(losses), "≤", 0.5)


CHECKS = [two_angles, ambiguity, several_sources, tracks, adaptive, sweep_acquisition]
