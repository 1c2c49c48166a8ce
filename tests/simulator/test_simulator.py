import itertools

import numpy as np
import pytest
from pytest import approx
from scipy.stats import kstest

from cogradar import ConfigError
from cogradar.physics.bounds import stochastic_crb
from cogradar_simulator import FrontEnd, InProcess, Record, Scenario, play, score
from cogradar_simulator.judge import Judge
from cogradar_simulator.run import rivals
from cogradar_simulator.scenario import BUILT_IN
from cogradar_simulator.schedule import Schedule
from scenes import BEAM, UCA, ULA, line, one_source_bound_deg, ring, wave

ALL = list(range(12))


def scenario(radar=ULA, target=None, **keys):
    targets = [{"azimuth_deg": 70, "snr_db": 10} | (target or {})]
    return Scenario.parse({"radar": radar, "scans": 40, "targets": targets} | keys)


def scored(scene):
    return score(scene, list(play(scene, InProcess())))


@pytest.mark.parametrize(
    ("schedule", "values"),
    [
        (7, [7, 7, 7]),
        ({"start": 1, "per_s": 2}, [1, 4, 19]),
        ({"jumps": [[0, 5], [1.5, 6], [2, 8]]}, [5, 6, 8]),
        ({"waypoints": [[1, 0], [3, 40]]}, [0, 10, 40]),
    ],
)
def test_schedules(schedule, values):
    assert [Schedule.parse(schedule).at(time_s) for time_s in (0, 1.5, 9)] == values


def test_samples_have_the_models_covariance_and_only_the_commanded_rows():
    front_end = FrontEnd(scenario(snapshots=40_000, receiver_gain=3))
    whole, part = front_end.scan(0, ALL)[0], front_end.scan(0, [7, 2])[0]
    vector = wave(line(), 70)
    expected = 9 * (10 * np.outer(vector, vector.conj()) + np.eye(12))
    np.testing.assert_allclose(whole.iq @ whole.iq.conj().T / 40_000, expected, atol=2)
    assert (part.iq == whole.iq[[7, 2]]).all()


def test_noise_is_white_circular_and_gaussian_and_the_same_in_any_order_of_asking():
    front_end = FrontEnd(scenario(targets=[]))
    noise = np.array([front_end.scan(seq, ALL)[0].iq for seq in range(100)])
    for part in (noise.real, noise.imag):
        assert kstest(part.ravel() * 2**0.5, "norm").pvalue > 0.01
    for other in (noise.conj(), np.roll(noise, 32, 0), *(np.roll(noise, 1, n) for n in range(3))):
        assert abs(np.vdot(noise, other)) < 3 * noise.size**0.5
    assert (front_end.scan(45, [3, 1])[0].iq == noise[45, [3, 1]]).all()


@pytest.mark.parametrize(("swerling", "within", "between"), [(0, 0, 0), (1, 0, 1), (2, 1, 0.1)])
def test_swerling_cases_fluctuate_where_they_should(swerling, within, between):
    front_end = FrontEnd(scenario(target={"swerling": swerling, "snr_db": 80}))
    powers = np.array([abs(front_end.scan(seq, ALL)[0].iq[0]) ** 2 for seq in range(600)]) / 1e8
    assert powers.mean() == approx(1, abs=0.12)
    assert (powers.std(axis=1) / powers.mean(axis=1)).mean() == approx(within, abs=0.05)
    assert powers.mean(axis=1).std() == approx(between, rel=0.15, abs=0.01)


def test_sources_switch_on_and_off_and_share_a_named_waveform():
    echo = {"azimuth_deg": 120, "snr_db": 60, "on_s": 0.1, "off_s": 0.2, "waveform": "a"}
    front_end = FrontEnd(scenario(target={"snr_db": 60, "waveform": "a"}, interferers=[echo]))
    assert [len(front_end.scan(seq, ALL)[1].snr) for seq in (9, 10, 19, 20)] == [1, 2, 2, 1]
    first, second = np.linalg.svd(front_end.scan(10, ALL)[0].iq)[1][:2]
    assert second < first / 100


def test_hardware_errors_have_their_stated_sizes():
    def gains(**hardware):
        radar = ULA | {"array": {"kind": "ula", "elements": 400}}
        front_end = FrontEnd(scenario(radar, {"azimuth_deg": 90}, hardware=hardware))
        return front_end.steering(front_end.scan(0, ALL)[1])[:, 0]

    errors = gains(gain_error_db=0.5, phase_error_deg=5)
    assert np.std(20 * np.log10(abs(errors))) == approx(0.5, rel=0.12)
    assert np.angle(errors, deg=True).std() == approx(5, rel=0.12)
    assert np.angle(gains(position_error_wavelengths=0.01), deg=True).std() == approx(3.6, rel=0.12)
    assert gains(coupling_db=-20)[200] == approx(1 - 0.2 * np.log(2), abs=1e-3)  # 2 Σ (−1)ⁿ/n.


def test_the_converter_quantises_and_a_silent_element_gives_zeros():
    hardware = {"adc_bits": 2, "dead": [{"element": 4, "kind": "silent"}]}
    data = FrontEnd(scenario(hardware=hardware)).scan(0, ALL)[0].iq
    assert not data[4].any()
    assert len(np.unique(np.delete(data, 4, axis=0).real)) == 4


