"""Scenes and receivers that are not the ideal ones."""

import numpy as np
import pytest
from pytest import approx

import faults
from cogradar import Radar, ScanError, analyze
from scenes import (
    BEAM,
    UCA,
    ULA,
    azimuths,
    custom,
    line,
    noise,
    ring,
    samples,
    sinr_loss_db,
    wave,
)


def paths(positions, angles, amplitudes):
    return np.transpose([wave(positions, each) for each in angles]) @ amplitudes


def phases(rng, count):
    return np.exp(2j * np.pi * rng.random(count))


def warned(decision, words):
    return any(words in each for each in decision.warnings)


@pytest.mark.parametrize("fault", faults.FAULTS, ids=lambda fault: fault.__name__)
def test_ok_can_be_trusted_under_a_fault_that_the_radar_is_not_told_of(rng, fault):
    """A short form of the `imperfect_scenes` benchmark, with its targets for what is wrong."""
    verdicts = []
    for _ in range(200):
        scene, data = faults.draw(rng, fault)
        verdicts.append(faults.verdict(scene, analyze(scene.config | {"selector": "fixed"}, data)))
    ghosts, splits, found, covered = zip(*verdicts, strict=True)
    assert np.mean(ghosts) <= 0.01
    assert np.mean(splits) <= 0.02
    assert np.mean([each[0] for each in found]) >= 0.95
    assert np.concatenate(covered).mean() >= 0.9


@pytest.mark.parametrize(
    ("elements", "angles", "snapshots"),
    [
        (16, [45, 75, 105, 135], 1),
        (16, [40, 65, 90, 115, 140], 100),
        (64, list(range(30, 151, 15)), 100),
    ],
)
def test_equal_coherent_arrivals_are_all_found(rng, elements, angles, snapshots):
    radar = Radar(custom(line(elements), selector="fixed"))
    for _ in range(20):
        vector = paths(line(elements), angles, 10 * phases(rng, len(angles)))
        data = np.outer(vector, phases(rng, snapshots)) + noise(rng, elements, snapshots)
        decision = radar.analyze(data)
        assert (decision.status, decision.dead_elements) == ("ok", [])
        assert azimuths(decision) == approx(angles, abs=1)


def test_an_element_in_the_null_between_two_coherent_arrivals_is_not_dead(rng):
    radar = Radar(custom(line(32), selector="fixed"))
    for _ in range(40):
        vectors = np.transpose([wave(line(32), each) for each in (90, rng.uniform(50, 80))])
        data = vectors * (1 + 0.08 * noise(rng, 32, 2)) @ (30 * phases(rng, 2))
        assert radar.analyze((data + noise(rng, 32))[:, None]).dead_elements == []


@pytest.mark.parametrize(
    ("config", "positions", "angles"), [(UCA, ring(), [60, 110]), (ULA, line(), [40, 75, 120])]
)
def test_still_reflectors_with_no_noise_are_exact(config, positions, angles):
    decision = analyze(
        config, np.outer(paths(positions, angles, np.ones(len(angles))), np.ones(100))
    )
    assert (decision.status, azimuths(decision)) == ("ok", approx(angles, abs=1e-4))


@pytest.mark.parametrize("below_db", [17, 25])
def test_a_perfect_array_finds_a_faint_echo(rng, below_db):
    vector = paths(line(), [60, 110], 10 ** (np.array([35, 35 - below_db]) / 20))
    decision = analyze(ULA, np.outer(vector, noise(rng, 100)) + noise(rng, 12, 100))
    assert azimuths(decision) == approx([60, 110], abs=0.2)


def test_a_source_above_a_flat_array_is_one_target_with_its_elevation(rng):
    grid = 0.5 * np.array([(x, y, 0) for y in range(4) for x in range(4)])
    radar = Radar(UCA | {"array": {"kind": "ura", "elements": 16}})
    for _ in range(12):
        decision = radar.step(samples(rng, grid, [(30, 20, 20)])[radar.next.elements])
        (target,) = decision.targets
        assert (decision.status, target.azimuth_deg) == ("ok", approx(30, abs=0.3))
        assert abs(target.elevation_deg - 20) < 4 * target.elevation_std_deg < 3
    assert [track.id for track in decision.tracks] == [1]


