"""Choosing transmitters and receivers, against the whole virtual array in plain numpy."""

import itertools

import numpy as np
import pytest
from pytest import approx

from cogradar import ConfigError, ModelError, RadarConfig
from cogradar.selection.scoring import Forecast
from pairs import Pair, PairChooser
from scenes import interference, line, noise, wave

WAVEFORM = {
    "kind": "fmcw", "carrier_hz": 77e9, "slope_hz_per_s": 30e12, "sample_rate_hz": 10e6,
    "samples": 256, "chirps": 64, "chirp_period_s": 60e-6,
}  # fmt: skip
TX, RX = line(4, 4), line(8)
PAIRS = [
    Pair(list(sending), list(hearing), "")
    for sending in itertools.combinations(range(4), 2)
    for hearing in itertools.combinations(range(8), 4)
]


def chooser(tx=TX, rx=RX, sizes=(2, 4), transmit=None, function=None, **keys):
    tx, rx = ({"kind": "custom", "positions_wavelengths": each.tolist()} for each in (tx, rx))
    config = {"array": rx, "subarray_size": sizes[1], "task": {"kind": "doa"}, "waveform": WAVEFORM}
    config["transmit"] = {"array": tx, "subarray_size": sizes[0]} | (transmit or {})
    return PairChooser(RadarConfig.parse(config | keys), function)


def scene(echoes, targets=(0,), cells=None, jammers=()):
    """`echoes` and `jammers` are (azimuth, dB), or (azimuth, elevation, dB)."""

    def split(sources):
        directions = np.radians([(*each[:-1], 0)[:2] for each in sources]).reshape(-1, 2)
        return directions, np.array([10 ** (each[-1] / 10) for each in sources])

    return Forecast(*split(echoes), targets, cells, *split(jammers))


def virtual(pair, *direction, tx=TX, rx=RX):
    return np.kron(wave(tx, *direction)[pair.transmitters], wave(rx, *direction)[pair.elements])


def disturbance(pair, jammers):
    """A jammer is independent from turn to turn."""
    return np.kron(np.eye(len(pair.transmitters)), interference(RX[pair.elements], jammers))


def bounds(pair, echoes, jammers=()):
    """Stoica and Nehorai's bound in rad² for echoes of one cell, on the whitened virtual array."""
    whiten = np.linalg.inv(np.linalg.cholesky(disturbance(pair, jammers)))
    a, ahead, behind = (
        whiten @ np.column_stack([virtual(pair, azimuth + step) for azimuth, _ in echoes])
        for step in (0, 1e-4, -1e-4)
    )
    d, p = (ahead - behind) / np.radians(2e-4), np.diag([10 ** (db / 10) for _, db in echoes])
    u = p @ a.conj().T @ np.linalg.solve(a @ p @ a.conj().T + np.eye(len(a)), a) @ p
    across = d - a @ np.linalg.pinv(a) @ d
    return np.linalg.inv(2 * (d.conj().T @ across * u.T).real).diagonal()


def lobes(pair, truth, directions, jammers=(), **sides):
    """ρ² [folds, directions] with the echo from `truth`, and that echo's squared length."""
    turns = len(pair.transmitters)
    inverse = np.linalg.inv(disturbance(pair, jammers))
    own = virtual(pair, *truth, **sides)
    grid = np.array([virtual(pair, *each, **sides) for each in directions])
    ramps = np.exp(2j * np.pi * np.outer(range(turns), range(turns)) / turns)
    others = grid * ramps.repeat(len(pair.elements), axis=1)[:, None]
    length, lengths = (own.conj() @ inverse @ own).real, np.vecdot(others, others @ inverse.T).real
    return abs(others.conj() @ inverse @ own) ** 2 / (length * lengths), length


@pytest.mark.parametrize("jammers", [(), ((50, 25), (120, 15))])
def test_the_bound_is_that_of_the_virtual_array_summed_over_cells(jammers):
    echoes, pair = [(70, 12), (100, 20), (73, 15), (40, 0)], Pair([3, 1], [0, 2, 3, 7], "")
    expected = bounds(pair, echoes[::2], jammers)[0] + bounds(pair, echoes[1:2], jammers)[0]
    cost = chooser().cost_db(scene(echoes, [0, 1], [5, 2, 5, 9], jammers), pair)
    assert cost == approx(10 * np.log10(expected), abs=1e-4)


def test_beamforming_takes_the_pair_with_the_best_sinr():
    echoes, jammers = [(93, 20), (60, 25)], [(80, 30)]

    def sinr(pair):
        a, b = (
            virtual(pair, 90),
            np.array([virtual(pair, az) * 10 ** (db / 20) for az, db in echoes]),
        )
        return (a.conj() @ np.linalg.solve(disturbance(pair, jammers) + b.T @ b.conj(), a)).real

    picker, given, look = chooser(), scene(echoes, [], jammers=jammers), (np.pi / 2, 0.0)
    pair = picker.choose(given, look=look)
    assert sinr(pair) == approx(max(map(sinr, PAIRS)))
    assert picker.cost_db(given, pair, look) == approx(-10 * np.log10(sinr(pair)))


