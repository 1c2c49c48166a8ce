import itertools
import json
import shutil

import numpy as np
import pytest

import cogradar_models
from cogradar import ConfigError, ModelError, ModelStore, Radar, analyze
from cogradar.messages.switch import Switch, all_subarrays
from cogradar.physics.manifold import Manifold
from cogradar.selection.check import Choice, check
from cogradar.selection.covering import covering
from cogradar.selection.criteria import DirectionCriterion, SinrCriterion
from cogradar.selection.problem import Problem, Proposal, Verification
from cogradar.selection.search import exhaustive, greedy
from scenes import BEAM, UCA, ULA, interference, line, one_source_bound_deg, ring, samples, wave

SELECTORS = ["auto", "exhaustive", "greedy", "random", "fixed", "any-array", "ula12-k6-cnn"]
JAMMERS = [(50, 20), (115, 25)]


def sinr_db(rows, interferers=JAMMERS):
    look, disturbance = wave(line()[list(rows)], 90), interference(line()[list(rows)], interferers)
    return 10 * np.log10((look.conj() @ np.linalg.solve(disturbance, look)).real)


def best_sinr_db(interferers=JAMMERS):
    return max(sinr_db(rows, interferers) for rows in itertools.combinations(range(12), 6))


def sinr_criterion():
    vectors = np.column_stack([wave(line(), azimuth) for azimuth, _ in JAMMERS])
    return SinrCriterion(
        wave(line(), 90), vectors, np.array([10 ** (db / 10) for _, db in JAMMERS])
    )


def test_the_sinr_criterion_and_exhaustive_search_match_brute_force():
    criterion, switch = sinr_criterion(), Switch.wired(12, 6)
    subarrays = all_subarrays(switch)[::37]
    np.testing.assert_allclose(-criterion(subarrays), [sinr_db(rows) for rows in subarrays])
    assert sinr_db(exhaustive(criterion, switch)) == pytest.approx(best_sinr_db())


def test_no_single_swap_improves_on_greedy_search():
    found = set(greedy(sinr_criterion(), Switch.wired(12, 6)).tolist())
    swaps = [found - {out} | {new} for out in found for new in set(range(12)) - found]
    assert max(map(sinr_db, swaps)) <= sinr_db(found) + 1e-3


@pytest.mark.parametrize(("sources", "angles"), [(0, 0), (4, 0), (1, 1), (4, 1), (1, 2), (3, 2)])
def test_rank_one_updates_find_the_swap_that_brute_force_does(rng, sources, angles):
    switch = Switch.wired(24, 8, always_on=[3], never_on=[7], groups=[[0, 1, 2]])
    for _ in range(20):
        array, snr = Manifold(rng.uniform(0, 3, (24, 3))), 10 ** rng.uniform(-0.5, 3, sources)
        directions = rng.uniform(0, [6.28, 1.2], (sources + 1, 2))
        look, others = array.steering(directions)[:, 0], array.columns(directions[1:], angles)
        criterion = SinrCriterion(look, others[:, :sources], snr)
        if angles:
            criterion = DirectionCriterion(others, snr, list(range(sources))[:2])
        start = switch.highest(rng.random((1, 24)))[0]
        swaps = [[*set(start) - {out}, new] for out in start for new in set(range(24)) - set(start)]
        least = criterion(np.array(swaps)[switch.allows(np.array(swaps))]).min()
        swapped, cost = criterion.best_swap(switch, start)
        assert switch.allows(np.array([swapped, criterion.thinned(switch)])).all()
        assert cost == pytest.approx(criterion(swapped[None])[0], abs=1e-6)
        assert cost == pytest.approx(least, abs=0.02)


def test_thinning_drops_what_brute_force_would():
    rows = list(range(12))
    while len(rows) > 6:
        rows = max(([*rows[:k], *rows[k + 1 :]] for k in range(len(rows))), key=sinr_db)
    assert sinr_db(sinr_criterion().thinned(Switch.wired(12, 6))) == pytest.approx(sinr_db(rows))


