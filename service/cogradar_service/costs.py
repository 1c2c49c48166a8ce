"""How long work is expected to take. Only the order of magnitude counts: it picks a lane."""

from enum import Enum, auto

from cogradar import Radar, RadarConfig, Scan
from cogradar.messages.elements import MeasuredElement
from cogradar.messages.scan import WIRE_SAMPLE
from cogradar.selection.search import QUICK_SUBARRAYS
from cogradar.types import ComplexArray
from cogradar_service.lanes import QUICK_S

PRODUCT_S = 1e-8
"""For one complex product of a search, with all that goes on around it."""
_CUBE_SAMPLE_S = 1e-8
_STEERING_VALUE_S = 1e-7
_TABLE_VALUE_S = 1e-6
_REMEMBERED_SCANS = 100
_QUICK_ROWS = 6
"""No size says what a scan holds. A spread scene takes up to 25 ms on 6 rows, and 50 ms on 8."""


class Place(Enum):
    """Where a step runs."""

    LOOP = auto()
    """On the event loop: a thread would cost more than the step."""
    AHEAD = auto()
    """In `Lanes.run_ahead`."""
    LANE = auto()
    """Beside the loop. So do all cubes: their FFTs let go of the interpreter, and use any core."""


def setup_s(config: RadarConfig) -> float:
    channels = config.transmitters * len(config.array.positions())
    return (channels**2 + _cube_samples(config)) * _STEERING_VALUE_S + tables_s(config)


def tables(config: RadarConfig) -> list[ComplexArray]:
    """The measured manifolds: that of the receivers, and then that of the transmitters."""
    arrays = [config.array, *([config.transmit.array] if config.transmit else [])]
    elements = [array.element for array in arrays]
    return [each.response.values for each in elements if isinstance(each, MeasuredElement)]


def tables_s(config: RadarConfig) -> float:
    return sum(table.size for table in tables(config)) * _TABLE_VALUE_S


def grid_s(radar: Radar) -> float:
    return _grid_values(radar) * _STEERING_VALUE_S


def memory_values(radar: Radar) -> int:
    """Each takes up to 16 bytes, and a radar keeps a few copies."""
    measured = sum(table.size for table in tables(radar.config))
    return _grid_values(radar) + _cube_samples(radar.config) + measured


def _grid_values(radar: Radar) -> int:
    return len(radar.view.positions) * radar.view.grid_size


def _cube_samples(config: RadarConfig) -> int:
    """Of a full frame."""
    if (waveform := config.waveform) is None:
        return 0
    return waveform.chirps * config.transmitters * len(config.array.positions()) * waveform.samples


class StepCost:
    """From the sizes of the scan that was sent, corrected by the radar's recent slowest step."""

    def __init__(self, radar: Radar) -> None:
        self._elements, self._grid_values = len(radar.view.positions), _grid_values(radar)
        subarrays = radar.config.wiring().count if radar.selector.name == "exhaustive" else 0
        self._search = subarrays * radar.config.subarray_size**2 * (subarrays > QUICK_SUBARRAYS)
        self._cube_s = _cube_samples(radar.config) * _CUBE_SAMPLE_S
        self._correction, self._scans_left = 1.0, 0

    def _rows(self, scan: Scan) -> int:
        """Bytes that do not state their shape may hold all M."""
        return len(scan.elements) if scan.elements else scan.rows or self._elements

    def place(self, scan: Scan) -> Place:
        if scan.cube is not None or self.expected_s(scan) > QUICK_S:
            return Place.LANE
        return Place.LOOP if self._rows(scan) <= _QUICK_ROWS else Place.AHEAD

    def expected_s(self, scan: Scan) -> float:
        """A cube counts as a full frame."""
        if scan.cube is not None:
            products = self._elements * self._grid_values
        else:
            samples = scan.samples
            values = (
                len(samples) // WIRE_SAMPLE.itemsize if isinstance(samples, bytes) else samples.size
            )
            products = self._rows(scan) * (self._grid_values + values // 16)
        return ((products + self._search) * PRODUCT_S + self._cube_s) * self._correction

    def learn(self, scan: Scan, taken_s: float) -> None:
        if taken_s > 2 * QUICK_S and taken_s > 2 * (expected_s := self.expected_s(scan)):
            self._correction *= taken_s / expected_s
            self._scans_left = _REMEMBERED_SCANS
        elif self._scans_left:
            self._scans_left -= 1
        else:
            self._correction = 1.0
