"""The figures of docs/range-doppler.md: python benchmarks/cube_accuracy.py [section …] [--share S]

The cubes come from tests/cubes.py, which makes them from path delays. `--share 0.1` runs a tenth.
"""

import argparse
import itertools
import sys
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from cogradar import Radar
from cubes import PULSE, Rig, Target, entry_for, impairments, line, listed

RAISED = [[0, 0, 0], [1, 0, 0.5], [2, 0, 0]]
WIDE = {"slope_hz_per_s": 60e12, "sample_rate_hz": 2.5e6, "chirps": 64, "chirp_period_s": 92e-6}


def scattered(rng, rig, ranges_m, count, snr_db, elevation_deg=0.0):
    """One target in each equal part of the ranges, at up to 90% of the unfolded speed."""
    near, far = ranges_m
    return [
        Target(
            near + (far - near) * (n + rng.uniform(0.2, 0.8)) / count,
            rng.uniform(-0.9, 0.9) * rig.greatest_speed,
            rng.uniform(40, 140),
            snr_db,
            rng.uniform(-1, 1) * elevation_deg,
        )
        for n in range(count)
    ]


def bounds(runs):
    print("| Radar | SNR | Found | Extra | RMSE over the bound | Within ±2σ |")
    for name, rig, levels in [
        ("FMCW 3 × 4", Rig(), (15, 30, 60)),
        ("FMCW 1 × 4", Rig(line(1)), (15,)),
        ("Real 3 × 4", Rig(), (15,)),
        ("3 GHz sweep, 2 × 4", Rig(line(2, 2.0), **WIDE), (15, 40)),
        ("One transmitter raised", Rig(RAISED), (15,)),
        ("Pulse 1 × 8", Rig(line(1), line(8), PULSE), (15, 30, 45)),
        ("Pulse 3 × 4", Rig(waveform=PULSE), (15,)),
    ]:
        radar, real, raised = Radar(rig.config()), "Real" in name, "raised" in name
        keys = ["range_m", "range_rate_m_s", "azimuth_deg"] + ["elevation_deg"] * raised
        stds = ["range_std_m", "range_rate_std_m_s", "azimuth_std_deg", "elevation_std_deg"]
        near, far = radar.config.field_of_view.range_m
        for snr_db in levels:
            rng, ratios, held, extra, frames = np.random.default_rng(12), [], [], 0, runs(300)
            for _ in range(frames):
                targets = scattered(rng, rig, (near, far / (1 + real)), 3, snr_db, 25 * raised)
                cube = rig.cube(rng, targets, real=real)
                extra += max(listed(decision := radar.analyze(cube)) - len(targets), 0)
                for target in targets:
                    if entry := entry_for(rig, decision, target):
                        errors = np.array([getattr(entry, k) - getattr(target, k) for k in keys])
                        ratios.append(errors / rig.bounds(target, elevation=raised))
                        held.append(
                            abs(errors) < [2 * getattr(entry, k) for k in stds[: len(keys)]]
                        )
            rmse = ", ".join(f"{each:.2f}" for each in np.sqrt(np.mean(np.square(ratios), 0)))
            within = ", ".join(f"{each:.0%}" for each in np.mean(held, 0))
            found = len(ratios) / (3 * frames)
            print(f"| {name} | {snr_db} dB | {found:.1%} | {extra} | {rmse} | {within} |")


def false_alarms(runs):
    """An entry within two bins of the clutter's edge, or beyond it, counts as beside it."""
    print(
        "| Background | Stated rate | Frames | False alarms beside or in noise | Inside clutter |"
    )
    rig, pulsed, bins = Rig(), Rig(line(1), line(8), PULSE), range(40, 90)
    for name, own, rate, make in [
        ("Noise", rig, 0.001, None),
        ("Noise", rig, 0.1, None),
        ("Noise, 1 × 4", Rig(line(1)), 0.001, None),
        ("Noise, 1 × 4", Rig(line(1)), 0.1, None),
        ("Noise, pulse", pulsed, 0.001, None),
        ("A jammer of 30 dB", rig, 0.001, lambda rng: rig.jammer(rng, 60, 30)),
        ("A step of 20 dB", rig, 0.001, lambda rng: rig.clutter(rng, bins, range(32), 20)),
        ("Still clutter, 30 dB", rig, 0.001, lambda rng: rig.clutter(rng, bins, [0], 30)),
        ("The same, from one side", rig, 0.001, lambda rng: rig.clutter(rng, bins, [0], 30, 70)),
        ("Rain, 20 dB", rig, 0.001, lambda rng: rig.clutter(rng, bins, range(4, 11), 20, 70)),
        ("Rain, 3 dB", rig, 0.001, lambda rng: rig.clutter(rng, bins, range(4, 11), 3, 70)),
    ]:
        radar, rng = Radar(own.config(false_alarms_per_frame=rate)), np.random.default_rng(12)
        frames, beside, inside = runs(3000), 0, 0
        for _ in range(frames):
            decision = radar.analyze(own.cube(rng) + (make(rng) if make else 0))
            for entry in {e.source: e for e in decision.targets + decision.candidates}.values():
                within = bool(make) and 42 < entry.range_m / own.range_cell < 87
                inside, beside = inside + within, beside + (not within)
        print(f"| {name} | {rate:g} | {frames} | {beside} | {inside} |")


