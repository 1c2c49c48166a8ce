import itertools

import numpy as np
import pytest
from pytest import approx

from antennas import bounds_deg, coupled, patch_ring, received, tabulated
from cogradar import ConfigError, ModelError, ModelStore, Radar, analyze
from cogradar.messages.switch import Switch
from cogradar.selection.criteria import SinrCriterion
from cogradar.selection.features import element_graph
from cogradar.selection.store import shipped_models
from cogradar_training import bayesian
from cogradar_training.any_array.train import train_any_array
from cogradar_training.course import Course
from cogradar_training.data import DataSet
from cogradar_training.labels import cover, majority_bins, merge_bins
from cogradar_training.recipe import BUILT_IN, AnyArrayRecipe, Recipe, load_recipe
from cogradar_training.resnet import resnet_50
from cogradar_training.train import train
from cogradar_training.wishart import sample_covariances
from scenes import azimuths, custom, line, noise, one_source_bound_deg, ring, samples

RADAR = {"array": {"kind": "uca", "elements": 6}, "subarray_size": 2, "task": {"kind": "doa"}}
TINY = Recipe.parse(
    {
        "name": "tiny",
        "quantise": True,
        "radar": RADAR,
        "scenes": {"snr_db": [0, 20], "snapshots": 20},
        "classes": {"directions": 60},
        "training": {"epochs": 1, "scenes_per_epoch": 6000, "batch_size": 64, "test_scenes": 50},
    }
)


def test_a_trained_model_is_seeded_learns_and_is_served(tmp_path, rng):
    card = train(TINY, tmp_path)
    assert sorted(card.classes) == [[0, 3], [1, 4], [2, 5]]
    assert card.scores[0].optimal_share > 0.9
    assert card.sha256 == train(TINY, tmp_path / "again").sha256
    assert str(BUILT_IN.parent).encode() not in (tmp_path / "tiny.onnx").read_bytes()

    decision = analyze(
        RADAR | {"verify": False}, samples(rng, ring(6), [(90, 15)]), ModelStore([tmp_path])
    )
    assert (decision.next.selector, decision.next.elements) == ("tiny", [0, 3])
    with pytest.raises(ConfigError, match="--force"):
        train(TINY, tmp_path)


