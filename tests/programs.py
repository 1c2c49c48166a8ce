"""Running the command, and other programs, from tests."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import pytest
from typer.testing import CliRunner

from cogradar_cli.main import app

COGRADAR = [sys.executable, "-m", "cogradar_cli"]
TOKEN = "a-token-for-the-tests"


def cli(*words):
    """In this process, so a refusal is raised. Returns the output, parsed if it is JSON."""
    result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in words else result.stdout


def refusal(*words, **options):
    """In a process of its own. Returns what it printed, which must end in one line of refusal."""
    command = [*COGRADAR, *map(str, words)]
    run = subprocess.run(command, capture_output=True, text=True, timeout=90, **options)
    assert (run.returncode, run.stdout) == (1, ""), run.stderr
    assert run.stderr.splitlines()[-1].startswith("cogradar: "), run.stderr
    return run.stderr


def missing(what):
    (pytest.fail if os.environ.get("REQUIRE_TOOLS") else pytest.skip)(f"{what} is missing")


def tool(name):
    return shutil.which(name) or missing(name)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.HTTPError:
        return False


@contextmanager
def started(*command, cwd=None, **variables):
    """A process whose two outputs are joined. It is ended afterwards."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    env = os.environ | variables
    with subprocess.Popen(list(map(str, command)), cwd=cwd, env=env, **pipes) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def serving(*flags, port=0, **variables):
    with started(*COGRADAR, "serve", "--port", port, *flags, **variables) as process:
        process.url = process.stdout.readline().split()[3].rstrip(",")
        eventually(lambda: answers(f"{process.url}/readyz"))
        yield process
