"""What users stored with a release opens whole. Each folder here holds one release's files."""

import shutil
from pathlib import Path

import pytest
from pytest import approx

from cogradar import ModelStore, RadarConfig
from cogradar_simulator import InProcess, Scenario, play, score
from cogradar_training.recipe import load_recipe
from programs import cli

RELEASES = [path.parent for path in Path(__file__).parent.glob("*/radar.toml")]


@pytest.fixture(autouse=True, params=RELEASES, ids=lambda folder: folder.name)
def copy(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(request.param, tmp_path / "copy"))


def test_the_config_scenario_and_recipe():
    config = RadarConfig.from_file(Path("radar.toml"))
    assert (config.refresh.longest_gap, config.switch.always_on) == (20, [0])
    scenario = Scenario.load("scenario.toml")
    result = score(scenario, play(scenario, InProcess()))
    assert (result.scans, result.gross_errors, result.unanswered) == (20, 0, 0)
    assert load_recipe("recipe.toml").name == "ula8-k4"


@pytest.mark.parametrize(
    "flags", [[], ["--radar", "radar.toml", "--calibration", "calibration.csv"]]
)
def test_the_recording_and_its_calibration(flags):
    decision = cli("analyze", "run.sigmf-meta", *flags, "--json")
    assert decision["targets"][0]["azimuth_deg"] == approx(63, abs=0.5)
    assert cli("replay", "run.sigmf-meta", *flags, "--json")["scans"] == 20


def test_the_model_chooses():
    scenario, store = Scenario.load("scenario.toml"), ModelStore(["models"])
    radar = load_recipe("recipe.toml").radar.changed(selector="ula8-k4", verify=False)
    scene = scenario.changed(radar=radar, targets=[{"azimuth_deg": 90, "snr_db": 10}])
    assert next(play(scene, InProcess(store))).decision.next.selector == "ula8-k4"


def test_the_study_resumes_with_nothing_to_do():
    def stored():
        files = [Path("study/runs.csv"), *Path("study/finished-v1").iterdir()]
        return {path: path.read_text() for path in files}

    before = stored()
    cli("sweep", "study.toml", "--out", "study", "--workers", 1)
    assert stored() == before
