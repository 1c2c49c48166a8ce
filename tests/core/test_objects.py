"""Objects, the own velocity and tracks over the ground, frame after frame."""

import pickle

import numpy as np
import pytest

from cogradar import Radar, ScanError
from cubes import PULSE, Rig, Target, line
from roads import PERIOD_S, Body, box, frame, mirrored, motorway, place_of, point, rail

RIG = Rig()
POSTS = [point(complex(x, y), 0, 30) for x in (-6, 7) for y in range(8, 47, 7)]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def radar_for(rig=RIG, **keys):
    return Radar(rig.config(scan_period_s=PERIOD_S, **keys))


def drive(radar, rng, scene, frames, own=0j, rig=RIG, **fields):
    """Each frame's time and decision."""
    for time_s in np.arange(frames) * PERIOD_S:
        yield time_s, radar.step({"cube": frame(rig, rng, scene, time_s, own), **fields})


def nearest(entries, place):
    return min(entries, key=lambda each: abs(place_of(each) - place))


def movers(decision):
    return [each for each in decision.objects if each.moving]


@pytest.mark.parametrize("remove_clutter", [False, True])
def test_road_users_keep_their_objects_at_an_unstated_speed(rng, remove_clutter):
    (users, rails), radar = motorway(rng), radar_for(remove_clutter=remove_clutter)
    ids, extra, sigmas = set(), 0, []
    for time_s, decision in drive(radar, rng, users + rails, 25, 15j):
        assert decision.own_velocity_m_s == pytest.approx([0, 15], abs=0.1)
        found = [nearest(movers(decision), each.at(time_s, 15j)) for each in users]
        ids.add(tuple(each.id for each in found))
        extra += len(movers(decision)) - len(users)
        for own, user in zip(found, users, strict=True):
            misses = (
                place_of(own) - user.at(time_s, 15j),
                complex(own.vx_m_s, own.vy_m_s) - user.velocity,
            )
            assert abs(misses[0]) < 2
            sigmas.append(np.array(misses).view(float) / np.diag(own.covariance) ** 0.5)
        assert (len(decision.objects) == len(movers(decision))) == remove_clutter
        rates = [
            t.range_rate_m_s + 15 * np.sin(np.radians(t.azimuth_deg)) for t in decision.targets
        ]
        assert (min(np.abs(rates)) > 1) == remove_clutter
    assert len(ids) == 1
    assert extra <= 0.2 * 25
    assert np.mean(np.abs(sigmas) < 2, axis=0).min() > 0.8
    assert [each.length_m for each in found[:4]] == pytest.approx([4.5, 4.5, 4.5, 12], rel=0.3)
    assert all(np.linalg.eigvalsh(each.covariance).min() > 0 for each in decision.objects)


@pytest.mark.parametrize("own", [0j, 3 + 12j, -8j, 28j])
def test_posts_give_the_own_velocity_in_one_frame(rng, own):
    decision = radar_for().step(frame(RIG, rng, POSTS, own=own))
    assert decision.own_velocity_m_s == pytest.approx([own.real, own.imag], abs=0.05)
    assert (len(decision.objects), movers(decision)) == (len(POSTS), [])
    for each in decision.targets:
        ground = -(own * np.exp(-1j * np.radians(each.azimuth_deg))).real
        assert each.range_rate_m_s == pytest.approx(ground, abs=0.1)


def test_neither_a_lorry_nor_scattered_movers_are_the_ground(rng):
    radar, places = radar_for(), rng.uniform((-15, 10), (15, 42), (6, 12, 2)) @ [1, 1j]
    scenes = [[box(rng, 4 + 16j, -9j, 25, 2.5, 100, 30)], [box(rng, 15j, 9, 25, 2.5, 100, 30)]]
    scenes += [[point(each, 1j * rng.uniform(-14, 14), 30) for each in row] for row in places]
    for scene in scenes:
        assert radar.analyze(frame(RIG, rng, scene)).own_velocity_m_s is None


def test_a_crowd_of_movers_never_agrees_on_a_ground(rng):
    radar = radar_for()
    for _ in range(25):
        places = rng.uniform(10, 45, 64) * np.exp(1j * rng.uniform(0.7, 2.4, 64))
        crowd = [point(each, rng.uniform(-14, 14) * each / abs(each), 25) for each in places]
        assert radar.step(frame(RIG, rng, crowd)).own_velocity_m_s is None


