import numpy as np
import pytest
from pytest import approx

from cogradar import ConfigError, Decision, RadarConfig, Source
from cogradar_recordings.outputs import Outputs
from cogradar_simulator import FrontEnd, InProcess, Scenario, play, score, study
from cogradar_simulator.judge import Judge
from cogradar_simulator.recorder import recording_paths, write_recording
from cogradar_simulator.scan_table import record_cells

C = 299_792_458.0
FMCW = {
    "kind": "fmcw",
    "carrier_hz": 77e9,
    "slope_hz_per_s": 30e12,
    "sample_rate_hz": 10e6,
    "samples": 64,
    "chirps": 16,
    "chirp_period_s": 20e-6,
}
PULSE = {
    "kind": "pulse",
    "carrier_hz": 3e9,
    "bandwidth_hz": 2e6,
    "pulse_width_s": 20e-6,
    "sample_rate_hz": 4e6,
    "samples": 256,
    "chirps": 8,
    "chirp_period_s": 100e-6,
}
TRANSMIT = {"array": {"kind": "ula", "elements": 3, "spacing_wavelengths": 2}, "subarray_size": 2}
ALL = [0, 1, 2, 3]


def towards(azimuth_deg):
    return np.array([np.cos(np.radians(azimuth_deg)), np.sin(np.radians(azimuth_deg))])


def target(range_m=20.0, rate=5.0, azimuth_deg=70.0, **keys):
    u = towards(azimuth_deg)
    return {"position_m": (range_m * u).tolist(), "velocity_m_s": (rate * u).tolist()} | keys


def scenario(*targets, waveform=FMCW, **keys):
    radar = {
        "array": {"kind": "ula", "elements": 4},
        "subarray_size": 2,
        "task": {"kind": "doa"},
        "transmit": TRANSMIT,
        "waveform": waveform,
    }
    return Scenario.parse({"radar": radar, "targets": list(targets)} | keys)


def cube(scene, elements=ALL, transmitters=None):
    return FrontEnd(scene).scan(0, elements, transmitters)[0].cube


def textbook(waveform, range_m, rate, azimuth_deg, transmitters, elements):
    """The documented signal model, sample by sample."""
    w, turns = waveform, len(transmitters)
    chirp, turn, row, n = np.indices((w["chirps"], turns, len(elements), w["samples"]))
    start = (chirp * turns + turn - (w["chirps"] * turns - 1) / 2) * w["chirp_period_s"]
    x = (2 * np.array(transmitters)[turn] + np.array(elements)[row] / 2) * C / w["carrier_hz"]

    def delay(time_s):
        return (2 * (range_m + rate * time_s) - x * np.cos(np.radians(azimuth_deg))) / C

    if w["kind"] == "fmcw":
        t = (n - (w["samples"] - 1) / 2) / w["sample_rate_hz"]
        return np.exp(2j * np.pi * (w["carrier_hz"] + w["slope_hz_per_s"] * t) * delay(start + t))
    t, width = n / w["sample_rate_hz"], w["pulse_width_s"]
    tau = delay(start + t - delay(start) - width / 2)
    pulse = np.exp(1j * np.pi * w["bandwidth_hz"] / width * (t - tau - width / 2) ** 2)
    return pulse * (tau <= t) * (t < tau + width) * np.exp(-2j * np.pi * w["carrier_hz"] * tau)


def answer(*found, transmitters=(0, 2), elements=(0, 3), **keys):
    sure = {"elevation_deg": 0, "azimuth_std_deg": 0.1, "range_std_m": 0.01}
    targets = [
        Source.model_construct(
            range_m=r, range_rate_m_s=v, azimuth_deg=a, range_rate_std_m_s=0.1, **sure
        )
        for r, v, a in found
    ]
    antennas = {"transmitters": list(transmitters), "elements": list(elements), "weights": None}
    fields = {"status": "ok", "scan": "subarray", "targets": targets} | antennas
    return Decision.model_construct(**fields | keys)


def verdict(scene, decision):
    return Judge(scene)(FrontEnd(scene).scan(0, ALL)[1], decision)


@pytest.mark.parametrize(("waveform", "range_m", "rate"), [(FMCW, 20, 30), (PULSE, 4010, -200)])
def test_a_cube_follows_the_signal_model_in_the_commanded_order(waveform, range_m, rate):
    made = cube(scenario(target(range_m, rate, snr_db=110), waveform=waveform), [3, 1], [2, 0])
    model = textbook(waveform, range_m, rate, 70, [2, 0], [3, 1])
    amplitude = np.vdot(model, made) / np.vdot(model, model)
    assert np.mean(abs(made - amplitude * model) ** 2) == approx(1, abs=0.06)  # Only noise is left.
    assert np.sum(abs(amplitude * model[:, 0, 0]) ** 2) == approx(1e11, rel=0.01)


