"""Where the antennas are on TI's evaluation boards.

The offsets are those of antenna_geometry.c in TI's mmWave SDK: steps of about half a wavelength,
rightward and downward as one faces the antennas. The signs are the `antPhaseRot` of TI's configs,
for antennas that are fed from the opposite side. The xWR1443's layout is as its demo describes it.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from cogradar import ConfigError

Offsets = tuple[tuple[int, int], ...]
_ROW = ((0, 0), (1, 0), (2, 0), (3, 0))
_RAISED_MIDDLE = ((0, 1), (2, 0), (4, 1))


class Board(NamedTuple):
    transmitters: Offsets
    receivers: Offsets = _ROW
    step_m: float | None = None
    """Where TI gives none, it is half the carrier's wavelength."""
    signs: tuple[int, ...] = (1, 1, 1, 1)

    @property
    def band_ghz(self) -> tuple[int, int]:
        """TI gives a step for its 60 GHz boards alone."""
        return (57, 64) if self.step_m else (76, 81)

    def receive_array(self, chosen: Sequence[int]) -> dict[str, Any]:
        signs = [(self.signs[each], 0) for each in chosen]
        flipped = {"calibration": signs} if min(self.signs) < 0 else {}
        return self._array(self.receivers, chosen, "RX") | flipped

    def transmit_array(self, chosen: Sequence[int]) -> dict[str, Any]:
        return self._array(self.transmitters, chosen, "TX")

    def _array(self, offsets: Offsets, chosen: Sequence[int], kind: str) -> dict[str, Any]:
        """The board stands upright and looks along +y, so its own right is +x."""
        if max(chosen) >= len(offsets):
            raise ConfigError(f"the chirps use {kind}{max(chosen) + 1}, and this board has none")
        step = self.step_m or 0.5
        points = [[-offsets[n][0] * step, 0.0, -offsets[n][1] * step] for n in chosen]
        return {"kind": "custom", "positions_m" if self.step_m else "positions_wavelengths": points}


BOARDS = {
    "xwr1443boost": Board(_RAISED_MIDDLE),
    "xwr1642boost": Board(((0, 0), (4, 0))),
    "xwr1843boost": Board(_RAISED_MIDDLE),
    "xwr6843isk": Board(_RAISED_MIDDLE, step_m=2.5e-3),
    "xwr6843isk-ods": Board(
        ((0, 0), (2, 0), (2, 2)), ((0, 0), (0, 1), (1, 1), (1, 0)), 2.426e-3, (1, -1, -1, 1)
    ),
    "xwr6843aop": Board(
        ((0, 0), (2, 2), (0, 2)), ((1, 1), (1, 0), (0, 1), (0, 0)), 2.5e-3, (1, -1, 1, -1)
    ),
}


def board_named(name: str) -> Board:
    """AWR and IWR boards are alike."""

    def plain(text: str) -> str:
        return re.sub(r"^[aix]wr|[\W_]|boost|evm|isk(?=\W*ods)", "", text.lower())

    for known, board in BOARDS.items():
        if plain(known) == plain(name):
            return board
    raise ConfigError(
        f"--board {name:.40} is not one of {', '.join(BOARDS)}; for another, give its receivers "
        "with --array and its transmitters with --transmit"
    )
