"""The virtual elements that a frame holds: where they see from, and how their errors add up."""

import math

import numpy as np

from cogradar.estimation.confidence import Estimate
from cogradar.physics.manifold import response
from cogradar.physics.sphere import moved
from cogradar.physics.view import Aperture, View
from cogradar.types import ComplexArray, FloatArray


class Channels(Aperture):
    """Every pair of `turns` transmitters and some receivers, the first transmitter's first."""

    def __init__(
        self,
        view: View,
        rows: list[int],
        gains: ComplexArray,
        whitening: ComplexArray,
        turns: int,
        wavelength_m: float,
    ) -> None:
        super().__init__(view, rows, gains, whitening)
        self.centre_m: FloatArray = self.positions.mean(axis=0) * (wavelength_m / 2)
        """The phase centre. The channels' mean path starts and ends there."""
        self._turns, self._sharing = turns, _sharing(turns, len(rows) // turns)

    def turned(self, lobe: Estimate, cycles: float) -> Estimate:
        """`lobe`, had each transmitter's phase been so many `cycles` further on than the last's."""
        angles, size = self.view.angles, len(self.rows)
        slopes = response(self.elements, self.gains, np.array([lobe.direction]))[2][0, :angles]
        phases = math.tau * cycles * (np.arange(size) * self._turns // size)
        # An angle that the array hardly sees moves by no more than a lobe's width allows.
        prior = np.eye(angles) / self.view.beamwidth**2 / lobe.snr
        arcs = np.linalg.solve(slopes @ slopes.T + prior, slopes @ phases).tolist()
        if angles == 1:
            return lobe._replace(azimuth=lobe.azimuth + arcs[0] / math.cos(lobe.elevation))
        return Estimate(*moved(lobe.direction, *arcs), *lobe[2:])

    def widened(self, lobe: Estimate) -> Estimate:
        """`lobe`, with error bars for errors of gain that belong to antennas, not to channels."""
        if lobe.noise_share >= 1:
            return lobe
        azimuth, elevation, across, upward, share, snr, confidence = lobe
        growth = share + (1 - share) * self._sharing
        across, upward = across * growth**0.5, upward * growth**0.5
        return Estimate(azimuth, elevation, across, upward, share / growth, snr, confidence)


def _sharing(transmitters: int, receivers: int) -> float:
    """How much more such errors move a direction than white ones that leave the same residual.

    A transmitter's error is in K channels and a receiver's in Kt. So their covariance has the
    eigenvalue K, Kt − 1 times, and Kt, K − 1 times, beside what all channels share. At worst the
    direction takes the greatest of those, and the residual holds the rest. If the errors are of
    phase alone, that has only Kt + K − 3 degrees of freedom, which Student's widening allows for.
    """
    if min(transmitters, receivers) == 1:
        return 1.0
    greatest = max(transmitters, receivers)
    rest = receivers * (transmitters - 1) + transmitters * (receivers - 1) - greatest
    few = 1 + 2 / (transmitters + receivers - 3)
    return few * greatest * (transmitters * receivers - 2) / rest
