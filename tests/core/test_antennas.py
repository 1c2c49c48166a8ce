"""Element patterns and measured manifolds, from the config to the decision."""

import numpy as np
import pytest

from antennas import (
    bounds_deg,
    coupled,
    follow,
    patch_ring,
    patches,
    received,
    tabulated,
)
from cogradar import ConfigError, Radar, RadarConfig, analyze
from cogradar.antennas import manifold_of
from scenes import line, ring, wave

TURN = np.arange(0, 360, 5)
SKY = [each.ravel() for each in np.meshgrid(np.arange(-180, 181, 10), np.arange(-90, 91, 10))]
SPIRAL = np.arange(900) * 137.508 % 360, np.degrees(np.arcsin(np.linspace(-1, 1, 900)))
TWO_RINGS = np.vstack([ring(8), ring(8) + np.array([0, 0, 0.5])])
OUTWARD = np.vstack([ring(8), ring(8)])
FORWARD = np.tile([0.0, 1, 0], (12, 1))


def cardioids(*direction):
    az, el = np.radians(direction) if len(direction) == 2 else (np.radians(direction[0]), 0)
    gains = 1 + 0.8 * np.cos(el) * np.cos(az - np.arange(16) * np.pi / 4) + 0.3j * np.sin(el)
    return gains * wave(TWO_RINGS, *direction)


def manifold(config):
    return manifold_of(RadarConfig.parse(config).array)


def across(vector, other):
    return other - vector * np.vdot(vector, other) / np.vdot(vector, vector)


@pytest.mark.parametrize(
    ("config", "response", "elevation", "tolerance"),
    [
        (*patches(TWO_RINGS, OUTWARD, exponent=1.5), 25, 1e-6),
        (tabulated(line(), coupled(line()), TURN[:37]), coupled(line()), 0, 2e-3),
        (tabulated(TWO_RINGS, cardioids, TURN[::-1] ** 1.02 * 0.89), cardioids, 0, 1e-3),
        (tabulated(TWO_RINGS, cardioids, *SKY), cardioids, 44, 1e-3),
        (tabulated(TWO_RINGS, cardioids, *SPIRAL), cardioids, -33, 1e-2),
    ],
    ids=["cos", "coupled", "uneven", "grid", "scattered"],
)
def test_response_and_derivatives_between_a_tables_directions(
    config, response, elevation, tolerance
):
    model, step = manifold(config), np.degrees(1e-6)
    for azimuth in (2.2, 67.3, 133.9):
        vector, *derivatives = model.columns(np.radians([[azimuth, elevation]]), 2).T
        true = response(azimuth, elevation)
        turned = response(azimuth + step / np.cos(np.radians(elevation)), elevation)
        raised = response(azimuth, elevation + step)
        np.testing.assert_allclose(vector, true, atol=tolerance)
        for found, moved in zip(derivatives, [turned, raised][: 1 + bool(elevation)], strict=False):
            expected = across(true, (moved - true) / 1e-6)
            np.testing.assert_allclose(found, expected, atol=100 * tolerance)


def test_a_virtual_element_has_the_product_of_both_patterns():
    (first, send), (second, hear) = patch_ring(3), patches(line(), FORWARD, exponent=2)
    virtual = manifold(second).virtual(manifold(first | {"subarray_size": 2}))
    vector, derivative = virtual.columns(np.radians([[70.0, 0]]), 1).T
    true, turned = (np.kron(send(az), hear(az)) for az in (70, 70 + np.degrees(1e-7)))
    np.testing.assert_allclose(vector, true, atol=1e-9)
    np.testing.assert_allclose(derivative, across(true, (turned - true) / 1e-7), atol=1e-4)


@pytest.mark.parametrize(
    ("config", "response", "azimuths"),
    [
        (*patch_ring(), np.arange(360) + 0.3),
        (tabulated(ring(12), coupled(ring(12)), TURN), coupled(ring(12)), np.arange(360) + 0.3),
        (tabulated(line(), coupled(line()), TURN), coupled(line()), np.linspace(20, 160, 360)),
    ],
    ids=["patch ring", "coupled ring", "coupled line"],
)
def test_a_target_is_followed_at_the_best_subarrays_bound(rng, config, response, azimuths):
    decisions, ratio = follow(Radar(config), rng, response, azimuths, 15)
    assert ratio < 1.15
    for decision, azimuth in zip(decisions, azimuths, strict=True):
        assert (decision.status, decision.dead_elements) == ("ok", [])
        assert [each.azimuth_deg for each in decision.targets] == pytest.approx([azimuth], abs=0.5)
    assert np.mean([each.targets[0].snr_db for each in decisions]) == pytest.approx(15, abs=0.3)


@pytest.mark.parametrize("selector", ["auto", "greedy", "exhaustive"])
def test_a_ring_of_patches_runs_its_lit_side(rng, selector):
    config, response = patch_ring()
    for azimuth in (10, 133, 290):
        scan = received(rng, response, [(azimuth, 20)])
        chosen = analyze(config | {"selector": selector}, scan).next.elements
        assert np.abs(response(azimuth))[chosen].min() > 0.1


def test_a_loud_source_is_a_point_wherever_its_fit_starts(rng):
    config, response = patch_ring()
    radar = Radar(config | {"selector": "fixed"})
    for azimuth in rng.uniform(0, 360, 400):
        assert radar.analyze(received(rng, response, [(azimuth, 40)])).warnings == []


def test_a_dead_patch_is_found_on_the_lit_side_alone(rng):
    config, response = patch_ring()
    alive = np.arange(16) != 1
    decision = analyze(config, received(rng, lambda *d: alive * response(*d), [(10, 20)]))
    assert decision.dead_elements == [1]
    assert decision.targets[0].azimuth_deg == pytest.approx(10, abs=0.2)


