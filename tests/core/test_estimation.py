import numpy as np
import pytest
from pytest import approx

from cogradar import Radar, analyze
from scenes import (
    UCA,
    ULA,
    azimuths,
    custom,
    line,
    noise,
    one_source_bound_deg,
    ring,
    samples,
    wave,
)

SKY = {"field_of_view": {"elevation_deg": [0, 90]}}
GRID = 0.45 * np.array([(x, y, 0) for y in range(4) for x in range(4)])


def decisions(config, scans):
    radar = Radar(config | {"selector": "fixed"})
    for scan in scans:
        radar.reset()
        yield radar.step(scan)


@pytest.mark.parametrize("azimuth", [0.004, 123.456, 359.996])
def test_a_noiseless_source_is_found_exactly_even_on_the_seam(rng, azimuth):
    decision = analyze(UCA, np.outer(wave(ring(), azimuth), noise(rng, 8)))
    assert decision.status == "ok"
    assert azimuths(decision) == [approx(azimuth, abs=1e-4)]


@pytest.mark.parametrize("snr_db", [-5, 20])
def test_errors_reach_the_bound_and_the_error_bars_say_so(rng, snr_db):
    scans = (samples(rng, ring(), [(77.7, snr_db)]) for _ in range(250))
    targets = [decision.targets[0] for decision in decisions(UCA, scans)]
    bound = one_source_bound_deg(ring(), 77.7, snr_db)
    assert np.std([t.azimuth_deg for t in targets], mean=77.7) == approx(bound, rel=0.15)
    assert np.median([t.azimuth_std_deg for t in targets]) == approx(bound, rel=0.05)
    assert np.median([t.snr_db for t in targets]) == approx(snr_db, abs=0.3)


def test_gain_row_order_and_rotation_change_nothing(rng):
    data = samples(rng, ring(), [(40, 10), (200, 0)])
    plain, order = azimuths(analyze(UCA, data)), rng.permutation(20)
    for gain in (1e-150, 1e-6, 1e5, 1e150):
        assert azimuths(analyze(UCA, gain * data)) == approx(plain, abs=1e-6)
    shuffled = analyze(UCA, {"iq": data[order], "elements": order.tolist()})
    assert azimuths(shuffled) == approx(plain, abs=1e-6)
    assert azimuths(analyze(UCA, np.roll(data, 1, axis=0))) == approx(np.add(plain, 18), abs=0.01)
    as_covariance = {"covariance": data @ data.conj().T / 100, "snapshots": 100}
    assert azimuths(analyze(UCA, as_covariance)) == approx(plain, abs=1e-6)


@pytest.mark.parametrize("channels", [np.ones(20), np.arange(20) != 3, np.geomspace(0.7, 1.4, 20)])
def test_noise_is_seldom_a_target(rng, channels):
    scans = (channels[:, None] * noise(rng, 20, 100) for _ in range(3000))
    statuses = [decision.status for decision in decisions(UCA, scans)]
    assert statuses.count("ok") <= 3  # The stated 1 in 1,000.
    assert statuses.count("no_target") >= 2970


def test_zeros_are_no_target():
    decision = analyze(UCA, np.zeros((20, 100), complex))
    assert (decision.status, decision.weights) == ("no_target", None)
    assert "zeros" in decision.warnings[0]


def test_sources_are_counted_resolved_and_listed_strongest_first(rng):
    decision = analyze(ULA, samples(rng, line(), [(88, 10), (140, 0), (92, 15), (30, 25)]))
    assert [t.azimuth_deg for t in decision.targets] == approx([30, 92, 88, 140], abs=0.4)


def test_a_coherent_echo_is_a_second_source(rng):
    paths = 3 * wave(line(), 70) + 2j * wave(line(), 100)
    data = np.outer(paths, noise(rng, 100)) + noise(rng, 12, 100)
    assert azimuths(analyze(ULA, data)) == approx([70, 100], abs=0.2)


def test_a_perfect_array_resolves_an_echo_within_a_quarter_of_a_beamwidth(rng):
    paths = 20 * wave(line(), 85) + 8j * wave(line(), 87)
    data = np.outer(paths, noise(rng, 100)) + noise(rng, 12, 100)
    assert azimuths(analyze(ULA, data)) == approx([85, 87], abs=0.5)


