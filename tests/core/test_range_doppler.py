"""From a cube to its targets, against cubes that are made from path delays."""

import subprocess
import sys

import numpy as np
import pytest

import measured
from cogradar import Radar, ScanError
from cogradar.front_ends.cube.columns import transform_columns
from cubes import PULSE, Rig, Target, centred, entry_for, impairments, line, listed, openradar_frame

RIG, PULSED = Rig(), Rig(line(1), line(8), PULSE)
TWO = [Target(10, 4, 100, 50), Target(30, -12, 60, 30)]

BODIES = ["Extended targets", "People who walk", "Paths by way of a wall"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def finds_just(rig, decision, targets, within_deg=2.5):
    found = all(entry_for(rig, decision, each, within_deg) for each in targets)
    return found and listed(decision) == len(targets)


@pytest.mark.parametrize("rows", [8, 51, 128])
def test_the_doppler_transform_is_numpys(rng, rows):
    values = rng.normal(size=(rows, 308, 2)).astype(np.float32).view(np.complex64)[..., 0]
    expected = np.hstack([np.fft.fft(values[:, :300].astype(complex), axis=0), values[:, 300:]])
    transform_columns(values, 300)
    np.testing.assert_allclose(values, expected, atol=1e-4)


def test_a_cube_without_noise_gives_the_exact_target():
    target = Target(12.345, 13.21, 71.7)
    (entry,) = Radar(RIG.config()).step(RIG.echo(target)).targets
    assert entry.range_m == pytest.approx(target.range_m, abs=1e-4)
    assert entry.range_rate_m_s == pytest.approx(target.range_rate_m_s, abs=1e-4)
    assert entry.azimuth_deg == pytest.approx(target.azimuth_deg, abs=1e-3)


@pytest.mark.parametrize(
    ("rig", "snr_db", "real", "ranges_m"),
    [
        (Rig(samples=64), 15, False, (3, 45)),
        (Rig(centred(3, 2.0), centred(4), samples=64), 50, False, (3, 45)),
        (Rig(samples=64), 20, True, (3, 22)),
        (Rig([[0, 0, 0], [1, 0, 0.5], [2, 0, 0]], samples=64), 20, False, (3, 45)),
        (Rig(line(1), line(4), PULSE, chirps=16), 20, False, (4600, 13400)),
    ],
    ids=["faint", "strong", "real", "raised", "pulse"],
)
def test_estimates_attain_their_bounds_and_know_their_errors(rng, rig, snr_db, real, ranges_m):
    """160 errors give an RMSE to 6%, so the limit is that of 1.15 and two such steps."""
    radar, raised, ratios, held = Radar(rig.config()), bool(rig.tx[:, 2].any()), [], []
    keys = ["range_m", "range_rate_m_s", "azimuth_deg", "elevation_deg"][: 3 + raised]
    stds = ["range_std_m", "range_rate_std_m_s", "azimuth_std_deg", "elevation_std_deg"]
    for _ in range(160):
        rate, azimuth = rng.uniform(-0.95, 0.95) * rig.greatest_speed, rng.uniform(50, 130)
        target = Target(
            rng.uniform(*ranges_m), rate, azimuth, snr_db, raised * rng.uniform(-20, 20)
        )
        decision = radar.analyze(rig.cube(rng, [target], real=real))
        assert finds_just(rig, decision, [target], 5)
        (entry,) = decision.targets
        errors = np.array([getattr(entry, key) - getattr(target, key) for key in keys])
        ratios.append(errors / rig.bounds(target, elevation=raised))
        held.append(abs(errors) < [2 * getattr(entry, key) for key in stds[: len(keys)]])
        assert entry.snr_db == pytest.approx(snr_db, abs=3)
    assert np.sqrt(np.mean(np.square(ratios), axis=0)).max() < 1.2
    assert 0.9 < np.mean(held) < 0.99


def test_false_alarms_stay_below_the_stated_rate_and_follow_it(rng):
    rig = Rig(samples=64, chirps=16)
    counts = [
        sum(listed(radar.analyze(rig.cube(rng))) for _ in range(400))
        for radar in (Radar(rig.config()), Radar(rig.config(false_alarms_per_frame=0.5)))
    ]
    assert counts[0] <= 1
    assert 10 < counts[1] < 200


def test_a_step_in_the_noise_gives_no_false_alarms_and_hides_no_mover(rng):
    radar, target = Radar(RIG.config()), Target(102 * RIG.range_cell, -3, 100, 20)
    for _ in range(30):
        step = RIG.clutter(rng, range(40, 90), range(32), 25)
        assert finds_just(RIG, radar.analyze(RIG.cube(rng, [target]) + step), [target])


def test_rain_that_is_fainter_than_the_noise_gives_few_false_alarms(rng):
    radar = Radar(RIG.config())
    cubes = (
        RIG.cube(rng) + RIG.clutter(rng, range(40, 90), range(4, 11), -3, 70) for _ in range(150)
    )
    assert sum(listed(radar.analyze(cube)) for cube in cubes) <= 7


@pytest.mark.parametrize("cells", [(4, 0), (-4, 0), (0, 4), (0, -4)])
@pytest.mark.parametrize(("rig", "range_m"), [(RIG, 20), (PULSED, 8000)], ids=["fmcw", "pulse"])
def test_a_target_40_db_weaker_is_found_four_cells_away(rng, rig, range_m, cells):
    radar, cell = Radar(rig.config()), np.array([rig.range_cell, rig.speed_cell])
    for _ in range(8):
        place = (range_m, 0) + cell * rng.uniform(-8, 8, 2)
        targets = [Target(*place, 80, 60), Target(*(place + cell * cells), 80, 20)]
        assert finds_just(rig, radar.analyze(rig.cube(rng, targets)), targets)


@pytest.mark.parametrize(
    "targets",
    [
        [Target(10, 2, 100), Target(10, 2, 80)],
        [Target(10, 2, 100), Target(10.3, 2.2, 70)],
        [Target(10, 2, 100), Target(10, 2 + 2 * RIG.greatest_speed / 3, 60)],
        [Target(5 + 7.1 * n * RIG.range_cell, 0, 50 + 8 * n) for n in range(10)],
        [Target(20, 1.25 * RIG.greatest_speed, 100)],
        [Target(20, 3, 100, 100)],
    ],
    ids=["one cell", "one peak", "a fold apart", "a row of posts", "too fast", "100 dB"],
)
def test_each_target_is_one_entry(rng, targets):
    decision = Radar(RIG.config()).step(RIG.cube(rng, targets))
    assert finds_just(RIG, decision, targets, 1)
    for target in targets:
        assert entry_for(RIG, decision, target, 1).range_m == pytest.approx(
            target.range_m, abs=0.03
        )


def test_two_loud_pulses_in_a_cell_are_both_sure(rng):
    rig = Rig(waveform=PULSE)
    radar = Radar(rig.config())
    for range_m, rate in rng.uniform((7000, -100), (9000, 100), (12, 2)):
        targets = [Target(range_m, rate, 75, 80), Target(range_m + 15, rate + 1, 100, 80)]
        assert finds_just(rig, radar.analyze(rig.cube(rng, targets)), targets)


def test_two_in_a_cell_on_different_folds_know_their_errors(rng):
    """The cell's mean Doppler would turn each by several standard deviations."""
    radar, errors = Radar(RIG.config()), []
    second = 2 + 2 * RIG.greatest_speed / 3 + RIG.speed_cell / 2
    for _ in range(15):
        decision = radar.analyze(
            RIG.cube(rng, both := [Target(10, 2, 100, 40), Target(10, second, 70, 40)])
        )
        for target in both:
            entry = entry_for(RIG, decision, target, 1)
            errors.append((entry.azimuth_deg - target.azimuth_deg) / entry.azimuth_std_deg)
    assert np.sqrt(np.mean(np.square(errors))) < 1.5


def test_error_bars_cover_the_errors_of_antennas(rng):
    rig, held = Rig(line(2, 2.0), samples=64, chirps=16), []
    radar, target = Radar(rig.config()), Target(10, 2, 100, 40)
    for phases in rng.normal(0, 0.1, (60, 6, 1)):
        cube = rig.echo(target) * np.exp(1j * (phases[4:, None] + phases[:4])) + rig.cube(rng)
        entry = entry_for(rig, radar.analyze(cube), target)
        held.append(abs(entry.azimuth_deg - 100) < 2 * entry.azimuth_std_deg)
    assert np.mean(held) >= 0.9


@pytest.mark.parametrize("fault", BODIES)
def test_bodies_and_walls_give_no_sure_entry_on_a_wrong_fold(rng, fault):
    radar, make = Radar(RIG.config()), impairments(RIG)[fault]
    for _ in range(4):
        decision = radar.analyze(make(rng, TWO[:1]) + RIG.cube(rng))
        assert decision.status == "ok"
        assert all(abs(each.range_rate_m_s - 4) < 2 for each in decision.targets)


@pytest.mark.parametrize("fault", [name for name in impairments(RIG) if name not in BODIES])
def test_faults_of_real_radars_breed_no_sure_ghost(rng, fault):
    radar, make = Radar(RIG.config()), impairments(RIG)[fault]
    for _ in range(4):
        decision = radar.analyze(make(rng, TWO) + RIG.cube(rng))
        assert all(entry_for(RIG, decision, each) for each in TWO)
        assert len(decision.targets) == 2


def test_the_products_of_clipping_are_in_doubt(rng):
    cube = RIG.cube(rng, [Target(5, 4, 100, 70), Target(30, -12, 60, 60)])
    words = np.clip(900 * np.stack([cube.real, cube.imag], -1), -32768, 32767).astype(np.int16)
    decision = Radar(RIG.config()).step(words)
    assert {round(each.range_m) for each in decision.targets} in ({5}, {5, 30})
    assert "clipping" in decision.warnings[0]


@pytest.mark.parametrize("cells", [0.5, 1.2, 2.5, 9])
def test_remove_clutter_drops_what_is_still_and_keeps_a_slow_mover(rng, cells):
    mover = Target(10, cells * RIG.speed_cell, 100, 40)
    cube = RIG.cube(rng, [mover, Target(10.2, 0, 60, 70), Target(20, 0, 60, 90)])
    decision = Radar(RIG.config(remove_clutter=True)).step(cube)
    assert finds_just(RIG, decision, [mover], 0.2)
    assert decision.targets[0].range_rate_m_s == pytest.approx(mover.range_rate_m_s, abs=0.01)


@pytest.mark.parametrize("fault", ["Vibration", "Phase noise, 3° a chirp"])
def test_the_sidebands_of_removed_clutter_are_no_movers(rng, fault):
    radar, make = Radar(RIG.config(remove_clutter=True)), impairments(RIG)[fault]
    for _ in range(4):
        cube = make(rng, [Target(10, 0, 70, 65)]) + RIG.cube(rng, TWO[1:])
        assert finds_just(RIG, radar.analyze(cube), TWO[1:])


def test_the_ranges_can_be_limited(rng):
    radar = Radar(RIG.config(field_of_view={"range_m": [10.2, 40]}))
    assert finds_just(RIG, radar.step(RIG.cube(rng, TWO)), TWO[1:])
    ranges_m, rates_m_s, levels_db = radar.range_doppler_db()
    row, column = np.unravel_index(levels_db[:, 8:].argmax(), levels_db[:, 8:].shape)
    assert ranges_m[8 + column] == pytest.approx(30, abs=RIG.range_cell)
    assert rates_m_s[row] == pytest.approx(-12 + 2 * RIG.greatest_speed / 3, abs=RIG.speed_cell)


FORMS = {
    "complex128": lambda cube: cube.astype(complex) * 1e-40,
    "huge": lambda cube: cube * 1e25,
    "by columns": np.asfortranarray,
    "int16": lambda cube: (100 * cube[..., None].view(np.float32)).astype(np.int16),
    "lists": lambda cube: {"cube": cube[..., None].view(np.float32).tolist()},
    "bytes": lambda cube: {"cube": cube.tobytes()},
    "MATLAB's bytes": lambda cube: {"cube": cube.tobytes("F"), "order": "column"},
    "int16 bytes": lambda cube: {"cube": FORMS["int16"](cube).tobytes(), "sample_type": "ci16"},
    "another order": lambda cube: {"cube": cube[:, :, ::-1], "elements": [3, 2, 1, 0]},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_cube_gives_the_same_targets(rng, form):
    radar, cube = Radar(RIG.config()), RIG.cube(rng, TWO)
    places = [
        [(each.range_m, each.range_rate_m_s, each.azimuth_deg) for each in decision.targets]
        for decision in (radar.analyze(cube), radar.analyze(FORMS[form](cube)))
    ]
    np.testing.assert_allclose(*places, atol=0.005)
    assert len(places[0]) == 2


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda cube: cube.T, "transpose it"),
        (lambda cube: cube.reshape(32, 12, 128), r"expected \(chirps, transmitters"),
        (lambda cube: cube[1:], r"not .* = \(32, 3, 4, 128\)"),
        (lambda cube: np.where(np.arange(128) == 5, np.nan, cube), r"\[0, 0, 0, 5\] is NaN"),
        (lambda cube: FORMS["int16"](cube).view(np.uint16), "unsigned"),
        (lambda cube: FORMS["int16"](cube).view(np.uint16).astype(float), "read as unsigned"),
        (lambda cube: {"cube": cube.tobytes()[8:]}, "the bytes are cut"),
        (lambda cube: {"cube": cube.T.tobytes(), "shape": cube.T.shape}, "transpose it"),
        (lambda cube: {"cube": cube, "transmitters": [0, 1, 3]}, "transmitters: 3 is unknown"),
        (lambda cube: {"iq": cube[0, 0]}, "send a cube"),
        (lambda cube: np.broadcast_to(cube[:1], (2**13, 3, 4, 128)), "may hold 1 to 8,388,608"),
    ],
)
def test_a_bad_cube_is_refused_with_its_cause_and_changes_nothing(rng, spoil, cause):
    radar, cube = Radar(RIG.config()), RIG.cube(rng, TWO)
    before = radar.step(cube)
    with pytest.raises(ScanError, match=cause):
        radar.step(spoil(cube))
    assert radar.last == before
    assert [each.id for each in radar.step(cube).tracks] == [1, 2]


