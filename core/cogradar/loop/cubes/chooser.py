"""Choosing transmitters and receivers for the planner, to which they are one list of antennas."""

import numpy as np

from cogradar.estimation.scene import Scene
from cogradar.loop.chooser import Chooser, Row
from cogradar.loop.cubes.receiver import Antennas, CubeReceiver
from cogradar.loop.tasks import Task
from cogradar.messages.config import RadarConfig
from cogradar.selection.check import Choice
from cogradar.selection.pairs.chooser import Pair, PairChooser
from cogradar.selection.pairs.criterion import Echoes
from cogradar.tracking.ranges import RANGE, RANGE_RATE
from cogradar.tracking.tracks import COLUMNS, IS_TARGET, SNR
from cogradar.types import FloatArray

_SHARED_CELLS = 2.0
"""Echoes that are nearer than this in both range and speed give one peak."""


class AntennaChooser(Chooser):
    """Transmitter t is antenna M + t, and the transmitters come last, in their firing order."""

    def __init__(self, config: RadarConfig, receiver: CubeReceiver, pairs: PairChooser) -> None:
        assert config.waveform
        self.view, self.switch = receiver.view, pairs.sides.switch
        self.use(pairs)
        self._size = receiver.size
        self._cell = (
            config.waveform.range_cell_m,
            config.waveform.speed_cell_m_s(config.transmit_size),
        )

    def use(self, pairs: PairChooser) -> None:
        self.pairs, self.selector = pairs, pairs.selector

    def joined(self, antennas: Antennas) -> list[int]:
        return antennas.elements + [self._size + t for t in antennas.transmitters]

    def split(self, joined: list[int]) -> Antennas:
        size = self._size
        return Antennas([n - size for n in joined if n >= size], [n for n in joined if n < size])

    def choose(
        self,
        task: Task,
        scene: Scene | None,
        tracks: list[Row],
        directions: FloatArray,
        dead: frozenset[int],
        in_use: Choice | None,
        was_checked: bool,
    ) -> tuple[Choice, float | None, bool]:
        jammers = [n for n, row in enumerate(tracks) if len(row) == COLUMNS]
        # A beam needs no null on an echo, which its range and its speed set apart.
        echoes = [
            n
            for n, row in enumerate(tracks)
            if len(row) > COLUMNS and (row[IS_TARGET] or not task.aim)
        ]
        rows, snr = [tracks[n] for n in echoes], np.array([row[SNR] for row in tracks])
        targets = [n for n, row in enumerate(rows) if row[IS_TARGET]]
        heard = Echoes(
            directions[echoes],
            snr[echoes],
            targets,
            self._cells(rows),
            directions[jammers],
            snr[jammers],
        )
        running = Pair(*self.split(in_use.subarray.tolist()), in_use.selector) if in_use else None
        pair = self.pairs.choose(heard, running, dead, task.aim)
        if in_use and pair is running:
            return in_use, None, True
        joined = self.joined(Antennas(pair.transmitters, pair.elements))
        return Choice(np.array(joined), pair.selector), pair.gain_db, True

    def _cells(self, rows: list[Row]) -> list[int]:
        """For each echo, the first one that it shares a cell with."""
        places = (
            np.array([(row[RANGE], row[RANGE_RATE]) for row in rows]).reshape(-1, 2) / self._cell
        )
        near = (np.abs(places[:, None] - places) < _SHARED_CELLS).all(axis=2)
        return [int(each.argmax()) for each in near]