@pytest.mark.parametrize(
    ("elements", "snapshots", "scene"),
    [
        (12, 100, [(60, 30), (138, 20)]),
        (20, 100, [(65, 30), (118, 20)]),
        (32, 16, [(50, 30), (119, 20)]),
        (20, 4, [(65, 30)]),
    ],
)
def test_coupling_on_a_ring_neither_splits_a_source_nor_adds_its_sidelobes(
    rng, elements, snapshots, scene
):
    positions = ring(elements)
    radar, neighbours = Radar(custom(positions)), np.roll(np.eye(elements), 1, axis=0)
    coupling = np.eye(elements) - 0.08 * (neighbours + neighbours.T)
    vectors = coupling @ np.transpose([wave(positions, az) * 10 ** (db / 20) for az, db in scene])
    right = 0
    for _ in range(60):
        data = vectors @ noise(rng, len(scene), snapshots) + noise(rng, elements, snapshots)
        right += azimuths(radar.analyze(data)) == approx([az for az, _ in scene], abs=1.5)
    assert right >= 59


@pytest.mark.parametrize("snapshots", [1, 2, 5, 11])
def test_few_snapshots_are_ordinary_input(rng, snapshots):
    vectors = 20 * np.column_stack([wave(line(), 60), wave(line(), 110)])
    data = vectors @ np.exp(2j * np.pi * rng.random((2, snapshots))) + noise(rng, 12, snapshots)
    assert azimuths(analyze(ULA, data)) == approx([60, 110], abs=0.5)


@pytest.mark.parametrize("direction", [(130, 35), (10, 89.9), (250, 0)])
def test_a_flat_array_sees_from_horizon_to_zenith(rng, direction):
    (target,) = analyze(custom(GRID, **SKY), samples(rng, GRID, [(*direction, 20)])).targets
    assert (
        abs(wave(GRID, *direction).conj() @ wave(GRID, target.azimuth_deg, target.elevation_deg))
        > 15.99
    )
    assert abs(target.elevation_deg - direction[1]) < 3 * target.elevation_std_deg < 10


def test_a_solid_array_tells_below_from_above(rng):
    cloud = rng.uniform(0, 1.5, (14, 3))
    config = custom(cloud, field_of_view={"elevation_deg": [-90, 90]})
    (target,) = analyze(config, samples(rng, cloud, [(300, -40, 10)])).targets
    assert (target.azimuth_deg, target.elevation_deg) == approx((300, -40), abs=0.5)


def test_grating_lobes_are_ambiguous_unless_the_field_of_view_settles_them(rng):
    data = samples(rng, line(12, 1.0), [(50, 10)])
    decision = analyze(custom(line(12, 1.0)), data)
    twin = np.degrees(np.arccos(np.cos(np.radians(50)) - 1))
    assert decision.status == "ambiguous"
    assert azimuths(decision) == approx([50, twin], abs=0.1)
    assert {target.source for target in decision.targets} == {0}
    narrow = analyze(custom(line(12, 1.0), field_of_view={"azimuth_deg": [30, 80]}), data)
    assert (narrow.status, azimuths(narrow)) == ("ok", [approx(50, abs=0.1)])


def test_endfire_is_never_ok_at_the_wrong_end(rng):
    for decision in decisions(ULA, (samples(rng, line(), [(2, 0)]) for _ in range(100))):
        assert azimuths(decision)[0] < 10
        assert decision.status == "ambiguous" or azimuths(decision)[-1] < 10


def test_a_faint_source_beside_a_loud_one_is_not_ok_at_the_far_endfire(rng):
    scans = (samples(rng, line(6), [(24.5, 30), (26.8, 16)]) for _ in range(100))
    for decision in decisions(custom(line(6), 4), scans):
        assert decision.status != "ok" or azimuths(decision)[-1] < 60