def test_a_lorry_whose_speed_folds_onto_the_rails_is_one_object_at_its_speed(rng):
    lorry = box(rng, 3.5 + 30j, 2j * RIG.greatest_speed / 3, 12, 2.5, 50, 31)
    scene, right = [lorry, rail(rng, -6.5, 27), rail(rng, 8, 27)], []
    for _, decision in drive(radar_for(), rng, scene, 20, 15j):
        right.append([round(each.vy_m_s) for each in movers(decision)] == [11])
    assert np.mean(right) >= 0.9


def test_a_lorry_with_more_echoes_than_the_ground_does_not_win(rng):
    scene = [box(rng, 3 + 18j, 20j, 25, 2.5, 150, 35), *POSTS[::2], *POSTS[1:4:2]]
    decision = radar_for().step(frame(RIG, rng, scene, own=14j))
    assert decision.own_velocity_m_s == pytest.approx([0, 14], abs=0.1)


@pytest.mark.parametrize("stated", [{}, {"velocity_m_s": [0, 12]}])
def test_remove_clutter_drops_the_ground_and_keeps_a_car_that_keeps_pace(rng, stated):
    radar, car = radar_for(remove_clutter=True), point(1 + 20j, 12j, 30)
    for _, decision in drive(radar, rng, [car, *POSTS], 3, 12j, **stated):
        (target,), (body,) = decision.targets, decision.objects
        assert (target.range_rate_m_s, body.vy_m_s) == pytest.approx((0, 12), abs=0.2)
        assert len(decision.tracks) == 1


def test_a_stated_velocity_is_given_back_and_is_checked(rng):
    radar, cube = radar_for(), frame(RIG, rng, POSTS[:1], own=10j)
    decision = radar.step({"cube": cube, "velocity_m_s": [0, 10, 0]})
    assert (decision.own_velocity_m_s, movers(decision)) == ([0, 10, 0], [])
    assert movers(radar.analyze(cube))
    for bad in ([1], [0, float("nan")], [0, 1, 2, 3]):
        with pytest.raises(ScanError, match="velocity_m_s"):
            radar.step({"cube": cube, "velocity_m_s": bad})


@pytest.mark.parametrize("stated", [{}, {"velocity_m_s": [0, 15]}])
def test_a_post_that_has_been_passed_coasts_in_a_straight_line(rng, stated):
    decisions = list(drive(radar_for(), rng, [point(5 + 8j, 0, 30)], 22, 15j, **stated))
    time_s, decision = decisions[-1]
    (track,) = decision.tracks
    assert (track.id, track.state) == (1, "coasting")
    assert abs(place_of(track) - (5 + 8j - 15j * time_s)) < 0.5


def test_objects_turn_with_the_radar(rng):
    radar = radar_for()
    for n in range(6):
        turn = np.exp(-1j * np.radians(8 * n))
        cube = frame(RIG, rng, [point((-10 + 30j + 0.25j * n) * turn, 5j * turn, 30)])
        (body,) = radar.step({"cube": cube, "heading_deg": 8 * n}).objects
    assert body.id == 1
    assert abs(complex(body.vx_m_s, body.vy_m_s) - 5j * turn) < 1.5


def test_an_object_coasts_through_a_gap_and_keeps_its_id(rng):
    radar, car, states = radar_for(), box(rng, 20j, 6j, 4.5, 1.8, 20, 30), []
    for n in range(16):
        scene = [car._replace(snr_db=-50 if 5 <= n < 13 else 30)]
        decision = radar.step(frame(RIG, rng, scene, n * PERIOD_S))
        states.append("".join(f"{each.state[0]}{each.id}" for each in decision.objects))
    assert states == ["t1"] * 5 + ["c1"] * 5 + [""] * 3 + ["t1"] * 3


def test_a_bodys_glints_leave_no_coasting_tracks_behind(rng):
    for _, decision in drive(radar_for(), rng, [box(rng, 25j, 4j, 12, 2.5, 60, 35)], 30):
        assert len(decision.tracks) < 12