@pytest.mark.parametrize("size", [3, 4, 5])
def test_sorting_finds_the_least_bound_of_all_subarrays(rng, size):
    positions = rng.uniform(0, 3, (11, 3)) * [1, 1, 0]
    columns = Manifold(positions).columns(np.radians([[37.0, 0]]), 1)
    criterion = DirectionCriterion(columns, np.array([1.0]), [0])
    everything = itertools.combinations(range(11), size)
    best = min(everything, key=lambda rows: one_source_bound_deg(positions[list(rows)], 37, 0))
    assert tuple(exhaustive(criterion, Switch.wired(11, size))) == best


@pytest.mark.parametrize("selector", SELECTORS)
class TestEverySelector:
    def decide(self, selector, gain=1.0, order=slice(None), **keys):
        data = gain * samples(np.random.default_rng(1), line(), [(90, 0), (61.3, 20)])
        scan = {"iq": data[order], "elements": np.arange(12)[order].tolist()}
        return analyze(BEAM | {"selector": selector} | keys, scan).next

    def test_names_k_different_elements(self, selector):
        command = self.decide(selector)
        assert command.elements == sorted(set(command.elements) & set(range(12)))
        assert len(command.elements) == len(command.weights) == 6
        assert command.selector == ("ula12-k6-cnn" if selector == "auto" else selector)

    def test_ignores_the_gain_and_the_order_of_rows(self, selector):
        choices = [self.decide(selector), self.decide(selector, 1e-6, slice(None, None, -1))]
        first, second = (sinr_db(each.elements, [(61.3, 20)]) for each in choices)
        assert first == pytest.approx(second, abs=0.01)

    def test_obeys_the_switch(self, selector):
        elements = set(self.decide(selector, switch={"always_on": [0], "never_on": [5]}).elements)
        assert 0 in elements
        assert 5 not in elements


@pytest.mark.parametrize("selector", SELECTORS[:3] + SELECTORS[5:6])
def test_a_subarray_holds_one_element_of_each_group(rng, selector):
    groups = [[0, 1], [2, 3], [4, 5], [6, 7], [8, 9, 10]]
    config = BEAM | {"selector": selector, "switch": {"groups": groups}}
    chosen = analyze(config, samples(rng, line(), JAMMERS)).next.elements
    best = max(sinr_db([*rows, 11]) for rows in itertools.product(*groups))
    assert [len(set(chosen) & set(group)) for group in groups] == [1] * 5
    assert sinr_db(chosen) > best - 0.2


def test_the_shipped_cnn_alone_picks_the_least_bound(rng):
    for azimuth in np.arange(3, 360, 18):
        command = analyze(
            UCA | {"selector": "uca20-k6-cnn", "verify": False},
            samples(rng, ring(), [(azimuth, 10)]),
        ).next
        across = np.argsort(ring() @ [-np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth)), 0])
        assert command.selector == "uca20-k6-cnn"
        assert command.elements == sorted([*across[:3], *across[-3:]])


def test_the_papers_cnn_by_name_keeps_the_least_bound_for_a_faint_target_too(rng):
    command = analyze(UCA | {"selector": "uca20-k6-cnn"}, samples(rng, ring(), [(108, -5)])).next
    assert (command.selector, command.elements) == ("uca20-k6-cnn", [0, 1, 2, 10, 11, 12])


def test_auto_turns_to_search_for_a_scene_beyond_the_classifier(rng):
    command = analyze(BEAM, samples(rng, line(), [(90, 0), *JAMMERS])).next
    assert command.selector == "exhaustive"
    assert sinr_db(command.elements) > best_sinr_db() - 0.1


def test_auto_asks_the_network_where_the_least_bound_has_false_lobes(rng):
    config = UCA | {"array": {"kind": "uca", "elements": 18}, "subarray_size": 4}
    loud, faint = (analyze(config, samples(rng, ring(18), [(33, db)])).next for db in (30, 0))
    assert (loud.selector, faint.selector) == ("exhaustive", "any-array")


@pytest.mark.parametrize("elements", [4, 6, 256])
def test_an_array_with_no_model_of_its_own_works_at_once(rng, elements):
    config = ULA | {
        "array": {"kind": "ula", "elements": elements},
        "subarray_size": 2 + elements // 6 * 2,
    }
    command = analyze(config, samples(rng, line(elements), [(70, 10)])).next
    half = config["subarray_size"] // 2
    ends = [*range(half), *range(elements - half, elements)]
    assert command.selector == "exhaustive"
    assert one_source_bound_deg(line(elements)[command.elements], 70, 10) < (
        1.01 * one_source_bound_deg(line(elements)[ends], 70, 10)
    )