def test_an_l_shaped_array_does_not_take_a_blend_of_sources_for_one(rng):
    # On an L, the steering vectors of 45° and 225° add up to those of 135° and 315°.
    arms = np.vstack([line(8), line(8, 0.4)[1:, [1, 0, 2]]])
    scans = (samples(rng, arms, [(45, 5), (225, 25), (315, 15)]) for _ in range(20))
    for decision in decisions(custom(arms), scans):
        assert azimuths(decision) in (approx([225, 315], abs=1), approx([45, 225, 315], abs=1))
        listed = decision.targets + decision.candidates
        assert len({each.source for each in listed if each.confidence > 0.1}) == 3
        assert any(abs(each.azimuth_deg - 45) < 1 and each.confidence > 0.1 for each in listed)


def test_sources_outside_the_sectors_or_the_view_are_interferers(rng):
    data = samples(rng, ring(), [(340, 5), (100, 20)])
    sector = {"azimuth_deg": [-60, 60]}
    for keys, azimuth in [
        ({"task": {"kind": "doa", "sectors": [sector]}}, 340),
        ({"field_of_view": sector}, -20),
    ]:
        decision = analyze(UCA | keys, data)
        assert azimuths(decision) == [approx(azimuth, abs=0.3)]
        assert [each.azimuth_deg for each in decision.interferers] == [approx(100, abs=0.1)]


def test_element_errors_neither_split_a_loud_source_nor_hide_a_quiet_one(rng):
    def scan():
        gains = 10 ** (rng.normal(0, 0.5, 12) / 20) * np.exp(1j * rng.normal(0, np.radians(5), 12))
        return samples(rng, line(), [(80, 30), (105.5, 0)], gains=gains)

    found = list(decisions(ULA, (scan() for _ in range(40))))
    assert sum(azimuths(each) == approx([80, 105.5], abs=1) for each in found) >= 38
    assert all("fits poorly" in each.warnings[0] for each in found)


def test_calibration_and_noise_power_are_undone_and_weights_apply_as_sent(rng):
    errors, levels = np.exp(noise(rng, 12)), np.geomspace(0.1, 10, 12)
    signal = np.outer(wave(line(), 70), 10 * noise(rng, 100))
    data = errors[:, None] * (signal + np.sqrt(levels)[:, None] * noise(rng, 12, 100))
    array = ULA["array"] | {"calibration": [(c.real, c.imag) for c in 1 / errors]}
    decision = analyze(ULA | {"array": array, "noise_power": list(levels * abs(errors) ** 2)}, data)
    assert (azimuths(decision), decision.warnings) == ([approx(70, abs=0.05)], [])
    assert decision.complex_weights.conj() @ (errors * wave(line(), 70)) == approx(1, abs=0.02)


def test_a_dc_offset_and_oversampled_noise_can_be_declared(rng):
    assert analyze(ULA | {"remove_dc": True}, noise(rng, 12, 100) + 3).status == "no_target"
    assert analyze(ULA | {"remove_dc": True}, np.full((12, 7), 0.1 + 0.3j)).status == "no_target"
    scans = (noise(rng, 12, 25).repeat(8, axis=1) for _ in range(50))
    assert not any(
        each.targets or each.warnings for each in decisions(ULA | {"oversampling": 8}, scans)
    )


@pytest.mark.parametrize("estimator", ["bartlett", "capon", "music"])
def test_the_classical_estimators_land_on_their_textbook_peaks(rng, estimator):
    data = samples(rng, line(), [(70, 5), (95, 5)])
    covariance, grid = data @ data.conj().T, np.arange(60, 105, 0.005)
    vectors, quiet = (
        np.array([wave(line(), az) for az in grid]),
        np.linalg.eigh(covariance)[1][:, :10],
    )
    form = {
        "bartlett": covariance,
        "capon": -np.linalg.inv(covariance),
        "music": -quiet @ quiet.conj().T,
    }
    power = np.einsum("gi,ij,gj->g", vectors.conj(), form[estimator], vectors).real
    peaks = [grid[side][power[side].argmax()] for side in (grid < 82, grid > 82)]
    assert azimuths(analyze(ULA | {"estimator": estimator}, data)) == approx(peaks, abs=0.006)


def test_bartlett_merges_what_maximum_likelihood_resolves(rng):
    data = samples(rng, line(), [(88, 15), (92, 15)])
    assert len(analyze(ULA, data).targets) == 2
    assert azimuths(analyze(ULA | {"estimator": "bartlett"}, data)) == [approx(90, abs=1)]
