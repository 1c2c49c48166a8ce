"""Whether a scan follows on from the one before."""

import math

from cogradar.compiling import subroutine
from cogradar.tables import Record

_LONG_PAUSE = 20
"""In usual gaps between scans. No track outlasts it usefully."""


class Clock(Record):
    scans: int
    seq: int
    has_time: bool
    time_s: float
    """If no scan has given one, it follows from `seq`."""
    gap_s: float
    usual_gap_s: float
    """It is learnt, so a front end need not state its period to be followed."""
    jumped: bool
    """Whether the last scan ran backwards or came after a long pause."""
    age: int
    """Scans since the last full scan or sweep."""
    has_heading: bool
    heading_deg: float
    turn: float
    """Of the array, since the last heading that was given."""


@subroutine
def tick(clock: Clock, period_s: float, seq: int | None, time_s: float | None) -> None:
    """Move `clock` on to the next scan, by what that says of itself."""
    steps = 1 if clock.scans else 0
    if seq is not None:
        steps = seq - clock.seq
    gap_s = period_s * steps
    now_s = clock.time_s + gap_s
    if time_s is not None:
        now_s = time_s + 0.0
        if clock.has_time:
            gap_s = now_s - clock.time_s
        clock.has_time = True
    if clock.scans:
        longest_s = _LONG_PAUSE * clock.usual_gap_s
        clock.usual_gap_s = min(max(max(gap_s, period_s), clock.usual_gap_s / 2), longest_s)
        clock.jumped = steps < 0 or not 0 <= gap_s <= longest_s
        clock.gap_s = gap_s if gap_s else period_s
    else:
        clock.gap_s = clock.usual_gap_s = period_s
    clock.scans += 1
    clock.seq += steps
    clock.time_s = now_s


@subroutine
def turn_to(clock: Clock, heading_deg: float | None) -> None:
    clock.turn = 0.0
    if heading_deg is not None:
        if clock.has_heading:
            clock.turn = math.radians((heading_deg - clock.heading_deg + 180) % 360 - 180)
        clock.has_heading, clock.heading_deg = True, heading_deg + 0.0
