"""A step in the words and units of a decision, as plain data. A field is made when it is read."""

import math
from dataclasses import dataclass
from typing import Any

from cogradar.antennas import Subarray
from cogradar.lazy import lazy
from cogradar.loop.conclusion import Outcome
from cogradar.loop.policy import Action
from cogradar.loop.tasks import DOUBT_SIGMAS
from cogradar.loop.weights import Weights
from cogradar.messages.decision import ScanKind
from cogradar.physics.sphere import Sector
from cogradar.records import Detection, Mismatch, Role, Track
from cogradar.tables import Table
from cogradar.types import ComplexArray

Fields = dict[str, Any]
_STATUSES = "no_target", "ambiguous", "ok"


@dataclass
class Report:
    """It holds none of the scan, so that a decision which is kept stays small."""

    field: Sector
    seq: int
    scan: ScanKind
    subarray: Subarray
    outcome: Outcome
    found: Table[Detection]
    followed: Table[Track]
    dead: frozenset[int]
    own_weights: Weights
    next_weights: Weights
    action: Action
    warnings: list[str]
    times_ns: tuple[int, int, int, int]
    """At its start, and at the end of each stage."""

    def fields(self) -> Fields:
        return {
            "seq": self.seq,
            "status": self.status,
            "scan": self.scan,
            **_weighted(self.subarray, self.own_weights),
            "targets": self.targets,
            "candidates": self.candidates,
            "interferers": self.interferers,
            "tracks": self.tracks,
            "dead_elements": sorted(self.dead),
            "sinr_db": self.sinr_db,
            "next": self.next,
            "warnings": self.warnings,
            "timing_us": self.timing_us,
        }

    @lazy
    def detections(self) -> list[Detection]:
        return Detection.rows(self.found)

    @property
    def status(self) -> str:
        return _STATUSES[self.outcome.status]

    @property
    def targets(self) -> list[Fields]:
        return self._sources(Role.TARGET, ())

    @property
    def interferers(self) -> list[Fields]:
        return self._sources(Role.INTERFERER, (Role.TARGET,))

    @property
    def candidates(self) -> list[Fields]:
        return self._sources(Role.CANDIDATE, (Role.TARGET, Role.INTERFERER))

    def _sources(self, role: Role, numbered_before: tuple[Role, ...]) -> list[Fields]:
        """An entry for each direction that each source of this role might be in."""
        entries, number = [], -1
        for each in self.detections if numbered_before else ():
            number += each.is_likeliest and each.role in numbered_before
        for each in self.detections:
            if each.role == role:
                number += each.is_likeliest
                entry = _place(self.field, each)
                entry["confidence"], entry["source"] = each.confidence, number
                if each.has_range:
                    entry["fold_confidence"] = each.fold_confidence
                entries.append(entry)
        return entries

    @property
    def tracks(self) -> list[Fields]:
        entries = []
        for track in sorted(Track.rows(self.followed), key=lambda each: each.id):
            if track.id:
                entry = _place(self.field, track)
                level = max(math.cos(track.bearing.elevation), 1e-9)
                entry["id"] = track.id
                entry["role"] = "target" if track.is_wanted else "interferer"
                entry["state"] = "coasting" if track.missed else "tracking"
                entry["azimuth_rate_deg_s"] = math.degrees(track.across.rate) / level
                entry["elevation_rate_deg_s"] = math.degrees(track.upward.rate)
                entries.append(entry)
        return entries

    @property
    def sinr_db(self) -> float | None:
        gain_db = self.own_weights.gain_db
        if gain_db is None or not any(each.role == Role.TARGET for each in self.detections):
            return None
        return gain_db + 10 * math.log10(self.outcome.target_snr)

    @property
    def next(self) -> Fields:
        return command_of(self.action, self.next_weights)

    @property
    def timing_us(self) -> Fields:
        started, read, perceived, decided = self.times_ns
        return {
            "total": (decided - started) / 1e3,
            "read": (read - started) / 1e3,
            "perceive": (perceived - read) / 1e3,
            "decide": (decided - perceived) / 1e3,
        }


def command_of(action: Action, weights: Weights) -> Fields:
    fields = _weighted(action.subarray, weights)
    fields["reason"] = action.reason
    fields["selector"] = action.selector
    fields["cause"] = action.cause
    return fields


def _weighted(subarray: Subarray, weights: Weights) -> Fields:
    fields = {"elements": subarray.elements, "weights": _pairs(weights.receive)}
    if subarray.transmitters:
        fields["transmitters"] = subarray.transmitters
        fields["transmit_weights"] = _pairs(weights.transmit)
    return fields


def _pairs(values: ComplexArray | None) -> Any:
    return None if values is None else [(each.real, each.imag) for each in values.tolist()]


def _place(field: Sector, source: Detection | Track) -> Fields:
    """What sources and tracks both have."""
    (left, right), (low, high), bearing = *field, source.bearing
    azimuth, elevation = bearing.azimuth, bearing.elevation
    across, upward = math.sqrt(bearing.across_variance), math.sqrt(bearing.upward_variance)
    if not (left <= azimuth < right and low <= elevation <= high):
        if low < high and field.holds(azimuth, elevation, DOUBT_SIGMAS * max(across, upward)):
            azimuth, elevation = field.clamp(azimuth, elevation)
        elif low == high and field.holds(azimuth, low, DOUBT_SIGMAS * across):
            azimuth = field.clamp(azimuth, low)[0]
        azimuth = field.wrap(azimuth)
    entry = {
        "azimuth_deg": math.degrees(azimuth),
        "elevation_deg": math.degrees(elevation),
        "azimuth_std_deg": min(math.degrees(across) / math.cos(elevation), 180.0),
        "elevation_std_deg": math.degrees(upward) if upward else None,
        "snr_db": 10 * math.log10(source.snr),
    }
    if source.extent and source.mismatch == Mismatch.SPREAD:
        entry["extent_deg"] = math.degrees(source.extent)
    if source.has_range:
        entry["range_m"], entry["range_rate_m_s"] = source.range.value, source.range.rate
        entry["range_std_m"] = math.sqrt(source.range.variance)
        entry["range_rate_std_m_s"] = math.sqrt(source.range.rate_variance)
    return entry
