"""The score of a scene with bodies, on decisions that are made by hand."""

import itertools

import numpy as np
import pytest
from pytest import approx

from cogradar import Source
from cogradar.messages.decision import Object
from cogradar_simulator import FrontEnd, InProcess, Record, Scenario, play, score, study
from cogradar_simulator.objects.gospa import gospa
from cogradar_simulator.report import scored_report
from cogradar_simulator.score_sheet import score_rows
from cubes import Rig, Target

RIG = Rig()
SIZE = {"velocity_m_s": [0, 20], "length_m": 4, "width_m": 2}
SCENE = Scenario.parse(
    {
        "radar": RIG.config(scan_period_s=0.05, field_of_view={"azimuth_deg": [45, 135]}),
        "scans": 4,
        "platform": {"velocity_m_s": [0, 20]},
        "targets": [
            SIZE | {"position_m": [0, 20]},
            SIZE | {"position_m": [-4, 40]},
            SIZE | {"position_m": [-10, 3]},  # Out of view.
            SIZE | {"position_m": [9, 30], "velocity_m_s": [0, 0]},  # Parked.
        ],
        "clutter": [{"from_m": [5, 12], "to_m": [5, 12], "scatterers": 1}],
    }
)


@pytest.fixture(scope="module")
def blank():
    decision = next(play(SCENE, InProcess())).decision
    empty = {"targets": [], "objects": [], "own_velocity_m_s": None, "status": "no_target"}
    return decision.model_copy(update=empty)


def records(blank, *changes, scene=SCENE):
    front_end = FrontEnd(scene)
    return [
        Record(front_end.scan(seq, [0, 1])[1], blank.model_copy(update=each), 1e-3)
        for seq, each in enumerate(changes)
    ]


def body(number, x_m, y_m, **keys):
    true = {"vx_m_s": 0, "vy_m_s": 20, "length_m": 4, "width_m": 2, "moving": True}
    return Object.model_construct(id=number, x_m=x_m, y_m=y_m, **true | keys)


def listing(*objects, own=(0, 20)):
    return {"objects": list(objects), "own_velocity_m_s": own and list(own)}


def sure(*echoes):
    rest = {"azimuth_deg": 90, "elevation_deg": 0, "azimuth_std_deg": 1}
    targets = [Source.model_construct(range_m=r, range_rate_m_s=v, **rest) for r, v in echoes]
    return {"status": "ok", "targets": targets}


def test_gospa_is_the_least_cost_of_all_partial_pairings(rng):
    for count, other in itertools.product(range(5), repeat=2):
        truths, estimates = rng.uniform(0, 8, (count, 2)), rng.uniform(0, 8, (other, 2))
        costs = {
            tuple(zip(rows, columns, strict=True)): 9 * (count + other - 2 * size) / 2
            + np.sum((truths[list(rows)] - estimates[list(columns)]) ** 2)
            for size in range(min(count, other) + 1)
            for rows in itertools.combinations(range(count), size)
            for columns in itertools.permutations(range(other), size)
        }
        distance, pairs = gospa(truths, estimates, 3)
        assert distance**2 == approx(min(costs.values()))
        assert tuple(pairs) == min(costs, key=costs.get)


def test_a_worked_example_of_every_figure(blank):
    rail, unseen = body(7, 5, 12, moving=False), body(8, -10, 3)
    frames = [
        listing(body(1, 0, 20), body(2, -4, 40), rail, unseen),
        listing(body(1, 0.6, 20.8, vx_m_s=3, length_m=6, width_m=1), own=(0.3, 20.4, 9)),
        listing(body(1, 0, 20), body(3, -4, 40), body(4, 9, 28)),
        listing(body(1, 0, 20, vy_m_s=0), body(3, -4, 46, vy_m_s=0), own=None),
    ]
    result = score(SCENE, records(blank, *frames))
    figures = result.objects.model_dump()
    assert figures.pop("found_by_target") == {0: 1, 1: 0.5}
    assert figures == approx(
        {
            "cutoff_m": 5,
            "found_share": 6 / 8,
            "extra_per_frame": 2 / 4,
            "centre_rmse_m": np.sqrt(1 / 6),
            "velocity_rmse_m_s": np.sqrt(9 / 6),
            "length_rmse_m": np.sqrt(4 / 6),
            "width_rmse_m": np.sqrt(1 / 6),
            "id_changes": 1,
            "gospa_m": np.sqrt((0 + 13.5 + 12.5 + 25) / 4),
            "own_velocity_share": 3 / 4,
            "own_velocity_rmse_m_s": np.sqrt(0.25 / 3),
        }
    )
    rows = dict(score_rows([result]))
    assert (rows["  targets[1]"], rows["GOSPA"]) == ("50.0%", "3.57 m")


