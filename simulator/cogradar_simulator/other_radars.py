"""Other FMCW radars, whose chirps reach this one."""

from typing import Self

from pydantic import Field, model_validator

from cogradar.messages.document import Document
from cogradar.messages.waveforms import Hertz, Seconds
from cogradar_simulator.schedule import Schedule
from cogradar_simulator.sources import Decibels, Emitter, Placed


class Chirps(Document):
    """One chirp in each period, from start to end of the run."""

    slope_hz_per_s: float = Field(ge=-1e20, le=1e20, description="Negative if the chirps fall.")
    chirp_period_s: Seconds
    bandwidth_hz: Hertz | None = Field(None, description="By default it sweeps the whole period.")
    carrier_offset_hz: float = Field(
        0.0, ge=-1e12, le=1e12, description="The middle of its sweep, less this radar's carrier."
    )

    @property
    def sweep_s(self) -> float:
        if self.bandwidth_hz is None:
            return self.chirp_period_s
        return self.bandwidth_hz / abs(self.slope_hz_per_s)

    @model_validator(mode="after")
    def _check_sweep(self) -> Self:
        if abs(self.slope_hz_per_s) * self.chirp_period_s < 1:
            raise ValueError(
                "it sweeps less than 1 Hz in a period; check the units (1 MHz/µs is 1e12 Hz/s)"
            )
        if self.sweep_s > self.chirp_period_s * (1 + 1e-9):
            raise ValueError(
                f"bandwidth_hz takes {self.sweep_s:.3g} s at this slope, which is longer than "
                f"chirp_period_s ({self.chirp_period_s:.3g} s); check the units"
            )
        return self


class DistantRadar(Chirps, Emitter):
    """In a direction. Its `snr_db` is that of one sample in a burst."""


class PlacedRadar(Chirps, Placed):
    """At a place, with its beam on this radar."""

    eirp_dbm: Decibels = Field(30.0, description="Its power times its antenna's gain.")
    snr_db: Schedule | None = Field(None, description="Instead: that of one sample in a burst.")
    on_s: float = 0.0
    off_s: float | None = None