def neighbours(runs):
    print("| Scene | Frames | All found | With an extra entry |")
    rig, pulsed = Rig(), Rig(line(1), line(8), PULSE)

    def beside(own, strong_db, cells, same_direction):
        def scene(rng):
            (strong,) = scattered(rng, own, (7000, 9000) if own.pulsed else (10, 30), 1, strong_db)
            away = rng.choice([-1, 1]) * np.array(cells) * (own.range_cell, own.speed_cell)
            strong = strong._replace(range_rate_m_s=0.8 * strong.range_rate_m_s)
            azimuth = strong.azimuth_deg if same_direction else rng.uniform(40, 140)
            return [strong, Target(*(strong[:2] + away), azimuth, strong_db - 40)]

        return own, scene

    def in_a_cell(apart_deg, weaker_db):
        def scene(rng):
            first = scattered(rng, rig, (10, 30), 1, 30)[0]._replace(
                azimuth_deg=rng.uniform(60, 100)
            )
            other = first._replace(azimuth_deg=first.azimuth_deg + apart_deg, snr_db=30 - weaker_db)
            return [first, other]

        return rig, scene

    def passing(rng):
        first = Target(rng.uniform(10, 30), rng.uniform(-4, 4), rng.uniform(60, 90))
        away = rng.uniform(-0.5, 0.5, 2) * (rig.range_cell, rig.speed_cell)
        away[1] += rng.choice([-2, 2]) * rig.greatest_speed / 3
        return [first, Target(*(first[:2] + away), first.azimuth_deg + rng.uniform(10, 40))]

    def row(cells):
        return rig, lambda rng: [
            Target(
                5 + (n * cells + rng.random()) * rig.range_cell,
                0,
                rng.uniform(40, 140),
                rng.uniform(25, 35),
            )
            for n in range(10)
        ]

    for name, (own, scene) in {
        "55 and 15 dB, 4 range cells": beside(rig, 55, (4, 0), True),
        "55 and 15 dB, 4 speed cells": beside(rig, 55, (0, 4), True),
        "80 and 40 dB, 4 range cells": beside(rig, 80, (4, 0), True),
        "80 and 40 dB, 4 speed cells": beside(rig, 80, (0, 4), True),
        "60 and 20 dB, 4 of each, any direction": beside(rig, 60, (4, 4), False),
        "Pulse, 60 and 20 dB, 4 range cells": beside(pulsed, 60, (4, 0), True),
        "Pulse, 60 and 20 dB, 4 speed cells": beside(pulsed, 60, (0, 4), True),
        "One cell, 20° apart": in_a_cell(20, 0),
        "One cell, 6° apart (0.6 beams)": in_a_cell(6, 0),
        "One cell, 20° and 15 dB apart": in_a_cell(20, 15),
        "One cell, a fold and 10–40° apart": (rig, passing),
        "Ten still targets, 4 cells apart": row(4),
        "Ten still targets, 7 cells apart": row(7),
        "Three of 100 dB": (rig, lambda rng: scattered(rng, rig, (3, 47), 3, 100)),
        "Pulse, three of 80 dB": (pulsed, lambda rng: scattered(rng, pulsed, (4600, 13400), 3, 80)),
    }.items():
        radar, rng, frames, found, extra = (
            Radar(own.config()),
            np.random.default_rng(12),
            runs(300),
            0,
            0,
        )
        for _ in range(frames):
            decision = radar.analyze(own.cube(rng, targets := scene(rng)))
            found += all(entry_for(own, decision, each, 2.5) for each in targets)
            extra += listed(decision) > len(targets)
        print(f"| {name} | {frames} | {found / frames:.1%} | {extra / frames:.1%} |")


