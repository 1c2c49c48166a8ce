"""The frames of the `watch` stream. All this work happens only while someone watches."""

from functools import partial
from typing import Any

import numpy as np

from cogradar import Decision, Radar
from cogradar.estimation.scene import Scene
from cogradar.loop.chart import Chart
from cogradar.loop.report import Fields
from cogradar.types import FloatArray
from cogradar_service.costs import PRODUCT_S
from cogradar_service.lanes import QUICK_S, Lanes
from cogradar_service.radars import Feed

Frame = dict[str, Any]


class Watcher:
    def __init__(self, feed: Feed, lanes: Lanes) -> None:
        self._feed, self._lanes, self._told = feed, lanes, False
        self._radar: Radar | None = None
        self._chart: Chart | None = None

    async def news(self, radar: Radar | None) -> list[Frame]:
        """What has happened since the last call: a new radar, and the scans it has taken."""
        frames: list[Frame] = []
        fresh = radar is not self._radar or not self._told
        if fresh:
            self._radar, self._told = radar, True
            self._chart = (
                await self._lanes.run(QUICK_S, partial(Chart, radar.view)) if radar else None
            )
            frames.append(self._describe())
        feed, chart = self._feed, self._chart
        scans = [(time_s, decision) for owner, time_s, decision in feed.scans if owner is radar]
        dropped, look = feed.count - len(feed.scans), feed.last_look
        feed.scans.clear()
        feed.count, feed.last_look = 0, None
        if radar is None or chart is None or radar.last is None or radar.scene is None:
            return frames
        if fresh and not scans:  # A radar at rest still has its last scan to show.
            scans = [(radar.time_s, radar.last.model_dump())]
        if scans:
            whole = look[1] if look and look[0] is radar else None
            work = partial(_picture, chart, radar, radar.scene, radar.last, whole)
            expected_s = len(radar.view.positions) ** 2 * len(chart.directions) * PRODUCT_S
            picture = work() if expected_s <= QUICK_S else await self._lanes.run(expected_s, work)
            history = [_row(*scan) for scan in scans]
            frames.append({"type": "scans", "history": history, "dropped": dropped} | picture)
        return frames

    def _describe(self) -> Frame:
        if self._radar is None or self._chart is None:
            return {"type": "absent"}
        return {
            "type": "radar",
            "config": self._radar.config.model_dump(mode="json"),
            "positions": self._radar.view.positions.round(4).tolist(),
            "azimuths_deg": np.degrees(self._chart.azimuths).round(3).tolist(),
            "elevations_deg": np.degrees(self._chart.elevations).round(3).tolist(),
        }


def _picture(
    chart: Chart, radar: Radar, scene: Scene, decision: Decision, whole: Scene | None
) -> Frame:
    def rounded(decibels: FloatArray) -> list[float]:
        values: list[float] = decibels.round(1).tolist()
        return values

    weights, look = radar.calibrated_weights(decision), getattr(radar.config.task, "look", None)
    pattern = None if weights is None else chart.pattern_db(decision.elements, weights)
    return {
        "decision": decision.model_dump(),
        "look": look and look.model_dump(),
        "spectrum_db": rounded(chart.spectrum_db(scene)),
        "full_spectrum_db": whole and rounded(chart.spectrum_db(whole)),
        "pattern_db": None if pattern is None else rounded(pattern),
    }


def _row(time_s: float, decision: Fields) -> Frame:
    return {
        **{key: decision[key] for key in ("seq", "status", "scan", "elements", "sinr_db")},
        "time_s": time_s,
        "targets": [
            [each["azimuth_deg"], each["azimuth_std_deg"], each["elevation_deg"], each["snr_db"]]
            for each in decision["targets"]
        ],
        "interferers": [each["azimuth_deg"] for each in decision["interferers"]],
        "reason": decision["next"]["reason"],
        "selector": decision["next"]["selector"],
        "step_us": decision["timing_us"]["total"],
    }
