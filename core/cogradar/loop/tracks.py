"""Sources over time: a constant-rate Kalman filter for each, in arcs on the sphere."""

import itertools
import math

from cogradar.loop.clock import Clock
from cogradar.perception.fitting import Estimate
from cogradar.perception.scene import GATE_SIGMAS, Direction, Forecast, Scene
from cogradar.perception.view import View
from cogradar.physics.steering import arcs_to, moved, separation

# Motion is measured in beamwidths and scans, since those decide whether it can be followed.
_FIRST_RATE = 0.06
_ACCELERATION = 0.0005
_REACH = 0.3
"""How far beyond its error bars a track may claim a source."""
_MANOEUVRE_SIGMAS = 3.5
_CONFIRMED_HITS = 3


class _Axis:
    """The rate along one arc, and the covariance of position (x) and rate (v)."""

    __slots__ = ("rate", "vv", "xv", "xx")

    def __init__(self, deviation: float, rate_deviation: float) -> None:
        self.rate, self.xx, self.xv, self.vv = 0.0, deviation**2, 0.0, rate_deviation**2

    def predict(self, gap_s: float, jerk: float) -> float:
        """The arc that is covered. `jerk` is the growth of the rate's variance in a second."""
        self.xx += gap_s * (2 * self.xv + gap_s * (self.vv + gap_s * jerk / 3))
        self.xv += gap_s * (self.vv + gap_s * jerk / 2)
        self.vv += gap_s * jerk
        return self.rate * gap_s

    def correct(self, miss: float, variance: float, gap_s: float) -> float:
        """The arc to move by, for a measurement that is `miss` away."""
        if miss * miss > _MANOEUVRE_SIGMAS**2 * (self.xx + variance):
            self.xx += miss * miss
            self.vv += (miss / gap_s) ** 2
        total = self.xx + variance + 1e-30
        position_gain, rate_gain = self.xx / total, self.xv / total
        self.rate += rate_gain * miss
        self.vv = max(self.vv - rate_gain * self.xv, 0.0)
        self.xx, self.xv = variance * position_gain, variance * rate_gain
        return position_gain * miss


class Track:
    def __init__(self, number: int | None, source: Estimate, rate_deviation: float, angles: int):
        self.number = number
        """None for an ambiguous source, which is followed but not reported."""
        self.direction: Direction = source[:2]
        self.across = _Axis(source.across, rate_deviation)
        self.upward = _Axis(source.upward, rate_deviation) if angles == 2 else None
        self.snr, self.hits, self.missed, self.is_target = source.snr, 1, 0, True

    @property
    def blur(self) -> float:
        return math.sqrt(self.across.xx + (self.upward.xx if self.upward else 0.0))

    def velocity(self) -> tuple[float, float]:
        """Arcs per second, across and upward; 0 where noise could explain them."""
        across, upward = (
            axis.rate if axis and axis.rate**2 > 4 * axis.vv else 0.0
            for axis in (self.across, self.upward)
        )
        return across, upward

    def shifted(self, start: Direction, across: float, upward: float) -> Direction:
        if self.upward is None:
            return start[0] + across / math.cos(start[1]), start[1]
        return moved(start, across, upward)

    def predict(self, gap_s: float, jerk: float) -> None:
        upward = self.upward.predict(gap_s, jerk) if self.upward else 0.0
        self._move(self.across.predict(gap_s, jerk), upward)
        self.missed += 1

    def correct(self, source: Estimate, confusion: float, gap_s: float) -> None:
        """`confusion` is the variance that a second source under the same estimate adds."""
        if self.upward is None:
            turn = math.remainder(source.azimuth - self.direction[0], math.tau)
            miss, step_up = turn * math.cos(source.elevation), 0.0
        else:
            miss, miss_up = arcs_to(self.direction, source[:2])
            step_up = self.upward.correct(miss_up, source.upward**2 + confusion, gap_s)
        self._move(self.across.correct(miss, source.across**2 + confusion, gap_s), step_up)
        self.snr, self.hits, self.missed = source.snr, self.hits + 1, 0

    def _move(self, across: float, upward: float) -> None:
        before = self.direction
        if self.upward is None:
            self.direction = before[0] + across / math.cos(before[1]), before[1]
        else:  # "Across" and "upward" turn along the way, most at the zenith.
            self.direction = moved(before, across, upward)
            turn = (self.direction[0] - before[0]) * math.sin((self.direction[1] + before[1]) / 2)
            rate = complex(self.across.rate, self.upward.rate)
            rate *= complex(math.cos(turn), -math.sin(turn))
            self.across.rate, self.upward.rate = rate.real, rate.imag


