import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cogradar

CALLER = """
from cogradar.callee import factor
from cogradar.compiling import compiled

@compiled
def scaled(value):
    return factor() * value
"""
CALLEE = "from cogradar.compiling import compiled\n@compiled\ndef factor():\n    return {}\n"


@pytest.fixture
def package(tmp_path):
    (folder := tmp_path / "cogradar").mkdir()
    shutil.copy(Path(cogradar.__file__).with_name("compiling.py"), folder)
    for name, text in {"__init__": "", "caller": CALLER, "callee": CALLEE.format(2)}.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def result(package, **variables):
    program = "from cogradar.caller import scaled; print(scaled(10), len(scaled.stats.cache_hits))"
    kept = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "-c", program]
    return subprocess.check_output(command, cwd=package.parent, env=kept | variables).split()


def test_an_edit_to_one_kernel_recompiles_those_that_call_it(package):
    assert [result(package), result(package)] == [[b"20", b"0"], [b"20", b"1"]]
    (package / "callee.py").write_text(CALLEE.format(3))
    assert result(package) == [b"30", b"0"]


def test_kernels_work_where_no_cache_can_be_written(package):
    (blocked := package / "__pycache__").touch()  # A file, which stops root too.
    assert result(package, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == [b"20", b"0"]
