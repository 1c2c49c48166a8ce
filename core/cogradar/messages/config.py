"""A radar's config."""

import itertools
from collections import Counter
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from cogradar.messages.arrays import MAX_ELEMENTS, Array
from cogradar.messages.coverage import default_ranges
from cogradar.messages.document import AnyCase, Document, Name, Range
from cogradar.messages.switch import Switch
from cogradar.physics.sphere import Sector
from cogradar.types import FloatArray

SELECTORS = ("auto", "exhaustive", "greedy", "random", "fixed")
Elements = Annotated[list[int], Field(max_length=MAX_ELEMENTS)]

Azimuth = Annotated[float, Field(ge=-720, le=720)]
Elevation = Annotated[float, Field(ge=-90, le=90)]


def _anticlockwise(pair: tuple[float, float]) -> tuple[float, float]:
    if not 0 < pair[1] - pair[0] <= 360:
        raise ValueError(
            f"must rise by up to 360°, not {list(pair)}; write a range across 0 as [-60, 60]"
        )
    return pair


def _on_the_sphere(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] < -90 or pair[1] > 90 or min(map(abs, pair)) == 90 == abs(sum(pair)) / 2:
        raise ValueError(f"must lie from -90 to 90, and not at a pole alone, not {list(pair)}")
    return pair


AzimuthRange = Annotated[tuple[Azimuth, Azimuth], AfterValidator(_anticlockwise)]
ElevationRange = Annotated[Range, AfterValidator(_on_the_sphere)]


class SectorOfInterest(Document):
    azimuth_deg: AzimuthRange
    elevation_deg: ElevationRange = (-90.0, 90.0)

    @property
    def sector(self) -> Sector:
        (left, right), (low, high) = np.radians([self.azimuth_deg, self.elevation_deg]).tolist()
        return Sector((left, right), (low, high))


class FieldOfView(SectorOfInterest):
    """Where targets can be. A range of elevation turns on 2-D estimation."""

    azimuth_deg: AzimuthRange = Field(
        (0.0, 360.0), description="By default, all that the array can tell apart: 0–180 on a ULA."
    )
    elevation_deg: ElevationRange = (0.0, 0.0)

    def __str__(self) -> str:
        return "azimuth {:g} to {:g}°, elevation {:g} to {:g}°".format(
            *self.azimuth_deg, *self.elevation_deg
        )

    @property
    def angles(self) -> int:
        """How many angles are estimated for each source."""
        return 1 if self.elevation_deg[0] == self.elevation_deg[1] else 2

    def covers(self, other: "FieldOfView") -> bool:
        (left, right), (low, high) = self.azimuth_deg, self.elevation_deg
        end = (other.azimuth_deg[0] - left) % 360 + other.azimuth_deg[1] - other.azimuth_deg[0]
        return (
            (right - left == 360 or end <= right - left + 1e-9)
            and low <= other.elevation_deg[0] <= other.elevation_deg[1] <= high
            and self.angles == other.angles
        )


class Look(Document):
    azimuth_deg: Azimuth
    elevation_deg: Elevation = 0.0
    tolerance_deg: float | None = Field(
        None,
        gt=0,
        le=90,
        description="A source this near is the target. By default a quarter of the beamwidth at "
        "the look, and at least 2°.",
    )

    def __str__(self) -> str:
        return f"azimuth {self.azimuth_deg:g}°, elevation {self.elevation_deg:g}°"

    @property
    def direction(self) -> FloatArray:
        return np.radians([self.azimuth_deg, self.elevation_deg])


class DoaTask(Document):
    """Estimate directions, on the subarray with the least Cramér-Rao bound."""

    kind: Literal["doa"]
    sectors: list[SectorOfInterest] = Field(
        [], max_length=64, description="If any are given, sources outside them are interferers."
    )


class BeamformTask(Document):
    """Receive from one direction, on the subarray with the highest SINR."""

    kind: Literal["beamform"]
    look: Look


Task = Annotated[DoaTask | BeamformTask, Field(discriminator="kind")]


class PeriodicRefresh(Document):
    kind: Literal["periodic"] = "periodic"
    every: int = Field(10, ge=1, le=10**9, description="One scan in this many is a full scan.")

    @property
    def longest_gap(self) -> int:
        return self.every


class AdaptiveRefresh(Document):
    """A full scan only when the tracks, the SINR or unexplained energy call for one."""

    kind: Literal["adaptive"]
    longest_gap: int = Field(50, ge=1, le=10**9, description="In scans, between full scans.")


Refresh = Annotated[
    PeriodicRefresh | AdaptiveRefresh,
    Field(discriminator="kind"),
    BeforeValidator(lambda keys: {"kind": "periodic"} | keys if isinstance(keys, dict) else keys),
]


class Wiring(Document):
    """What the antenna switch can do. Any element that is not named is free."""

    always_on: Elements = Field([], description="In every subarray.")
    never_on: Elements = Field([], description="Not even in full scans.")
    groups: list[Annotated[Elements, Field(min_length=1)]] = Field(
        [], max_length=MAX_ELEMENTS, description="A subarray holds exactly one element of each."
    )

    def check(self, elements: int, size: int) -> None:
        named = Counter([*self.always_on, *self.never_on, *itertools.chain(*self.groups)])
        for element, times in named.items():
            if times > 1 or not 0 <= element < elements:
                cause = "is named twice" if times > 1 else f"is not one of 0 to {elements - 1}"
                raise ValueError(f"switch: element {element} {cause}")
        least = len(self.always_on) + len(self.groups)
        most = least + elements - len(named)
        if not least <= size <= most:
            raise ValueError(
                f"subarray_size: this switch runs {least} to {most} elements, not {size}"
            )