def test_a_radar_without_a_waveform_refuses_cubes_and_loads_none_of_their_code():
    program = """
import sys, numpy, pytest, cogradar
array = {"kind": "ula", "elements": 4}
radar = cogradar.Radar({"array": array, "subarray_size": 2, "task": {"kind": "doa"}})
with pytest.raises(cogradar.ScanError, match="no waveform"):
    radar.step(numpy.ones((8, 1, 4, 16)))
assert not {"cogradar.range_doppler.frames", "cogradar.loop.cubes"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.skipif(not (measured.FOLDER / "openradar_fmcw").exists(), reason="no recordings")
def test_a_measured_frame_gives_its_reflector_and_its_movers_and_no_leakage():
    rig, cube = openradar_frame(measured.FOLDER / "openradar_fmcw/doppler_example_1.npy")
    decision = Radar(rig.config()).step(cube)
    for known in [(5.22, 0, 92.4), (2.93, 0.58, 96.7), (2.93, -0.82, 78.1)]:
        assert entry_for(rig, decision, Target(*known), 1)
    assert min(each.range_m for each in decision.targets) > 1
    for range_m in (1.49, 2.93, 4.4):  # Still peaks, 5 to 12 dB above the room's other echoes.
        assert any(
            abs(each.range_m - range_m) < 0.05 and abs(each.range_rate_m_s) < 0.05
            for each in decision.targets + decision.candidates
        )
    assert max(abs(each.range_rate_m_s) for each in decision.targets) < 3


@pytest.mark.parametrize("transmitters", [2, 3])
def test_paths_by_way_of_a_wall_are_seldom_sure_on_a_wrong_fold(rng, transmitters):
    """Two sources on two folds can mimic such a pair of paths."""
    rig, wrong = Rig(line(transmitters, 2.0), chirps=64), 0
    radar, make = Radar(rig.config()), impairments(rig)["Paths by way of a wall"]
    for _ in range(60):
        target = Target(rng.uniform(5, 40), rng.uniform(-12, 12), rng.uniform(40, 140), 50)
        decision = radar.analyze(make(rng, [target]) + rig.cube(rng))
        speeds = [each.range_rate_m_s for each in decision.targets]
        wrong += np.ptp(speeds) > 2
    assert wrong <= 1


def test_errors_of_the_receivers_alone_breed_no_sure_ghost(rng):
    """Their copies of a target are true plane waves to the virtual array."""
    radar = Radar(RIG.config())
    for _ in range(20):
        target = Target(10, rng.uniform(-12, 12), rng.uniform(50, 130), 50)
        gains = np.exp(1j * np.radians(rng.normal(0, 15, (4, 1))))
        decision = radar.analyze(gains * RIG.echo(target) + RIG.cube(rng))
        assert len(decision.targets) == 1
        assert entry_for(RIG, decision, target)
