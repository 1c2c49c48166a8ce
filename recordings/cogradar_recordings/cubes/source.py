"""What each reader of cubes returns."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Shape = tuple[int, int, int, int]
"""Chirps, transmitters, receivers and samples."""


class FrameSource(NamedTuple):
    frames: int
    read: Callable[[int], np.ndarray | None]
    """A frame's cube, as a scan takes it. None if part of it was lost."""
    notes: tuple[str, ...] = ()
    """What the user should know of how it was read."""
    q_first: bool = False
    """Whether it was read so."""
    one_channel: bool = False
    """Whether it holds only the first transmitter's chirps at the first receiver."""
