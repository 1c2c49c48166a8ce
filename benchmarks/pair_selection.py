"""What each way of choosing transmitters and receivers loses to exhaustive search.

    python benchmarks/pair_selection.py [--scenes 100] [--seed 0] [--times]

Receivers stand half a wavelength apart on a line, and transmitters one receive aperture apart, so
that the whole virtual array is a filled line. The scenes are known, with directions from 30° to
150°. The loss is the mean in dB of the loop's own criterion: the bound with its penalty for false
lobes, or the SINR. "Separate" gives each side its exhaustive optimum while the other runs whole.
"""

import argparse
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from cogradar import RadarConfig
from cogradar.messages.switch import Switch, all_subarrays
from cogradar.selection.criteria import first_best
from cogradar.selection.scoring import Forecast

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from pairs import PairChooser

SIZES = [(2, 4, 4, 8), (3, 6, 6, 16)]
"""Kt of Mt transmitters and K of M receivers."""
WAVEFORM = {
    "kind": "fmcw", "carrier_hz": 77e9, "slope_hz_per_s": 30e12, "sample_rate_hz": 10e6,
    "samples": 256, "chirps": 64, "chirp_period_s": 60e-6,
}  # fmt: skip
SELECTORS = {
    "`auto`": {},
    "`any-array`": {"selector": "any-array"},
    "The same, unchecked": {"selector": "any-array", "search_margin_db": 1e9},
    "`greedy`": {"selector": "greedy"},
    "`random`": {"selector": "random"},
    "`exhaustive`": {"selector": "exhaustive"},
}


def radar(sending, transmitters, size, elements, **keys):
    line = {"kind": "ula", "elements": transmitters, "spacing_wavelengths": elements / 2}
    config = {
        "array": {"kind": "ula", "elements": elements},
        "subarray_size": size,
        "task": {"kind": "doa"},
        "transmit": {"array": line, "subarray_size": sending},
        "waveform": WAVEFORM,
    }
    return RadarConfig.parse(config | keys)


def directions(rng, count):
    return np.radians(rng.uniform([30, 0], [150, 0], (count, 2)))


def powers(rng, count, low, high):
    return 10 ** (rng.uniform(low, high, count) / 10)


def one_target(rng):
    """Of 8 to 25 dB on one virtual element, after integration; so are all the echoes."""
    return Forecast(directions(rng, 1), powers(rng, 1, 8, 25), [0]), None


def five_targets(rng):
    return Forecast(directions(rng, 5), powers(rng, 5, 8, 25), range(5)), None


def two_in_a_cell(rng):
    """1° to 15° apart."""
    both = directions(rng, 1) + np.radians([[0, 0], [rng.uniform(1, 15), 0]])
    return Forecast(both, powers(rng, 2, 8, 25), [0, 1], [0, 0]), None


def a_target_and_two_jammers(rng):
    """The jammers have 10 to 30 dB."""
    jammers = {"jammers": directions(rng, 2), "jnr": powers(rng, 2, 10, 30)}
    return Forecast(directions(rng, 1), powers(rng, 1, 8, 25), [0], **jammers), None


def beamform(rng):
    """Against one jammer and three echoes."""
    jammers = {"jammers": directions(rng, 1), "jnr": powers(rng, 1, 10, 30)}
    scene = Forecast(directions(rng, 3), powers(rng, 3, 8, 25), [], **jammers)
    return scene, tuple(directions(rng, 1)[0])


def separate(criterion, sending, transmitters, size, elements):
    inward = all_subarrays(Switch.wired(elements, size)).astype(int)
    outward = elements + all_subarrays(Switch.wired(transmitters, sending)).astype(int)

    def best(own, other):
        pairs = np.hstack([own, np.tile(other, (len(own), 1))])
        return own[first_best(criterion(pairs, guarded=False))]

    everyone = np.arange(elements + transmitters)
    return np.append(best(inward, everyone[elements:]), best(outward, everyone[:elements]))


