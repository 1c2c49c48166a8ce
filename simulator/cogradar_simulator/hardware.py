"""The ways in which a real front end differs from its config. The radar is told of none of them."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from cogradar.messages.document import Document
from cogradar.physics.manifold import steering
from cogradar.types import ComplexArray, FloatArray
from cogradar_simulator.schedule import check_span, is_within

_HEADROOM = 4.0
"""The converter's full scale, in standard deviations of the scan's samples."""


class Failure(Document):
    element: int = Field(ge=0)
    kind: Literal["silent", "deaf"] = Field("deaf", description="Zeros, or noise with no signal.")
    from_s: float = 0.0
    until_s: float | None = None

    def holds(self, time_s: float) -> bool:
        return is_within(time_s, self.from_s, self.until_s)

    @model_validator(mode="after")
    def _check_times(self) -> Self:
        check_span(self, "from_s", "until_s")
        return self


class Hardware(Document):
    """Errors are Gaussian, with these rms sizes, and are drawn once for a run."""

    gain_error_db: float = Field(0.0, ge=0, le=20)
    phase_error_deg: float = Field(0.0, ge=0, le=180)
    position_error_wavelengths: float = Field(0.0, ge=0, le=10, description="Along each axis.")
    coupling_db: float | None = Field(None, le=0, description="Between elements λ/2 apart.")
    adc_bits: int | None = Field(None, ge=1, le=24, description="For I and for Q.")
    command_lag_scans: int = Field(0, ge=0, le=1000)
    dead: list[Failure] = Field([], max_length=1024)


class Antennas:
    """One draw of the errors. They act on the signals, ahead of the receivers' noise."""

    def __init__(self, hardware: Hardware, positions: FloatArray, rng: np.random.Generator) -> None:
        self._hardware = hardware
        level, phase = rng.standard_normal((2, len(positions)))
        gains = 10 ** (hardware.gain_error_db * level / 20)
        self._mixing = np.diag(gains * np.exp(1j * np.radians(hardware.phase_error_deg * phase)))
        self.positions = rng.normal(positions, hardware.position_error_wavelengths)
        if hardware.coupling_db is not None:  # Each element radiates a share as a spherical wave.
            distances = np.linalg.norm(positions[:, None] - positions, axis=-1)
            waves = np.exp(-2j * np.pi * distances) * 0.5 / np.maximum(distances, 0.25)
            np.fill_diagonal(waves, 0)
            coupling = np.eye(len(positions)) + 10 ** (hardware.coupling_db / 20) * waves
            self._mixing = self._mixing @ coupling

    def steering(self, directions: FloatArray, time_s: float) -> ComplexArray:
        """[M, N]."""
        vectors: ComplexArray = self._mixing @ steering(self.positions, directions)
        vectors[[each.element for each in self._hardware.dead if each.holds(time_s)]] = 0
        return vectors

    def digitise(self, samples: ComplexArray, time_s: float) -> ComplexArray:
        if bits := self._hardware.adc_bits:
            parts, levels = samples.view(np.float64), 2 ** (bits - 1)
            step = _HEADROOM * parts.std() / levels
            codes = np.floor(parts / step).clip(-levels, levels - 1)
            samples = ((codes + 0.5) * step).view(np.complex128)
        failed = (each for each in self._hardware.dead if each.holds(time_s))
        samples[[each.element for each in failed if each.kind == "silent"]] = 0
        return samples
