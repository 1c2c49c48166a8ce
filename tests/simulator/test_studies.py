import csv
import importlib
import runpy
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx

import cogradar_simulator
from cogradar import ConfigError
from cogradar_simulator import Scenario, study
from programs import cli
from scenes import line, one_source_bound_deg

ROOT = Path(__file__).parents[2]
SCENE = {
    "scans": 20,
    "radar": {
        "array": {"kind": "ula", "elements": 8, "spacing_m": 0.0149896229, "carrier_hz": 10e9},
        "subarray_size": 4,
        "task": {"kind": "doa"},
    },
    "targets": [{"azimuth_deg": 70, "snr_db": 10}],
}
NOTEBOOK = f"""
import sys
from cogradar_simulator import study

def first(count):
    return lambda problem: list(range(count))

keys = dict(selectors={{"mine": first(4)}}, seeds=2)
elsewhere = study({SCENE}, workers=2, scheduler=sys.argv[1] or None, **keys).rows
assert elsewhere == study({SCENE}, **keys).rows
print(elsewhere[0]["bound_deg"])
"""


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Figure, "savefig", lambda figure, file, **keys: None)  # It takes a second.


def bound(elements, snr_db=10):
    return approx(one_source_bound_deg(line()[elements], 70, snr_db), rel=1e-4)


def resumed(choose, **keys):
    """The first run's bound, and how many runs were not found finished."""
    waiting = []

    def count(runs):
        waiting.append(len(runs))
        return runs

    results = study(SCENE, selectors={"mine": choose}, seeds=1, out="out", progress=count, **keys)
    return results.rows[0]["bound_deg"], waiting[0]


def test_each_setting_has_its_own_bound_up_to_the_whole_array():
    selectors = {"mine": lambda problem: range(problem.size), "greedy": "greedy"}
    results = study(
        SCENE, snr_db=np.arange(0, 20, 10), subarray_size=[4, 8], selectors=selectors, seeds=2
    )
    assert (len(results.rows), len(results.summary)) == (16, 8)
    for row in results.rows:
        four = [0, 1, 2, 3] if row["selector"] == "mine" else [0, 1, 6, 7]
        elements = four if row["subarray_size"] == 4 else list(range(8))
        assert row["bound_deg"] == bound(elements, row["snr_db"])
        assert row["rmse_deg"] == approx(row["bound_deg"], rel=0.6)


def test_search_overrules_a_poor_function_only_if_asked_to():
    [row] = study(SCENE, selectors={"poor": lambda problem: range(4)}, verify=True, seeds=1).rows
    assert row["bound_deg"] == bound([0, 1, 6, 7])


def test_the_whole_array_needs_no_model_switch_or_fixed_elements_of_its_own():
    scene = Scenario.load("snr-steps").changed(scans=3)
    wired = scene.radar.changed(switch={"groups": [[0, 1]]})
    fixed = scene.radar.changed(selector="fixed", fixed_elements=[0, 1, 2, 3, 4, 5])
    for radar, selectors in [(scene.radar, "uca20-k6-cnn"), (wired, ()), (fixed, ())]:
        rows = study(scene.changed(radar=radar), subarray_size=[6, 20], selectors=selectors).rows
        assert rows[-1]["full_scan_percent"] == 100
        assert rows[-1]["bound_deg"] < rows[0]["bound_deg"]


def test_the_table_and_the_plot_show_the_bound_and_the_scans_answered(tmp_path, monkeypatch):
    monkeypatch.undo()
    results = study(SCENE, snr_db=[10, -9], subarray_size=[4, 6], seeds=2)
    loud, _, faint, _ = results.summary
    assert faint["answered_percent"] < loud["answered_percent"] == 100
    assert {"rmse_deg", "bound_deg", "answered_percent"} <= set(str(results).split())
    errors, answered, _ = results.plot(tmp_path / "plot.png").axes
    assert [list(each.get_ydata()) for each in [*errors.lines[:2], answered.lines[0]]] == [
        [faint[key], loud[key]] for key in ("rmse_deg", "bound_deg", "answered_percent")
    ]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("cluster", [False, True], ids=["cores", "dask"])
def test_a_closure_in_a_script_with_no_main_guard_runs_in_other_processes(cluster):
    Path("notebook.py").write_text(NOTEBOOK)

    def run(address):
        command = [sys.executable, "notebook.py", address]
        return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    if not cluster:
        assert run("") == bound([0, 1, 2, 3])
        return
    only_loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with pytest.importorskip("distributed").LocalCluster(n_workers=1, **only_loopback) as dask:
        assert run(dask.scheduler_address) == bound([0, 1, 2, 3])