def test_training_that_diverges_writes_nothing(tmp_path):
    schedule = TINY.training.changed(optimiser="sgd", learning_rate=10, scenes_per_epoch=3000)
    with pytest.raises(ModelError, match="diverged"):
        train(TINY.changed(network="deep-cnn", training=schedule), tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_small_any_array_network_trains_and_serves_another_size(tmp_path, rng):
    recipe = AnyArrayRecipe(
        network="any-array", name="small", width=8, blocks=1, heads=4, steps=5, test_scenes=1
    )
    train_any_array(recipe, tmp_path)
    config = custom(line(40), selector="small", verify=False)
    decision = analyze(config, samples(rng, line(40), [(70, 10)]), ModelStore([tmp_path]))
    assert (decision.next.selector, azimuths(decision)) == ("small", [approx(70, abs=0.1)])


def test_any_array_scores_follow_their_elements_and_ignore_phase_references(rng):
    look, interferers, order = noise(rng, 9), noise(rng, 9, 2), rng.permutation(9)
    phases = np.exp(2j * np.pi * rng.random(9))

    def scores(look, interferers):
        criterion = SinrCriterion(look[None], interferers[None], np.array([[10.0, 100]]))
        inputs = element_graph(criterion, Switch.wired(9, 4), rng)
        inputs["nodes"][..., -2:] = 0
        return shipped_models().network("any-array")(**inputs)

    shuffled = scores((phases * look)[order], (phases[:, None] * interferers)[order])
    np.testing.assert_allclose(shuffled, scores(look, interferers)[..., order], atol=1e-3)


def test_class_reduction_on_small_tables():
    losses = np.array([[0, 0, 9], [9, 0, 9], [9, 0.5, 0], [9, 9, 0]])
    assert cover(losses, 0.1).tolist() == [1, 2]
    assert [each.tolist() for each in merge_bins(losses, np.arange(4), 1)] == [[0, 3], [1, 2]]
    assert [each.tolist() for each in majority_bins(losses, np.array([0, 0, 0, 1]), 0)] == [
        [0, 1],
        [1, 2],
    ]


def test_labels_for_5_of_49_match_an_enumeration_of_all_subsets():
    radar = RADAR | {"array": {"kind": "rda", "elements": 49}, "subarray_size": 5}
    course = Course(Recipe.parse({"radar": radar, "data": {"kind": "grid"}}))
    positions, scene = course.world.view.positions, course.scenes[10:11]
    across = positions @ [-np.sin(np.radians(36)), np.cos(np.radians(36)), 0]
    last, total, squares = np.arange(49), across, across**2
    for _ in range(4):
        old, last = np.nonzero(last[:, None] < np.arange(49))
        total, squares = total[old] + across[last], squares[old] + across[last] ** 2
    label = course.table.subarrays[course.table.label(course.world, scene)[0]]
    assert len(total) == 1_906_884
    assert across[label].var() == approx((squares / 5 - (total / 5) ** 2).max())


def test_folds_never_validate_on_a_scan_that_they_train_on(rng):
    strata = np.repeat([0, 1, 2], [80, 10, 10])
    folds = list(DataSet(np.zeros(100), strata, strata).folds(5, rng))
    assert sorted(np.concatenate([validation for _, validation in folds])) == list(range(100))
    for training, validation in folds:
        assert not set(training) & set(validation)
        assert np.bincount(strata[training]).tolist() == [26] * 3


def test_resnet_50_has_its_published_size():
    assert sum(weights.numel() for weights in resnet_50(224, 1000).parameters()) == 25_557_032


@pytest.mark.parametrize("bound", bayesian.BOUNDS.values())
class TestBayesianBounds:
    ROWS = line()[[0, 1, 8, 9]]

    def test_reaches_the_crb_at_high_snr_and_the_prior_at_low(self, bound):
        crb = np.radians(one_source_bound_deg(self.ROWS, 90, 10)) ** 2
        assert bound(self.ROWS[:, 0], 10, 100) == approx(crb, rel=0.01)
        assert bound(self.ROWS[:, 0], 1e-6, 100) == approx(1 / 9, rel=0.01)

    def test_lies_between_the_crb_and_the_best_estimator_at_the_threshold(self, bound, rng):
        snr, grid, truth = 0.05, np.linspace(-1.6, 1.6, 1601), rng.normal(0, 1 / 3, 1500)
        waves = np.exp(2j * np.pi * truth[:, None] * self.ROWS[:, 0])[..., None]
        data = np.sqrt(snr) * waves * noise(rng, 1500, 1, 100) + noise(rng, 1500, 4, 100)
        beams = np.exp(2j * np.pi * np.outer(self.ROWS[:, 0], grid))
        power = np.einsum("kg,tkg->tg", beams.conj(), data @ data.conj().mT @ beams).real
        log_posterior = snr / (1 + 4 * snr) * power - 4.5 * grid**2
        posterior = np.exp(log_posterior - log_posterior.max(axis=1, keepdims=True))
        error = np.mean((posterior @ grid / posterior.sum(axis=1) - truth) ** 2)
        crb = np.radians(one_source_bound_deg(self.ROWS, 90, 10 * np.log10(snr))) ** 2
        assert 5 * crb < bound(self.ROWS[:, 0], snr, 100) < error


@pytest.mark.parametrize("s", [0.5, 2.0])
def test_the_bounds_moment_matches_a_monte_carlo_mean(rng, s):
    x, snr, h, u = np.array([0, 0.5, 2]), 0.2, 0.1, rng.normal(0, 1 / 3, 200_000)
    here, there = (np.exp(2j * np.pi * np.outer(each, x)) for each in (u, u + h))
    data = np.sqrt(snr) * here * noise(rng, len(u), 1) + noise(rng, len(u), 3)
    gained = abs(np.vecdot(there, data)) ** 2 - abs(np.vecdot(here, data)) ** 2
    log_ratio = snr / (1 + 3 * snr) * gained - 4.5 * ((u + h) ** 2 - u**2)
    expected = np.log(np.mean(np.exp(s * log_ratio)))
    assert bayesian.log_moment(x, snr, 1, np.array([h]), s)[0] == approx(expected, rel=0.08)


@pytest.mark.parametrize("name", shipped_models().cards)
def test_each_shipped_model_was_made_by_its_built_in_recipe(name):
    recipe = load_recipe(name)
    assert type(recipe).parse(shipped_models().card(name).recipe) == recipe


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"name": "greedy"}, "built-in selector"),
        ({"bound": "wwb"}, "ULA"),
        ({"training": {"folds": 5}}, "fixed data set"),
        ({"data": {"kind": "grid", "realisations": 10**9}}, "stay within"),
    ],
)
def test_a_bad_recipe_names_its_cause(changes, cause):
    with pytest.raises(ConfigError, match=cause):
        TINY.changed(**changes)