def test_a_radar_that_lists_nothing_misses_everything(blank):
    objects = score(SCENE, records(blank, {})).objects
    assert (objects.found_share, objects.gospa_m, objects.centre_rmse_m) == (0, approx(5), None)


def test_echoes_of_bodies_and_rails_are_no_ghosts_and_meet_no_bound(blank):
    fold, post = RIG.speed_cell * 32, (13, -20 * 12 / 13)
    on_car = [(18.5, 0), (20, 0), (21.5, 0)]
    echoes = [*on_car, post, (10.4, 0), (19, fold), (13, post[1] + fold), (26, 0), (20, 3)]
    result = score(SCENE, records(blank, sure(*echoes)))
    assert (result.false_targets, result.wrong_folds) == (2, 2)
    assert (result.found_share, result.missed_targets) == (approx(1 / 3), 2)
    assert result.full_scans is result.coverage is None


def test_a_point_among_bodies_keeps_its_bound_which_bursts_leave_alone(blank):
    scene = SCENE.changed(targets=[*SCENE.targets, {"position_m": [0, 30], "snr_db": 30}])
    noise = {"azimuth_deg": 88, "snr_db": 30}
    bursts = noise | {"slope_hz_per_s": 9e12, "chirp_period_s": 50e-6}
    quiet, burst, jammed = (
        score(each, records(blank, sure((30.01, -20), (20, 0)), scene=each)).full_scans
        for each in (scene.changed(interferers=given) for given in ([], [bursts], [noise]))
    )
    assert (quiet.estimates, quiet.range_rmse_m) == (1, approx(0.01))
    assert quiet.range_bound_m == approx(RIG.bounds(Target(30, -20, 90))[0], rel=0.02)
    assert jammed.range_bound_m > 2 * burst.range_bound_m == approx(2 * quiet.range_bound_m)


def test_a_scene_of_points_is_not_scored_on_objects(blank):
    scene = SCENE.changed(platform=None, targets=[{"position_m": [0, 30]}])
    assert "objects" not in score(scene, records(blank, {}, scene=scene)).model_dump()


def test_the_report_has_the_objects_figures_and_places(blank):
    played = records(blank, *[listing(body(1, 0, 20))] * 2)
    page = scored_report("Bodies", SCENE, played, {"auto": score(SCENE, played)}).decode()
    for words in ("GOSPA", "<h2>Objects' y</h2>", "the radar's moving objects", "within 5 m"):
        assert words in page


def test_a_study_keeps_the_objects_figures(tmp_path):
    first, again = (study(SCENE, snr_db=30, seeds=2, out=tmp_path) for _ in range(2))
    scene = SCENE.seeded(1).at_snr(30)
    assert first.rows[1]["gospa_m"] == score(scene, play(scene, InProcess())).objects.gospa_m
    assert again.rows == first.rows
    assert "objects_found_percent" in first.table()[0]
    assert first.plot(tmp_path / "own.png").axes[2].get_ylabel() == "GOSPA (m)"


def test_the_motorway_gives_its_road_users_through_the_bursts():
    scenario = Scenario.load("motorway").changed(scans=24)
    result = score(scenario, play(scenario, InProcess()))
    objects = result.objects
    assert objects.found_share > 0.95
    assert objects.extra_per_frame <= 0.2
    assert (objects.id_changes, objects.own_velocity_share) == (0, 1)
    assert objects.own_velocity_rmse_m_s < 0.1
    assert result.unanswered <= 4
