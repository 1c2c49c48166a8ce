"""Where the antennas are on the makers' evaluation boards.

TI's offsets are those of antenna_geometry.c in its mmWave SDK, and of the demos in its low-power
SDK: steps of about half a wavelength, rightward and downward as one faces the antennas. The signs
are those of TI's configs, for antennas that are fed from the opposite side. The xWR1443's layout is
as its demo describes it. Infineon's is the one that gives the angles of its gesture demo.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cogradar import ConfigError

Offsets = tuple[tuple[float, float], ...]
_ROW = ((0, 0), (1, 0), (2, 0), (3, 0))
_RAISED_MIDDLE = ((0, 1), (2, 0), (4, 1))
_60_GHZ, _77_GHZ = (57, 64), (76, 81)


class Board(NamedTuple):
    transmitters: Offsets
    receivers: Offsets = _ROW
    band_ghz: tuple[float, float] = _77_GHZ
    step_m: float | None = None
    """Where the maker gives none, it is half the carrier's wavelength."""
    signs: tuple[int, ...] = (1, 1, 1, 1)
    """Of the receivers."""
    factors: tuple[complex, ...] = ()
    """Instead, for each virtual element, the first transmitter's first."""

    def antennas(self, transmitters: Sequence[int], receivers: Sequence[int]) -> dict[str, Any]:
        """A config's `array` and `transmit`, with those antennas alone."""
        sending = self._array(self.transmitters, transmitters, "TX")
        array = self._array(self.receivers, receivers, "RX")
        transmit: dict[str, Any] | None = {"array": sending} if len(transmitters) > 1 else None
        if min(self.signs) < 0:
            array["calibration"] = [(self.signs[each], 0) for each in receivers]
        if self.factors:
            table = np.reshape(self.factors, (len(self.transmitters), -1))
            used = table[np.ix_(transmitters, receivers)].ravel().tolist()
            (transmit or array)["calibration"] = [(each.real, each.imag) for each in used]
        return {"array": array, "transmit": transmit}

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
    "xwr6843isk": Board(_RAISED_MIDDLE, _ROW, _60_GHZ, 2.5e-3),
    "xwr6843isk-ods": Board(
        ((0, 0), (2, 0), (2, 2)),
        ((0, 0), (0, 1), (1, 1), (1, 0)),
        _60_GHZ,
        2.426e-3,
        signs=(1, -1, -1, 1),
    ),
    "xwr6843aop": Board(
        ((0, 0), (2, 2), (0, 2)),
        ((1, 1), (1, 0), (0, 1), (0, 0)),
        _60_GHZ,
        2.5e-3,
        signs=(1, -1, 1, -1),
    ),
    "xwrl6432boost": Board(
        ((0, 0), (1, 0)), ((0, 0), (1, 1), (2, 0)), _60_GHZ, 2.418e-3, factors=(1, -1) * 3
    ),
    "xwrl6844evm": Board(
        ((2, 2), (0, 2), (0, 0), (2, 0)),
        ((0, 1), (0, 0), (1, 0), (1, 1)),
        _60_GHZ,
        2.54e-3,
        factors=((-1,) * 4 + (1,) * 4) * 2,
    ),
    "bgt60tr13c": Board(((0, 0),), ((1, 0), (0, 1), (0, 0)), _60_GHZ, 2.5e-3),
}


def board_named(name: str) -> Board:
    """AWR and IWR boards are alike."""

    def plain(text: str) -> str:
        return re.sub(r"^(demo|[aix]wr)|[\W_]|boost|evm|isk(?=\W*ods)", "", text.lower())

    for known, board in BOARDS.items():
        if plain(known) == plain(name):
            return board
    raise ConfigError(
        f"the board {name:.40} is not one of {', '.join(BOARDS)}; for another, give its receivers "
        "with --array and its transmitters with --transmit"
    )
