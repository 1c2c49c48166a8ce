"""How fast files are read, beside a bare read of their bytes; and `analyze` from start to end.

PYTHONPATH=tests:tests/recordings python benchmarks/reading_files.py
"""

import resource
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from test_cubes import CFG, SAVED, STREAM

from cogradar_recordings import read_cubes, read_manifold
from scenes import ring

FRAMES, SHAPE = 128, (128, 3, 4, 256)
LARGE = CFG.replace("1 64 2000", "1 256 8000").replace("frameCfg 0 2 16", "frameCfg 0 2 128")


def least_cpu_s(work):
    times = []
    for _ in range(3):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def bare(path):
    with path.open("rb", buffering=0) as file:
        while file.read(path.stat().st_size // FRAMES):
            pass


def cubes(folder):
    (cfg := folder / "large.cfg").write_text(LARGE)
    words = np.random.default_rng(0).integers(-99, 99, (FRAMES, *SHAPE, 2), np.int16)
    data = words.tobytes()
    packets = [
        struct.pack("<I", n + 1) + start.to_bytes(6, "little") + data[start : start + 1456]
        for n, start in enumerate(range(0, len(data), 1456))
    ]
    cases = {
        "two lanes.bin": (lambda path: path.write_bytes(data), {}),
        "four lanes.bin": (lambda path: path.write_bytes(data), {"lanes": 4}),
        "packets.pcap": (lambda path: path.write_bytes(SAVED["pcap"](packets)), {}),
        "int16.npy": (lambda path: np.save(path, words), {}),
        "complex64.npy": (lambda path: np.save(path, words.astype("f4").view("c8")[..., 0]), {}),
    }
    for name, (write, hints) in cases.items():
        write(path := folder / name)

        def read(path=path, hints=hints):
            for cube in read_cubes(path, chirps=cfg, board="awr1843boost", **hints):
                cube.ravel()[::256].sum()  # A mapped file is read only where it is touched.

        ours, floor = least_cpu_s(read), least_cpu_s(lambda path=path: bare(path))
        print(f"{name}: {1e3 * ours / FRAMES:.2f} ms a frame, {ours / floor:.1f} times a bare read")
        path.unlink()


def table(folder):
    """16 elements, every 2° over a hemisphere: nearly the most that a config holds."""
    az, el = np.radians(np.mgrid[0:360:2, 0:90:2].reshape(2, -1))
    response = np.exp(2j * np.pi * (np.cos(el) * [np.cos(az), np.sin(az), 0 * az]).T @ ring(16).T)
    rows, path = np.column_stack([np.degrees([az, el]).T, response.view(float)]), folder / "m.csv"
    np.savetxt(path, rows, "%.6f", ",", header="az,el" + ",re,im" * 16, comments="")
    ours = least_cpu_s(lambda: read_manifold(path, {"kind": "uca", "elements": 16}))
    floor = least_cpu_s(lambda: np.loadtxt(path, delimiter=",", skiprows=1))
    print(f"A table of {response.size:,} responses: {ours:.2f} s, {ours / floor:.1f} times loadtxt")


def commands(folder):
    np.save(folder / "a.npy", np.random.default_rng(0).normal(size=(8, 200)).view(complex) + 3)
    (folder / "a.cfg").write_text(CFG)
    (folder / "a.bin").write_bytes(STREAM)
    for words in ("a.npy --array ula:8", "a.bin a.cfg --board awr1843boost"):
        command, times = [sys.executable, "-m", "cogradar_cli", "analyze", *words.split()], []
        for _ in range(4):
            before, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.time()
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            times.append((cpu, time.time() - started))
        print("analyze {}: {:.2f} s of CPU, {:.2f} s in all".format(words, *min(times)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (cubes, table, commands):
            part(Path(scratch))