def test_the_radar_equation_gives_a_worked_example():
    # 12 dBm + 20 dB of gain + 10 dBsm − 48.19 (λ²) − 32.98 (4π)³ − 52.04 (20 m) = −91.21 dBm, and
    # the noise is −173.98 + 70 (10 MHz) + 15 = −88.98 dBm. 1,024 samples add 30.10 dB.
    scan, truth = FrontEnd(scenario(target(rcs_dbsm=10))).scan(0, ALL)
    assert 10 * np.log10(truth.snr[0]) == approx(27.87, abs=0.02)
    assert np.mean(abs(scan.cube) ** 2) == approx(1 + 10**-0.223, rel=0.03)


def test_a_channel_is_the_same_whichever_others_run():
    scene = scenario(target(rate=0), interferers=[{"azimuth_deg": 120, "snr_db": 20}])
    np.testing.assert_allclose(
        cube(scene, [2, 1], [1]), cube(scene)[:, [1]][:, :, [2, 1]], atol=1e-4
    )


def test_a_real_cube_has_unit_noise_and_nothing_past_half_the_range():
    near, far = (scenario(target(r, snr_db=60), hardware={"real_samples": True}) for r in (20, 30))
    assert np.isrealobj(cube(near))
    assert np.var(cube(near)) == approx(2e6 / 1024, rel=0.03)
    assert np.var(cube(far)) == approx(1, rel=0.05)
    assert FrontEnd(far).scan(0, ALL)[1].targets == 0


@pytest.mark.parametrize(("waveform", "sign"), [(FMCW, -1), (PULSE, 1)])
def test_a_jammer_is_white_in_time_and_comes_through_the_receivers_alone(waveform, sign):
    made = cube(scenario(waveform=waveform, interferers=[{"azimuth_deg": 60, "snr_db": 30}]))
    assert np.mean(made[:, :, 1] * made[:, :, 0].conj()) == approx(sign * 1000j, abs=60)
    assert abs(np.mean(made[:, 0] * made[:, 1].conj())) < 80
    assert abs(np.mean(made[1:] * made[:-1].conj())) < 80


def test_clutter_stands_still_at_its_ranges():
    box = {"from_m": [-1, 20], "to_m": [1, 30], "scatterers": 300, "rcs_dbsm": 20}
    spectrum = abs(np.fft.fft2(cube(scenario(clutter=[box]))[:, 0, 0] * np.hanning(64))) ** 2
    ranges_m = np.arange(64) * C * 10e6 / (2 * 30e12 * 64)
    assert spectrum[0, (ranges_m > 18) & (ranges_m < 32)].sum() > 0.98 * spectrum.sum()


def test_spherical_waves_differ_from_plane_ones_by_the_fresnel_phase():
    near = target(2, 0, 90, snr_db=110)
    curved, flat = (cube(scenario(near, hardware={"near_field": each})) for each in (True, False))
    x = np.array([4, 1.5]) * C / 77e9
    phase = np.angle(np.vdot(flat[:, 2, 3], curved[:, 2, 3]))
    assert phase == approx(2 * np.pi * 77e9 / C * np.sum(x**2) / (2 * 2), rel=0.01)


@pytest.mark.parametrize("jammed", [False, True])
@pytest.mark.parametrize(("waveform", "range_m"), [(FMCW, 20), (PULSE, 4010)])
def test_the_bounds_equal_a_fisher_matrix_from_finite_differences(waveform, range_m, jammed):
    jammers = [{"azimuth_deg": 85, "snr_db": 10}] * jammed
    scene = scenario(target(range_m, snr_db=20), waveform=waveform, interferers=jammers)
    point, used = np.array([range_m, 5, 70]), ([2, 0], [0, 1, 3])
    sign = -1 if waveform is FMCW else 1
    jammer = np.exp(sign * 1j * np.pi * np.array(used[1]) * np.cos(np.radians(85)))
    noise = np.eye(3) + 10 * jammed * np.outer(jammer, jammer.conj())
    whiten = np.linalg.inv(np.linalg.cholesky(noise))

    def echo(at):
        return (whiten @ textbook(waveform, *at, *used)).ravel()

    slopes = [(echo(point + step) - echo(point - step)) / 2e-7 for step in 1e-7 * np.eye(3)]
    columns = np.column_stack([*slopes, echo(point), 1j * echo(point)])
    energy = np.sum(abs(textbook(waveform, *point, [0], [0])) ** 2)
    expected = np.diag(np.linalg.inv(2 * 100 / energy * (columns.conj().T @ columns).real)) ** 0.5
    [got] = verdict(scene, answer(point, transmitters=used[0], elements=used[1])).estimates
    assert [got.range_bound_m, got.range_rate_bound_m_s, got.bound_deg] == approx(
        expected[:3], rel=0.01
    )