class Tracker:
    def __init__(self, view: View, coast_scans: int) -> None:
        self._view, self._coast_scans = view, coast_scans
        self._numbers = itertools.count(1)
        self.tracks: list[Track] = []
        """One for each source of the last scene, in its order, and then those that coast."""
        self._gap_s = self._usual_gap_s = 1.0

    def predict(self, clock: Clock) -> None:
        self._gap_s, self._usual_gap_s = clock.gap_s, clock.usual_gap_s
        if clock.jumped:
            self.tracks = []
        jerk = (_ACCELERATION * self._view.beamwidth) ** 2 / clock.usual_gap_s**3
        for track in self.tracks:
            track.predict(clock.gap_s, jerk)

    def forecasts(self, followed: int) -> list[Forecast]:
        """For the first `followed` tracks, and for others that are sharp enough to tell a lobe."""
        sharp = _REACH * self._view.beamwidth / GATE_SIGMAS
        forecasts = []
        for index, track in enumerate(self.tracks):
            if ((blur := track.blur) < sharp and track.number) or index < followed:
                forecasts.append(Forecast(track.direction, blur))
        return forecasts

    def update(self, scene: Scene, in_order: bool) -> None:
        """`in_order` says that the scene holds the sources of the last one, in their places."""
        if in_order and len(self.tracks) == len(scene.rivals) and self._are_apart():
            for own, source in zip(self.tracks, scene.fit.sources, strict=True):
                own.correct(source, 0.0, self._gap_s)
            return
        claims, seen = self._associate(scene), []
        unseen = [
            track
            for track in self.tracks
            if track not in claims.values()
            and track.number is not None
            and track.hits >= _CONFIRMED_HITS
            and track.missed <= self._coast_scans
        ]
        for index, source in enumerate(scene.fit.sources):
            if (track := claims.get(index)) is None:
                number = None if scene.rivals[index] else next(self._numbers)
                rate = _FIRST_RATE * self._view.beamwidth / self._usual_gap_s
                track = Track(number, source, rate, self._view.angles)
            else:
                track.correct(source, self._confusion(source, unseen), self._gap_s)
            seen.append(track)
        self.tracks = seen + unseen

    def _are_apart(self) -> bool:
        """Sources that are close may trade places."""
        for first, second in itertools.combinations(self.tracks, 2):
            if separation(first.direction, second.direction) < self._view.beamwidth:
                return False
        return True

    def _associate(self, scene: Scene) -> dict[int, Track]:
        """Each source's track, the likeliest pairs first."""
        pairs, reach = [], _REACH * self._view.beamwidth
        for index, source in enumerate(scene.fit.sources):
            for order, track in enumerate(self.tracks):
                if (track.number is None) == bool(scene.rivals[index]):
                    distance = separation(source[:2], track.direction)
                    blur = math.hypot(source.across, source.upward, track.blur) + reach / 100
                    if distance < GATE_SIGMAS * blur + reach:
                        pairs.append(((distance / blur) ** 2 / 2 + math.log(blur), index, order))
        claims: dict[int, Track] = {}
        for _, index, order in sorted(pairs):
            if index not in claims and self.tracks[order] not in claims.values():
                claims[index] = self.tracks[order]
        return claims

    def _confusion(self, source: Estimate, unseen: list[Track]) -> float:
        """Two sources that cross merge into one estimate, which lies between them."""
        if not unseen:
            return 0.0
        nearest = min(separation(source[:2], track.direction) for track in unseen)
        return (4 * nearest) ** 2 if nearest < _REACH * self._view.beamwidth / 2 else 0.0
