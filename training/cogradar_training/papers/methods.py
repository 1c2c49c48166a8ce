"""The ways to choose a subarray from a full scan. Each maps [B, M, M] covariances to [B, K]."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from sklearn.svm import SVC

from cogradar import Decision, Radar
from cogradar.physics.sphere import unit_vectors
from cogradar.selection.criteria import first_best
from cogradar.selection.features import covariance_planes
from cogradar.selection.search import greedy
from cogradar.types import ComplexArray, FloatArray, IndexArray
from cogradar_training.course import Course
from cogradar_training.labels import best_subarrays
from cogradar_training.papers.beamscan import BeamScan
from cogradar_training.papers.lab import Lab, Model
from cogradar_training.recipe import Recipe
from cogradar_training.scenes import World
from cogradar_training.scoring import classify

Method = Callable[[ComplexArray], IndexArray]
Builder = Callable[[], Method]
"""Some methods take long to set up, which a resumed run may not need."""
LOOP = "default loop"
RANDOM_DRAWS = 1000
_MOST_SVM_SCANS = 11_000
"""Its training time grows with the square of this."""
_RESTARTS = 10


def network_method(model: Model) -> Method:
    classes = np.array(model.card.classes)
    return lambda covariances: classes[classify(model.network, covariances)]


def svm_method(lab: Lab, recipe: Recipe) -> Method:
    """A radial-basis support vector machine, on the features and labels of the recipe's network."""
    course = Course(recipe.changed(seed=lab.seed), lab.track)
    data = course.data_set()
    assert data is not None
    kept = lab.rng("svm").permutation(len(data.labels))[:_MOST_SVM_SCANS]
    machine = SVC().fit(data.planes[kept].reshape(len(kept), -1), data.labels[kept])

    def choose(covariances: ComplexArray) -> IndexArray:
        features = covariance_planes(covariances).reshape(len(covariances), -1)
        chosen: IndexArray = course.table.subarrays[machine.predict(features)]
        return chosen

    return choose


class Baselines:
    """The methods that learn nothing."""

    def __init__(self, lab: Lab, name: str, world: World) -> None:
        self._lab, self._name, self._world = lab, name, world
        self.beam_scan, self._rng = BeamScan(world), lab.rng(f"{name} baselines")

    def builders(self) -> dict[str, Builder]:
        return {
            "estimate and look up": lambda: self.look_up,
            "greedy search": lambda: self.greedy,
            "best fixed subarray": lambda: self.best_fixed,
            f"best of {RANDOM_DRAWS:,} random": lambda: self.best_of_random,
            "one random subarray": lambda: self.one_random,
        }

    def look_up(self, covariances: ComplexArray) -> IndexArray:
        tree, subarrays = self._table
        chosen: IndexArray = subarrays[tree.query(unit_vectors(self.beam_scan(covariances)))[1]]
        return chosen

    def greedy(self, covariances: ComplexArray) -> IndexArray:
        world = self._world
        scenes = world.place(self.beam_scan(covariances))
        return np.array(
            [greedy(world.criterion(scenes[i]), world.switch) for i in range(len(scenes))]
        )

    def best_fixed(self, covariances: ComplexArray) -> IndexArray:
        return np.tile(self._best_fixed, (len(covariances), 1))

    def best_of_random(self, covariances: ComplexArray) -> IndexArray:
        """Drawn anew for each scan, and ranked by the criterion at the estimated direction."""
        scenes, chosen = self._world.place(self.beam_scan(covariances)), []
        for scene in range(len(scenes)):
            draws = self._draw(RANDOM_DRAWS, covariances[scene])
            chosen.append(draws[first_best(self._world.criterion(scenes[scene])(draws))])
        return np.array(chosen)

    def one_random(self, covariances: ComplexArray) -> IndexArray:
        return self._draw(len(covariances), covariances[0])

    def _draw(self, count: int, scan: ComplexArray) -> IndexArray:
        # Seeded by the scan too, so that a resumed run draws what an unbroken one does.
        rng = self._lab.rng(f"{self._name} {scan[0, 1]:.6g}")
        return self._world.switch.highest(rng.random((count, self._world.switch.elements)))

    @cached_property
    def _table(self) -> tuple[KDTree, IndexArray]:
        lab, world = self._lab, self._world
        shape = (lab.pick(72, 7200), 1) if world.view.angles == 1 else (lab.pick(18, 1440), 4)
        grid = world.grid(*shape)
        best = lab.once(
            f"{self._name} table", lambda: best_subarrays(world, world.place(grid), lab.track)
        )
        return KDTree(unit_vectors(grid)), np.array(best)

    @cached_property
    def _best_fixed(self) -> IndexArray:
        """The least mean cost over the field of view that swaps reach from several starts."""
        world, found = self._world, {}
        criterion = world.criterion(world.lattice(self._lab.pick(10, 100)))
        starts = world.switch.highest(self._rng.random((_RESTARTS, world.switch.elements)))
        for subarray in starts:
            while tuple(subarray) not in found:
                spare = np.setdiff1d(world.switch.members, subarray)
                swaps = [
                    np.where(subarray == out, new, subarray) for out in subarray for new in spare
                ]
                options = np.sort([subarray, *swaps])
                costs = criterion(options).mean(axis=0)
                found[tuple(subarray)], subarray = costs[0], options[first_best(costs)]
        return np.array(min(found, key=found.__getitem__))


def loop_step(radar: Radar, world: World, covariance: ComplexArray) -> Decision:
    """Give a radar the part of a full `covariance` that it has asked for."""
    rows = radar.next.elements
    snapshots = 10**6 if world.ranges.exact else world.ranges.snapshots
    return radar.step({"covariance": covariance[np.ix_(rows, rows)], "snapshots": snapshots})


def loop_method(world: World) -> Method:
    """What a new radar with default settings commands. A row of −1 says that it chose nothing."""

    def choose(covariances: ComplexArray) -> IndexArray:
        chosen, radar = np.full((len(covariances), world.switch.size), -1), Radar(world.radar)
        for scan, covariance in enumerate(covariances):
            radar.reset()
            command = loop_step(radar, world, covariance).next
            if command.selector != "full":
                chosen[scan] = command.elements
        return chosen

    return choose


def direction_of(decision: Decision) -> FloatArray:
    """The strongest target; NaN unless the status is ok."""
    if decision.status != "ok":
        return np.full(2, np.nan)
    return np.radians([decision.targets[0].azimuth_deg, decision.targets[0].elevation_deg])
