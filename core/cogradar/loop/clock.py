"""Whether a scan follows on from the one before."""

import math
from typing import NamedTuple

_LONG_PAUSE = 20
"""In usual gaps between scans. No track outlasts it usefully."""


class Clock(NamedTuple):
    period_s: float
    usual_gap_s: float = 0.0
    seq: int = -1
    time_s: float | None = None
    gap_s: float = 0.0
    jumped: bool = False
    """Whether the last scan ran backwards or came after a long pause."""
    age: int = 0
    """Scans since the last full scan or sweep."""
    heading_deg: float | None = None
    turn: float = 0.0
    """Of the array, since the last heading that was given."""

    def tick(
        self, seq: int | None, time_s: float | None, heading_deg: float | None, is_subarray: bool
    ) -> "Clock":
        period_s, age, turn = self.period_s, self.age + 1 if is_subarray else 0, 0.0
        if heading_deg is None:
            heading_deg = self.heading_deg
        elif self.heading_deg is not None:
            turn = math.radians(math.remainder(heading_deg - self.heading_deg, 360))
        seq = self.seq + 1 if seq is None else seq
        if self.seq < 0:
            return Clock(period_s, period_s, seq, time_s, period_s, False, age, heading_deg)
        if time_s is None or self.time_s is None:
            gap = period_s * (seq - self.seq)
        else:
            gap = time_s - self.time_s
        if time_s is None and self.time_s is not None:
            time_s = self.time_s + gap
        # The usual gap is learnt, so a front end need not state its period to be followed.
        longest = _LONG_PAUSE * self.usual_gap_s
        usual = min(max(gap, period_s, self.usual_gap_s / 2), longest)
        jumped = seq < self.seq or not 0 <= gap <= longest
        return Clock(period_s, usual, seq, time_s, gap or period_s, jumped, age, heading_deg, turn)
