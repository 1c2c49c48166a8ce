"""Other directions that would explain a source as well: grating lobes, mirror images, endfire."""

import numpy as np

from cogradar.perception.echoes import CHANCE_COHERENCE, collapse_snr
from cogradar.perception.fitting import NO_DIRECTIONS, Fit, Observation
from cogradar.physics.steering import separation
from cogradar.types import FloatArray

_MARGIN = 8.0
"""In log likelihood. A wrong lobe wins by this much in at most 1 of 30,000 scans."""
_MOST_LOBES = 24
_RIVAL_OVERLAP = 0.5
_SURE_RIVAL_OVERLAP = 0.7
"""Where the likelihood cannot be trusted, every lobe this high is a rival."""


def weigh_rivals(
    scan: Observation, fit: Fit, source: int, expected: bool
) -> tuple[Fit, FloatArray]:
    """The fit with `source` on its likeliest lobe, and the directions [R, 2] that come close.

    A source that is where it was `expected` keeps its lobe, unless another is clearly better.
    """
    # A lobe that is lower by some share leaves that share of the source unexplained. So a clear
    # source that fits well has only the highest for rivals.
    clarity = fit.sources[source].strength * fit.noise / _scatter(scan, fit, source)
    doubtful = fit.misfit or fit.rough or clarity < 20 * _MARGIN
    options = [fit]
    for lobe in _lobes(scan, fit, source, _RIVAL_OVERLAP if doubtful else _SURE_RIVAL_OVERLAP):
        start = fit.directions.copy()
        start[source] = lobe
        option = scan.refine(start)
        # The source has not really moved if it comes back, or only trades places with another.
        places = [each.sources[source][:2] for each in options]
        nearest = min(separation(place, each[:2]) for place in places for each in option.sources)
        blur = max(fit.sources[source].blur, 0.01 * scan.view.beamwidth)
        collapsed = option.snr.max() > collapse_snr(scan, option)
        if nearest > min(blur, scan.view.beamwidth) and not collapsed:
            options.append(option)

    if len(options) == 1:
        return fit, NO_DIRECTIONS
    best = min(options, key=lambda option: option.left)
    scatter = _scatter(scan, best, source)
    options = [each for each in options if each.left - best.left < _MARGIN * scatter]
    if expected and options[0] is fit:
        return fit, NO_DIRECTIONS
    # On an L or a cross, a blend of the other sources can stand in for this one. Its beam then
    # carries their waveforms, which gives it away.
    options = [each for each in options if _independent(scan, each)] or options
    options = [each for each in options if _in_view(scan, each, source)] or options
    options.sort(key=lambda option: option.left)
    return options[0], np.reshape([each.directions[source] for each in options[1:]], (-1, 2))


def rivals_by_geometry(scan: Observation, fit: Fit, source: int) -> FloatArray:
    """The lobes [R, 2] in view that the array's geometry alone cannot tell from `source`."""
    lobes = _lobes(scan, fit, source, _SURE_RIVAL_OVERLAP)
    blur = 3 * fit.sources[source].blur
    apart = [lobe for lobe in lobes if separation(lobe, fit.directions[source]) > blur]
    return np.reshape([lobe for lobe in apart if scan.view.field.holds(*lobe)], (-1, 2))


def _scatter(scan: Observation, fit: Fit, source: int) -> float:
    """How much unexplained power is worth 1 in log likelihood."""
    signal_share = max(1 - 1 / fit.sources[source].strength, 0.01)
    scatter = fit.noise * max(1 / scan.snapshots, fit.rough * fit.roughness) / signal_share
    misfit = max(fit.misfit, scan.known_misfit)
    return scatter + (misfit and misfit * float(fit.outputs.trace().real))


def _independent(scan: Observation, fit: Fit) -> bool:
    """Whether the sources' waveforms are uncorrelated, but for chance and the array's errors."""
    if fit.size < 2:
        return True
    powers = fit.outputs.diagonal().real
    shared = np.abs(np.triu(fit.signals, 1)) ** 2
    # Within one lobe, the least error in direction mixes two beams, so there it proves nothing.
    gram = np.abs(fit.steering.conj().T @ fit.steering)
    shared[gram**2 > _RIVAL_OVERLAP * gram[0, 0] ** 2] = 0
    misfit = max(fit.misfit, scan.known_misfit) * np.maximum.outer(powers, powers) ** 2
    by_chance = CHANCE_COHERENCE * np.outer(powers, powers) / scan.snapshots
    return bool((shared < by_chance + misfit).all())


def _in_view(scan: Observation, fit: Fit, source: int) -> bool:
    """Whether `source` is in the field of view, as far as its error bars can tell."""
    azimuth, elevation = fit.directions[source].tolist()
    return scan.view.field.holds(azimuth, elevation, 3 * fit.sources[source].blur)


def _lobes(scan: Observation, fit: Fit, source: int, overlap: float) -> list[FloatArray]:
    """Where else the array's response resembles that to `source`, once the others are nulled."""
    view, grid, direction = scan.view, scan.aperture.grid, fit.directions[source]
    beam, gains = fit.beams[:, source], scan.aperture.gains
    passed = fit.beams.conj().T @ grid
    along = np.abs(passed[source]) ** 2 / np.vdot(beam, beam).real
    inside = np.vecdot(passed.T, (fit.steering.conj().T @ grid).T).real
    outside = np.maximum(np.vdot(gains, gains).real - inside, 0)
    pattern = along / (along + outside + 1e-3 * len(scan))
    peaks = view.grid.peaks(pattern, overlap).tolist()
    if fit.size > 1:  # A null close to a plain lobe can leave no peak there.
        plain = np.abs(fit.steering[:, source].conj() @ grid / np.vdot(gains, gains)) ** 2
        peaks = list(dict.fromkeys(view.grid.peaks(plain, overlap).tolist() + peaks))
    tops = view.grid.directions[peaks]
    lobes = [top for top in tops if separation(top, direction) > view.beamwidth / 2]
    image = view.mirror(direction)
    if image is not None and view.field.holds(*image.tolist()):
        lobes.insert(0, image)
    return sorted(lobes, key=lambda lobe: not view.field.holds(*lobe))[:_MOST_LOBES]
