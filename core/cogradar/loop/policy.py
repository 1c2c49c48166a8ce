"""The seam between what a scan showed and what runs next: an observation in, an action out."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cogradar.antennas import Subarray
from cogradar.budget import Budget
from cogradar.loop.forecast import Ahead
from cogradar.loop.outcome import Kind, Outcome
from cogradar.loop.perception import Perception
from cogradar.loop.tasks import Task
from cogradar.loop.weights import Weights
from cogradar.messages.decision import Reason
from cogradar.records import Track
from cogradar.tables import Table

NOBODY = Ahead.table(0)


class Action(NamedTuple):
    subarray: Subarray
    reason: Reason
    selector: str
    cause: str | None
    memory: Any
    """Whatever the policy wants back with the next observation. It keeps nothing itself."""
    chosen_for: Table[Ahead] = NOBODY
    holds_for: int = 0
    """Until so many scans after a full one, the policy is asked again only if something happens:
    a fault, a change of the scene, or a track that leaves the places that it was `chosen_for`."""


class Observation(NamedTuple):
    kind: Kind
    perception: Perception
    outcome: Outcome
    tracks: Table[Track]
    change: str | None
    """How the scene differs from the one that was expected."""
    weights: Weights
    task: Task
    last_action: Action
    is_analysis: bool
    """Whether no scan will follow, so that there is no use in looking again."""
    budget: Budget


Policy = Callable[[Observation], Action]
