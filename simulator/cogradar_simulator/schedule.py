"""A value over time: an angle, or a level in dB."""

import itertools
from bisect import bisect_left
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AliasChoices, Field, model_validator

from cogradar.messages.document import Document

Value = Annotated[float, Field(ge=-1e6, le=1e6)]
Points = Annotated[
    list[tuple[float, Value]], Field(min_length=1, max_length=200_000, fail_fast=True)
]
ROUNDING_S = 1e-9
"""Scan times are products of floats, so an event falls on the scan that is this close to it."""


class Schedule(Document):
    """A plain number, or one of three forms. Points are [time in seconds, value]."""

    start: Value | None = None
    per_s: Value = 0.0
    steps: Points | None = Field(None, validation_alias=AliasChoices("steps", "jumps"))
    ramps: Points | None = Field(None, validation_alias=AliasChoices("ramps", "waypoints"))

    def at(self, time_s: float) -> float:
        if self.start is not None:
            return self.start + self.per_s * time_s
        if self.steps:
            return self.steps[bisect_left(self.steps, (time_s + ROUNDING_S,), 1) - 1][1]
        points = self.ramps or []
        if not 0 < (after := bisect_left(points, (time_s,))) < len(points):
            return points[-1 if after else 0][1]
        (start_s, start), (end_s, end) = points[after - 1 : after + 1]
        return start + (end - start) / (end_s - start_s) * (time_s - start_s)

    def extremes(self, duration_s: float) -> tuple[float, float]:
        values = [self.at(0), self.at(duration_s), *(v for _, v in self.steps or self.ramps or [])]
        return min(values), max(values)

    @model_validator(mode="before")
    @classmethod
    def _from_number(cls, data: Any) -> Any:
        return data if isinstance(data, Mapping | Schedule) else {"start": data}

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        forms = [form for form in (self.start, self.steps, self.ramps) if form is not None]
        if len(forms) != 1 or (self.per_s and self.start is None):
            raise ValueError("give a number, or start with per_s, or steps, or waypoints")
        for (before, _), (after, _) in itertools.pairwise(self.steps or self.ramps or []):
            if after <= before:
                raise ValueError(f"times must rise, but {after:g} s follows {before:g} s")
        return self


def is_within(time_s: float, start_s: float, end_s: float | None) -> bool:
    """A span holds its start and not its end. With no end it lasts for ever."""
    return start_s <= time_s + ROUNDING_S and (end_s is None or time_s + ROUNDING_S < end_s)


def check_span(document: Document, start: str, end: str) -> None:
    """For the span between the fields of these names."""
    if (end_s := getattr(document, end)) is not None and end_s <= getattr(document, start):
        raise ValueError(f"{end} must come after {start}")
