import numpy as np
import pytest
from pytest import approx

from cogradar import Radar, analyze
from measured import FOLDER, SKY, angle_deg, load, two_sigma_deg
from programs import cli

pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="the measured data are not here")


def test_lofar_shows_its_three_sources_and_its_dead_element():
    config, covariances, facts = load("lofar_rs509_48", "covariance.npy", 24, **SKY)
    decision = analyze(config, {"covariance": covariances.sum(axis=0), "snapshots": 195_312})
    assert (decision.status, decision.dead_elements) == ("ok", [46])
    listed = [each for each in decision.targets + decision.candidates if each.confidence > 0.1]
    assert (len(listed), len(decision.targets) >= 2) == (3, True)
    assert min(each.confidence for each in listed) > 0.95
    for truth in facts["truth"].values():
        assert min(angle_deg(each, truth["u"]) for each in listed) < 0.5


@pytest.mark.parametrize("file", ["snapshots.npy", "realData_demo.mat"])
def test_one_snapshot_of_the_ti_radar_shows_both_reflectors_and_no_sidelobe(file):
    decision = cli("analyze", FOLDER / "ti_cascade_ula86" / file, "--array", "ula:86", "--json")
    assert sorted(90 - each["azimuth_deg"] for each in decision["targets"]) == approx(
        [0, 7], abs=0.3
    )


def test_bluetooth_is_as_good_as_a_plain_beam_and_its_error_bars_admit_the_multipath():
    config, scans, facts = load("ble_ura16", "snapshots.npy", 8, **SKY)
    targets = [analyze(config, scan).targets[0] for scan in scans]
    errors = [
        angle_deg(t, scan["truth_u"]) for t, scan in zip(targets, facts["scans"], strict=True)
    ]
    assert np.median(errors) <= 5.1
    assert np.sum(np.less(errors, list(map(two_sigma_deg, targets)))) >= 27


def test_eight_of_the_bluetooth_elements_follow_the_tag_through_its_places_in_any_order():
    config, scans, facts = load("ble_ura16", "snapshots.npy", 8, **SKY)
    radar, rng, wrong = Radar(config), np.random.default_rng(0), []
    for place in np.concatenate([rng.permutation(30) for _ in range(60)]):
        if (decision := radar.step(scans[place][radar.next.elements])).status == "ok":
            error = angle_deg(decision.targets[0], facts["scans"][place]["truth_u"])
            wrong.append(error > max(20, two_sigma_deg(decision.targets[0])))
    assert len(wrong) > 1080
    assert np.mean(wrong) < 0.02


def test_the_uncalibrated_radar_agrees_with_a_plain_beam():
    config, scans, facts = load("openradar_ula8", "snapshots.npy", 4)
    for scan, about in list(zip(scans, facts["scans"], strict=True))[:3]:
        found = [
            90 - each.azimuth_deg for each in analyze(config, scan).targets if each.source == 0
        ]
        assert (
            min(abs(np.sin(np.radians(found)) - np.sin(np.radians(about["bartlett_deg"])))) < 0.03
        )