@pytest.mark.parametrize("snapshots", [1, 3, 40])
def test_drawn_covariances_scatter_as_those_of_snapshots_do(rng, snapshots):
    vectors, powers = noise(rng, 4, 2), np.array([3.0, 0.5])
    true = vectors * powers @ vectors.conj().T + np.eye(4)
    drawn = sample_covariances(
        np.tile(vectors, (20_000, 1, 1)), np.tile(powers, (20_000, 1)), snapshots, rng
    )
    scale = np.sqrt(np.outer(true.diagonal(), true.diagonal()).real / snapshots)
    assert abs((drawn.mean(axis=0) - true) / scale).max() < 0.03
    np.testing.assert_allclose(drawn.std(axis=0), scale, rtol=0.04)
    assert np.linalg.matrix_rank(drawn[0]) == min(snapshots, 4)


def test_a_ring_of_patches_is_labelled_by_its_true_bound_whether_given_as_cos_or_as_a_table():
    config, response = patch_ring(10)
    everyone, levels = np.array(list(itertools.combinations(range(10), 3))), np.array([-10, 0, 20])
    for radar in (config, tabulated(ring(10), response, np.arange(0, 360, 2))):
        course = Course(Recipe.parse({"radar": radar | {"subarray_size": 3}}))
        scenes = course.world.place(np.radians([[7, 0], [100, 0], [251, 0]]), levels)
        labels = course.table.subarrays[course.table.label(course.world, scenes)]
        for azimuth, level, label in zip((7, 100, 251), levels, labels, strict=True):
            least = bounds_deg(response, azimuth, level, everyone).min()
            assert bounds_deg(response, azimuth, level, label) == approx(least, rel=1e-3)


def test_a_model_for_a_measured_array_trains_and_serves_that_array_alone(tmp_path, rng):
    response = patch_ring(6, back_db=-10)[1]
    radar = tabulated(ring(6), response, np.arange(0, 360, 5)) | {"subarray_size": 2}
    card = train(TINY.changed(radar=radar, quantise=False), tmp_path)
    assert card.scores[0].mean_loss_db < 0.2
    models = ModelStore([tmp_path])
    decision = analyze(radar | {"verify": False}, received(rng, response, [(30, 15)]), models)
    assert (decision.next.selector, decision.next.elements) == ("tiny", [0, 1])
    with pytest.raises(ModelError, match="measured elements"):
        Radar(RADAR | {"selector": "tiny"}, models)


@pytest.mark.parametrize("measured", [False, True])
def test_any_array_alone_serves_patches_and_coupling_from_a_noisy_scan(rng, measured):
    config, response = patch_ring()
    if measured:
        config = tabulated(ring(16), response := coupled(ring(16)), np.arange(0, 360, 5))
    radar = Radar(config | {"selector": "any-array", "search_margin_db": 100})
    everyone, excess = np.array(list(itertools.combinations(range(16), 6))), []
    for azimuth in rng.uniform(0, 360, 20):
        command = radar.analyze(received(rng, response, [(azimuth, 25)])).next
        least = bounds_deg(response, azimuth, 25, everyone).min()
        excess.append((bounds_deg(response, azimuth, 25, command.elements) / least) ** 2 - 1)
        assert command.selector == "any-array"
    assert np.mean(excess) < 0.02
