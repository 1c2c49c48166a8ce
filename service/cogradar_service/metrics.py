"""What Prometheus sees. No label holds a radar's name, so the number of series is fixed."""

from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from cogradar.messages.decision import ScanKind, Status

_BUCKETS_S = (5e-5, 1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.1, 1.0)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        steps = Histogram(
            "cogradar_step_seconds",
            "From a scan's bytes to its decision.",
            ["scan", "status"],
            buckets=_BUCKETS_S,
            registry=registry,
        )
        self.steps = {
            (scan, status): steps.labels(scan, status)
            for scan in get_args(ScanKind)
            for status in get_args(Status)
        }
        self.refusals = Counter("cogradar_refusals", "By error code.", ["code"], registry=registry)
        self.radars = Gauge("cogradar_radars", "Radars held.", registry=registry)
        self.streams = Gauge("cogradar_streams", "Open WebSockets.", ["kind"], registry=registry)