@pytest.mark.parametrize(
    ("rig", "is_car"), [(Rig(line(1)), False), (RIG, True)], ids=["point", "car"]
)
def test_a_speed_beyond_the_greatest_is_told_by_the_track(rng, rig, is_car):
    """In one frame, neither migrates by enough."""
    for rate in (-19, -26, -32.4):
        body = box(rng, 44j, 1j * rate, 4.5, 1.8, 20, 30) if is_car else point(44j, 1j * rate, 22)
        *_, (_, decision) = drive(radar_for(rig), rng, [body], 8, rig=rig)
        (own,) = decision.objects
        assert (decision.status, own.id, own.moving) == ("ok", 1, True)
        assert (decision.targets[0].range_rate_m_s, own.vy_m_s) == pytest.approx(
            (rate,) * 2, abs=0.5
        )


def test_paths_by_way_of_a_rail_are_marked_and_are_no_objects(rng):
    """They meet it on both legs, and on either one."""
    radar, car, marked = radar_for(), point(1 + 14j, 4j, 45), []
    image, wall = mirrored(car, 6, 12), rail(rng, 6, 22)
    for time_s in np.arange(12) * PERIOD_S:
        direct, bent = (each.at(time_s) for each in (car, image))
        rate = np.mean([4 * each.imag / abs(each) for each in (direct, bent)])
        angles = np.angle([direct, bent], True)
        paths = [
            Target((abs(direct) + abs(bent)) / 2, rate, back, 36, leaving_deg=out)
            for back, out in (angles, angles[::-1])
        ]
        cube = frame(RIG, rng, [car, image, wall], time_s) + sum(map(RIG.echo, paths))
        decision = radar.step(cube)
        ghosts = [
            t
            for t in decision.targets
            if t.range_m > abs(direct) + 0.5 and abs(t.range_rate_m_s) > 1
        ]
        assert ghosts
        marked.append(
            all(t.multipath and not t.object_id for t in ghosts) and len(movers(decision)) == 1
        )
        assert not decision.targets[0].multipath
    assert np.mean(marked) > 0.9


def test_traffic_beyond_a_rail_is_no_image(rng):
    scene = [point(1 + 20j, 6j, 40), point(11 + 20j, -6j, 30), point(11 + 30j, 6j, 30)]
    for _, decision in drive(radar_for(), rng, [*scene, rail(rng, 6, 22)], 5):
        assert len(movers(decision)) == 3


def test_aircraft_are_objects_too(rng):
    rig = Rig(line(1), line(8), PULSE)
    radar = Radar(rig.config(scan_period_s=1.0))
    for n in range(8):
        place = 2000 + 8000j + n * (60 - 80j)
        rate = ((60 - 80j) * np.conj(place)).real / abs(place)
        (body,) = radar.step(
            rig.cube(rng, [Target(abs(place), rate, np.angle(place, True))])
        ).objects
    assert body.id == 1
    assert abs(complex(body.vx_m_s, body.vy_m_s) - (60 - 80j)) < 25


def test_a_radar_stays_on_full_frames_for_a_body_that_only_they_can_place(rng):
    rig = Rig(line(3, 4.0), line(8))
    radar = radar_for(rig, subarray_size=4)
    lorry = Body(25j, 3j, 1j * np.linspace(-8, 8, 80), 30)
    for time_s in np.arange(4) * PERIOD_S:
        decision = radar.step(frame(rig, rng, [lorry], time_s, on=radar.next))
        assert (decision.scan, len(decision.objects)) == ("full", 1)
    assert "a body's echoes" in decision.next.cause


def test_a_copy_goes_on_with_the_same_objects(rng):
    radar = radar_for()
    list(drive(radar, rng, POSTS, 2, 10j))
    twin, cube = pickle.loads(pickle.dumps(radar)), frame(RIG, rng, POSTS, 2 * PERIOD_S, 10j)
    assert twin.step(cube).objects == radar.step(cube).objects != []


def test_a_slow_radar_that_stands_keeps_its_speeds_within_the_greatest(rng):
    rig = Rig(line(1), line(8), chirp_period_s=600e-6)
    scene = [point(2 + 12j, 1.2j, 25), *POSTS]
    for _, decision in drive(radar_for(rig), rng, scene, 3, rig=rig, velocity_m_s=[0, 0]):
        (walker,) = movers(decision)
        assert (decision.status, walker.vy_m_s) == ("ok", pytest.approx(1.2, abs=0.2))
