"""What a straight path adds to a constant rate in range and in direction."""

import math

from cogradar.compiling import subroutine
from cogradar.records import Track


@subroutine
def keep_straight(track: Track, gap_s: float, own_change: complex) -> None:
    """Change a track so that its constant rates take it where a constant velocity would.

    That velocity is less by `own_change`, the radar's own. The variances stay as they are.
    """
    distance, bearing = track.range.value, track.bearing
    change = own_change * complex(math.cos(bearing.azimuth), -math.sin(bearing.azimuth))
    outward = track.range.rate - change.real * math.cos(bearing.elevation)
    # Across and upward are the real and the imaginary part of what is sideways.
    rate = complex(track.across.rate, track.upward.rate)
    lift = change.real * math.sin(bearing.elevation) if bearing.upward_variance else 0.0
    sideways = distance * rate + complex(-change.imag, lift)

    ahead, aside = distance + outward * gap_s, abs(sideways) * gap_s
    later = math.hypot(ahead, aside)
    if not (distance > 0 and ahead > 0):  # It has passed the radar, and so ends.
        return
    arc = sideways * gap_s * (math.atan2(aside, ahead) / aside if aside else 0.0)
    later_rate = sideways * distance / later**2
    track.range.rate = (ahead * outward + aside * abs(sideways)) / later
    track.range.value = later - gap_s * track.range.rate
    step, rate_step = arc - gap_s * later_rate, later_rate - rate
    for each in track.filters:
        each.across.value += step.real
        each.across.rate += rate_step.real
        each.upward.value += step.imag
        each.upward.rate += rate_step.imag
