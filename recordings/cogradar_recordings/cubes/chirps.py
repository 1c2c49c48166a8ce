"""What a chip maker's config says of a radar and its captures."""

from dataclasses import dataclass
from typing import Any

from cogradar_recordings.cubes.boards import Board
from cogradar_recordings.cubes.multiplexing import Multiplexing
from cogradar_recordings.ti.words import Words


@dataclass(frozen=True)
class Chirps:
    waveform: dict[str, Any]
    """As a config has it."""
    receivers: list[int]
    """The chip's own, counted from 0."""
    firing_order: list[int]
    frame_period_s: float
    frames: int = 0
    """0 if it runs until it is stopped."""
    multiplexing: Multiplexing | None = None
    """None if the transmitters take even turns, as a scan has them."""
    has_image_band: bool = False
    """Whether the upper half of the complex spectrum holds no ranges."""
    board: Board | None = None
    """If the config describes its antennas."""
    words: Words | None = None
    """Of a DCA1000's capture."""
    axes: tuple[str, ...] = ()
    """The orders in which the maker's tools save an array."""

    @property
    def transmitters(self) -> list[int]:
        return sorted(self.firing_order)

    def __str__(self) -> str:
        order = " then ".join(f"TX{each + 1}" for each in self.firing_order)
        text = f"{order}, into {', '.join(f'RX{each + 1}' for each in self.receivers)}"
        if self.multiplexing:
            text += f"; {self.multiplexing.describe(self.waveform['carrier_hz'])}"
        return text


def set_bits(mask: int) -> list[int]:
    """The antennas that a mask turns on."""
    return [bit for bit in range(4) if mask >> bit & 1]
