"""When to look at the whole array again, though the known scene still explains the data."""

from collections.abc import Sequence

from cogradar.loop.tracks import Track
from cogradar.messages.config import AdaptiveRefresh, PeriodicRefresh
from cogradar.messages.decision import Reason

_SINR_DROP_DB = 1.0
_UNCERTAIN_BEAMS = 1 / 12
"""A track that is blurred more than this could slip to a subarray's next lobe."""
_LEAST_GAP = 10
"""Between full scans for an uncertain track, which may stay so however often one looks."""


class Refresh:
    def __init__(self, settings: PeriodicRefresh | AdaptiveRefresh, beamwidth: float) -> None:
        self.adaptive = isinstance(settings, AdaptiveRefresh)
        self.gap = settings.longest_gap
        self._uncertain = (_UNCERTAIN_BEAMS * beamwidth) ** 2
        self.restart()

    def restart(self) -> None:
        self.age = 0
        """Scans since the last look."""
        self._first_gain_db: float | None = None

    def due(self, tracks: Sequence[Track], gain_db: float | None) -> Reason | None:
        """`gain_db` is the SINR over the SNR, so a fading target does not count as a fall."""
        if self.age + 1 >= self.gap:
            return "refresh"
        if not self.adaptive:
            return None
        if self.age + 1 >= _LEAST_GAP and any(t.across.xx > self._uncertain for t in tracks):
            return "track uncertain"
        if gain_db is None or self._first_gain_db is None:
            self._first_gain_db = gain_db
            return None
        return "sinr fell" if gain_db < self._first_gain_db - _SINR_DROP_DB else None