def test_strong_targets_get_the_pair_with_the_least_bound():
    echoes = [(80, 45), (83, 45)]
    pair = chooser().choose(scene(echoes, [0, 1], [0, 0]))
    assert bounds(pair, echoes).sum() == approx(min(bounds(p, echoes).sum() for p in PAIRS))


@pytest.mark.parametrize("jammers", [(), ((55, 20),)])
@pytest.mark.parametrize("pair", [PAIRS[140], PAIRS[175], Pair([0, 3, 1, 2], [0, 1, 6, 7], "")])
def test_the_evidence_is_that_of_the_worst_lobe_on_a_dense_grid(pair, jammers):
    azimuths = np.arange(0, 180, 0.05)
    power, length = lobes(pair, (70,), azimuths[:, None], jammers)
    peaks = np.pad((power[0, 1:-1] >= power[0, 2:]) & (power[0, 1:-1] >= power[0, :-2]), 1)
    worst, gain = (
        max(power[1:].max(), power[0, peaks & (abs(azimuths - 70) > 1)].max()),
        10 * length,
    )
    evidence = chooser().evidence(scene([(70, 10)], jammers=jammers), pair)
    assert evidence == approx(gain**2 / (1 + gain) * (1 - worst), abs=2e-3 * gain)


def test_crossed_arrays_confuse_a_fold_with_elevation_unless_the_transmitters_are_uneven():
    upright = np.outer([0, 0.5, 1, 2.5, 3], [0, 0, 1])
    view = {"azimuth_deg": [30, 150], "elevation_deg": [-60, 60]}
    picker, given = chooser(upright, sizes=(3, 4), field_of_view=view), scene([(80, 5, 20)])
    assert picker.evidence(given, Pair([0, 1, 2], [0, 1, 4, 6], "")) < 3
    pair = picker.choose(given)
    power, length = lobes(pair, (80, 5), [(80, el) for el in np.arange(-60, 60, 0.1)], tx=upright)
    assert picker.evidence(given, pair) > 20
    assert 100 * length * (1 - power[1:].max()) > 20


def test_a_faint_target_gets_a_pair_with_fewer_gross_errors_at_nearly_the_least_bound(rng):
    sides, azimuths = {"tx": line(6, 8), "rx": line(16)}, np.arange(0, 180, 0.1)

    def gross_errors(pair):
        """Of a search over all angles and folds, with no track to lean on."""
        grid = np.array([virtual(pair, azimuth, **sides) for azimuth in azimuths])
        frames = 2**0.5 * virtual(pair, 70, **sides) + noise(rng, 1500, 18)
        ramps = np.exp(2j * np.pi * np.outer(range(3), range(3)) / 3).repeat(6, axis=1)
        found = abs(frames @ np.vstack(grid * ramps[:, None]).conj().T).argmax(axis=1)
        return np.mean((found >= len(grid)) | (abs(azimuths[found % len(grid)] - 70) > 0.5))

    picker, faint = chooser(**sides, sizes=(3, 6), selector="greedy"), scene([(70, 3)])
    pair, least = picker.choose(faint), Pair([0, 1, 5], [0, 1, 2, 13, 14, 15], "")
    assert gross_errors(pair) < 0.6 * gross_errors(least)
    assert picker.cost_db(faint, pair) - picker.cost_db(faint, least) < 0.5


@pytest.mark.parametrize("snr_db", [10, 20, 30])
def test_two_by_two_is_never_wholly_ambiguous(snr_db):
    azimuths = np.arange(0, 180, 0.02)
    pair = chooser(sizes=(2, 2)).choose(scene([(70, snr_db)]))
    power = lobes(pair, (70,), azimuths[:, None])[0]
    assert max(power[1].max(), power[0, abs(azimuths - 70) > 1].max()) < 0.998


@pytest.mark.parametrize("count", [4, 5])
def test_the_firing_order_is_the_best_of_all(count):
    tx, azimuths = line(count, 2), np.arange(0, 180, 0.5)[:, None]

    def worst(order):
        return lobes(Pair(list(order), [0, 1, 2, 3], ""), (90,), azimuths, tx=tx)[0][1:].max()

    order = chooser(tx, line(4)).scorer.grid.firing_order(range(count))
    orders = [(0, *rest) for rest in itertools.permutations(range(1, count))]
    assert worst(order) == approx(min(map(worst, orders)), abs=0.005)
    assert worst(order) < 0.8 * worst(range(count))


@pytest.mark.parametrize("look", [None, (1.5, 0.0)])
@pytest.mark.parametrize(
    "selector", ["auto", "exhaustive", "greedy", "random", "fixed", "any-array"]
)
def test_every_selector_obeys_both_switches_and_avoids_the_dead(selector, look):
    switch = {"always_on": [3], "never_on": [0], "groups": [[6, 7]]}
    picker = chooser(transmit={"switch": {"never_on": [3]}}, switch=switch, selector=selector)
    given = scene([(70, 15), (100, 20)], jammers=[(40, 20)])
    pair = picker.choose(given, None, frozenset({7}), look)
    assert len(set(pair.transmitters) & {0, 1, 2}) == len(pair.transmitters) == 2
    assert len(set(pair.elements) & {1, 2, 4, 5}) == 2
    assert {3, 6} < set(pair.elements)