def test_a_function_resumes_until_its_code_or_a_value_that_it_uses_changes():
    def cell(text, name):
        exec(compile(text, name, "exec"), names := {"__name__": "__main__"})
        return names["choose"]

    text = "last = 3\ndef helper(): return [0, 1, 2]\ndef choose(problem): return helper() + [last]"
    assert resumed(cell(text, "cell 1")) == (bound([0, 1, 2, 3]), 1)
    assert resumed(cell("\n" + text, "cell 2")) == (bound([0, 1, 2, 3]), 0)
    assert resumed(cell(text.replace("3", "7"), "cell 1")) == (bound([0, 1, 2, 7]), 1)
    assert resumed(cell(text.replace("2]", "5]"), "cell 1")) == (bound([0, 1, 3, 5]), 1)
    assert len(Path("out/runs.csv").read_text().splitlines()) == 2


def test_an_edit_to_a_module_counts_even_where_a_short_trial_would_not_show_it(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    text = "def pick(size): return [0, 1, 2, 3] if size == 4 else [0, 1, 2, 3, {}]"
    Path("my_selector.py").write_text(text.format(4))
    module = importlib.import_module("my_selector")

    def choose(problem):
        return module.pick(problem.size)

    assert [resumed(choose, subarray_size=[4, 5])[1] for _ in range(2)] == [2, 0]
    Path("my_selector.py").write_text(text.format(7))
    importlib.reload(module)
    assert resumed(choose, subarray_size=[4, 5])[1] == 2
    del sys.modules["my_selector"]


def test_a_change_to_a_file_that_the_function_reads_counts():
    for elements in ([0, 1, 2, 3], [0, 1, 2, 7]):
        np.save("elements.npy", elements)
        assert resumed(lambda problem: np.load("elements.npy"), subarray_size=[8, 4])[1] == 2


def test_a_function_that_cannot_be_pickled_runs_here_and_is_never_taken_as_unchanged():
    lock = threading.Lock()

    def choose(problem):
        with lock:
            return [0, 1, 2, 3]

    assert [resumed(choose)[1] for _ in range(2)] == [1, 1]
    with pytest.raises(ConfigError, match=r"choose cannot be sent.*workers=1"):
        study(SCENE, selectors=choose, workers=2)


def test_a_released_study_can_be_widened():
    shutil.copytree(ROOT / "tests/released/0.1.0", ".", dirs_exist_ok=True)
    before = list(csv.DictReader(Path("study/runs.csv").read_text().splitlines()))
    for _ in range(2):
        study("scenario.toml", snr_db=[5, 15, 25], seeds=2, out="study")
    after = list(csv.DictReader(Path("study/runs.csv").read_text().splitlines()))
    assert [bool(row["best_bound_deg"]) for row in after] == [False] * 4 + [True] * 2
    assert all(old.items() <= new.items() for old, new in zip(before, after, strict=False))


def test_the_command_gives_the_librarys_numbers_and_finds_files_beside_its_own():
    Path("in").mkdir()
    Path("in/radar.json").write_text(Scenario.parse(SCENE).radar.model_dump_json())
    Path("in/study.toml").write_text(
        'seeds = 2\n[scenario]\nradar = "radar.json"\nscans = 20\n'
        "targets = [{ azimuth_deg = 70, snr_db = 10 }]"
    )
    assert cli("sweep", "in/study.toml", "--workers", 1, "--json") == study(SCENE, seeds=2).summary
    assert "answered" in cli("sweep", "in/study.toml")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"selectors": [lambda problem: [0, 1, 2, 3]]}, "cannot be a label"),
        ({"selectors": {"=1+1": "greedy"}}, "cannot be a label"),
        ({"selectors": {"mine": 3}}, "a name or a function"),
        ({"subarray_size": [4, 9]}, "9 is more than the array's 8"),
        ({"snr_db": [0, float("nan")]}, r"snr_db\[1\]"),
        ({"snr_db": range(1000), "seeds": 101}, "the limit is 100,000"),
        ({"workers": 0}, "workers"),
        ({"scenario": SCENE | {"scan": 3}}, r"scenario.scan: unknown key \(did you mean scans"),
        ({"scenario": SCENE | {"radar": "absent.json"}}, "radar: absent.json: No such file"),
    ],
)
def test_a_bad_study_names_its_cause(keys, cause):
    with pytest.raises(ConfigError, match=cause):
        study(**{"scenario": SCENE} | keys)


def test_on_the_ring_of_patches_the_example_finds_the_lit_side():
    results = runpy.run_path(str(ROOT / "examples/patch_ring_study.py"))["results"]
    for row in results.summary:
        if row["snr_db"] >= 5 and row["selector"] == "auto":
            assert row["rmse_deg"] < 1.15 * row["best_bound_deg"]
            assert (row["answered_percent"], row["gross_percent"]) == (100, 0)


@pytest.mark.parametrize("name", cogradar_simulator.__all__)
def test_help_explains_each_public_name_and_its_fields(name):
    named = getattr(cogradar_simulator, name)
    fields = getattr(named, "model_fields", None) or getattr(named, "__dataclass_fields__", {})
    assert len(named.__doc__) > 30
    assert [field for field in fields if field not in named.__doc__ + "version"] == []
