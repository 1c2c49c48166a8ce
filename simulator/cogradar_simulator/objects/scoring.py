"""The moving objects of each decision beside the moving targets, over a run."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from cogradar import Decision
from cogradar.messages.decision import Object, Reply
from cogradar.messages.waveforms import Fmcw, Pulse
from cogradar.types import FloatArray
from cogradar_simulator.objects.gospa import Gospa, gospa
from cogradar_simulator.truth import TrueObject, Truth

_LEAST_CUTOFF_M, _CUTOFF_CELLS = 5.0, 10


class ObjectScore(Reply):
    """The radar's moving objects against the moving targets in view. Errors are over the pairs.

    Attributes:
        cutoff_m: An object is of a target only if their centres are nearer than this.
        found_share: Of all those targets in all frames, the ones that had an object.
        found_by_target: The same for each, by its place among the scenario's targets.
        extra_per_frame: Moving objects that are of no target.
        centre_rmse_m, velocity_rmse_m_s: Of the vectors on the xy-plane.
        length_rmse_m, width_rmse_m: Of bodies alone.
        id_changes: How often a target's object had another id than when it was last found.
        gospa_m: The root mean square over the frames, with that cut-off, p = 2 and α = 2.
        own_velocity_share: Frames in which the radar gave its own velocity.
        own_velocity_rmse_m_s: In those frames, on the xy-plane.
    """

    cutoff_m: float
    found_share: float | None
    found_by_target: dict[int, float]
    extra_per_frame: float
    centre_rmse_m: float | None
    velocity_rmse_m_s: float | None
    length_rmse_m: float | None
    width_rmse_m: float | None
    id_changes: int
    gospa_m: float
    own_velocity_share: float
    own_velocity_rmse_m_s: float | None


class ObjectTally:
    """`add` each frame in turn, then take the `score`."""

    def __init__(self, waveform: Fmcw | Pulse, own_velocity: FloatArray) -> None:
        self._cutoff_m = max(_LEAST_CUTOFF_M, _CUTOFF_CELLS * waveform.range_cell_m)
        self._own_velocity = own_velocity[:2]
        self._in_view, self._found = Counter[int](), Counter[int]()
        self._last_ids: dict[int, int] = {}
        self._frames = self._extra = self._id_changes = 0
        self._squares, self._counts = defaultdict[str, float](float), Counter[str]()

    def add(self, truth: Truth, decision: Decision) -> None:
        """An object on a target that is out of view is neither found nor extra."""
        moving = [each for each in truth.objects if each.velocity_m_s.any()]
        listed = [each for each in decision.objects if each.moving]
        excused = {at for true, at in self._gospa(moving, listed).pairs if not moving[true].in_view}
        wanted = [each for each in moving if each.in_view]
        listed = [each for at, each in enumerate(listed) if at not in excused]
        distance, pairs = self._gospa(wanted, listed)

        self._frames += 1
        self._extra += len(listed) - len(pairs)
        self._in_view.update(each.index for each in wanted)
        self._note("gospa", distance)
        if (stated := decision.own_velocity_m_s) is not None:
            self._note("own velocity", math.dist(stated[:2], self._own_velocity))
        for true, at in pairs:
            self._compare(wanted[true], listed[at], is_relative=stated is None)

    def score(self) -> ObjectScore:
        in_view, found = self._in_view, self._found
        return ObjectScore(
            cutoff_m=self._cutoff_m,
            found_share=found.total() / in_view.total() if in_view else None,
            found_by_target={index: found[index] / in_view[index] for index in sorted(in_view)},
            extra_per_frame=self._extra / self._frames,
            centre_rmse_m=self._rms("centre"),
            velocity_rmse_m_s=self._rms("velocity"),
            length_rmse_m=self._rms("length"),
            width_rmse_m=self._rms("width"),
            id_changes=self._id_changes,
            gospa_m=math.sqrt(self._squares["gospa"] / self._frames),
            own_velocity_share=self._counts["own velocity"] / self._frames,
            own_velocity_rmse_m_s=self._rms("own velocity"),
        )

    def _gospa(self, truths: Sequence[TrueObject], listed: Sequence[Object]) -> Gospa:
        true_m = np.reshape([each.centre_m for each in truths], (-1, 2))
        listed_m = np.reshape([(each.x_m, each.y_m) for each in listed], (-1, 2))
        return gospa(true_m, listed_m, self._cutoff_m)

    def _compare(self, true: TrueObject, found: Object, is_relative: bool) -> None:
        velocity = true.velocity_m_s - self._own_velocity if is_relative else true.velocity_m_s
        self._note("centre", math.dist((found.x_m, found.y_m), true.centre_m))
        self._note("velocity", math.dist((found.vx_m_s, found.vy_m_s), velocity))
        if true.size_m:
            self._note("length", found.length_m - true.size_m[0])
            self._note("width", found.width_m - true.size_m[1])
        self._found[true.index] += 1
        self._id_changes += self._last_ids.get(true.index, found.id) != found.id
        self._last_ids[true.index] = found.id

    def _note(self, name: str, error: float) -> None:
        self._squares[name] += error**2
        self._counts[name] += 1

    def _rms(self, name: str) -> float | None:
        return math.sqrt(self._squares[name] / self._counts[name]) if self._counts[name] else None