def faults(runs):
    print("| Fault | Frames | Found | Frames with a sure ghost | With a doubtful one |")
    rig = Rig(chirps=64)
    radar = Radar(rig.config())
    for name, make in impairments(rig).items():
        rng, frames, found, sure, doubtful = np.random.default_rng(12), runs(200), 0, 0, 0
        for _ in range(frames):
            targets = scattered(rng, rig, (3, 47), 2, 50)
            decision = radar.analyze(make(rng, targets) + rig.cube(rng))
            found += sum(bool(entry_for(rig, decision, each)) for each in targets)
            sure += len({each.source for each in decision.targets}) > len(targets)
            doubtful += listed(decision) > len(targets)
        print(f"| {name} | {frames} | {found / frames / 2:.1%} | {sure} | {doubtful - sure} |")


def following(runs):
    """The bound is that of the best of all 420 pairs at broadside, over sin(azimuth)."""
    print("| 2 of 4 × 4 of 8 | Full frames | Lost | RMSE over the best pair's bound |")
    rig, period_s = Rig(line(4, 4.0), line(8), samples=64, chirps=16), 0.05
    pairs = itertools.product(
        itertools.combinations(range(4), 2), itertools.combinations(range(8), 4)
    )
    best = min(rig.bounds(Target(10, 0, 90, 0), list(t), list(r))[2] for t, r in pairs)
    for snr_db in (15, 20, 30):
        rng, ratios, full, lost, frames = np.random.default_rng(12), [], 0, 0, 0
        for _ in range(runs(20)):
            radar = Radar(rig.config(2, subarray_size=4, scan_period_s=period_s))
            rate, start_deg, turn = rng.uniform(-6, 6), rng.uniform(60, 120), rng.uniform(-5, 5)
            for time_s in np.arange(-30, 30) * period_s:
                target = Target(25 + rate * time_s, rate, start_deg + turn * time_s, snr_db)
                on = radar.next
                decision = radar.step(rig.cube(rng, [target], on.transmitters, on.elements))
                entry, frames = entry_for(rig, decision, target, 3), frames + 1
                full, lost = full + (decision.scan == "full"), lost + (entry is None)
                if entry and decision.scan != "full":
                    bound = best * 10 ** (-snr_db / 20) / np.sin(np.radians(target.azimuth_deg))
                    ratios.append((entry.azimuth_deg - target.azimuth_deg) / bound)
        rmse = np.sqrt(np.mean(np.square(ratios)))
        print(f"| {snr_db} dB | {full / frames:.1%} | {lost} of {frames} | {rmse:.2f} |")


def tracks(runs):
    rig, rng, period_s = Rig(samples=256, chirps=64), np.random.default_rng(12), 0.05
    radar, targets = (
        Radar(rig.config(scan_period_s=period_s)),
        scattered(rng, rig, (10, 40), 64, 25),
    )
    ids, followed, frames = [set() for _ in targets], 0, runs(20) + 2
    targets = [each._replace(range_rate_m_s=each.range_rate_m_s * 0.9) for each in targets]
    for n in range(frames):
        now = [
            t._replace(range_m=t.range_m + t.range_rate_m_s * (n - frames / 2) * period_s)
            for t in targets
        ]
        decision = radar.step(rig.cube(rng, now))
        for target, seen in zip(now, ids, strict=True):
            if track := entry_for(rig, decision, target, among="tracks"):
                seen.add(track.id)
                followed += 1
    print(
        f"64 targets over {frames} frames: {followed / 64 / frames:.1%} on a track, "
        f"{sum(len(seen) > 1 for seen in ids)} changed id, {decision.tracks[-1].id} ids in all"
    )


if __name__ == "__main__":
    sections = {
        f.__name__: f for f in (bounds, false_alarms, neighbours, faults, following, tracks)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="section", help=", ".join(sections))
    parser.add_argument("--share", type=float, default=1.0)
    asked = parser.parse_args()
    with threadpool_limits(1):
        for section in asked.sections or sections:
            sections[section](lambda count: max(round(count * asked.share), 1))
            print(flush=True)
