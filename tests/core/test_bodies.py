"""Bodies, clutter and other radars, in single frames."""

import numpy as np
import pytest

from cogradar import ConfigError, Radar, RadarConfig
from cubes import Rig, Target, entry_for, line, listed
from roads import PERIOD_S, box, bursts, echoes, frame, place_of, point, rail, walker

RIG = Rig()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def first(radar, scan):
    radar.reset()
    return radar.step(scan)


def radar_for(rig=RIG, **keys):
    return Radar(rig.config(scan_period_s=PERIOD_S, **keys))


def sure(decision):
    return [each for each in decision.targets if each.confidence >= 0.999]


def test_a_roads_echoes_are_those_of_single_paths():
    place = np.array([20 * np.exp(1.2j)])
    made = echoes(RIG, place, -13 * place / abs(place), np.array([10**1.5]))
    np.testing.assert_allclose(made, RIG.echo(Target(20, -13, np.degrees(1.2))), atol=1e-4)


def test_a_row_of_equal_points_is_one_body(rng):
    row = [Target(20 + n / 2, -5, 90, 40) for n in range(9)]
    decision = radar_for().step(RIG.cube(rng, row))
    (body,) = decision.objects
    assert (decision.status, body.moving) == ("ok", True)
    assert (body.x_m, body.y_m, body.vy_m_s) == pytest.approx((0, 22, -5), abs=0.7)
    assert body.length_m == pytest.approx(4, abs=1)
    assert body.heading_deg == pytest.approx(-90, abs=5)
    assert {each.object_id for each in decision.targets + decision.candidates} == {body.id}


@pytest.mark.parametrize("speed", [0, -9])
@pytest.mark.parametrize(
    ("length_m", "count", "snr_db"), [(4.5, 20, 15), (4.5, 20, 35), (12, 60, 25), (25, 150, 45)]
)
def test_a_body_is_seen_in_its_first_frame(rng, length_m, count, snr_db, speed):
    radar, whole = radar_for(), 0
    for _ in range(8):
        body = box(rng, 3 + 28j, 1j * speed, length_m, 2, count, snr_db)
        decision = first(radar, frame(RIG, rng, [body]))
        assert decision.status == "ok"
        assert abs(decision.targets[0].range_rate_m_s - speed) < 1
        (own, *others) = decision.objects
        whole += not others and abs(place_of(own) - body.centre) < 1.5 and own.moving == bool(speed)
    assert whole >= 7


def test_a_lorry_that_crosses_shows_its_velocity_across_the_line_of_sight(rng):
    decision = radar_for().step(frame(RIG, rng, [box(rng, 20j, 10, 12, 2.5, 80, 30)]))
    (body,) = decision.objects
    assert abs(body.vx_m_s - 10) < 2 * body.covariance[2][2] ** 0.5 < 5
    assert abs(body.vy_m_s) < 0.5
    assert body.length_m > 8
    assert decision.own_velocity_m_s is None


def test_a_walkers_limbs_are_one_object_and_two_walkers_are_two(rng):
    radar = radar_for()
    for _ in range(10):
        people = [walker(rng, 10j, 1.4j, 40), walker(rng, 3 + 11j, 1.2j, 40)]
        decision = first(radar, frame(RIG, rng, people))
        assert listed(decision) > len(decision.objects) == 2


@pytest.mark.parametrize(
    ("rows", "azimuth_deg", "most_sure"), [([0], None, 0), ([0], 70, 1), (range(4, 11), 70, 0)]
)
def test_clutter_is_one_unsure_object_and_hides_no_mover(rng, rows, azimuth_deg, most_sure):
    radar, target, extra = radar_for(), Target(102 * RIG.range_cell, -3, 100, 20), []
    for _ in range(20):
        clutter = RIG.clutter(rng, range(40, 90), rows, 25, azimuth_deg)
        decision = first(radar, RIG.cube(rng, [target]) + clutter)
        assert decision.status == "ok"
        mover = entry_for(RIG, decision, target, 2.5)
        others = [each for each in decision.objects if each.id != mover.object_id]
        assert others
        assert all(each.confidence <= 0.5 for each in others)
        extra.append((len(sure(decision)) - 1 - most_sure, len(others) - 1))
    assert np.mean(extra, axis=0).max() <= 0.25


def test_rain_alone_is_not_nothing(rng):
    cube = RIG.cube(rng) + RIG.clutter(rng, range(40, 90), range(4, 11), 25, 70)
    assert radar_for().step(cube).status == "ambiguous"