def test_search_takes_over_from_a_poor_proposal_and_a_good_subarray_is_held():
    problem = Problem(sinr_criterion(), Switch.wired(12, 6), None, None, None)
    worst = min(itertools.combinations(range(12), 6), key=sinr_db)
    poor = Proposal(np.array([worst]), "model", Verification.SWAPS)
    choice = check(poor, problem, None, 0.2, 0.1)
    assert choice.selector == "exhaustive"
    assert sinr_db(choice.subarray) == pytest.approx(best_sinr_db())
    assert check(poor, problem, None, 0.2, 100).selector == "model"

    ranked = sorted(itertools.combinations(range(12), 6), key=sinr_db, reverse=True)
    near, far = (Choice(np.array(ranked[rank]), "old") for rank in (10, 800))
    assert check(poor, problem, near, 0.2, 0.1) is near
    assert check(poor, problem, far, 0.2, 0.1).selector == "exhaustive"


def test_a_sweep_measures_every_baseline_and_every_element():
    rulers = covering(line(), Switch.wired(12, 6))
    assert {b - a for rows in rulers for a, b in itertools.combinations(rows, 2)} == set(
        range(1, 12)
    )
    assert len(rulers) <= 3
    scattered = np.random.default_rng(0).uniform(0, 3, (10, 3))
    blocks = covering(scattered, Switch.wired(10, 4))
    assert {pair for rows in blocks for pair in itertools.combinations(rows, 2)} == set(
        itertools.combinations(range(10), 2)
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"subarray_size": 5}, "chooses 6 elements, not 5"),
        ({"array": {"kind": "uca", "elements": 20, "spacing_wavelengths": 0.4}}, "other element"),
        ({"task": BEAM["task"]}, "its task is doa"),
        ({"field_of_view": {"elevation_deg": [0, 60]}}, "field of view"),
    ],
)
def test_a_model_that_does_not_fit_is_refused_by_name(changes, cause):
    with pytest.raises(ModelError, match=f"uca20-k6-cnn does not fit.*{cause}"):
        Radar(UCA | {"selector": "uca20-k6-cnn"} | changes)


def test_too_many_subarrays_for_exhaustive_search_are_refused():
    with pytest.raises(ConfigError, match="greedy"):
        Radar(UCA | {"array": {"kind": "uca", "elements": 200}, "selector": "exhaustive"})


@pytest.mark.parametrize(
    ("suffix", "damage", "cause"),
    [
        (".onnx", lambda data: data[:-1], "checksum"),
        (".json", lambda data: data[:50], "not valid JSON"),
        (".json", lambda data: json.dumps(json.loads(data) | {"version": 2}).encode(), "version"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, suffix, damage, cause):
    for path in cogradar_models.FOLDER.glob("ula12-k6-cnn.*"):
        shutil.copy(path, tmp_path / f"mine{path.suffix}")
    assert Radar(BEAM | {"selector": "mine"}, ModelStore([tmp_path])).selector.name == "mine"
    path = tmp_path / f"mine{suffix}"
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ModelError, match=cause):
        Radar(BEAM | {"selector": "mine"}, ModelStore([tmp_path]))


def test_the_shipped_models_are_small():
    sizes = {path.stem: path.stat().st_size for path in cogradar_models.FOLDER.glob("*.onnx")}
    assert sum(sizes.values()) < 15e6
    assert sizes["any-array"] < 2e6


def test_the_subarray_allows_for_a_source_that_is_likely_but_not_sure(rng):
    problems = []
    radar = Radar(UCA, selector=lambda problem: problems.append(problem) or range(6))
    likely = 0
    for _ in range(60):
        decision = radar.analyze(samples(rng, ring(), [(40, 10), (200, -15)]))
        sure = [each for each in decision.candidates if each.confidence >= 0.9]
        assert len(problems[-1].sources) >= len(decision.targets) + len(sure)
        likely += len(sure)
    assert likely > 3
