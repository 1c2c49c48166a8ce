"""Cells that one plane wave does not fit: two targets on different folds, or errors of gain.

The estimator gives all of a cell's sources one fold. But two cars that pass can share a cell with
speeds a fold apart, and an uncalibrated array makes one target look like several.
"""

import math
from collections.abc import Iterable

import numpy as np

from cogradar.estimation.confidence import Estimate, Source
from cogradar.estimation.subspace import by_chance
from cogradar.physics.manifold import response
from cogradar.physics.sphere import separation
from cogradar.physics.view import Aperture
from cogradar.priors import NEGLIGIBLE
from cogradar.range_doppler.directions import Fold, Located, merged, one_source_fits
from cogradar.types import ComplexArray

_ROUNDS = 8
_SOURCE_COST = -1.5 * NEGLIGIBLE
"""In log evidence: the odds of one more source, and the choice of its fold and direction."""
_ERRORS = 0.25
"""The most power that errors of gain put into another direction, as a share of the source's."""


def responses(aperture: Aperture, found: list[Located], folds: dict[int, Fold]) -> ComplexArray:
    """[K, N]: the sources' steering vectors, with the Doppler phase between the turns in."""
    directions = np.array([each.source.lobes[0].direction for each in found])
    phases = np.array([folds[each.folds[0]].phases for each in found])
    return np.transpose(aperture.steering(directions) * phases.conj())


def reconsider(
    aperture: Aperture, found: list[Located], folds: dict[int, Fold], turns: int
) -> list[Located]:
    """`found`, or a pair on two folds if that fits better; with doubt on what errors could make."""
    fold = folds[found[0].folds[0]]
    snapshot = fold.snapshot * fold.phases.conj()
    is_product = _is_a_product(snapshot.reshape(turns, -1))
    if turns > 1 and len(snapshot) > 2 * turns and (len(found) > 1 or not is_product):
        found = _PairSearch(aperture, folds, snapshot).best_beside(found)
    if not is_product:
        return found
    floor = _ERRORS * max(each.source.lobes[0].snr for each in found)
    is_faint = [each.source.lobes[0].snr < floor for each in found]
    if all(is_faint[1:]):  # Then the misfit is errors, whatever further sources have soaked it up.
        alone = merged(aperture.view, one_source_fits(aperture, [folds[found[0].folds[0]]]))[0]
        found = [_with_error_bars(found[0], alone.source.lobes[0]), *found[1:]]
    return [
        each._replace(source=doubted(each.source)) if faint else each
        for each, faint in zip(found, is_faint, strict=True)
    ]


def _with_error_bars(own: Located, other: Estimate) -> Located:
    """`own`, with the error bars of `other` where those are wider."""
    lobes = [
        lobe._replace(across=other.across, upward=other.upward, noise_share=other.noise_share)
        if other.across > lobe.across
        else lobe
        for lobe in own.source.lobes
    ]
    return own._replace(source=own.source._replace(lobes=lobes))


def _is_a_product(matrix: ComplexArray) -> bool:
    """Whether [transmitters, elements] has rank 1, as one source has with any gains of both."""
    freedom = (matrix.shape[0] - 1) * (matrix.shape[1] - 1)
    rest = np.linalg.svd(matrix, compute_uv=False)[1:]
    return bool(freedom and rest @ rest < freedom * by_chance(2 * freedom))


