"""Weights for the virtual array, as a product of the transmitters' and the receivers'.

A jammer comes through the receivers alone, so they form the MVDR beam on the background that was
measured between the echoes. The transmitters' turns are added in phase.
"""

import math
from typing import NamedTuple

import numpy as np

from cogradar.loop.cubes.receiver import Antennas, CubeReceiver
from cogradar.physics.sphere import Direction
from cogradar.range_doppler.background import Background
from cogradar.types import ComplexArray

Pairs = list[list[float]]


class Weights(NamedTuple):
    """[re, im] pairs, for the samples as sent."""

    transmit: Pairs | None = None
    receive: Pairs | None = None
    gain_db: float | None = None
    """The SINR over one channel's SNR."""


def weights_for(
    receiver: CubeReceiver,
    antennas: Antennas,
    aim: Direction | None,
    measured: list[tuple[list[int], Background]],
) -> Weights:
    """On the first background of `measured` whose elements include those of `antennas`."""
    if aim is None:
        return Weights()
    sent, heard = receiver.steering(antennas, aim)
    matched: np.ndarray = heard
    for elements, background in measured:
        if set(elements).issuperset(antennas.elements):
            if background.whitening is not None:
                rows = [elements.index(each) for each in antennas.elements]
                covariance = background.covariance[np.ix_(rows, rows)].conj()
                matched = np.linalg.solve(covariance, heard * background.alive[rows])
            break
    gains = np.vdot(sent, sent).real + 1e-30, np.vdot(matched, heard).real + 1e-30
    transmit, receive = receiver.as_sent(sent / gains[0]), receiver.as_sent(matched / gains[1])
    return Weights(_pairs(transmit), _pairs(receive), 10 * math.log10(gains[0] * gains[1]))


def _pairs(values: ComplexArray) -> Pairs:
    pairs: Pairs = values.view(float).reshape(-1, 2).tolist()
    return pairs
