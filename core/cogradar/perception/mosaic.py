"""One scene from several subarray scans, for a radar that cannot run all its elements at once.

Pasting the scans' covariances together would fail: a source's power differs from scan to scan,
and the seams would pass for more sources. So the scans share only their directions, and each
keeps its own amplitudes. A subarray's false lobes then lose, since the others do not share them.
"""

from collections.abc import Sequence

import numpy as np

from cogradar.perception.counting import MAX_SOURCES, beams_outside, standing_of
from cogradar.perception.fitting import NO_DIRECTIONS, Fit, Observation
from cogradar.perception.likelihood import SPARE_SNAPSHOTS, climb
from cogradar.perception.manifold import Aperture
from cogradar.perception.scene import Scene, settle
from cogradar.physics.signals import model_covariance
from cogradar.types import FloatArray


def assemble(scans: Sequence[Observation], whole: Aperture) -> Scene:
    """The scene that the `whole` array would have shown."""
    size = max(map(len, scans))
    scans = [scan for scan in scans if len(scan) == size]  # Dead elements shorten some.
    fits = [scan.assess(NO_DIRECTIONS) for scan in scans]
    while fits[0].size < min(size - 1, MAX_SOURCES):
        trial = _refine(scans, np.vstack([fits[0].directions, _next_source(scans, fits)]))
        if _standing(scans, trial)[-1] < 1 and not any(fit.rough for fit in fits):
            break
        fits = trial
    while fits[0].size and (standing := _standing(scans, fits)).min() < 1:
        fits = _refine(scans, np.delete(fits[0].directions, standing.argmin(), axis=0))

    directions, snr = fits[0].directions, np.median([fit.snr for fit in fits], axis=0)
    covariance = model_covariance(whole.steering(directions), snr)
    snapshots = max(scans[-1].snapshots * size / len(whole.rows), 1.0)
    misfit = float(np.median([fit.misfit for fit in fits]))
    virtual = Observation(whole, covariance, snapshots, misfit)
    return settle(virtual, virtual.assess(directions))


def _next_source(scans: Sequence[Observation], fits: Sequence[Fit]) -> FloatArray:
    """The direction that raises the product of the scans' likelihoods most."""
    gain = np.zeros(scans[0].aperture.grid.shape[1])
    for scan, fit in zip(scans, fits, strict=True):
        independent = fit.rough and scan.snapshots - fit.size >= SPARE_SNAPSHOTS
        covariance = fit.residual if independent else scan.covariance
        total = fit.residual.trace().real if independent else fit.left
        shares = beams_outside(scan, fit)(covariance) / total
        gain -= np.log1p(-shares.clip(0, 0.99))  # Clipped, or the grid's spacing would decide.
    direction: FloatArray = scans[0].view.grid.directions[gain.argmax()]
    return direction


def _refine(scans: Sequence[Observation], start: FloatArray) -> list[Fit]:
    view = scans[0].view
    if len(start):
        top = climb(
            np.array([scan.covariance for scan in scans]), scans[0].snapshots,
            np.array([scan.aperture.positions for scan in scans]),
            np.array([scan.aperture.gains for scan in scans]),
            start, view.angles, view.beamwidth / 4,
        )  # fmt: skip
        start = view.fold(top)
    return [scan.assess(start) for scan in scans]


def _standing(scans: Sequence[Observation], fits: Sequence[Fit]) -> FloatArray:
    """The median, because any one subarray may be unable to tell two of the sources apart."""
    standing: FloatArray = np.median(list(map(standing_of, scans, fits)), axis=0)
    return standing
