"""How time and memory grow. Linux only, for the memory figures.

python benchmarks/scaling.py [sizes] [million] [replay]
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from cogradar import Radar
from cogradar_simulator import FrontEnd, Scenario

COGRADAR = str(Path(sys.executable).with_name("cogradar"))


def scenario(elements, size, **keys):
    radar = {
        "array": {"kind": "uca", "elements": elements},
        "subarray_size": size,
        "task": {"kind": "doa"},
    }
    return Scenario.parse({"radar": radar, "targets": [{"azimuth_deg": 108, "snr_db": 10}]} | keys)


def sizes():
    print("| M | K | Snapshots | Subarray step | Full step | Its selection |\n" + "|---" * 6 + "|")
    for elements, snapshots in itertools.product((16, 64, 256), (100, 1000)):
        still = scenario(elements, elements // 4, snapshots=snapshots)
        radar, front_end, times = Radar(still.radar), FrontEnd(still), []
        for start in range(0, 100, 5):
            radar.reset()  # So that every full scan selects.
            scans = (front_end.scan(start + n, radar.next.elements)[0] for n in range(5))
            first, *_, last = (radar.step(scan).timing_us for scan in scans)
            times.append((last.total, first.total, first.decide))
        cells = " | ".join(f"{each:.2f} ms" for each in np.median(times, axis=0) / 1e3)
        print(f"| {elements} | {elements // 4} | {snapshots} | {cells} |")


def million():
    still = scenario(20, 6)
    radar, front_end = Radar(still.radar), FrontEnd(still)
    pool = [front_end.scan(seq, list(range(20)))[0].iq for seq in range(997)]
    print("| Scans | CPU time | Resident memory |\n|---|---|---|")
    started = time.process_time()
    for seq in range(1, 10**6 + 1):
        radar.step(pool[seq % len(pool)][radar.next.elements])
        if seq in (10**4, 10**5, 10**6):
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            megabytes = pages * os.sysconf("SC_PAGE_SIZE") / 1e6
            print(f"| {seq:,} | {time.process_time() - started:.1f} s | {megabytes:.1f} MB |")


def replay():
    front_end = FrontEnd(scenario(8, 4))
    block = np.vstack([front_end.scan(seq, list(range(8)))[0].iq.T for seq in range(500)]).astype(
        "<c8"
    )
    print("| Scans | File | CPU time | Peak memory |\n|---|---|---|---|")
    for blocks in (4, 40):
        with tempfile.NamedTemporaryFile(suffix=".cf32") as file:
            for _ in range(blocks):
                file.write(block.tobytes())
            file.flush()
            command = [COGRADAR, "replay", file.name, "--array", "uca:8", "--channels", "8"]
            command += ["--layout", "interleaved"]
            child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(child.pid, 0)
            assert status == 0
            seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e3
            print(
                f"| {500 * blocks:,} | {file.tell() / 1e6:.0f} MB "
                f"| {seconds:.1f} s | {megabytes:.0f} MB |"
            )


PARTS = {part.__name__: part for part in (sizes, million, replay)}
with threadpool_limits(1):
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
        print()