def measure(sizes, kind, choosers, scenes, rng):
    """Mean losses by method, the share of choices that were the network's own, and median ms."""
    auto, costs, own, times = choosers["`auto`"], [], [], []
    for _ in range(scenes):
        scene, look = kind(rng)
        criterion, pairs, clock = auto.scorer.criterion(scene, look, 1), {}, [time.process_time()]
        for name, chooser in choosers.items():
            pairs[name] = chooser.choose(scene, look=look)
            clock.append(time.process_time())
        chosen = [auto.joined(pair) for pair in pairs.values()]
        chosen.insert(-2, separate(criterion, *sizes))
        costs.append([criterion(pair[None])[0] for pair in chosen])
        own.append(pairs["`any-array`"].selector == "any-array")
        times.append(np.diff(clock))
    losses = np.mean(costs, axis=0)
    return losses[:-1] - losses[-1], np.mean(own), 1e3 * np.median(times, axis=0)


def gross_errors(antennas, pair, scene, seed, trials=200):
    """The share of frames on which a search over every angle and fold ends on a false lobe."""
    grid = np.radians(np.arange(0, 180, 0.1))[:, None] * [1, 0]

    def virtual(directions):
        sent = antennas.transmit.steering(directions)[pair.transmitters]
        return sent[:, None] * antennas.receive.steering(directions)[pair.elements]

    echo, rng = np.sqrt(scene.snr) * virtual(scene.directions), np.random.default_rng(seed)
    frames = echo + rng.normal(0, np.sqrt(0.5), (*echo.shape[:2], trials, 2)) @ [1, 1j]
    beams = np.fft.fft(frames.mT @ virtual(grid).conj(), axis=0)  # [folds, trials, angles]
    fold, found = np.divmod(np.hstack(abs(beams)).argmax(axis=1), len(grid))
    miss = abs(np.cos(grid[found, 0]) - np.cos(scene.directions[0, 0]))
    aperture = np.ptp(antennas.transmit.positions) + np.ptp(antennas.receive.positions)
    return np.mean((fold > 0) | (miss > 0.5 / aperture))


def false_lobes(chooser, title, scenes, seed):
    """One target: what the guard saves, and what it costs. Both pairs get the same noise."""
    heads = "Gross errors: least bound | Gross errors: `auto` | Bound on RMSE, over the least"
    print(f"\n| {title} | {heads} |\n" + "|---" * 4 + "|")
    for snr_db in (3, 6, 9, 12, 15):
        rng, rows = np.random.default_rng(seed), []
        for trial in range(scenes):
            scene = Forecast(directions(rng, 1), np.array([10 ** (snr_db / 10)]), [0])
            pairs = [chooser.choose(each) for each in (replace(scene, snr=scene.snr * 1e9), scene)]
            least, own = (chooser.cost_db(scene, pair) for pair in pairs)
            errors = [gross_errors(chooser.antennas, pair, scene, [seed, trial]) for pair in pairs]
            rows.append([*errors, 10 ** ((own - least) / 20)])
        print("| {} dB | {:.1%} | {:.1%} | {:.3f} |".format(snr_db, *np.mean(rows, axis=0)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scenes", type=int, default=100, help="of each kind")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--times", action="store_true", help="print each choice's time too")
    options = parser.parse_args()
    methods = [*SELECTORS][:-1]
    methods.insert(-1, "Separate")
    for sizes in SIZES:
        choosers = {n: PairChooser(radar(*sizes, **keys)) for n, keys in SELECTORS.items()}
        title = "{} of {} × {} of {}".format(*sizes)
        print(f"\n| {title} | {' | '.join(methods)} | Network's own |\n" + "|---" * 8 + "|")
        for kind in (one_target, five_targets, two_in_a_cell, a_target_and_two_jammers, beamform):
            rng = np.random.default_rng(options.seed)
            losses, own, times = measure(sizes, kind, choosers, options.scenes, rng)
            name = kind.__name__.replace("_", " ").capitalize()
            print(f"| {name} | {' | '.join(f'{loss:.3f}' for loss in losses)} | {own:.0%} |")
            if options.times:
                print("  ms:", *(f"{n} {ms:.2f};" for n, ms in zip(choosers, times, strict=True)))
        false_lobes(choosers["`auto`"], title, max(options.scenes // 5, 1), options.seed)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