def test_an_array_with_as_many_sources_as_elements_says_that_it_is_full(rng):
    radar, angles = Radar(custom(line(4), 3)), [49, 87, 106, 140]
    for _ in range(100):
        decision = radar.analyze(samples(rng, line(4), [(each, 20) for each in angles]))
        assert decision.status != "ok"
        assert warned(decision, "full")


def test_more_sources_than_the_list_holds_give_no_wrong_angle(rng):
    angles = np.linspace(30, 150, 24)
    config = custom(line(64), 32, selector="fixed")
    decision = analyze(config, samples(rng, line(64), [(each, 20) for each in angles]))
    assert len(decision.targets) > 10
    assert all(np.abs(angles - each).min() < 0.5 for each in azimuths(decision))
    assert warned(decision, "the list is full")


@pytest.mark.parametrize(("elements", "factor"), [(4, 0.07), (4, 14), (12, 0.07)])
def test_a_channel_that_is_turned_up_or_down_still_works(rng, elements, factor):
    radar = Radar(custom(line(elements), 3))
    for _ in range(20):
        data = samples(rng, line(elements), [(60, 40)])
        data[0] *= factor
        decision = radar.analyze(data)
        assert (decision.status, decision.dead_elements) == ("ok", [])
        assert azimuths(decision) == [approx(60, abs=0.1)]


def test_a_calibration_scales_the_noise_with_the_signal(rng):
    factors = np.ones(12)
    factors[[2, 7]] = 10, 6
    config = ULA | {"array": ULA["array"] | {"calibration": [(each, 0) for each in factors]}}
    data = samples(rng, line(), [(60, 30)], snapshots=2000, gains=1 / factors)
    decision = analyze(config, data)
    weights, signal = decision.complex_weights, wave(line(), 60) / factors
    reached = 1000 * abs(np.vdot(weights, signal)) ** 2 / np.vdot(weights, weights).real
    assert reached == approx(1000 * np.sum(factors**-2), rel=0.01)
    assert decision.sinr_db == approx(10 * np.log10(reached), abs=0.3)
    assert decision.weights == analyze(config | {"noise_power": [1] * 12}, data).weights


def test_a_close_pair_in_one_snapshot_is_two_targets_or_one_that_covers_both(rng):
    radar, honest = Radar(ULA | {"selector": "fixed"}), 0
    for _ in range(100):
        vector = paths(line(), [88, 91], 30 * phases(rng, 2))
        targets = radar.analyze(vector[:, None] + noise(rng, 12, 1)).targets
        honest += all(
            any(abs(each.azimuth_deg - truth) < 3 * each.azimuth_std_deg for each in targets)
            for truth in (88, 91)
        )
    assert honest >= 90


@pytest.mark.parametrize("offset", [0.5, 128 + 128j])
def test_an_offset_is_no_target(rng, offset):
    alone = analyze(ULA, noise(rng, 12, 100) + offset)
    assert (alone.status, alone.targets) == ("ambiguous", [])
    assert [each.azimuth_deg for each in alone.candidates] == [approx(90, abs=1)]
    assert warned(alone, "remove_dc")
    beside = analyze(ULA, samples(rng, line(), [(60, 10)]) + offset)
    assert (beside.status, azimuths(beside)) == ("ok", [approx(60, abs=0.3)])
    on_a_ring = analyze(UCA, noise(rng, 20, 100) + offset)
    assert on_a_ring.status == "ambiguous"
    assert warned(on_a_ring, "remove_dc")


def test_a_source_at_broadside_is_no_offset_unless_it_is_constant(rng):
    for snapshots in (1, 2, 4, 100):
        for _ in range(20):
            data = 10 * phases(rng, snapshots) + noise(rng, 12, snapshots)
            assert analyze(ULA | {"selector": "fixed"}, data).status == "ok"


@pytest.mark.parametrize(("elements", "off_deg", "kept"), [(8, 2.5, True), (32, 2.5, False)])
def test_the_looks_tolerance_grows_with_the_beamwidth(rng, elements, off_deg, kept):
    config = custom(line(elements), task=BEAM["task"])
    decision = analyze(config, samples(rng, line(elements), [(90 + off_deg, 20), (40, 20)]))
    assert (decision.status == "ok") == kept
    assert (sinr_loss_db(decision, line(elements), 90 + off_deg, [(40, 20)]) < 1) == kept


