"""Where sources are expected: anywhere in the field of view, and above all on their tracks.

Sources are a Poisson process, whose intensity is a low, even level plus a peak at each track.
"""

import math

import numpy as np

from cogradar.compiling import compilable, compiled
from cogradar.physics.sphere import Direction, arc_outside, arcs_to, mirrored
from cogradar.priors import NEW_SOURCE, OUT_OF_VIEW, SWERVE, SWERVE_BEAMS
from cogradar.types import FloatArray, IndexArray

AZIMUTH, ELEVATION, ACROSS_VARIANCE, UPWARD_VARIANCE, ODDS = range(5)
"""The columns of a prior, which has a row for each track. A table of sources starts alike."""
NO_PRIOR: FloatArray = np.zeros((0, ODDS + 1))
NORMAL, BEAMWIDTH, ANGLES, MEASURE = 4, 7, 8, 9
"""Places in `View.packed`, after the sector."""


@compilable
def into_view(view: FloatArray, direction: Direction) -> Direction:
    """`direction`, or its mirror image if that is nearer to the field of view."""
    outside = arc_outside(view, direction)
    if not outside:
        return direction
    image = mirrored(direction, view[NORMAL:BEAMWIDTH])
    return image if arc_outside(view, image) < outside - 1e-9 else direction


@compiled
def associate(
    view: FloatArray, prior: FloatArray, sources: FloatArray
) -> tuple[IndexArray, FloatArray]:
    """Each source's row of `prior`, or −1 if it is likelier new; and the log intensity there.

    The likeliest pairs are made first, and a track serves one source.
    """
    count, swerve = len(sources), (SWERVE_BEAMS * view[BEAMWIDTH]) ** 2
    rows, intensities = np.zeros(count, np.intp), np.zeros(count)
    peaks = np.zeros((count, len(prior)))
    for n in range(count):
        source = sources[n]
        spread = source[ACROSS_VARIANCE] + source[UPWARD_VARIANCE]
        inside = math.exp(-(arc_outside(view, source) ** 2) / (2 * spread))
        rows[n], intensities[n] = -1, NEW_SOURCE / view[MEASURE] * max(inside, OUT_OF_VIEW)
        for t in range(len(prior)):
            across, upward = offsets(prior[t], source)
            for probability, extra in ((1 - SWERVE, 0.0), (SWERVE, swerve)):
                variance = source[ACROSS_VARIANCE] + prior[t, ACROSS_VARIANCE] + extra
                density = gaussian(across, variance)
                if source[UPWARD_VARIANCE] and prior[t, UPWARD_VARIANCE]:
                    variance = source[UPWARD_VARIANCE] + prior[t, UPWARD_VARIANCE] + extra
                    density *= gaussian(upward, variance)
                peaks[n, t] += prior[t, ODDS] * probability * density
    for _ in range(count):
        best, source_index, track = 0.0, 0, 0
        for n in range(count):
            for t in range(len(prior)):
                if rows[n] < 0 and peaks[n, t] > max(best, intensities[n]):
                    best, source_index, track = peaks[n, t], n, t
        if best:
            rows[source_index] = track
            intensities[source_index] += best
            for n in range(count):
                peaks[n, track] = 0
    for n in range(count):
        intensities[n] = math.log(intensities[n])
    return rows, intensities


@compilable
def offsets(track: FloatArray, source: FloatArray) -> tuple[float, float]:
    """The arcs from a track to a source; in azimuth alone, unless both have an elevation."""
    if track[UPWARD_VARIANCE] and source[UPWARD_VARIANCE]:
        return arcs_to(track, source)
    turn = (source[AZIMUTH] - track[AZIMUTH] + math.pi) % math.tau - math.pi
    return turn * math.cos(track[ELEVATION]), 0.0


@compilable
def gaussian(offset: float, variance: float) -> float:
    return math.exp(-offset * offset / (2 * variance)) / math.sqrt(math.tau * variance)