class RadarConfig(Document):
    """The first three keys are required."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "array": {"kind": "uca", "elements": 20},
                    "subarray_size": 6,
                    "task": {"kind": "doa"},
                }
            ]
        }
    )

    array: Array
    subarray_size: int = Field(ge=2, description="K, the elements that run between full scans.")
    task: Task
    field_of_view: FieldOfView = Field(default_factory=FieldOfView, validate_default=True)
    selector: Name = Field("auto", description=f"A model's name, or one of {', '.join(SELECTORS)}.")
    verify: bool = Field(True, description="False takes a network's first choice unchecked.")
    refresh: Refresh = PeriodicRefresh()
    acquisition: Annotated[Literal["full", "sweep"], AnyCase] = Field(
        "full", description="With `sweep`, the radar never asks for more than K elements."
    )
    switch: Wiring = Wiring()
    estimator: Annotated[Literal["ml", "bartlett", "capon", "music"], AnyCase] = Field(
        "ml", description="Maximum likelihood; the others are for comparison."
    )
    beamformer: Annotated[Literal["rebuilt", "textbook", "loaded"], AnyCase] = Field(
        "rebuilt", description="MVDR on the perceived interferers; the others are for comparison."
    )
    coast_scans: int = Field(50, ge=0, le=10_000, description="How long an unseen track lives.")
    hold_within_db: float = Field(
        0.2, ge=0, description="The subarray in use stays while it is this close to the best."
    )
    search_margin_db: float = Field(
        0.1, ge=0, description="Search takes over if one swap beats a network by more than this."
    )
    fixed_elements: Elements | None = Field(
        None, description="For the `fixed` selector; by default they are spread over the array."
    )
    seed: int = Field(0, ge=0, description="For the `random` selector.")
    scan_period_s: float = Field(0.01, ge=1e-9, le=1e6)
    noise_power: list[Annotated[float, Field(ge=1e-60, le=1e60)]] | None = Field(
        None,
        max_length=MAX_ELEMENTS,
        description="For each element, in the samples as sent; by default equal. Only the ratios "
        "matter.",
    )
    oversampling: float = Field(
        1.0, ge=1, le=1e12, description="Snapshots for each independent one."
    )
    remove_dc: bool = Field(False, description="Subtract each row's mean. Erases still reflectors.")
    version: Literal[1] = Field(1, description="Of this format.")

    @field_validator("selector")
    @classmethod
    def _fold_selector(cls, name: str) -> str:
        return name.lower() if name.lower() in SELECTORS else name

    @field_validator("field_of_view")
    @classmethod
    def _fit_to_array(cls, view: FieldOfView, info: ValidationInfo) -> FieldOfView:
        if "array" not in info.data:
            return view
        stated = {key: getattr(view, key) for key in view.model_fields_set}
        defaults = default_ranges(
            info.data["array"], stated.get("azimuth_deg"), stated.get("elevation_deg")
        )
        return view.model_copy(update=defaults)

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        elements, size = len(self.array.positions()), self.subarray_size
        if size > elements:
            raise ValueError(f"subarray_size: {size} is more than the array's {elements} elements")
        if size <= self.field_of_view.angles:
            raise ValueError("subarray_size: azimuth and elevation need at least 3 elements")
        self.switch.check(elements, size)
        if self.noise_power is not None and len(self.noise_power) != elements:
            raise ValueError(f"noise_power: {len(self.noise_power)} values for {elements} elements")
        if (fixed := self.fixed_elements) is not None:
            if self.selector != "fixed":
                raise ValueError('fixed_elements: needs "selector": "fixed"')
            if not len(fixed) == len(set(fixed) & set(range(elements))) == size:
                raise ValueError(f"fixed_elements: give {size} different ones, 0 to {elements - 1}")
            if not self.wiring().allows(np.array([fixed]))[0]:
                raise ValueError("fixed_elements: the switch cannot run them together")
        if isinstance(self.task, BeamformTask) and (fault := self.look_fault(self.task.look)):
            raise ValueError(f"task.{fault}")
        return self

    def look_fault(self, look: Look) -> str | None:
        """Why this radar cannot look there, or None if it can."""
        if self.field_of_view.sector.holds(*look.direction.tolist()):
            return None
        return f"look: {look} is outside the field of view ({self.field_of_view})"

    def full_array(self) -> Self:
        """The same radar with every element on, all the time."""
        off = self.switch.never_on
        size = len(self.array.positions()) - len(off)
        return self.changed(
            subarray_size=size, switch={"never_on": off}, selector="greedy", fixed_elements=None
        )

    def with_full_scans(self) -> "RadarConfig":
        """For the analysis of one scan, which no sweep can follow up."""
        return self.model_copy(update={"acquisition": "full"})

    def wiring(self) -> Switch:
        elements = len(self.array.positions())
        return Switch.wired(elements, self.subarray_size, **self.switch.model_dump())
