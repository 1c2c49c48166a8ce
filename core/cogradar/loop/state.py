"""All that a radar remembers. It is a value: a step makes a new one, and leaves the old alone."""

from typing import NamedTuple

from cogradar.beamforming.gains import Gains
from cogradar.front_ends.reading import Reading
from cogradar.loop.clock import Clock
from cogradar.loop.perception import Health, Perception
from cogradar.loop.policy import Action
from cogradar.loop.report import Report
from cogradar.records import Track
from cogradar.tables import Table


class LastScan(NamedTuple):
    reading: Reading
    perception: Perception
    report: Report


class State(NamedTuple):
    clock: Clock
    action: Action
    scans: int = 0
    tracks: Table[Track] = Track.table(0)
    last_id: int = 0
    health: Health = Health()
    mismatch_share: float = 0.0
    """What the last full scan showed of white errors, which a few elements cannot measure well."""
    gains: Gains | None = None
    last: LastScan | None = None