def test_a_pair_is_held_until_another_is_clearly_better():
    picker = chooser()
    pair = picker.choose(scene([(70, 20)]))
    assert picker.choose(scene([(75, 20)]), pair) == pair
    poor, given = Pair([0, 1], [0, 1, 2, 3], "before"), scene([(70, 50)])
    assert picker.choose(given, poor) == picker.choose(given) != poor


def test_fixed_fires_in_the_order_given():
    keys = {"selector": "fixed", "fixed_elements": [1, 2, 4, 7]}
    pair = chooser(transmit={"fixed_elements": [3, 1]}, **keys).choose(scene([(70, 20)]))
    assert (pair.transmitters, pair.elements) == ([3, 1], [1, 2, 4, 7])


def test_beyond_quick_enumeration_the_network_proposes_and_loses_little(rng):
    sides = {"tx": line(6, 6), "rx": line(12), "sizes": (3, 6)}
    auto, exact, losses, selectors = (
        chooser(**sides),
        chooser(**sides, selector="exhaustive"),
        [],
        [],
    )
    for azimuth, jammer in rng.uniform(30, 150, (12, 2)):
        given = scene([(azimuth, 45), (azimuth + 6, 45)], [0, 1], [0, 0], [(jammer, 20)])
        pair = auto.choose(given)
        losses.append(auto.cost_db(given, pair) - auto.cost_db(given, exact.choose(given)))
        selectors.append(pair.selector)
    assert np.mean(losses) < 0.1
    assert selectors.count("any-array") > 6


def test_selectors_that_cannot_serve_say_why():
    with pytest.raises(ModelError, match="a cube has none"):
        chooser(selector="uca20-k6-cnn")
    with pytest.raises(ConfigError, match="pairs of transmitters and receivers"):
        chooser(line(12, 16), line(32), (6, 16), selector="exhaustive")


def test_a_users_function_gives_receivers_or_both_and_faces_the_check():
    seen, given = [], scene([(70, 45)], jammers=[(120, 20)])

    def mine(problem):
        seen.append(problem)
        return answer

    unchecked, answer = chooser(function=mine, verify=False), [1, 2, 3, 4]
    assert unchecked.choose(given, dead=frozenset({0})) == Pair([0, 3], [1, 2, 3, 4], "mine")
    problem, pair = seen[0], Pair([1, 2], [1, 2, 3, 4], "mine")
    assert (problem.size, problem.transmit_size, problem.available[0]) == (4, 2, 1)
    assert [(round(s.azimuth_deg), s.role) for s in problem.sources] == [
        (70, "target"),
        (120, "interferer"),
    ]
    np.testing.assert_allclose(problem.covariance, interference(RX, [(70, 45), (120, 20)]))
    expected = 10 * np.log10(bounds(pair, [(70, 45)], [(120, 20)])[0])
    assert problem.score([1, 2, 3, 4], [1, 2]) == approx(expected, abs=1e-4)

    answer = [{"transmitters": [2, 1], "elements": {4, 3, 2, 1}}]
    assert unchecked.choose(given) == pair
    assert chooser(function=mine).choose(given) == chooser().choose(given)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ([0, 1, 2], "2 transmitters and 3 receivers, not 2 and 4"),
        ({"transmitters": [0, 4], "elements": [0, 1, 2, 3]}, "to transmit, element 4"),
        ({"tx": [0, 1], "rx": [0, 1, 2, 3]}, "keys"),
        (([0, 1], [0, 1, 2, 3]), '"transmitters"'),
        ([0, 1, 2, 7], "cannot run"),
        (None, "no list"),
    ],
)
def test_a_wrong_answer_from_a_users_function_names_its_cause(answer, cause):
    with pytest.raises(ModelError, match=cause):
        chooser(function=lambda problem: answer).choose(scene([(70, 20)]), dead=frozenset({7}))


def test_a_ring_of_patches_sends_and_listens_on_its_lit_side():
    patches = {"kind": "uca", "elements": 8, "facing": "outward", "element": {"kind": "cos"}}
    pair = chooser(array=patches, sizes=(2, 3), transmit={"array": patches}).choose(
        scene([(90, 20)])
    )
    assert (pair.transmitters, pair.elements) == ([1, 3], [1, 2, 3])


def test_of_the_pairs_with_nearly_the_best_sinr_a_beam_takes_a_safe_one():
    picker, look, jammer = chooser(), (np.pi / 2, 0.0), [(np.degrees(np.arccos(0.5)), 20)]
    given = scene([(90, 15)], jammers=jammer)
    pair, costs = picker.choose(given, look=look), [picker.cost_db(given, p, look) for p in PAIRS]
    ties = [p for p, cost in zip(PAIRS, costs, strict=True) if cost < min(costs) + 1e-6]
    assert min(picker.evidence(given, each) for each in ties) < 1
    assert picker.evidence(given, pair) > 20
    assert picker.cost_db(given, pair, look) == approx(min(costs))