def test_an_echo_12_db_above_its_clutter_is_listed_and_no_image_is(rng):
    radar, count = radar_for(), 0
    for _ in range(20):
        echo = Target(rng.uniform(25, 45) * RIG.range_cell, 0, 70, 30 + 12 + 2.3)
        cube = RIG.cube(rng, [echo]) + RIG.clutter(rng, range(10, 60), [0], 30, 70)
        decision = first(radar, cube + 0.03 * cube.conj())
        ranges_m = np.array([each.range_m for each in decision.targets + decision.candidates])
        assert abs(ranges_m - echo.range_m).min() < RIG.range_cell
        assert ranges_m.max() < 62 * RIG.range_cell
        count += bool(entry_for(RIG, decision, echo))
    assert count >= 18


def test_a_walker_beside_a_rail_is_found_from_a_radar_that_is_past_its_greatest_speed(rng):
    radar, found = radar_for(), []
    scene = [point(2 + 40j, -1.4j, 20), rail(rng, 5, 28)]
    for time_s in np.arange(25) * PERIOD_S:
        decision = radar.step(frame(RIG, rng, scene, time_s, 20j))
        near = [t for t in sure(decision) if abs(place_of(t) - scene[0].at(time_s, 20j)) < 1]
        found.append(any(abs(each.range_rate_m_s + 21.3) < 0.4 for each in near))
    assert np.mean(found) >= 0.9
    assert decision.own_velocity_m_s == pytest.approx([0, 20], abs=0.1)


def test_a_point_that_makes_no_peak_beside_a_stronger_one_is_found_by_its_direction(rng):
    """At some of these places it is not in the stronger one's cell either."""
    radar = radar_for()
    for cells in np.linspace(1.2, 2.2, 11):
        away = cells * np.array([RIG.range_cell, RIG.speed_cell / 2])
        targets = [Target(10, 3, 60, 40), Target(10 + away[0], 3 + away[1], 115, 30)]
        decision = first(radar, RIG.cube(rng, targets))
        for target in targets:
            assert entry_for(RIG, decision, target, 2)
        assert listed(decision) == 2


@pytest.mark.parametrize(
    ("rig", "loud_db", "keys"),
    [
        (RIG, 30, {}),
        (RIG, 55, {}),
        (RIG, 55, {"remove_clutter": True}),
        (Rig(line(1), line(1)), 30, {}),
    ],
    ids=["faint", "loud", "notch", "one channel"],
)
def test_bursts_are_taken_out_and_leave_a_target_in_their_direction(rng, rig, loud_db, keys):
    faint_db = 20 if rig is RIG else 25  # One channel has 11 dB less gain.
    radar = radar_for(rig, **keys)
    targets = [Target(12, 5, 82, faint_db), Target(31, -9, 110, loud_db)]
    for _ in range(10):
        decision = first(radar, rig.cube(rng, targets) + bursts(rig, rng, 80, 40))
        assert all(entry_for(rig, decision, each, 1 if rig is RIG else 90) for each in targets)
        assert listed(decision) == 2
        assert "another radar's bursts" in decision.warnings[0]
    for interferer in decision.interferers if rig is RIG else ():
        assert interferer.azimuth_deg == pytest.approx(80, abs=0.5)
    assert len(decision.interferers) == (rig is RIG)


def test_bursts_in_real_samples_are_taken_out(rng):
    target = Target(12, 5, 82, 23)
    cube = RIG.cube(rng, [target], real=True) + bursts(RIG, rng, 80, 40).real
    decision = radar_for().step(cube)
    assert entry_for(RIG, decision, target, 1)
    assert listed(decision) == 1


def test_a_continuous_jammer_is_still_nulled_beside_bursts(rng):
    target = Target(12, 5, 112, 22)
    cube = RIG.cube(rng, [target]) + RIG.jammer(rng, 60, 30)
    alone, both = (first(radar_for(), cube + each) for each in (0, bursts(RIG, rng, 110, 40)))
    assert entry_for(RIG, alone, target, 1)
    assert entry_for(RIG, both, target, 1)
    assert ("bursts" in str(alone.warnings), "bursts" in str(both.warnings)) == (False, True)


def test_a_speed_beyond_the_greatest_is_told_by_its_migration(rng):
    radar = radar_for()
    for rate in np.linspace(-35, -18, 30):
        target = Target(rng.uniform(10, 40), rate, rng.uniform(60, 120), rng.uniform(20, 25))
        assert entry_for(RIG, first(radar, RIG.cube(rng, [target])), target, 2)


THREE = [Target(8, 0, 70, 30), Target(17, 3, 100, 28), Target(30, -6, 120, 35)]


def test_one_receiver_gives_targets_and_tracks_without_a_direction(rng):
    rig = Rig(line(1), line(1))
    radar = radar_for(rig, array={"kind": "ula", "elements": 1})
    for time_s in np.arange(3) * PERIOD_S:
        now = [t._replace(range_m=t.range_m + t.range_rate_m_s * time_s) for t in THREE]
        decision = radar.step(rig.cube(rng, now))
    assert (decision.status, decision.candidates, decision.objects) == ("ok", [], [])
    assert [each.id for each in decision.tracks] == [1, 2, 3]
    assert all(entry_for(rig, decision, each, 90).azimuth_std_deg == 180 for each in now)


