"""Paying the one-off costs before the first scan.

Compiling all kernels takes most of a minute of one core, once. They fall into groups that share
little, so other processes compile some groups into the cache while this one does the first.
"""

import multiprocessing
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from cogradar.beamforming.mvdr import mvdr_weights
from cogradar.compiling import is_pending
from cogradar.estimation.likelihood import evaluate
from cogradar.estimation.prior import NO_PRIOR
from cogradar.estimation.proposals import music_peaks, newcomer, other_lobes
from cogradar.estimation.search import PLAIN, Search
from cogradar.estimation.signatures import Signatures, signatures_of
from cogradar.loop.samples import normalise, statistics
from cogradar.messages.switch import Switch
from cogradar.physics.geometry import linear
from cogradar.physics.manifold import Manifold
from cogradar.physics.sphere import Sector, nearest
from cogradar.physics.view import Aperture, View
from cogradar.selection.criteria import DirectionCriterion
from cogradar.selection.exchanges import thin
from cogradar.selection.lobes import LobeGuard
from cogradar.selection.search import greedy
from cogradar.selection.store import ModelStore
from cogradar.tracking.tracks import Tracks, predict, update

_DIRECTION = np.array([[1.0, 0.0]])
_HELPER = """
import gc, pkgutil, sys
gc.disable()
for name in sys.argv[1:]:
    pkgutil.resolve_name(name)()
"""


def _aperture() -> Aperture:
    view = View(Manifold(linear(4)), Sector((0.0, np.pi), (0.0, 0.0)))
    return Aperture(view, [0, 1, 2, 3], np.ones(4, np.complex128))


def likelihood() -> None:
    aperture, covariance = _aperture(), np.eye(4, dtype=np.complex128)
    vectors, table = aperture.steering(_DIRECTION) / 2, np.array([[1, 0.01, 0.01, 0, 0]])
    scan = Signatures(aperture, covariance, 8.0, None, vectors, table, 1, True, 1.0, 1.0, 1.0)
    Search(scan, NO_PRIOR, 0.0, PLAIN).fit(_DIRECTION)


def _signatures() -> None:
    covariance, means, *_ = statistics(np.eye(4, 8, dtype=np.complex128), False)
    normalise(covariance, means)
    signatures_of(_aperture(), covariance, 8.0, 0, 0)


def _selection() -> None:
    view, snr = _aperture().view, np.ones(1)
    guard = LobeGuard(view, view.steering(_DIRECTION), snr, 8.0)
    greedy(
        DirectionCriterion(view.manifold.columns(_DIRECTION, 1), snr, [0], guard),
        Switch.wired(4, 2),
    )


def the_rest() -> None:
    aperture, tracks, one = _aperture(), Tracks.none(), np.ones(1)
    grid, vectors = aperture.view.grid, aperture.steering(_DIRECTION)
    music_peaks(vectors, aperture.grid, grid.preference, grid.neighbours, 0.5, 1)
    newcomer(vectors, vectors, one, aperture.grid, grid.preference)
    other_lobes(vectors, one, aperture.grid, grid.neighbours, 1)
    mvdr_weights(vectors, one[:0])
    predict(tracks.rows, tracks.filters, tracks.weights, 1.0, 1.0, 0.0, 1.0)
    update(*tracks, np.zeros((0, 9)), aperture.view.packed, 1.0, 1)


_GROUPS = (likelihood, _signatures, the_rest, _selection)
"""In an order that gives two cores equal shares."""


def compile_in_parallel(groups: Sequence[Callable[[], None]]) -> None:
    """Run these functions on several cores, to fill the cache. A failed helper only costs time."""
    shares = min(os.cpu_count() or 1, len(groups))
    if shares < 2 or multiprocessing.parent_process():
        return
    names, quiet = [f"{each.__module__}:{each.__name__}" for each in groups], subprocess.DEVNULL
    helpers = [
        subprocess.Popen(
            [sys.executable, "-P", "-c", _HELPER, *names[n::shares]], stdin=quiet, stderr=quiet
        )
        for n in range(1, shares)
    ]
    try:
        for group in groups[::shares]:
            group()
        for helper in helpers:
            helper.wait()
    finally:
        for helper in helpers:
            helper.kill()


@cache
def compile_ahead() -> None:
    if is_pending(evaluate) or is_pending(thin):
        compile_in_parallel(_GROUPS)


def warm_up(models: ModelStore) -> None:
    """Load every model, and every kernel that a radar without a waveform needs."""
    models.warm()
    nearest(_DIRECTION, _DIRECTION, 1)  # It imports what a first search in elevation needs.
    compile_ahead()
    for group in _GROUPS:
        group()