def test_error_bars_hold_on_subarrays_of_an_imperfect_array_with_one_snapshot(rng):
    covered = []
    for _ in range(60):
        gains = 10 ** (rng.normal(0, 0.5, 12) / 20) * np.exp(1j * np.radians(rng.normal(0, 5, 12)))
        radar, azimuth = Radar(ULA), rng.uniform(50, 130)
        for _ in range(6):
            data = 56 * phases(rng, 1) * gains * wave(line(), azimuth) + noise(rng, 12)
            decision = radar.step(data[radar.next.elements, None])
            if decision.scan == "subarray" and decision.status == "ok":
                target = decision.targets[0]
                covered.append(abs(target.azimuth_deg - azimuth) < 2 * target.azimuth_std_deg)
    assert len(covered) > 250
    assert np.mean(covered) > 0.9


def test_clipping_is_named_and_a_coarse_converter_is_not(rng):
    parts = samples(rng, line(), [(70, 30)]).view(float)
    clipped = analyze(ULA, parts.clip(-parts.std(), parts.std()).view(complex))
    assert azimuths(clipped) == [approx(70, abs=0.3)]
    assert warned(clipped, "clipping")
    coarse = (3 * samples(rng, line(), [(70, 0)]).view(float)).round().view(complex)
    assert not analyze(ULA, coarse).warnings


def test_the_dark_side_of_a_ring_of_patches_is_not_dead(rng):
    for _ in range(20):
        scene, data = faults.draw(rng, faults.outward_patches)
        assert analyze(scene.config | {"selector": "fixed"}, data).dead_elements == []


def test_strong_power_with_no_direction_is_never_no_target(rng):
    for snapshots in (8, 100):
        data = np.outer(10 * phases(rng, 20), noise(rng, snapshots)) + noise(rng, 20, snapshots)
        decision = analyze(UCA, data)
        assert decision.status == "ambiguous"
        assert warned(decision, "no sure direction")


def test_a_doubtful_weak_source_is_a_candidate_beside_a_sure_strong_one(rng):
    decision = analyze(ULA, samples(rng, line(), [(70, 20), (1, 0)]))
    assert (decision.status, azimuths(decision)) == ("ok", [approx(70, abs=0.1)])
    assert decision.targets[0].confidence >= 0.999
    ends = sorted(each.azimuth_deg for each in decision.candidates)
    assert ends == approx([0, 180], abs=8)
    assert sum(each.confidence for each in decision.candidates) == approx(1, abs=0.01)
    assert {each.source for each in decision.candidates} == {1}


def test_confidence_is_the_share_of_lobes_that_are_right(rng):
    """Two lobes are nearly alike, and the source is on either with equal chance."""
    positions = line(8, 1.0) + np.outer(0.012 * (-1) ** np.arange(8), [1, 0, 0])
    radar, entries = Radar(custom(positions, 4, selector="fixed")), []
    for azimuth in rng.choice([60, 120], 600):
        first = radar.analyze(samples(rng, positions, [(azimuth, -6)])).targets[0]
        entries.append((first.confidence, abs(first.azimuth_deg - azimuth) < 5))
    stated, right = np.transpose(entries)
    for these in (stated < np.median(stated), stated >= np.median(stated)):
        assert right[these].mean() == approx(stated[these].mean(), abs=0.06)
    assert stated.min() < 0.55 < 0.95 < stated.max()


def test_a_covariance_without_its_diagonal_and_bytes_of_another_type_name_the_cause(rng):
    covariance = np.cov(samples(rng, line(), [(60, 10)]))
    with pytest.raises(ScanError, match="diagonal"):
        analyze(ULA, {"covariance": covariance * (1 - np.eye(12)), "snapshots": 100})
    with pytest.raises(ScanError, match="complex64"):
        analyze(ULA, {"iq": np.full((12, 200), -1, np.int16).tobytes()})


def test_a_hypothesis_with_more_columns_than_elements_keeps_some_freedom():
    """In this scene four spread sources fit exactly, and rounding left them a negative freedom."""
    rng = np.random.default_rng(0)
    state = {
        "state": 199754051188386609829710014012012771714,
        "inc": 234780381738182360084409771638339110805,
    }
    rng.bit_generator.state = rng.bit_generator.state | {"state": state}
    scene, data = faults.draw(rng, faults.few_snapshots)
    ghost, _, found, _ = faults.verdict(scene, analyze(scene.config, data))
    assert (ghost, found[0]) == (False, True)
