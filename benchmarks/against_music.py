"""A whole `step` beside pyroomacoustics' MUSIC, on the same samples, on one thread.

    pip install pyroomacoustics && python benchmarks/against_music.py

MUSIC has a 0.1° grid, is told that there is one source, and is built once. `step` also counts the
sources, makes weights and tracks, and on a full scan runs the selector. The two take turns.
"""

import time

import numpy as np
from pyroomacoustics.doa import MUSIC
from threadpoolctl import threadpool_limits

from cogradar import Radar
from cogradar_simulator import FrontEnd, Scenario

RADAR = {"array": {"kind": "uca", "elements": 20}, "subarray_size": 6, "task": {"kind": "doa"}}
AZIMUTH_DEG, ROUNDS, SCANS = 108.03, 10, 100


def music_on(positions):
    """With a speed of 1 m/s and a bin at 1 Hz, metres are wavelengths."""
    music = MUSIC(positions[:, :2].T, fs=4, nfft=4, c=1, azimuth=np.radians(np.arange(3600) / 10))

    def locate(iq):
        bins = np.zeros((len(iq), 3, iq.shape[1]), complex)
        bins[:, 1] = iq
        music.locate_sources(bins, freq_bins=[1])
        return np.degrees(music.azimuth_recon[0])

    return locate


def timed(work, scans, before=None):
    for scan in scans:
        if before:
            before()
        started = time.perf_counter()
        azimuth = work(scan)
        yield 1e6 * (time.perf_counter() - started), azimuth - AZIMUTH_DEG


def main():
    target = {"azimuth_deg": AZIMUTH_DEG, "snr_db": 10}
    front_end = FrontEnd(Scenario.parse({"radar": RADAR, "targets": [target]}))
    radar = Radar(RADAR | {"refresh": {"every": 10**6}})
    whole = np.array([front_end.scan(n, list(range(20)))[0].iq for n in range(ROUNDS * SCANS)])
    print(
        "| Scan | MUSIC | `step` | Faster by | MUSIC's RMSE | `step`'s RMSE |\n" + "|---" * 6 + "|"
    )
    for name, rows in [("Subarray", radar.step(whole[0]).next.elements), ("Full", range(20))]:
        afresh = radar.reset if name == "Full" else None  # Or it would only hold its subarray.
        music, theirs, ours = music_on(radar.view.positions[rows]), [], []
        for scans in np.split(np.ascontiguousarray(whole[:, rows]), ROUNDS):
            if radar.next.selector == "full":  # A false alarm asked for one.
                radar.step(whole[0])
            theirs += timed(music, scans)
            ours += timed(lambda iq: radar.step(iq).targets[0].azimuth_deg, scans, afresh)
        (slow, their_errors), (quick, our_errors) = np.transpose(theirs), np.transpose(ours)
        print(
            f"| {name} | {np.median(slow):.0f} µs | {np.median(quick):.0f} µs "
            f"| {np.median(slow) / np.median(quick):.1f}× | {np.std(their_errors, mean=0):.3f}° "
            f"| {np.std(our_errors, mean=0):.3f}° |"
        )


with threadpool_limits(1):
    main()
