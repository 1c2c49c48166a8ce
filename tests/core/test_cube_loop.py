"""Frame after frame: tracks, folds, jammers, weights, and the choice of both sides' antennas."""

import gc
import itertools
import weakref

import numpy as np
import pytest

from cogradar import ConfigError, Radar, RadarConfig
from cubes import PULSE, Rig, Target, entry_for, gaussian, line, unit

RIG, LARGE = Rig(), Rig(line(4, 4.0), line(8), samples=64, chirps=16)
PERIOD_S = 0.05


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def later(target, frame, period_s=PERIOD_S):
    return target._replace(range_m=target.range_m + target.range_rate_m_s * frame * period_s)


def obey(radar, rig, rng, targets, jammer=None):
    on = radar.next
    cube = rig.cube(rng, targets, on.transmitters, on.elements)
    return cube + rig.jammer(rng, *jammer, len(on.transmitters), on.elements) if jammer else cube


def test_64_targets_keep_their_tracks(rng):
    rig = Rig(chirps=64)
    radar = Radar(rig.config(scan_period_s=PERIOD_S))
    targets = [
        Target(6 + 5 * (n // 8), 1.3 * (n % 8 - 3.5), rng.uniform(50, 130), 25) for n in range(64)
    ]
    for frame in range(3):
        decision = radar.step(rig.cube(rng, now := [later(each, frame) for each in targets]))
    assert [each.id for each in decision.tracks] == list(range(1, 65))
    assert all(entry_for(rig, decision, each, 2, "tracks") for each in now)


def test_a_track_outlives_a_wrong_scan_period_and_ends_beyond_the_ranges(rng):
    radar, target = Radar(RIG.config()), Target(5.1, -8, 100)
    for frame in range(6):
        (track,) = radar.step(RIG.cube(rng, [now := later(target, frame, 0.1)])).tracks
        assert (track.id, track.range_m) == (1, pytest.approx(now.range_m, abs=0.01))
    coasting = [radar.step(RIG.cube(rng)).tracks for _ in range(6)]
    assert coasting[0][0].state == "coasting"
    assert not coasting[-1]


def test_no_track_coasts_through_the_radar(rng):
    radar = Radar(RIG.config(scan_period_s=0.2))
    assert radar.step(RIG.cube(rng, [Target(2, -14, 100)])).tracks
    assert not radar.step(RIG.cube(rng)).tracks


def test_a_track_gives_the_range_rate_that_the_origin_sees(rng):
    """The middle of the antennas sees 2.8 mm/s more, which is 70 times the bound."""
    radar = Radar(RIG.config(scan_period_s=PERIOD_S))
    for frame in range(3):
        target = Target(5, 0, 80 + 30 * frame * PERIOD_S, 60, turn_deg_s=30)
        decision = radar.step(RIG.cube(rng, [target]))
    for (entry,) in (decision.targets, decision.tracks):
        assert abs(entry.range_rate_m_s) < 3 * entry.range_rate_std_m_s < 3e-4


def test_a_fold_in_doubt_is_said_so_and_then_settled_by_the_tracks(rng):
    """Transmitters above each other turn a wrong fold into another elevation."""
    rig = Rig([[0, 0, 0], [0, 0, 0.5]], line(4), PULSE)
    radar, target = Radar(rig.config(scan_period_s=1.0)), Target(8000, 90, 100, 20, 20)
    first = radar.step(rig.cube(rng, [target]))
    assert (first.status, first.tracks) == ("ambiguous", [])
    assert "fold of the speed is in doubt" in first.warnings[0]
    assert {round(each.range_rate_m_s) for each in first.targets} == {90, -35}
    assert max(each.fold_confidence for each in first.targets) < 0.9
    for frame in (1, 2, 3):
        decision = radar.step(rig.cube(rng, [now := later(target, frame, 1.0)]))
    assert decision.status == "ok"
    assert entry_for(rig, decision, now, 2).elevation_deg == pytest.approx(20, abs=4)
    assert entry_for(rig, decision, now, 2, "tracks")


def test_2_of_4_by_4_of_8_follows_a_target_near_the_best_pairs_bound(rng):
    radar = Radar(LARGE.config(2, subarray_size=4, scan_period_s=PERIOD_S))
    target, errors, full = Target(12, 2.5, 90, 20), [], 0
    for frame in range(200):
        decision = radar.step(obey(radar, LARGE, rng, [now := later(target, frame)]))
        entry, full = entry_for(LARGE, decision, now, 2), full + (decision.scan == "full")
        if decision.scan != "full":
            assert (len(decision.transmitters), len(decision.elements)) == (2, 4)
            errors.append(entry.azimuth_deg - 90)
    # A virtual line's bound falls with the variance of its positions, which is the sum of both.
    spread = max(
        np.var(4 * np.array(sent)) + np.var(np.array(heard) / 2)
        for sent in itertools.combinations(range(4), 2)
        for heard in itertools.combinations(range(8), 4)
    )
    bound_deg = np.degrees(1 / (2 * np.pi * np.sqrt(2 * 100 * 8 * spread)))
    assert np.sqrt(np.mean(np.square(errors))) < 1.15 * bound_deg
    assert full <= 30


@pytest.mark.parametrize("kind", ["fmcw", "pulse"])
def test_the_weights_null_a_jammer_in_the_samples_as_sent(rng, kind):
    rig = LARGE if kind == "fmcw" else Rig(line(4, 4.0), line(8), PULSE, chirps=8)
    target, sign = Target(12 if kind == "fmcw" else 8000, 0, 100, 20), -1 if kind == "fmcw" else 1
    task = {"kind": "beamform", "look": {"azimuth_deg": 100}}
    radar = Radar(rig.config(2, subarray_size=4, task=task))
    for _ in range(3):
        decision = radar.step(obey(radar, rig, rng, [target], (60, 30)))
        assert entry_for(rig, decision, target, 1)
        (jammer,) = decision.interferers
        assert (jammer.range_m, jammer.azimuth_deg) == (None, pytest.approx(60, abs=0.2))
    assert (decision.scan, decision.sinr_db) == ("subarray", pytest.approx(20 + 9, abs=2))
    heard, sent = rig.rx[decision.elements], rig.tx[decision.transmitters]
    weights, turns = decision.complex_weights, np.array(decision.transmit_weights) @ [1, 1j]
    gain = np.vdot(weights, np.exp(sign * 2j * np.pi * heard @ unit(100)))
    assert gain * np.vdot(turns, np.exp(sign * 2j * np.pi * sent @ unit(100))) == pytest.approx(1)
    leak = abs(np.vdot(weights, np.exp(sign * 2j * np.pi * heard @ unit(60))))
    assert leak < 0.003
    leak *= abs(np.vdot(turns, np.exp(sign * 2j * np.pi * sent @ unit(60))))
    expected_db = [0, max(20 * np.log10(leak), -120)]
    assert radar.pattern_db([100, 60]).tolist() == pytest.approx(expected_db, abs=1e-4)


@pytest.mark.parametrize("rig", [RIG, Rig(waveform=PULSE)], ids=["fmcw", "pulse"])
def test_a_reflector_calibrates_the_virtual_array(rng, rig):
    errors, scale = (
        np.exp(0.3 * gaussian(rng, 3, 4, 1) + 6j * rng.random((3, 4, 1))),
        1 + 799 * rig.pulsed,
    )
    radar = Radar(config := rig.config())
    radar.step(errors * rig.echo(Target(8 * scale, 0, 80, 50)) + rig.cube(rng))
    factors = 1 / radar.reflection(80).gains.reshape(-1, 1)
    config["transmit"]["calibration"] = factors.view(float).tolist()
    target = Target(12 * scale, 0.8 * rig.greatest_speed, 125)
    assert entry_for(
        rig, Radar(config).step(errors * rig.echo(target) + rig.cube(rng)), target, 0.3
    )


def test_element_patterns_on_both_sides_are_in_the_virtual_array(rng):
    patch, config = {"facing": [0, 1, 0], "element": {"kind": "cos"}}, RIG.config()
    config["array"] |= patch
    config["transmit"]["array"] |= patch
    target = Target(10, 9, 45, 40)
    decision = Radar(config).step(RIG.echo(target) * np.sin(np.radians(45)) ** 2 + RIG.cube(rng))
    assert entry_for(RIG, decision, target, 0.2).snr_db == pytest.approx(40, abs=0.5)


@pytest.mark.parametrize("level", [0, 1], ids=["silent", "noise alone"])
def test_a_dead_receiver_is_left_out_until_it_recovers(rng, level):
    radar, target = Radar(LARGE.config(2, subarray_size=4)), Target(12, 0, 70, 25)
    cube = LARGE.cube(rng, [target])
    cube[:, :, 0] = level * gaussian(rng, 16, 4, 64)
    decision = radar.step(cube)
    assert entry_for(LARGE, decision, target, 0.2)
    assert (decision.dead_elements, decision.weights[0]) == ([0], (0, 0))
    assert 0 not in decision.next.elements
    assert radar.step(LARGE.cube(rng, [target])).dead_elements == []


def test_one_channel_gives_range_and_speed_without_a_direction(rng):
    cube = RIG.cube(rng, [Target(10, 3, 70)], [1], [2])
    decision = Radar(RIG.config()).step({"cube": cube, "transmitters": [1], "elements": [2]})
    (entry,) = decision.targets
    assert (decision.status, entry.azimuth_std_deg) == ("ok", 180)
    assert (entry.range_m, entry.range_rate_m_s) == pytest.approx((10, 3), abs=0.05)


def test_a_frame_that_is_sent_again_gets_the_same_answer(rng):
    radar, cube = Radar(RIG.config()), RIG.cube(rng, [Target(10, 3, 70)])
    first = radar.step({"seq": 4, "cube": cube})
    assert radar.step({"seq": 4, "cube": cube.tobytes()}) == first
    assert radar.scans == 1
    assert radar.step({"seq": 4, "cube": RIG.cube(rng)}).status == "no_target"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"waveform": RIG.waveform | {"chirps": 2**14}}, "the largest cube is 8,388,608"),
        ({"waveform": RIG.waveform | {"slope_hz_per_s": 30}}, "check the units"),
        ({"waveform": RIG.waveform | {"chirp_period_s": 6e-6}}, "longer than chirp_period_s"),
        ({"waveform": PULSE | {"bandwidth_hz": 6e6}}, "would alias"),
        ({"waveform": None}, "transmit: needs a waveform"),
        ({"field_of_view": {"range_m": [60, 90]}}, "range_m: must rise"),
        ({"remove_dc": True}, "remove_clutter drops what is still"),
        (
            {"array": {"kind": "ula", "elements": 4, "spacing_m": 2e-3, "carrier_hz": 79e9}},
            "only the waveform's",
        ),
    ],
)
def test_a_config_that_cannot_work_says_why(changes, cause):
    with pytest.raises(ConfigError, match=cause):
        RadarConfig.parse(RIG.config() | changes)


