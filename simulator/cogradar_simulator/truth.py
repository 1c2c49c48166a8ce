"""What was really there during a scan."""

from collections.abc import Sequence
from dataclasses import dataclass

from cogradar.types import FloatArray


@dataclass(slots=True)
class Truth:
    """The N sources that are on during one scan: first the targets, then the interferers.

    Attributes:
        directions: [N, 2], azimuth and elevation in radians.
        snr: [N], linear, at an element that faces the source, with this scan's fade. That of a
            reflector is on one virtual element after integration.
        targets: How many of them are targets.
        time_s: Of the scan, or of the middle of the frame.
        emitters: Each source's place among the scenario's targets and then its interferers.
        ranges_m, range_rates_m_s: [N] with a waveform, where a jammer has NaN; otherwise None.
        out_of_view: The range and range rate of each reflector outside the field of view. Its echo
            is in the cube, but it is not among the N.
    """

    directions: FloatArray
    snr: FloatArray
    targets: int
    time_s: float
    emitters: Sequence[int] = ()
    ranges_m: FloatArray | None = None
    range_rates_m_s: FloatArray | None = None
    out_of_view: Sequence[tuple[float, float]] = ()