class _PairSearch:
    """Two sources are fitted in turn, on every fold, each with a null on the other."""

    def __init__(self, aperture: Aperture, folds: dict[int, Fold], snapshot: ComplexArray) -> None:
        self._aperture, self._folds, self._snapshot = aperture, folds, snapshot
        self._lobe = aperture.view.beamwidth / 2

    def best_beside(self, found: list[Located]) -> list[Located]:
        """The best of `found` and the pairs. A source that a close rival lacks is in doubt."""
        options = [(own := self._cost(found), found)]
        if own < len(self._snapshot) / 2 + 2 * _SOURCE_COST:
            return found
        starts = [
            merged(self._aperture.view, one_source_fits(self._aperture, [fold]))[0]
            for fold in self._folds.values()
        ]
        for start in starts:
            if any(_is_same(start, each, self._lobe) for _, pair in options[1:] for each in pair):
                continue
            pair = self._from(start)
            if pair[0].folds[0] != pair[1].folds[0]:
                options.append((cost := self._cost(pair), pair))
                # Another fold looks much like another angle, so try the two with folds swapped.
                if cost < own - NEGLIGIBLE and len(starts) < 2 * len(self._folds):
                    starts.append(self._beside(pair[1], [self._folds[pair[1].folds[0]]]))
        (least, best), *rivals = sorted(options, key=lambda option: option[0])
        if best is not found:
            best = self._jointly(best)
        for cost, rival in rivals:
            if cost < least - NEGLIGIBLE and len(rival) == len(best):
                share = 1 / (1 + math.exp(least - cost))
                best = [
                    each
                    if any(_is_same(each, other, self._lobe) for other in rival)
                    else each._replace(source=doubted(each.source, share))
                    for each in best
                ]
        return best

    def _from(self, start: Located) -> list[Located]:
        pair = [start, start]
        for _ in range(_ROUNDS):
            before, pair = pair[0], [pair[1], self._beside(pair[1], self._folds.values())]
            settled = _is_same(before, pair[1], pair[1].source.lobes[0].across / 4)
            if settled or pair[0].folds[0] == pair[1].folds[0]:
                break
        return sorted(pair, key=lambda each: -each.source.lobes[0].snr)

    def _jointly(self, pair: list[Located]) -> list[Located]:
        """`pair` with error bars that allow for each other's errors; in doubt if it fits poorly.

        A path that returns from another direction than it left in is no plane wave on any fold, but
        two folds and two directions can explain most of it.
        """
        aperture, size = self._aperture, len(self._snapshot)
        vectors, angles = responses(aperture, pair, self._folds), aperture.view.angles
        directions = np.array([each.source.lobes[0].direction for each in pair])
        slopes = response(aperture.elements, aperture.gains, directions)[1].reshape(2, 2, -1)
        slopes = slopes @ aperture.whitening.T if len(aperture.whitening) else slopes
        inverse = np.linalg.pinv(vectors)
        phases = np.array([self._folds[each.folds[0]].phases for each in pair]).conj()
        slopes = slopes[:, :angles] * (phases * (inverse @ self._snapshot)[:, None])[:, None]
        left = np.vstack([*slopes, self._snapshot]) @ (np.eye(size) - vectors @ inverse).T
        gram = (left.conj() @ left.T).real
        fisher = gram[:-1, :-1]
        growth = np.diag(np.linalg.pinv(fisher)) * np.diag(fisher)
        freedom = size - 2 - angles
        fits = gram[-1, -1] < freedom * by_chance(2.0 * freedom)
        widened = []
        for each, factor in zip(pair, growth.reshape(2, -1).max(axis=1) ** 0.5, strict=True):
            lobes = [
                lobe._replace(across=lobe.across * factor, upward=lobe.upward * factor)
                for lobe in each.source.lobes
            ]
            source = each.source._replace(lobes=lobes)
            widened.append(each._replace(source=source if fits else doubted(source)))
        return widened

    def _beside(self, other: Located, folds: Iterable[Fold]) -> Located:
        aperture, fitted = self._aperture, []
        known = responses(aperture, [other], self._folds)[:, 0]
        for fold in folds:
            vector = known * fold.phases / np.linalg.norm(known)
            null = np.eye(len(vector)) - np.outer(vector, vector.conj())
            mixing = null @ aperture.whitening if len(aperture.whitening) else null
            nulled = Aperture(aperture.view, aperture.rows, aperture.gains, mixing)
            fitted += one_source_fits(nulled, [fold._replace(snapshot=null @ fold.snapshot)])
        return merged(aperture.view, fitted)[0]

    def _cost(self, found: list[Located]) -> float:
        """Minus the log evidence, roughly: what is left is noise, or errors of unknown size."""
        vectors, size = responses(self._aperture, found, self._folds), len(self._snapshot)
        residual = self._snapshot - vectors @ np.linalg.lstsq(vectors, self._snapshot)[0]
        left = float(np.vdot(residual, residual).real)
        misfit = left if left < size else size * (1 + math.log(left / size))
        return misfit + _SOURCE_COST * len(found)


def _is_same(first: Located, second: Located, reach: float) -> bool:
    arc = separation(first.source.lobes[0].direction, second.source.lobes[0].direction)
    return first.folds[0] == second.folds[0] and arc < reach


def doubted(source: Source, share: float = 0.5) -> Source:
    """With this `share` of its confidence."""
    lobes = [lobe._replace(confidence=lobe.confidence * share) for lobe in source.lobes]
    return source._replace(lobes=lobes, artefact=True)
