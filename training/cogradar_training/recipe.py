"""A recipe: all that it takes to train one model again."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from cogradar import RadarConfig
from cogradar.messages.config import SELECTORS
from cogradar.messages.document import Document, Name
from cogradar.selection.cards import SceneRange

BUILT_IN = Path(__file__).parent / "recipes"
MAX_ELEMENTS = 128
"""A classifier's first dense layer grows with the square of this."""


class Classes(Document):
    """How all subarrays are reduced to a few classes."""

    kind: Literal["optimal", "sectors"] = "optimal"
    directions: int = Field(1440, ge=2, le=20_000, description="Where best subarrays are sought.")
    tolerance_db: float = Field(0.0, ge=0, description="The loss at which a class still serves.")
    bin_deg: float = Field(1.0, ge=0.1, le=90, description="Sectors are made of bins this wide.")


class Schedule(Document):
    epochs: int = Field(20, ge=1)
    scenes_per_epoch: int = Field(20_000, ge=2, le=10**6, description="Drawn afresh each epoch.")
    batch_size: int = Field(128, ge=2)
    learning_rate: float = Field(1e-3, gt=0, le=10, description="Adam's, annealed on a cosine.")
    test_scenes: int = Field(2_000, ge=1, le=10**6, description="For each score on the card.")


class Recipe(Document):
    version: Literal[1] = 1
    name: Name | None = Field(None, description="By default, the file's name.")
    seed: int = Field(0, ge=0, lt=2**63)
    radar: RadarConfig
    network: Literal["deep-cnn", "light-cnn"] = "light-cnn"
    scenes: SceneRange = SceneRange()
    classes: Classes = Classes()
    training: Schedule = Schedule()

    @classmethod
    def load(cls, name: str | Path) -> Self:
        """A built-in recipe by name, or a TOML file."""
        path = cls.find(name, BUILT_IN)
        recipe = cls.from_toml(path)
        return recipe.changed(name=recipe.name or path.stem.replace(" ", "-"))

    @model_validator(mode="after")
    def _check_trainable(self) -> Self:
        elements = len(self.radar.array.positions())
        if elements > MAX_ELEMENTS:
            raise ValueError(f"radar.array: a classifier takes at most {MAX_ELEMENTS} elements")
        if self.radar.subarray_size == elements:
            raise ValueError("radar.subarray_size: with every element on there is nothing to learn")
        if self.classes.kind == "sectors" and self.radar.field_of_view.angles == 2:
            raise ValueError('classes.kind: sectors are ranges of azimuth; use "optimal" in 2-D')
        if self.name and self.name.lower() in (*SELECTORS, "full", "search"):
            raise ValueError(f"name: {self.name} is a built-in selector; choose another")
        return self