@pytest.mark.parametrize("most", [200_000, 0], ids=["exhaustive", "greedy"])
def test_the_best_pair_is_the_outermost_on_both_sides(most, monkeypatch):
    monkeypatch.setattr("cogradar_simulator.cubes.bounds._MOST_ENUMERATED", most)
    scene = scenario(target(snr_db=20))
    [outer] = verdict(scene, answer((20, 5, 70))).estimates
    [inner] = verdict(scene, answer((20, 5, 70), transmitters=[0, 1], elements=[1, 2])).estimates
    assert inner.best_bound_deg == approx(outer.bound_deg)
    assert inner.bound_deg / outer.bound_deg == approx(np.hypot(4, 1.5) / np.hypot(2, 0.5), 0.01)


def test_answers_are_told_from_wrong_folds_clutter_and_ghosts():
    box = {"from_m": [0, 40], "to_m": [0, 40], "scatterers": 1}
    scene = scenario(target(), target(30, -10, 100), target(10), clutter=[box])
    fold = C / 77e9 / (2 * 2 * 20e-6)
    found = [(40, 0, 90), (30.05, fold - 10, 100), (20.01, 5.3, 70.1), (35, 5, 70), (20, 20, 70)]
    result = verdict(scene, answer(*found))
    wrong, right = result.estimates
    assert (wrong.target, wrong.entry, wrong.wrong_fold, wrong.range_covered) == (1, 1, True, False)
    assert wrong.range_rate_error_m_s == approx(fold)
    assert (right.range_error_m, right.range_rate_error_m_s) == approx((0.01, 0.3))
    assert (right.error_deg, right.wrong_fold, result.false_targets) == (approx(0.1), False, 2)


def test_a_dragged_reflector_keeps_its_range_and_range_rate():
    scene = scenario({"position_m": [3, 20], "velocity_m_s": [4, -6]})
    before, after = (FrontEnd(each).scan(50, ALL)[1] for each in (scene, scene.moved(0, 0.5, 40)))
    assert np.degrees(after.directions[0]) == approx([40, 0])
    assert after.ranges_m == approx(before.ranges_m)
    assert after.range_rates_m_s == approx(before.range_rates_m_s)


def test_a_recording_holds_every_full_frame_and_the_config(tmp_path):
    scene = scenario(target(), scans=3)
    with Outputs(*recording_paths(scene, tmp_path / "run")) as outputs:
        write_recording(scene, outputs, tmp_path / "run")
    frames = [FrontEnd(scene).scan(seq, ALL)[0].cube for seq in range(3)]
    np.testing.assert_array_equal(np.load(tmp_path / "run.npy"), frames)
    assert RadarConfig.from_file(tmp_path / "run.json") == scene.radar


def test_the_table_of_scans_sets_the_strongest_answer_beside_its_own_truth():
    scene = scenario(target(30, -8, 71, snr_db=25), target(20, 5, 70, snr_db=40), scans=2)
    for row in map(record_cells, play(scene, InProcess())):
        for column, true in [("range_m", 20), ("range_rate_m_s", 5), ("azimuth_deg", 70)]:
            assert [row[column], row[f"true_{column}"]] == approx([true] * 2, abs=0.2)
    assert len(row["transmitters"].split()) == 2


@pytest.mark.parametrize(
    ("waveform", "range_m", "rate", "hardware"),
    [(FMCW, 20, -30, {}), (FMCW, 20, 30, {"real_samples": True}), (PULSE, 5000, 180, {})],
    ids=["fmcw", "real", "pulse"],
)
def test_a_study_finds_the_radar_on_all_three_bounds(waveform, range_m, rate, hardware):
    scene = scenario(target(range_m, rate), waveform=waveform, hardware=hardware)
    [row] = study(scene, snr_db=25, scans=20, seeds=6).summary
    assert (row["found_percent"], row["gross_percent"]) == (100, 0)
    for name in ("{}_deg", "range_{}_m", "range_rate_{}_m_s"):
        assert row[name.format("rmse")] == approx(row[name.format("bound")], rel=0.2)


@pytest.mark.parametrize(
    ("targets", "keys", "cause"),
    [
        ([{"azimuth_deg": 70, "snr_db": 10}], {}, r"targets\[0\]: .*give position_m"),
        ([target(rcs=3)], {}, r"targets\[0\].rcs: unknown key"),
        ([{"position_m": [1]}], {}, r"targets\[0\].position_m: .*at least 2"),
        ([], {"waveform": PULSE, "hardware": {"real_samples": True}}, "I and Q"),
        ([], {"clutter": [{"from_m": [0, 1], "to_m": [1, 2], "scatterers": 9999}] * 11}, "at most"),
    ],
)
def test_a_bad_scenario_names_its_cause(targets, keys, cause):
    with pytest.raises(ConfigError, match=cause):
        scenario(*targets, **keys)


def test_the_road_at_70_db_lists_no_sidelobe():
    """Two cars share a peak in frame 45, and a lorry's Doppler nears the notch from frame 91."""
    scenario = Scenario.load("road").at_snr(70).changed(scans=100)
    assert score(scenario, play(scenario, InProcess())).false_targets == 0
