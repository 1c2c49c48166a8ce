import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

import cogradar
from programs import started

CALLER = """
from cogradar.callee import FACTOR, offset
from cogradar.compiling import compiled

@compiled
def scaled(value: int) -> int:
    return FACTOR * value + offset()
"""
CALLEE = """
from cogradar.compiling import subroutine

FACTOR = {}

@subroutine
def offset() -> int:
    return 1
"""
COUNTING = """
from numba.core.event import install_recorder
from cogradar.caller import scaled

with install_recorder("numba:compile") as events:
    print(scaled(10), len(events.buffer) // 2)
"""
NO_ROOM = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"


@pytest.fixture
def package(tmp_path):
    (folder := tmp_path / "cogradar").mkdir()
    shutil.copytree(Path(cogradar.__file__).with_name("compiling"), folder / "compiling")
    for name in ("tables.py", "types.py"):
        shutil.copy(Path(cogradar.__file__).with_name(name), folder)
    for name, text in {"__init__": "", "caller": CALLER, "callee": CALLEE.format(2)}.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def result(package, prelude="", **variables):
    """What the kernel gives, and how many kernels had to be compiled."""
    kept = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "-c", prelude + COUNTING]
    printed = subprocess.check_output(command, cwd=package.parent, env=kept | variables)
    return [int(each) for each in printed.split()]


def test_an_edit_to_one_module_recompiles_the_kernels_that_import_it(package):
    assert [result(package), result(package)] == [[21, 2], [21, 0]]
    (package / "callee.py").write_text(CALLEE.format(3))
    assert result(package) == [31, 2]


def test_kernels_work_where_no_cache_can_be_written(package):
    assert result(package, NO_ROOM) == [21, 2]
    shutil.rmtree(blocked := package / "__pycache__")
    blocked.touch()  # A file, which stops root too.
    assert result(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == [21, 2]


def test_a_damaged_cache_is_compiled_again(package):
    result(package)
    (index,), (code,) = package.glob("_*/caller.*.nbi"), package.glob("*/callee.*.nbc")
    index.write_bytes(b"")
    code.write_bytes(code.read_bytes()[:1000])
    assert [result(package), result(package)] == [[21, 2], [21, 0]]


SCENES = f"""
import json, sys
sys.path.insert(0, {str(Path(__file__).parents[1])!r})
import numpy as np
from cogradar import Radar
from cubes import Rig, Target
from scenes import *

rng, rig = np.random.default_rng(0), Rig(samples=32, chirps=16)
"""
STEPS = """
decisions = run(Radar(UCA), rng, ring(), [[(40, 10), (200, 5)]] * 3)
decisions += run(Radar(BEAM), rng, line(), [[(90, 0), (50, 20)]] * 2)
decisions += [Radar(ULA).step(spread_samples(rng, line(), [(70, 20)], 2))]
decisions += [Radar(rig.config(2)).step(rig.cube(rng, [Target(10, 3, 70)]))]
for each in decisions:
    sources = each.targets + each.interferers
    numbers = [(s.azimuth_deg, s.snr_db, s.range_m or 0) for s in sources]
    numbers = [*np.ravel(numbers), *np.ravel(each.next.weights)]
    print(json.dumps([each.status, each.next.elements, numbers]))
"""


def test_the_step_gives_the_same_answers_in_plain_python():
    def answers(**variables):
        command = [sys.executable, "-W", "error", "-c", SCENES + STEPS]
        printed = subprocess.check_output(command, env=os.environ | variables)
        return [json.loads(each) for each in printed.splitlines()]

    compiled, plain = answers(), answers(NUMBA_DISABLE_JIT="1")
    assert [each[0] for each in compiled] == ["ok"] * 7
    assert plain == [[*words, approx(numbers, abs=1e-3)] for *words, numbers in compiled]


ENDLESS = """
import signal
signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
radar, scan = Radar(custom(line(64), 64)), spread_samples(rng, line(64), [(70, 25)], 2)
try:
    print(radar.analyze(scan).status, flush=True)
    while True:
        radar.analyze(scan)
except KeyboardInterrupt:
    pass
"""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_a_kernel_runs_gives_a_clean_end(how):
    with started(sys.executable, "-c", SCENES + ENDLESS) as program:
        assert program.stdout.readline() == "ok\n"
        with pytest.raises(subprocess.TimeoutExpired):
            program.wait(0.05)  # Nine tenths of the time then go to one kernel.
        program.send_signal(how)
        assert (program.communicate(timeout=60)[0], program.returncode) == ("", 0)
