"""No Docker engine is needed: the image's steps and the compose commands run as plain processes."""

import json
import os
import re
import socket
import socketserver
import struct
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from pytest import approx

from cogradar_simulator import RadarClient, ServiceError
from programs import TOKEN, answers, eventually, free_port, missing, serving, started, tool
from scenes import UCA, azimuths, ring, samples

ROOT = Path(__file__).parents[2]
DOCKERFILE = (ROOT / "docker/Dockerfile").read_text()


@pytest.fixture(scope="module")
def services():
    command = [tool("docker-compose"), "--profile", "*", "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, cwd=ROOT / "docker"))["services"]


def test_compose_publishes_on_loopback_only_and_holds_no_token(services):
    assert {name for name, each in services.items() if "profiles" not in each} == {
        "service",
        "simulator",
    }
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", [])} == {
        "127.0.0.1"
    }
    assert not any("COGRADAR_TOKEN" in each.get("environment", {}) for each in services.values())


def test_compose_restarts_all_but_the_benchmark_and_writes_only_to_volumes(services):
    assert {name for name, each in services.items() if each["restart"] == "no"} == {"bench"}
    assert all(each["read_only"] for each in services.values() if "build" in each)
    volumes = tuple(json.loads(re.search(r"VOLUME (.*)", DOCKERFILE)[1]))
    written = re.findall(r'(?:DIR=|"--token-file", ")([/\w]+)', DOCKERFILE)
    assert len(written) == 3
    assert all(path.startswith(volumes) for path in written)


class NameServer(socketserver.BaseRequestHandler):
    """Stands in for Docker's DNS: it answers with an address from `server.addresses`."""

    def handle(self):
        query, channel = self.request
        address = self.server.addresses[query[13 : 13 + query[12]].decode()]
        record = struct.pack(">HHHIH", 0xC00C, 1, 1, 600, 4) + socket.inet_aton(address)
        header = query[:2] + struct.pack(">5H", 0x8180, 1, 1, 0, 0)
        channel.sendto(header + query[12:] + record, self.client_address)


