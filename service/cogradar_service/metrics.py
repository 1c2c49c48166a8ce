"""What Prometheus sees. No label holds a radar's name, so the number of series is fixed."""

import bisect
import itertools
from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector

from cogradar.messages.decision import ScanKind, Status

_BUCKETS_S = (5e-5, 1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.1, 1.0)


class StepTimes(Collector):
    """A histogram without locks, since only the event loop touches it, once for every scan."""

    def __init__(self) -> None:
        series = list(itertools.product(get_args(ScanKind), get_args(Status)))
        self._counts = {labels: [0] * (len(_BUCKETS_S) + 1) for labels in series}
        self._totals = dict.fromkeys(series, 0.0)

    def observe(self, labels: tuple[ScanKind, Status], seconds: float) -> None:
        self._counts[labels][bisect.bisect_left(_BUCKETS_S, seconds)] += 1
        self._totals[labels] += seconds

    def collect(self) -> Iterator[HistogramMetricFamily]:
        about, edges = "From a scan's bytes to its decision.", [*map(str, _BUCKETS_S), "+Inf"]
        family = HistogramMetricFamily("cogradar_step_seconds", about, labels=["scan", "status"])
        for labels, counts in self._counts.items():
            buckets = list(zip(edges, itertools.accumulate(counts), strict=True))
            family.add_metric(labels, buckets, self._totals[labels])
        yield family


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self.steps = StepTimes()
        registry.register(self.steps)
        ProcessCollector(registry=registry)
        self.refusals = Counter("cogradar_refusals", "By error code.", ["code"], registry=registry)
        self.radars = Gauge("cogradar_radars", "Radars held.", registry=registry)
        self.streams = Gauge("cogradar_streams", "Open WebSockets.", ["kind"], registry=registry)
