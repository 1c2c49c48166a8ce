import json

import numpy as np
import pytest
from pytest import approx

from cogradar import ConfigError, ModelStore, analyze
from cogradar_training.papers import cases, statistics
from cogradar_training.papers.beamscan import BeamScan
from cogradar_training.papers.catalogue import EXPERIMENTS
from cogradar_training.papers.lab import Lab
from cogradar_training.papers.run import run
from scenes import BEAM, line, ring, samples


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("papers"), "quick", 0)


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_every_experiment_writes_rows_and_a_figure(lab, experiment):
    figures = set(lab.out.glob("*.png"))
    tables = run(experiment, lab)
    results = json.loads((lab.out / "results.json").read_text())
    assert results["experiments"][experiment] == json.loads(json.dumps(tables))
    assert "Quick run" in results["note"]
    assert all(tables.values())
    assert set(lab.out.glob("*.png")) > figures


def test_all_25_published_subarrays_are_optima(lab):
    rows = run("subarrays", lab)["UCA of 20, elements counted from 1"]
    assert [row["published_is_optimal"] for row in rows] == [True] * 25


def test_resnet_50_is_served_like_any_other_model(lab, rng):
    run("sectors-resnet", lab)
    name, view = "resnet-50-low-unbalanced", {"azimuth_deg": [10, 90]}
    config = BEAM | {"selector": name, "verify": False, "field_of_view": view}
    decision = analyze(config, samples(rng, line(), [(50, 20)]), ModelStore([lab.out / "models"]))
    assert decision.next.selector == name


def test_an_interrupted_run_resumes_to_the_same_numbers(lab, tmp_path):
    def interrupt(steps, title):
        if title == "Testing greedy search":
            raise KeyboardInterrupt
        return steps

    with pytest.raises(KeyboardInterrupt):
        run("moved-target", Lab(tmp_path, "quick", 0, interrupt))
    titles = []
    resumed = run("moved-target", Lab(tmp_path, "quick", 0, lambda s, t: titles.append(t) or s))
    assert titles[0] == "Testing greedy search"
    assert resumed == run("moved-target", lab)
    with pytest.raises(ConfigError, match="quick run with seed 0"):
        Lab(tmp_path, "quick", 1)


def test_the_beam_scan_finds_the_peak_of_a_fine_grid(rng):
    data, rows = samples(rng, ring(), [(359.9, 0)]), [0, 3, 4, 9, 15, 17]
    grid = np.radians(np.arange(-3, 3, 0.001))
    vectors = np.exp(2j * np.pi * ring()[rows, :2] @ [np.cos(grid), np.sin(grid)])
    peak = grid[np.linalg.norm(vectors.conj().T @ data[rows], axis=1).argmax()]
    found = BeamScan(cases.world_of("uca20"))((data @ data.conj().T)[None], np.array([rows]))
    assert np.sin(found[0, 0] - peak) == approx(0, abs=3e-5)


def test_confidence_intervals_match_the_textbook(rng):
    assert statistics.percent("p", np.zeros(100, bool))["p_high"] == approx(3.7, abs=0.01)
    row = statistics.root_mean_square("e", rng.normal(size=5000))
    assert row["e_high"] - row["e_low"] == approx(2 * 1.96 / np.sqrt(2 * 5000), rel=0.15)
