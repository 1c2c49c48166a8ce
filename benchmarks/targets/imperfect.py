"""Random scenes that break the signal model, and how far `confidence` can be trusted."""

import numpy as np
from blind_faults import BLIND_FAULTS, EXAMINED_FAULTS
from common import Figure, Row

import faults

SCENES = 1000
COLUMNS = ["Fault", "Ghosts", "Split", "Strongest found", "Others found", "Within ±2σ"]


def _first_decision(bench, scene, data):
    bench.link.configure(scene.config | {"selector": "fixed"})
    return bench.link.step({"iq": data})


def _row(bench, fault, judged):
    ghosts, splits, strongest, others, covered = [], [], [], [], []
    for _ in range(SCENES):
        scene, data = faults.draw(bench.rng, fault)
        ghost, split, found, within = faults.verdict(scene, _first_decision(bench, scene, data))
        ghosts.append(ghost)
        splits.append(split)
        strongest.append(found[0])
        others += list(found[1:])
        covered += list(within)
    hidden = fault in (faults.clipping, faults.outward_patches)
    targets = [
        (ghosts, "≤", 0.01),
        (splits, "≤", 0.15 if fault is faults.angular_spread else 0.02),
        (strongest, "≥", 0.97),
        (others, None if hidden else "≥", 0.9),
        (covered, "≥", 0.9),
    ]
    name = fault.__name__.replace("_", " ").capitalize().replace(" iq", " I/Q")
    about = " ".join((fault.__doc__ or "").split())
    return Row(
        f"**{name}.** {about}".strip(),
        [
            Figure("", np.mean(values), judged and relation, target, ".1%")
            for values, relation, target in targets
        ],
    )


def imperfect_scenes(bench):
    """The first scan of 1,000 random scenes for each fault, which the radar is not told of: ULAs
    of 8–16 and UCAs of 10–20, with 1–3 sources at least two beamwidths apart, the strongest at
    0–45 dB and the others up to 20 dB below it but at least at 0 dB, in 32–400 snapshots. A ghost
    is an `ok` target over half a beamwidth from every source, and a split is two of them within
    that. The targets are at most 1% and 2% of scans (15% for spread), and at least 97%, 90% (but
    for clipping and patches) and 90%."""
    for fault in faults.FAULTS:
        yield _row(bench, fault, True)


def blind_test(bench):
    """The same scenes, under faults that played no part in designing or tuning the estimator.
    The last two are not blind, since one prior was set after a look at them."""
    for fault in BLIND_FAULTS + EXAMINED_FAULTS:
        yield _row(bench, fault, None)


def reliability(bench):
    """Every entry of `targets` and `candidates`, by its `confidence`. It is right if a source lies
    within half a beamwidth or 3σ. There are 16,000 of the same scenes, with each fault in turn,
    but each source's SNR in dB is scaled by 0 to 1 and then lowered by 0 to 25 dB. So many are near
    the limit of detection, and some beyond it."""
    entries, rng = [], bench.rng
    for trial in range(16_000):
        fault = faults.FAULTS[trial % len(faults.FAULTS)]
        scene = faults.random_scene(rng, faults.kind_for(fault))
        scene.amplitudes **= rng.random(len(scene.amplitudes))
        scene.amplitudes *= 10 ** (-rng.uniform(0, 25, len(scene.amplitudes)) / 20)
        decision = _first_decision(bench, scene, fault(rng, scene))
        for each in decision.targets + decision.candidates:
            errors = np.abs((each.azimuth_deg - scene.azimuths + 180) % 360 - 180)
            reach = np.maximum(
                [scene.beamwidth(a) / 2 for a in scene.azimuths], 3 * each.azimuth_std_deg
            )
            entries.append((each.confidence, (errors < reach).any()))
    stated, right = np.transpose(entries)
    edges = [0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999, 1]
    bins = np.minimum(np.digitize(stated, edges), len(edges) - 1)
    for number in np.unique(bins):
        these = bins == number
        cells = [
            Figure("", int(these.sum()), form=","),
            *(
                Figure("", each[these].mean(), form=".4f" if number > 6 else ".2f")
                for each in (stated, right)
            ),
        ]
        yield Row(f"{edges[number - 1]} to {edges[number]}", cells)


imperfect_scenes.columns = blind_test.columns = COLUMNS
reliability.columns = ["Confidence", "Entries", "Mean confidence", "Share that is right"]
CHECKS = [imperfect_scenes, blind_test, reliability]
