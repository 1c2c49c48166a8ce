"""The virtual array: which of its channels a cube holds, and their gains as sent."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cogradar.antennas import manifold_of
from cogradar.errors import ScanError
from cogradar.lazy import lazy
from cogradar.loop.receiver import antennas_in
from cogradar.messages.config import RadarConfig
from cogradar.messages.cubes import AXES, channels_in, shaped
from cogradar.messages.scan import Scan
from cogradar.physics.geometry import FLAT_WAVELENGTHS, principal_axes
from cogradar.physics.manifold import Manifold
from cogradar.physics.sphere import Direction, Sector
from cogradar.physics.view import View
from cogradar.range_doppler.background import Background
from cogradar.range_doppler.channels import Channels
from cogradar.types import ComplexArray

_KEPT_APERTURES = 4
_NO_MIXING: ComplexArray = np.zeros((0, 0), complex)


class Antennas(NamedTuple):
    transmitters: list[int]
    """In firing order."""
    elements: list[int]


class CubeReceiver:
    """Everything here is at baseband, which for FMCW is the conjugate of the samples as sent."""

    def __init__(self, config: RadarConfig) -> None:
        assert config.waveform
        self._waveform, transmit = config.waveform, config.transmit
        self.receive = manifold_of(config.array)
        self.transmit = manifold_of(transmit.array) if transmit else Manifold(np.zeros((1, 3)))
        self.view = View(self.receive.virtual(self.transmit), config.field_of_view.sector)
        self.size, self._senders = len(self.receive.positions), config.transmitters
        self.off, silent = (
            frozenset(config.switch.never_on),
            transmit.switch.never_on if transmit else [],
        )
        self.full = Antennas(
            sorted(set(range(self._senders)) - set(silent)),
            sorted(set(range(self.size)) - self.off),
        )
        self.everything = self.channels(self.full)

        factors = np.ones((self._senders, self.size), complex) * _complex(config.array.calibration)
        if transmit:
            factors *= _complex(transmit.array.calibration)[:, None]
            factors *= _complex(transmit.calibration).reshape(
                factors.shape if transmit.calibration else 1
            )
        gains = self.as_sent(1 / factors)
        gains /= np.sqrt(np.mean(np.abs(gains) ** 2))
        self.gains: ComplexArray = gains.ravel()
        """Of each virtual element."""
        first = np.linalg.svd(gains, full_matrices=False).Vh[0]
        self.receive_gains: ComplexArray = first * self.size**0.5 * np.exp(-1j * np.angle(first[0]))
        self.transmit_gains: ComplexArray = gains @ self.receive_gains.conj() / self.size
        """With `receive_gains`, the product that is nearest to `gains`."""
        view, known, wavelength_m = self.view, self.gains, self._waveform.wavelength_m
        self._white = lru_cache(_KEPT_APERTURES)(
            lambda turns, *rows: Channels(
                view, list(rows), known[list(rows)], _NO_MIXING, turns, wavelength_m
            )
        )

    def as_sent(self, values: ComplexArray) -> ComplexArray:
        """From baseband to the samples' own sign, or back."""
        return values.conj() if self._waveform.kind == "fmcw" else values

    def channels(self, antennas: Antennas) -> list[int]:
        return [t * self.size + r for t in antennas.transmitters for r in antennas.elements]

    def read(self, scan: Scan, commanded: Antennas) -> tuple[np.ndarray, Antennas]:
        if scan.cube is None:
            raise ScanError(f"{scan.field}: this radar has a waveform, so send a cube of {AXES}")
        chirps, samples, kind = (
            self._waveform.chirps,
            self._waveform.samples,
            scan.sample_type or "cf32",
        )
        if (shape := scan.shape if isinstance(scan.cube, bytes) else scan.cube.shape) is None:
            turns, rows = self._counts(
                scan, commanded, channels_in(scan.cube, kind, chirps, samples)
            )
        else:
            turns, rows = shape[1:3]
        if (turns, rows) == (len(self.full.transmitters), len(self.full.elements)):
            commanded = self.full
        antennas = Antennas(
            antennas_in(
                "transmitters", scan.transmitters, turns, commanded[0], self.full[0], self._senders
            ),
            antennas_in("elements", scan.elements, rows, commanded[1], self.full[1], self.size),
        )
        wanted = chirps, len(antennas.transmitters), len(antennas.elements), samples
        return shaped(scan.cube, shape, wanted, kind, scan.order == "column"), antennas

    def _counts(self, scan: Scan, commanded: Antennas, channels: float) -> tuple[int, int]:
        """Bytes without a shape hold what was commanded, or else a full frame."""
        counts = [
            (len(scan.transmitters or each.transmitters), len(scan.elements or each.elements))
            for each in (commanded, self.full)
        ]
        return counts[channels == counts[1][0] * counts[1][1]]

    def aperture(self, antennas: Antennas, background: Background) -> Channels:
        """Of the elements that are alive, as they are once the background is white."""
        turns, wavelength_m = len(antennas.transmitters), self._waveform.wavelength_m
        if (whitening := background.whitening) is None:
            return self._white(turns, *self.channels(antennas))
        alive = background.alive
        rows = self.channels(
            antennas._replace(elements=np.compress(alive, antennas.elements).tolist())
        )
        mixing = np.kron(np.eye(turns), whitening[np.ix_(alive, alive)].conj())
        return Channels(
            self.view, rows, self.gains[rows], mixing.astype(complex), turns, wavelength_m
        )

    def steering(
        self, antennas: Antennas, direction: Direction
    ) -> tuple[ComplexArray, ComplexArray]:
        """Of the transmitters, and of the elements."""
        towards = np.array([direction])
        sent = self.transmit_gains * self.transmit.steering(towards)[:, 0]
        heard = self.receive_gains * self.receive.steering(towards)[:, 0]
        return sent[antennas.transmitters], heard[antennas.elements]

    @lazy
    def receive_view(self) -> View:
        """For jammers. A line of receivers takes a raised one for a level one, which it equals."""
        field = self.view.field
        if (
            self.view.angles == 2
            and principal_axes(self.receive.positions)[1][1] < FLAT_WAVELENGTHS
        ):
            field = Sector(field.azimuth, (0.0, 0.0))
        return View(self.receive, field)


def _complex(pairs: list[tuple[float, float]] | None) -> ComplexArray:
    return np.array(pairs or [(1.0, 0.0)]).view(np.complex128)[:, 0]
