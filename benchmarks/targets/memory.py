"""Sources that come and go, and a platform that turns."""

import numpy as np
from common import BEAM, UCA, ULA, Figure

from scenes import interference, line, ring, samples, wave


def _obey(bench, config, positions, scenes, headings=None):
    rows = bench.link.configure(config).next.elements
    for seq, scene in enumerate(scenes):
        scan = {"elements": rows, "iq": samples(bench.rng, positions, scene)[rows]}
        decision = bench.link.step(
            scan | ({} if headings is None else {"heading_deg": headings[seq]})
        )
        rows = decision.next.elements
        yield decision


def pulses(bench):
    """UCA, 6 of 20. A 10 dB emitter is on for one scan in five, and moves 0.1° a scan: 10 runs of
    500 scans."""
    ids, full, heard = [], [], []
    for start in bench.rng.uniform(0, 360, 10):
        scenes = [[(start + 0.1 * n, 10)] * (n % 5 == 0) for n in range(500)]
        decisions = list(_obey(bench, UCA, ring(), scenes))
        ids.append(len({track.id for each in decisions for track in each.tracks}))
        full += [each.scan == "full" for each in decisions]
        heard += [each.status == "ok" for each in decisions[::5]]
    yield Figure("Track ids in a run, at most", max(ids), "≤", 1, "d")
    yield Figure("Pulses answered", np.mean(heard), form=".1%")
    yield Figure("Full scans", np.mean(full), form=".1%")


def blinking(bench):
    """ULA, 6 of 12, with a 0 dB target. Two 30 dB jammers at 50° and 120° take turns every three
    scans: 5 runs of 300. Each scan's `next.weights` are applied to the scan after it."""
    levels = []
    for _ in range(5):
        jammers = [[(50 if n // 3 % 2 else 120, 30)] for n in range(301)]
        decisions = _obey(bench, BEAM, line(), ([(90, 0), *each] for each in jammers[:-1]))
        for decision, coming in zip(decisions, jammers[1:], strict=True):
            weights, positions = decision.next.complex_weights, line()[decision.next.elements]
            disturbance = np.vdot(weights, interference(positions, coming) @ weights).real
            levels.append(
                10 * np.log10(abs(np.vdot(weights, wave(positions, 90))) ** 2 / disturbance)
            )
    yield Figure("SINR at the 5th percentile, dB", np.percentile(levels, 5), "≥", 5, ".1f")
    yield Figure("Median SINR, dB", np.median(levels), form=".1f")


def yaw(bench):
    """The platform yaws by ±10° at 1 Hz, with 100 scans a second. This is the share of scans in
    which the track's ±2σ holds the truth: the worst of both arrays at 0, 10 and 20 dB, with 600
    scans each."""
    headings = 10 * np.sin(2 * np.pi * np.arange(600) / 100)
    for name, sent in [("Without `heading_deg`", None), ("With `heading_deg`", headings)]:
        shares, ids = [], []
        for config, positions in [(UCA, ring()), (ULA, line())]:
            for snr in (0, 10, 20):
                path = bench.rng.uniform(60, 120) - headings
                scenes = ([(azimuth, snr)] for azimuth in path)
                tracks = [
                    min(each.tracks, key=lambda track: track.state != "tracking")
                    for each in _obey(bench, config, positions, scenes, sent)
                ]
                errors = np.abs([track.azimuth_deg for track in tracks] - path)
                shares.append(np.mean(errors <= [2 * track.azimuth_std_deg for track in tracks]))
                ids.append(len({track.id for track in tracks}))
        yield Figure(name, min(shares), "≥", 0.9, ".1%")
        yield Figure(f"{name}: track ids, at most", max(ids), "≤", 1, "d")


CHECKS = [pulses, blinking, yaw]
