import pytest
import torch
from torch import nn

from cogradar import ConfigError, ModelError, ModelStore, analyze
from cogradar_training import train_network
from cogradar_training.recipe import Recipe
from cogradar_training.train import train
from scenes import custom, line, ring, samples

RADAR = {"array": {"kind": "uca", "elements": 6}, "subarray_size": 2, "task": {"kind": "doa"}}
RECIPE = {
    "radar": RADAR,
    "scenes": {"snr_db": [0, 20]},
    "classes": {"directions": 60},
    "training": {"epochs": 1, "batch_size": 64, "learning_rate": 0.01, "test_scenes": 50},
}


class Mine(nn.Module):
    def __init__(self, elements, classes):
        super().__init__()
        self.convolve, self.decide = nn.Conv2d(3, 8, 3), nn.Linear(8 * (elements - 2) ** 2, classes)

    def forward(self, x):
        return self.decide(self.convolve(x).relu().view(x.size(0), -1))


class Branching(Mine):
    def forward(self, x):
        return super().forward(x if x.sum() > 0 else -x)


class PerElement(nn.Module):
    def __init__(self, features, heads):
        super().__init__()
        self.score = nn.Linear(features, heads)

    def forward(self, nodes, edges):
        return self.score(nodes + edges[:, 0] @ nodes).mT


def test_a_users_class_trains_and_is_served_with_a_card_that_names_it(tmp_path, rng):
    card = train_network(Mine, RECIPE, str(tmp_path), name="mine")
    assert card.scores[0].optimal_share > 0.9
    assert (card.recipe["module"], card.recipe.get("network")) == ("Mine", None)
    config, scan = RADAR | {"selector": "mine", "verify": False}, samples(rng, ring(6), [(90, 15)])
    decision = analyze(config, scan, ModelStore([tmp_path]))
    assert (decision.next.selector, decision.next.elements) == ("mine", [0, 3])
    with pytest.raises(ConfigError, match="train_network"):
        train(Recipe.parse(card.recipe), tmp_path / "again")


def test_a_users_module_for_any_array_trains_in_place(tmp_path, rng):
    network = PerElement(14, 4)
    before = network.score.weight.clone()
    recipe = {"network": "any-array", "name": "plain", "heads": 4, "steps": 3, "test_scenes": 1}
    assert train_network(network, recipe, tmp_path).recipe["module"] == "PerElement"
    assert not torch.equal(before, network.score.weight)
    config = custom(line(30), selector="plain", verify=False)
    decision = analyze(config, samples(rng, line(30), [(70, 10)]), ModelStore([tmp_path]))
    assert decision.next.selector == "plain"


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (Mine(6, 10), r"scores \[1, 3\], not \[1, 10\]"),
        (Mine(8, 3), r"fails on the float32 planes \[1, 3, 6, 6\]"),
        (nn.Sequential(Mine(6, 3), nn.Softmax(1)), "softmax"),
        (Mine(6, 3).requires_grad_(False), "no parameter"),
        (lambda elements, classes: None, "not a torch.nn.Module"),
        (Branching, "cannot be exported"),
    ],
)
def test_a_network_that_cannot_serve_is_refused_before_training(tmp_path, network, cause):
    endless = RECIPE | {"training": {"epochs": 10**6}}
    with pytest.raises(ModelError, match=cause):
        train_network(network, endless, tmp_path)
    assert not list(tmp_path.iterdir())
