"""Whether a scan follows on from the one before."""

from typing import NamedTuple

_LONG_PAUSE = 20
"""In usual gaps between scans."""


class Clock(NamedTuple):
    period_s: float
    usual_gap_s: float = 0.0
    seq: int = -1
    time_s: float | None = None
    gap_s: float = 0.0
    jumped: bool = False
    """Whether the last scan ran backwards or came after a long pause."""

    def tick(self, seq: int | None, time_s: float | None) -> "Clock":
        seq = self.seq + 1 if seq is None else seq
        if self.seq < 0:
            return Clock(self.period_s, self.period_s, seq, time_s)
        if time_s is None or self.time_s is None:
            gap = self.period_s * (seq - self.seq)
        else:
            gap = time_s - self.time_s
        if time_s is None and self.time_s is not None:
            time_s = self.time_s + gap
        # The usual gap is learnt, so a front end need not state its period to be followed.
        longest = _LONG_PAUSE * self.usual_gap_s
        usual = min(max(gap, self.period_s, self.usual_gap_s / 2), longest)
        jumped = seq < self.seq or not 0 <= gap <= longest
        return Clock(self.period_s, usual, seq, time_s, gap or self.period_s, jumped)