def test_commands_take_effect_after_the_lag():
    decisions = [r.decision for r in play(scenario(hardware={"command_lag_scans": 2}), InProcess())]
    assert [d.elements for d in decisions[3:]] == [d.next.elements for d in decisions[:-3]]


def test_the_score_agrees_with_plain_arithmetic():
    scene = scenario(UCA, {"azimuth_deg": 108})
    records = list(play(scene, InProcess()))
    result = score(scene, records)
    errors = [r.decision.targets[0].azimuth_deg - 108 for r in records if r.decision.seq % 10]
    best = one_source_bound_deg(ring()[[0, 1, 2, 10, 11, 12]], 108, 10)
    assert result.subarray_scans.rmse_deg == approx(np.std(errors, mean=0))
    assert result.subarray_scans.best_bound_deg == approx(best)
    assert result.saved_share == approx(1 - (4 * 20 + 36 * 6) / 800)
    assert (result.switches, result.chosen_by) == (0, {"uca20-k6-guarded": 1})


def test_the_score_notices_wrong_answers():
    scene = scenario(BEAM, {"azimuth_deg": 90}, interferers=[{"azimuth_deg": 60, "snr_db": 20}])
    records = list(play(scene, InProcess()))
    elsewhere = scene.changed(targets=[{"azimuth_deg": 100, "snr_db": 10}])
    truths = [FrontEnd(elsewhere).scan(seq, ALL)[1] for seq in range(40)]
    misjudged = [Record(truth, r.decision, 0) for r, truth in zip(records, truths, strict=True)]
    right, wrong = score(scene, records), score(scene, misjudged)
    assert (right.gross_errors, wrong.gross_errors) == (0, 40)
    assert right.sinr.mean_loss_db < 0.1 < 3 < wrong.sinr.mean_loss_db


@pytest.mark.parametrize("second", [{"start": 80, "per_s": 100}, {"start": 150, "per_s": 2}])
def test_the_best_subarray_is_that_of_brute_force_in_each_scan(second):
    targets = [{"azimuth_deg": 70, "snr_db": 10}, {"azimuth_deg": second, "snr_db": 5}]
    scene = scenario(ULA | {"subarray_size": 4}, targets=targets)
    records = [r for r in play(scene, InProcess()) if r.decision.scan == "subarray"]
    verdicts = Judge(scene).verdicts([(r.truth, r.decision) for r in records])
    for record, verdict in list(zip(records, verdicts, strict=True))[::7]:
        least = min(
            stochastic_crb(line()[[*each]], record.truth.directions, record.truth.snr, 100).sum()
            for each in itertools.combinations(ALL, 4)
        )
        best = sum(np.radians(each.best_bound_deg) ** 2 for each in verdict.estimates)
        assert best == approx(least, rel=1e-3)


def test_the_endless_bound_at_a_crossing_does_not_swamp_the_run():
    passing = {"azimuth_deg": {"start": 55, "per_s": 100}, "snr_db": 10}
    crossing = FrontEnd(scene := scenario(interferers=[passing]))
    decisions = [record.decision for record in play(scenario(), InProcess())]
    records = [Record(crossing.scan(each.seq, ALL)[1], each, 0) for each in decisions]
    result = score(scene, records).subarray_scans
    assert (result.estimates, 0 < result.unresolvable < 5) == (36, True)
    assert result.bound_deg < 1


def test_rivals_rank_as_theory_says():
    bounds = {name: scored(scene) for name, scene in rivals(scenario()).items()}
    full, best, random = (bounds[name] for name in ("full array", "exhaustive", "random"))
    assert (
        full.full_scans.bound_deg < best.subarray_scans.bound_deg < random.subarray_scans.bound_deg
    )


@pytest.mark.parametrize("name", [n for n in Scenario.names() if not Scenario.load(n).has_objects])
def test_built_in_scenarios_start_well(name):
    result = scored(Scenario.load(name).changed(scans=60))
    assert result.gross_errors == result.false_targets == 0
    assert result.unanswered <= 10
    assert result.saved_share > 0.3


def test_a_scenario_reads_the_same_as_windows_saves_it(tmp_path):
    text = (BUILT_IN / "jammer.toml").read_text(encoding="utf-8").replace("snr_db", "SNR_dB")
    (path := tmp_path / "mine.toml").write_text("\n" + text, encoding="utf-8-sig", newline="\r\n")
    assert Scenario.load(path) == Scenario.load("Jammer")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"target": {"snr_db": {"steps": [[1, 0], [0, 5]]}}}, "times must rise"),
        ({"target": {"azimuth": 3}}, "did you mean azimuth_deg"),
        ({"target": {"on_s": 2, "off_s": 1}}, "off_s must come after"),
        ({"snapshots": 10**9}, "snapshots: at most"),
        ({"hardware": {"dead": [{"element": 12}]}}, "0 to 11"),
    ],
)
def test_a_bad_scenario_names_its_cause(keys, cause):
    with pytest.raises(ConfigError, match=cause):
        scenario(**keys)
