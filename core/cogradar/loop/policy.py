"""The seam between what a scan showed and what runs next: an observation in, an action out."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cogradar.antennas import Subarray
from cogradar.budget import Budget
from cogradar.loop.clock import Clock
from cogradar.loop.conclusion import Outcome
from cogradar.loop.perception import Perception
from cogradar.loop.tasks import Task
from cogradar.messages.decision import Reason, ScanKind
from cogradar.records import Track
from cogradar.tables import Table


class Action(NamedTuple):
    subarray: Subarray
    reason: Reason
    selector: str
    cause: str | None
    memory: Any
    """Whatever the policy wants back with the next observation. It keeps nothing itself."""


class Observation(NamedTuple):
    kind: ScanKind
    perception: Perception
    outcome: Outcome
    tracks: Table[Track]
    change: str | None
    """How the scene differs from the one that was expected."""
    gain_db: float | None
    """The SINR over the SNR."""
    task: Task
    clock: Clock
    scans: int
    last_action: Action
    is_analysis: bool
    """Whether no scan will follow, so that there is no use in looking again."""
    budget: Budget


Policy = Callable[[Observation], Action]