def test_a_source_that_lights_one_patch_most_is_no_noisy_element(rng):
    config, response = patch_ring(8, exponent=4)
    decision = analyze(config, received(rng, response, [(48, 30)]))
    assert (decision.status, decision.dead_elements) == ("ok", [])
    assert decision.targets[0].azimuth_deg == pytest.approx(48, abs=0.2)


@pytest.mark.parametrize("measured", [False, True])
def test_two_sources_on_a_cylinder_get_both_angles(rng, measured):
    config, response = patches(TWO_RINGS, OUTWARD)
    config["field_of_view"] = {"elevation_deg": [-60, 60]}
    if measured:
        config, response = tabulated(TWO_RINGS, cardioids, *SKY), cardioids
    decision = analyze(config, received(rng, response, [(40, 25, 25), (200, -15, 15)]))
    found = [(each.azimuth_deg, each.elevation_deg) for each in decision.targets]
    np.testing.assert_allclose(found, [(40, 25), (200, -15)], atol=1)


def test_weights_null_a_jammer_through_the_patterns(rng):
    config, response = patch_ring()
    radar = Radar(config | {"task": {"kind": "beamform", "look": {"azimuth_deg": 30}}})
    command = radar.step(received(rng, response, [(30, 10), (75, 30)])).next
    gains = [
        abs(np.vdot(command.complex_weights, response(az)[command.elements])) for az in (30, 75)
    ]
    assert gains[0] == pytest.approx(1, rel=1e-6)
    assert gains[1] < 0.01
    passed, nulled = radar.pattern_db([30, 75])
    assert abs(passed) < 1e-6
    assert nulled < -40


def test_patterns_tell_the_two_sides_of_a_line_apart(rng):
    config, response = patches(line(), FORWARD * (-1) ** np.arange(12)[:, None])
    config["field_of_view"] = {"azimuth_deg": [0, 360]}
    decision = analyze(config, received(rng, response, [(280, 15)]))
    assert decision.status == "ok"
    assert decision.targets[0].azimuth_deg == pytest.approx(280, abs=0.2)


def test_the_bound_follows_the_patterns():
    config, response = patch_ring()
    rows = [0, 1, 3, 4, 14, 15]
    found = Radar(config).crb_deg(20, 15, 100, rows)
    assert found == pytest.approx(bounds_deg(response, 20, 15, rows), rel=1e-5)


def test_a_tables_scale_and_common_phase_are_free(rng):
    response = coupled(ring(12))
    config = tabulated(ring(12), response, TURN)
    config["array"]["element"]["response"] *= 3e4 * np.exp(2j * np.pi * rng.random(len(TURN)))
    decision = analyze(config, received(rng, response, [(122.4, 30)]))
    assert [each.azimuth_deg for each in decision.targets] == pytest.approx([122.4], abs=0.03)


@pytest.mark.parametrize(
    ("config", "azimuths", "elevations"),
    [
        (tabulated(ring(12), coupled(ring(12)), TURN - 180), (0, 360), (0, 0)),
        (tabulated(ring(12), coupled(ring(12)), np.r_[300:360:5, 0:61:5]), (-60, 60), (0, 0)),
        (tabulated(line(), coupled(line()), TURN[4:33]), (20, 160), (0, 0)),
        (tabulated(line(), coupled(line()), TURN), (0, 180), (0, 0)),
        (tabulated(ring(8), coupled(ring(8)), *SKY), (0, 360), (0, 90)),
        (patches(line(), -FORWARD)[0], (180, 360), (0, 0)),
    ],
)
def test_the_default_field_of_view(config, azimuths, elevations):
    parsed = RadarConfig.parse(config)
    view = parsed.field_of_view
    assert (view.azimuth_deg, view.elevation_deg) == (azimuths, elevations)
    assert RadarConfig.from_json(parsed.model_dump_json()) == parsed


def ring_table(azimuths=TURN, change=lambda table: table, **keys):
    config = tabulated(ring(12), coupled(ring(12)), azimuths)
    element = config["array"]["element"]
    element["response"] = change(element["response"])
    return config | keys


def with_array(config, **keys):
    return config | {"array": config["array"] | keys}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (ring_table(np.arange(0, 360, 40)), "too coarse"),
        (ring_table(np.r_[0:100:5, 130:360:5]), "hole about 35° wide at azimuth 11"),
        (ring_table(change=lambda table: table * (TURN != 50)), "hole at azimuth 50"),
        (ring_table(change=lambda table: np.where(TURN == 50, np.nan, table)), "hole: element 0"),
        (ring_table(change=np.conj), "conjugated"),
        (ring_table(change=lambda table: 0 * table + 1), "lacks the phase"),
        (ring_table(change=np.transpose), "transpose it"),
        (ring_table(change=lambda table: table[:5]), "5 rows for 12 elements"),
        (ring_table(change=lambda table: np.zeros((512, 600))), "keep fewer directions"),
        (ring_table(TURN[:20], field_of_view={"azimuth_deg": [0, 120]}), "covers azimuth 0 to 95"),
        (ring_table(field_of_view={"elevation_deg": [0, 30]}), "covers elevation 0 to 0"),
        (with_array(ring_table(), facing="outward"), "facing is for"),
        (with_array(patch_ring()[0], facing=[[0, 1]] * 3), "3 vectors for 16"),
        (with_array(patch_ring()[0], facing=[0, 0, 0]), "points nowhere"),
        (with_array(patches(line(), FORWARD)[0], facing=None), "need facing"),
    ],
)
def test_a_bad_description_names_its_cause(config, message):
    with pytest.raises(ConfigError, match=message):
        RadarConfig.parse(config)
