"""The answers to questions about a frame."""

from typing import NamedTuple

from cogradar.types import ComplexArray, FloatArray


class RangeDopplerMap(NamedTuple):
    ranges_m: FloatArray
    range_rates_m_s: FloatArray
    """Up to the speed at which one transmitter's chirps fold."""
    levels_db: FloatArray
    """[range rates, ranges], over the noise."""


class Reflection(NamedTuple):
    """A still echo from a known direction."""

    range_m: float
    snr_db: float
    gains: ComplexArray
    """[transmitters, elements]: its snapshot as sent, over that of ideal channels."""
