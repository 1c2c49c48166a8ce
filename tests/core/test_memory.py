"""Sources that jump, come and go, and a platform that turns."""

import numpy as np
import pytest
from pytest import approx

from cogradar import Radar
from scenes import BEAM, UCA, azimuths, line, ring, run, samples, sinr_loss_db, wave


def off_by(azimuth, truth):
    return abs((azimuth - truth + 180) % 360 - 180)


@pytest.mark.parametrize("snr_db", [-5, 0, 10])
def test_a_jump_onto_any_of_the_subarrays_lobes_is_never_reported_wrong(rng, snr_db):
    wrong, grid = [], np.arange(0, 360, 0.1)
    for start in rng.uniform(0, 360, 40):
        radar = Radar(UCA)
        run(radar, rng, ring(), [[(start, snr_db)]] * 4)
        own = ring()[radar.next.elements]
        heights = np.array([abs(np.vdot(wave(own, start), wave(own, each))) for each in grid])
        landing = grid[(heights * (off_by(grid, start) > 10)).argmax()]  # The worst place.
        after = run(radar, rng, ring(), [[(landing, snr_db)]] * 3)
        wrong += [d.status == "ok" and off_by(azimuths(d)[0], landing) > 5 for d in after]
    assert np.mean(wrong) < 0.1


@pytest.mark.parametrize(("snr_db", "highest"), [(-5, 0.9), (0, 0.975)])
def test_a_faint_target_gets_a_subarray_with_low_false_lobes_from_a_network(rng, snr_db, highest):
    radar, grid = Radar(UCA), np.arange(0, 360, 0.25)
    for azimuth in rng.uniform(0, 360, 20):
        command = radar.analyze(samples(rng, ring(), [(azimuth, snr_db)])).next
        own = ring()[command.elements]
        far = grid[off_by(grid, azimuth) > 10]
        assert (
            max(abs(np.vdot(wave(own, azimuth), wave(own, each))) / 6 for each in far) ** 2
            < highest
        )
        assert command.selector == "uca20-k6-guarded"


def test_a_crossing_pair_that_looks_like_one_spread_source_is_still_chosen_for_as_two(rng):
    scenes = [[(90 + n, 10), (126 - 0.2 * n, 10)] for n in range(34)]
    for _ in range(10):
        decisions = run(Radar(UCA | {"refresh": {"kind": "adaptive"}}), rng, ring(), scenes)
        assert not any("from 2 to 1" in (each.next.cause or "") for each in decisions)


def test_a_pulsed_emitter_keeps_one_id_and_needs_few_full_scans(rng):
    decisions = run(Radar(UCA), rng, ring(), [[(70, 10)] * (n % 5 == 0) for n in range(200)])
    assert {track.id for each in decisions for track in each.tracks} == {1}
    assert [each.status == "ok" for each in decisions] == [n % 5 == 0 for n in range(200)]
    assert sum(each.scan == "full" for each in decisions) < 0.2 * len(decisions)


def test_jammers_that_take_turns_both_stay_nulled(rng):
    jammers = [[(50 if n // 3 % 2 else 120, 30)] for n in range(60)]
    decisions = run(Radar(BEAM), rng, line(), [[(90, 0), *each] for each in jammers])
    for decision, coming in zip(decisions[4:], jammers[5:], strict=False):
        assert sinr_loss_db(decision.next, line(), 90, coming) < 1
    assert len({track.id for each in decisions for track in each.tracks}) == 3


@pytest.mark.parametrize("told", [False, True])
def test_a_tracks_error_bars_hold_on_a_platform_that_yaws(rng, told):
    radar, errors, bars = Radar(UCA), [], []
    for heading in 10 * np.sin(2 * np.pi * np.arange(500) / 100):
        scan = {"iq": samples(rng, ring(), [(100 - heading, 10)])[radar.next.elements]}
        (track,) = radar.step(scan | ({"heading_deg": 355 + heading} if told else {})).tracks
        errors.append(track.azimuth_deg - 100 + heading)
        bars.append(2 * track.azimuth_std_deg)
    assert track.id == 1
    assert np.mean(np.abs(errors) < bars) > 0.9
    assert track.azimuth_rate_deg_s == approx(0 if told else -62.8, abs=8)


def test_the_cause_of_a_switch_gives_its_figures(rng):
    decisions = run(Radar(UCA), rng, ring(), [[(100 + 0.5 * n, 10)] for n in range(60)])
    for decision in decisions:
        assert (decision.next.cause is None) == (decision.next.reason == "hold")
    causes = [each.next.cause for each in decisions if each.next.reason == "reselect"]
    assert causes
    assert all("a source moved" in each and "dB" in each for each in causes)
    switches = [n for n, each in enumerate(decisions) if each.next.reason in ("select", "reselect")]
    stated = [float(each.split()[3].strip("°;")) for each in causes]
    assert stated == approx(0.5 * np.diff(switches), abs=0.3)