@pytest.mark.parametrize("transmitters", [1, 3])
@pytest.mark.parametrize("chirps", [1, 2, 3, 4, 7])
def test_a_few_chirps_give_range_and_direction_and_the_speed_as_far_as_known(
    rng, chirps, transmitters
):
    rig, sigmas = Rig(line(transmitters, 2.0), chirps=chirps), []
    radar = radar_for(rig)
    for _ in range(12):
        decision = first(radar, rig.cube(rng, THREE))
        assert (decision.status, listed(decision), decision.warnings) == ("ok", 3, [])
        for target in THREE:
            (entry,) = (t for t in decision.targets if abs(t.range_m - target.range_m) < 0.1)
            assert (entry.range_rate_std_m_s > 9) == (chirps == 1)
            errors = np.subtract(
                [entry.range_m, entry.range_rate_m_s, entry.azimuth_deg], target[:3]
            )
            sigmas.append(
                errors / [entry.range_std_m, entry.range_rate_std_m_s, entry.azimuth_std_deg]
            )
    assert np.sqrt(np.mean(np.square(sigmas), axis=0)).max() < 1.4


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"subarray_size": 1}, "a direction needs at least 2 elements"),
        ({"waveform": RIG.waveform | {"chirps": 2}, "remove_clutter": True}, "needs 3 chirps"),
        (
            {"array": {"kind": "ula", "elements": 1}, "subarray_size": 1}
            | {"waveform": None, "transmit": None},
            "1 is for a radar with a waveform",
        ),
    ],
)
def test_a_config_that_is_too_small_says_why(changes, cause):
    with pytest.raises(ConfigError, match=cause):
        RadarConfig.parse(RIG.config() | changes)


def test_error_bars_cover_the_parallax_and_the_crossing_of_a_near_target(rng):
    """The waves are spherical here. Each channel's path is a pair of distances."""
    w, radar, held = RIG.waveform, radar_for(), []
    fast = (np.arange(128) - 63.5) / w["sample_rate_hz"]
    time_s = ((np.arange(96) - 47.5) * w["chirp_period_s"]).reshape(32, 3, 1, 1) + fast
    sent, heard = RIG.tx[:, 0, None, None] * RIG.wavelength, RIG.rx[:, :1] * RIG.wavelength
    for _ in range(20):
        start = rng.uniform((-2, 3), (2, 8)) @ [1, 1j]
        velocity = rng.uniform((-4, -3), (4, 3)) @ [1, 1j]
        place = start + velocity * time_s
        delay_s = (abs(place - sent) + abs(place - heard)) / 299_792_458
        echo = np.exp(2j * np.pi * (w["carrier_hz"] + w["slope_hz_per_s"] * fast) * delay_s)
        (entry,) = first(radar, 5 * echo + RIG.cube(rng)).targets
        rate = (velocity * np.conj(start)).real / abs(start)
        held.append(abs(entry.range_rate_m_s - rate) < 2 * entry.range_rate_std_m_s < 0.06)
        held.append(
            abs(entry.azimuth_deg - np.angle(start, True)) < 2 * entry.azimuth_std_deg < 0.5
        )
    assert all(held)


def test_two_chirps_find_the_still_echoes_of_a_crowded_room(rng):
    rig = Rig(line(1), chirps=2)
    desk = Target(20, 0, 80, 45)
    decision = radar_for(rig).step(rig.cube(rng, [desk]) + rig.clutter(rng, range(5, 120), [0], 25))
    assert entry_for(rig, decision, desk)
    assert listed(decision) > 20


@pytest.mark.parametrize("drift", [0, 3.7])
def test_bursts_that_keep_their_phase_are_taken_out_too(rng, drift):
    """They are lines in the range-Doppler map, and leave its noise as it is."""
    time = np.arange(128) - (40 + drift * np.arange(96).reshape(32, 3, 1, 1)) % 128
    arrival = np.exp(-2j * np.pi * RIG.rx[:, :1] * np.cos(np.radians(80)))
    swept = 100 * (abs(time) < 4) * np.exp(1j * np.pi * time**2 / 8) * arrival
    target = Target(12, 5, 82, 20)
    decision = radar_for().step(RIG.cube(rng, [target]) + swept)
    assert entry_for(RIG, decision, target, 1)
    assert listed(decision) == 1


@pytest.mark.parametrize(("count", "apart_m"), [(9, 0.5), (40, 1.0), (100, 0.39), (20, 2.0)])
def test_an_even_row_of_posts_in_phase_is_no_burst(rng, count, apart_m):
    row = sum(RIG.echo(Target(5 + apart_m * n, -5, 90, 45)) for n in range(count))
    decision = radar_for().step(row + RIG.cube(rng))
    assert decision.status == "ok"
    assert "bursts" not in str(decision.warnings)