@contextmanager
def proxy(folder, *replicas):
    """nginx with the project's file. Yields its port, and the addresses that its DNS gives."""
    version = subprocess.run([tool("nginx"), "-v"], capture_output=True, text=True).stderr
    if tuple(map(int, re.findall(r"\d+", version)[:3])) < (1, 27, 3):
        missing("nginx 1.27.3")
    with socketserver.UDPServer(("127.0.0.1", 0), NameServer) as dns:
        dns.addresses, port = dict.fromkeys(["replica-a", "replica-b"], "127.0.0.1"), free_port()
        threading.Thread(target=dns.serve_forever, daemon=True).start()
        site = (ROOT / "docker/nginx.conf").read_text()
        site = site.replace("listen 8080", f"listen 127.0.0.1:{port}")
        site = site.replace("127.0.0.11", f"127.0.0.1:{dns.server_address[1]}")
        for name, replica in zip(dns.addresses, replicas, strict=True):
            site = site.replace(f"{name}:8000", f"{name}:{httpx.URL(replica.url).port}")
        folders = "".join(
            f"{kind}_temp_path {folder};"
            for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (config := folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {folder}/pid; error_log {folder}/log warn; "
            f"user {folder.owner()} {folder.group()}; events {{}} http {{ {folders} {site} }}"
        )
        try:
            with started(tool("nginx"), "-c", config, "-e", folder / "log"):
                eventually(lambda: answers(f"http://127.0.0.1:{port}/healthz"))
                yield port, dns.addresses
        finally:
            dns.shutdown()


def test_nginx_spools_no_scan_refuses_a_huge_one_and_follows_a_replica_that_moves(tmp_path, rng):
    with serving() as first, proxy(tmp_path, first, first) as (port, addresses):
        with RadarClient("a", f"127.0.0.1:{port}", "rest") as client:
            client.configure(UCA)
            decision = client.step(samples(rng, ring(), [(108, 10)], 5000))
            assert azimuths(decision) == [approx(108, abs=0.1)]
            assert "temporary file" not in (tmp_path / "log").read_text()
            with pytest.raises(ServiceError) as refusal:
                client.step({"iq": bytes(34 * 2**20)})
            assert refusal.value.code == "too_large"
        first.kill()
        with serving("--host", "127.0.0.2", port=httpx.URL(first.url).port):
            addresses.update(dict.fromkeys(addresses, "127.0.0.2"))
            eventually(lambda: answers(f"http://127.0.0.1:{port}/healthz"), 30)


def test_nginx_keeps_a_radar_on_one_replica_and_survives_losing_it(tmp_path, rng):
    token = {"COGRADAR_TOKEN": TOKEN}
    with (
        serving(**token) as first,
        serving(**token) as second,
        proxy(tmp_path, first, second) as (port, _),
    ):
        clients = [
            RadarClient(f"r{n}", f"127.0.0.1:{port}", ("ws", "rest")[n % 2], token=TOKEN)
            for n in range(24)
        ]
        commands = [client.configure(UCA).next for client in clients]

        def everyone_scans():
            decisions = [
                client.step(samples(rng, ring(), [(108, 10)])[command.elements])
                for client, command in zip(clients, commands, strict=True)
            ]
            commands[:] = [decision.next for decision in decisions]
            return decisions

        everyone_scans()
        listing = httpx.get(
            f"{first.url}/v1/radars", headers=clients[0].address.headers, trust_env=False
        )
        on_first = {radar["name"] for radar in listing.json()}
        assert 0 < len(on_first) < 24
        assert not any(client.gaps for client in clients)
        first.kill()
        everyone_scans()
        assert all(azimuths(each) == [approx(108, abs=0.5)] for each in everyone_scans())
        assert {client.address.name for client in clients if client.gaps} == on_first
        for client in clients:
            client.close()


@pytest.mark.install
def test_the_images_steps_and_the_compose_commands_in_a_clean_venv(tmp_path, services):
    venv, port = tmp_path / "venv", free_port()
    places = {
        "/opt/cogradar": venv,
        "/run/cogradar": tmp_path,
        "0.0.0.0": "127.0.0.1",
        "service:": "127.0.0.1:",
        "8000": port,
        "python -m": f"{sys.executable} -m",
    }

    def here(text):
        return re.sub("|".join(map(re.escape, places)), lambda found: str(places[found[0]]), text)

    source = tmp_path / "source"
    subprocess.run(["git", "clone", "-q", ROOT, source], check=True)
    for step in re.findall(r"(?m)^RUN (?!useradd)(.*)", DOCKERFILE):
        subprocess.run(here(step), shell=True, cwd=source, check=True)
    assert not list(venv.glob("lib/*/site-packages/torch"))

    cogradar, variables = (
        venv / "bin/cogradar",
        {"COGRADAR_TOKEN_FILE": here("/run/cogradar/token")},
    )
    probe, serve = (json.loads(here(each)) for each in re.findall(r"CMD (\[.*\])", DOCKERFILE))
    probe[0] = venv / "bin/python"
    assert subprocess.run(probe, capture_output=True).returncode
    with started(cogradar, *serve, cwd=tmp_path):
        eventually(lambda: not subprocess.run(probe, capture_output=True).returncode)
        assert answers(f"http://127.0.0.1:{port}/static/vendor/uplot/uPlot.esm.js")
        with started(
            cogradar, *map(here, services["simulator"]["command"]), **variables
        ) as simulator:
            assert any("mean loss" in line for line in simulator.stdout)
        with started(cogradar, *map(here, services["bench"]["command"]), **variables) as bench:
            assert bench.communicate(timeout=120)[0].count(" 0 lost") == 2

    again = [
        venv / "bin/pip",
        "install",
        "-q",
        "--no-deps",
        "--force-reinstall",
        f"git+file://{ROOT}",
    ]
    subprocess.run(again, check=True)
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "numba")}
    result = json.loads(
        subprocess.check_output([cogradar, "demo", "--json"], cwd=tmp_path, env=env)
    )
    assert result["gross_errors"] == result["unanswered"] == 0
