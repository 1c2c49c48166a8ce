"""Sources that the receiver itself may have made. They are halved in confidence, so never sure."""

import numpy as np

from cogradar.estimation.confidence import Source
from cogradar.estimation.scene import Scene
from cogradar.physics.view import View
from cogradar.priors import SURE
from cogradar.types import ComplexArray


def doubt_clipping(scene: Scene, clipped: float) -> Scene:
    """Clipping a share q of the samples turns at most q/3 of the power into distortion (Bussgang).

    Its products are plane waves too, so no source that weak can be told from one.
    """
    levels = [source.lobes[0].snr for source in scene.sources]
    floor = min(clipped / 3 * (1 + sum(levels)), max(levels, default=0.0) / 2)
    return _doubted(scene, [level < floor for level in levels])


def doubt_offsets(scene: Scene, means: ComplexArray) -> Scene:
    """An offset is constant and alike in all channels. So is a still reflector at broadside."""
    scan, view = scene.signatures, scene.signatures.aperture.view
    common = abs(sum(means.tolist()) / len(means)) ** 2 / scene.noise  # As an SNR.
    suspects = [
        each.lobes[0].snr < 4 * common and _is_in_phase(view, each) for each in scene.sources
    ]
    if not any(suspects):
        return scene
    beams = np.linalg.pinv(scan.aperture.steering(scene.fit.directions).T)
    for n, source in enumerate(scene.sources):
        if suspects[n] and source.column is not None:
            beam = beams[source.column]
            constant = abs(beam @ (means if scan.scales is None else means * scan.scales)) ** 2
            share = min(constant / (beam @ scan.covariance @ beam.conj()).real, 1.0)
            by_chance = (1 - share) ** (scan.snapshots - 1) > 1 - SURE
            suspects[n] = not by_chance and constant > source.lobes[0].snr * scene.noise / 2
    return _doubted(scene, suspects)._replace(offset=any(suspects))


def _is_in_phase(view: View, source: Source) -> bool:
    """Whether, for all that its error bars can tell, it reaches every element at once."""
    for lobe in source.lobes:
        slack = 3 * max(lobe.across, lobe.upward, view.beamwidth / 500)
        if source.column is not None and view.path_spread(lobe.direction) < slack * view.radius:
            return True
    return False


def _doubted(scene: Scene, which: list[bool]) -> Scene:
    sources = [
        Source(
            [lobe._replace(confidence=lobe.confidence / 2) for lobe in source.lobes],
            source.column,
            True,
        )
        if doubted
        else source
        for source, doubted in zip(scene.sources, which, strict=True)
    ]
    return scene._replace(sources=sources)
