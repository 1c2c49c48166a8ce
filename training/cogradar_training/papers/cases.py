"""The antenna-selection paper's arrays, and its recipe at the size of a run."""

from collections.abc import Sequence
from typing import Any

from cogradar_training.papers.lab import Lab
from cogradar_training.recipe import Recipe
from cogradar_training.scenes import World

Level = float | str
PAPER_EPOCHS = 50


def _radar(kind: str, elements: int, size: int, **view: tuple[float, float]) -> dict[str, Any]:
    array = {"kind": kind, "elements": elements}
    return {"array": array, "subarray_size": size, "task": {"kind": "doa"}, "field_of_view": view}


RADARS = {
    "ula10": _radar("ula", 10, 4, azimuth_deg=(30, 150)),
    "uca20": _radar("uca", 20, 6),
    "uca20-k5": _radar("uca", 20, 5),
    "uca45": _radar("uca", 45, 5),
    "rda49": _radar("rda", 49, 5),
    # The paper's θ of 90° to 100° lies below the plane, which a flat array cannot tell from above.
    "rda16": _radar("rda", 16, 6, elevation_deg=(0, 10)),
}
_EPOCHS = {"uca45": 8, "rda49": 8, "rda16": 3}
_FRESH_EPOCHS = {"uca45": 10, "rda49": 10, "rda16": 60}


def title(case: str) -> str:
    array, size = RADARS[case]["array"], RADARS[case]["subarray_size"]
    return f"{array['kind'].upper()}, {size} of {array['elements']}"


def world_of(case: str) -> World:
    recipe = Recipe.parse({"radar": RADARS[case]})
    return World(recipe.radar, recipe.scenes)


def paper_recipe(lab: Lab, case: str, levels: Sequence[Level], bound: str = "crb") -> Recipe:
    """Except in a full run, the training SNRs of a mixed set share the 100 realisations."""
    paper = Recipe.load("paper-uca20-k6").model_dump()
    grid = {
        "azimuths": lab.pick(10, 100),
        "elevations": lab.pick(2, 11) if case == "rda16" else 1,
        "realisations": lab.pick(2, 100 // len(levels), 100),
        "snr_db": list(levels),
    }
    epochs = lab.pick(1, _EPOCHS.get(case, 15), PAPER_EPOCHS)
    snr = f"{levels[0]}" if len(levels) == 1 else f"{levels[0]}to{levels[-1]}"
    return Recipe.parse(
        paper
        | {
            "name": f"{case}-{bound}-{snr}db",
            "radar": RADARS[case],
            "bound": bound,
            "data": paper["data"] | grid,
            "training": paper["training"] | {"epochs": epochs, "test_scenes": lab.pick(2, 100)},
        }
    )


def own_recipe(lab: Lab, case: str) -> Recipe:
    """The same CNN, trained as the shipped one is: on ever new directions and SNRs, with Adam."""
    shipped = Recipe.load("uca20-k6-cnn").model_dump()
    schedule = {
        "epochs": lab.pick(1, _FRESH_EPOCHS.get(case, 30), 100),
        "scenes_per_epoch": lab.pick(8, 20_000),
        "batch_size": lab.pick(8, 64),
        "test_scenes": lab.pick(2, 100),
    }
    classes = {"directions": lab.pick(10, 1440)}
    changes = {"name": f"{case}-fresh", "radar": RADARS[case], "classes": classes}
    return Recipe.parse(shipped | changes | {"training": schedule, "quantise": False})
