"""Hard scenes within a budget. It is counted in operations, so no test here reads a clock."""

import numpy as np
import pytest
from pytest import approx

from cogradar import Radar
from cubes import Rig, Target, entry_for
from scenes import UCA, azimuths, custom, line, ring, run, samples, spread_samples


def is_searching(decision):
    return any("the search goes on" in each for each in decision.warnings)


@pytest.mark.parametrize(("elements", "extent_deg"), [(16, 1), (16, 3), (16, 6.4), (64, 2)])
def test_two_spread_sources_are_two_and_know_their_extent(rng, elements, extent_deg):
    positions = line(elements)
    radar, scene = Radar(custom(positions, elements)), [(70, 25), (110, 25)]
    decisions = [radar.step(spread_samples(rng, positions, scene, extent_deg)) for _ in range(40)]
    two = [each for each in decisions if each.status == "ok" and len(each.targets) == 2]
    assert len(two) >= 38
    assert all(azimuths(each) == approx([70, 110], abs=extent_deg) for each in two)
    extents = [target.extent_deg for each in two for target in each.targets]
    assert np.median(extents) == approx(extent_deg, rel=0.1)
    assert all(each.extent_deg for each in two[-1].tracks if each.state == "tracking")


def test_a_row_of_points_is_no_spread(rng):
    angles = np.degrees(np.arccos(np.arange(2, -4, -1) / 8))  # Each on the next one's first null.
    for snr_db in (0, 10, 30):
        scan = samples(rng, line(16), [(each, snr_db) for each in angles])
        decision = Radar(custom(line(16), 16)).step(scan)
        assert azimuths(decision) == approx(angles, abs=1)
        assert not any(each.extent_deg for each in decision.targets)


@pytest.mark.parametrize(("positions", "count"), [(ring(20), 6), (ring(64), 12), (line(32), 8)])
def test_a_crowd_of_points_is_no_spread(rng, positions, count):
    """Its close pairs give faint eigenvalues, as a spread does."""
    radar, found = Radar(custom(positions, len(positions))), []
    reach = np.degrees(radar.view.beamwidth) / 4  # A closer pair may be given as one.
    for angles in rng.uniform(20, 160, (20, count)):
        decision = radar.analyze(samples(rng, positions, [(each, 15) for each in angles]))
        found += [min(abs(np.subtract(azimuths(decision), each))) < reach for each in angles]
    assert np.mean(found) > 0.97


def test_ten_sources_over_a_panel_are_settled_within_20_scans(rng):
    """A scan's budget then pays for only a few fits."""
    panel = 0.5 * np.array([(x, y, 0) for y in range(8) for x in range(8)])
    radar = Radar(custom(panel, 64, field_of_view={"elevation_deg": [0, 90]}))
    scene = [(20 + 14 * n, 15 + 22 * n % 55, 10) for n in range(10)]
    last = run(radar, rng, panel, [[]] + [scene] * 20)[-1]
    assert (last.status, is_searching(last)) == ("ok", False)
    assert azimuths(last) == approx([each[0] for each in scene], abs=1)


@pytest.mark.parametrize("budget_s", [1e-3, 3e-3, 1e-2])
def test_what_is_not_settled_is_not_sure_and_settles_within_20_scans(rng, budget_s):
    """Four coherent arrivals take many fits. They come after the first scan's ten budgets."""
    angles, radar = [45, 75, 105, 135], Radar(custom(line(16), 16, budget_s=budget_s))
    paths = sum(samples(rng, line(16), [(each, 120)], 1) for each in angles)
    radar.step(samples(rng, line(16), []))
    decisions = []
    for _ in range(20):
        echoes = 1e-5 * paths * np.exp(2j * np.pi * rng.random(100))
        decisions.append(radar.step(echoes + samples(rng, line(16), [])))
    for each in decisions:
        sure = [target.azimuth_deg for target in each.targets if target.confidence >= 0.999]
        assert all(min(abs(np.subtract(angles, azimuth))) < 3 for azimuth in sure)
    assert (decisions[-1].status, is_searching(decisions[-1])) == ("ok", False)
    assert azimuths(decisions[-1]) == approx(angles, abs=0.5)


def test_a_short_budget_puts_off_a_search_and_a_long_one_does_not(rng):
    scene = [(each, 20) for each in range(25, 160, 12)]
    scans = [samples(rng, line(64), own, 4) for own in ([], scene)]
    for budget_s, is_put_off in [(1e-3, True), (10, False)]:
        radar = Radar(custom(line(64), 64, budget_s=budget_s))
        last = [radar.step(each) for each in scans][-1]
        assert is_searching(last) == is_put_off
        assert (len(last.targets) < len(scene)) == is_put_off


def test_even_the_shortest_scan_period_leaves_a_working_radar(rng):
    decisions = run(Radar(UCA | {"scan_period_s": 1e-6}), rng, ring(), [[(40, 10), (200, 5)]] * 30)
    assert all(azimuths(each) == approx([40, 200], abs=1) for each in decisions)
    assert [each.scan for each in decisions].count("full") == 3


def test_a_replay_under_a_tight_budget_repeats_exactly(rng):
    scans = [spread_samples(rng, line(32), [(60, 25), (75, 15), (120, 30)], 2) for _ in range(8)]
    radars = [Radar(custom(line(32), 32, budget_s=1e-3)) for _ in range(2)]
    first, second = (
        [radar.step(each).model_dump(exclude={"timing_us"}) for each in scans] for radar in radars
    )
    assert first == second


def test_ten_loud_echoes_on_channels_with_errors_are_all_sure_within_20_frames(rng):
    rig = Rig()
    gains = np.exp(rng.normal(0, 0.058, (3, 4, 1)) + 1j * rng.normal(0, 0.087, (3, 4, 1)))
    radar = Radar(rig.config(scan_period_s=0.05))
    targets = [Target(5 + 4 * n, 0, 50 + 8 * n, 45) for n in range(10)]
    echoes = gains * sum(map(rig.echo, targets))
    decision = [radar.step(echoes + rig.cube(rng)) for _ in range(20)][-1]
    assert len(decision.targets) == 10
    assert all(entry_for(rig, decision, each, 2) for each in targets)


def test_the_error_bars_of_a_flat_array_cover_a_pair_that_differs_only_in_elevation(rng):
    """To it the two look like one wideband source."""
    panel = 0.5 * np.array([(x, y, 0) for y in range(4) for x in range(4)])
    radar, covered = Radar(custom(panel, 16, field_of_view={"elevation_deg": [0, 90]})), []
    for azimuth in rng.uniform(0, 360, 20):
        decision = radar.analyze(samples(rng, panel, [(azimuth, 41, 15), (azimuth, 49, 15)], 100))
        targets = decision.targets
        covered.append(len(targets) == 2 or 2 * targets[0].elevation_std_deg > 4)
    assert np.mean(covered) >= 0.85


def test_points_that_take_the_place_of_spread_sources_are_not_sure_as_those(rng):
    """One fit of three spread sources on 64 elements takes most of a scan's budget."""
    radar, angles = Radar(custom(line(64), 64)), [45, 59, 61.5, 75, 89, 92, 105, 119, 122]
    for _ in range(20):
        decision = radar.step(spread_samples(rng, line(64), [(60, 25), (90, 25), (120, 25)], 2))
    assert len(decision.targets) == 3
    for decision in run(radar, rng, line(64), [[(each, 20) for each in angles]] * 20):
        if decision.status == "ok":
            assert np.abs(np.subtract.outer(azimuths(decision), angles)).min(axis=1).max() < 0.5
    assert azimuths(decision) == approx(angles, abs=0.1)
