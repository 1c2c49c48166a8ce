"""How long work tells its caller where it is."""

from collections.abc import Iterable
from typing import Protocol


class Track(Protocol):
    """Yields `steps`, and may show that it does."""

    def __call__(self, steps: range, description: str, /) -> Iterable[int]: ...


def silently(steps: range, description: str) -> range:
    return steps