def test_an_array_in_metres_takes_the_waveforms_carrier_and_other_configs_keep_their_keys():
    array = {"kind": "ula", "elements": 4, "spacing_m": RIG.wavelength / 2}
    config = RadarConfig.parse(RIG.config(array=array))
    assert config.array.spacing_wavelengths == pytest.approx(0.5)
    assert config.changed().model_dump() == config.model_dump()
    plain = {"array": {"kind": "ula", "elements": 4}, "subarray_size": 2, "task": {"kind": "doa"}}
    dumped = RadarConfig.parse(plain).model_dump_json()
    assert not any(
        key in dumped for key in ("waveform", "transmit", "range_m", "clutter", "alarms")
    )


def test_a_radar_frees_its_workspace_without_a_garbage_collection(rng):
    """The commands collect seldom, so radars in cycles would pile up in a service."""
    rig = Rig()
    radar = Radar(rig.config())
    radar.step(rig.cube(rng, [Target(10, 2, 80, 30)]))
    gc.disable()
    try:
        alive = weakref.ref(radar), weakref.ref(radar.view)
        del radar
        assert [each() for each in alive] == [None, None]
    finally:
        gc.enable()


def test_a_beam_is_chosen_against_a_jammer_with_no_echo_in_its_direction(rng):
    task = {"kind": "beamform", "look": {"azimuth_deg": 100}}
    radar = Radar(LARGE.config(2, subarray_size=4, task=task))
    for _ in range(3):
        decision = radar.step(obey(radar, LARGE, rng, [Target(12, 2, 130, 20)], (60, 30)))
    assert (decision.status, decision.scan) == ("no_target", "subarray")
    steering = np.exp(-2j * np.pi * LARGE.rx[decision.elements] @ unit(60))
    assert abs(np.vdot(decision.complex_weights, steering)) < 0.01
