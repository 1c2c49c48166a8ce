"""How long work is expected to take. Only the order of magnitude counts: it picks a lane."""

from cogradar import Radar, RadarConfig, Scan
from cogradar.messages.scan import WIRE_SAMPLE
from cogradar.selection.search import QUICK_SUBARRAYS
from cogradar_service.lanes import QUICK_S

PRODUCT_S = 1e-8
"""For one complex product of a search, with all that goes on around it."""
_BYTE_S = 5e-8
"""For decoding the worst body. Bytes of samples cost a hundredth of that."""
_STEERING_VALUE_S = 1e-7
_REMEMBERED_SCANS = 100
_QUICK_ROWS = 8
"""No size says what a scan holds. With more rows, a crowded or spread scene can take over 50 ms."""


def decoding_s(body: bytes) -> float:
    return len(body) * _BYTE_S


def setup_s(config: RadarConfig) -> float:
    return len(config.array.positions()) ** 2 * _STEERING_VALUE_S


def grid_values(radar: Radar) -> int:
    return len(radar.view.positions) * radar.view.grid_size


def grid_s(radar: Radar) -> float:
    return grid_values(radar) * _STEERING_VALUE_S


class StepCost:
    """From the sizes of the scan that was sent, corrected by the radar's recent slowest step."""

    def __init__(self, radar: Radar) -> None:
        self._elements, self._grid_values = len(radar.view.positions), grid_values(radar)
        subarrays = radar.config.wiring().count if radar.selector.name == "exhaustive" else 0
        self._search = subarrays * radar.config.subarray_size**2 * (subarrays > QUICK_SUBARRAYS)
        self._correction, self._scans_left = 1.0, 0

    def _rows(self, scan: Scan) -> int:
        """Bytes that do not state their shape may hold all M."""
        return len(scan.elements) if scan.elements else scan.rows or self._elements

    def is_quick(self, scan: Scan) -> bool:
        return self._rows(scan) <= _QUICK_ROWS and self.expected_s(scan) <= QUICK_S

    def expected_s(self, scan: Scan) -> float:
        rows, samples = self._rows(scan), scan.samples
        values = (
            len(samples) // WIRE_SAMPLE.itemsize if isinstance(samples, bytes) else samples.size
        )
        products = rows * (self._grid_values + values / 16) + self._search
        return products * PRODUCT_S * self._correction

    def learn(self, scan: Scan, taken_s: float) -> None:
        if taken_s > 2 * QUICK_S and taken_s > 2 * (expected_s := self.expected_s(scan)):
            self._correction *= taken_s / expected_s
            self._scans_left = _REMEMBERED_SCANS
        elif self._scans_left:
            self._scans_left -= 1
        else:
            self._correction = 1.0
