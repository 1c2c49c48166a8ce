"""A scenario: a radar, and the truth that it is to find."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from cogradar import RadarConfig
from cogradar.messages.document import Document
from cogradar.messages.scan import MAX_SAMPLES
from cogradar_simulator.hardware import Hardware
from cogradar_simulator.schedule import Schedule, check_span, is_within

BUILT_IN = Path(__file__).parent / "scenarios"


class Emitter(Document):
    azimuth_deg: Schedule
    elevation_deg: Schedule = Schedule(start=0)
    snr_db: Schedule = Field(description="Mean power over noise, per element.")
    swerling: Literal[0, 1, 2] = Field(
        2, description="The amplitude is steady (0), or drawn for each scan (1) or snapshot (2)."
    )
    waveform: str | None = Field(None, description="Emitters with the same name are coherent.")
    on_s: float = 0.0
    off_s: float | None = None

    def is_on(self, time_s: float) -> bool:
        return is_within(time_s, self.on_s, self.off_s)

    @model_validator(mode="after")
    def _check_times(self) -> Self:
        check_span(self, "on_s", "off_s")
        return self


class Scenario(Document):
    version: Literal[1] = 1
    description: str = ""
    scans: int = Field(500, ge=1, le=200_000, description="They are radar.scan_period_s apart.")
    snapshots: int = Field(100, ge=1)
    receiver_gain: float = Field(1.0, ge=1e-15, le=1e15, description="Multiplies every sample.")
    seed: int = Field(0, ge=0)
    radar: RadarConfig
    hardware: Hardware = Hardware()
    targets: list[Emitter] = Field([], max_length=64)
    interferers: list[Emitter] = Field([], max_length=64)

    @classmethod
    def load(cls, name: str | Path) -> Self:
        """A built-in scenario by name, or a TOML file."""
        return cls.from_file(cls.find(name, BUILT_IN))

    @staticmethod
    def names() -> list[str]:
        return sorted(path.stem for path in BUILT_IN.glob("*.toml"))

    def seeded(self, seed: int | None) -> Self:
        """With another seed for the signals and for the `random` selector; None keeps them."""
        return (
            self if seed is None else self.changed(seed=seed, radar=self.radar.changed(seed=seed))
        )

    def at_snr(self, snr_db: float) -> Self:
        """This scenario with every target at one steady level."""
        return self.changed(targets=[target.changed(snr_db=snr_db) for target in self.targets])

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        elements = len(self.radar.array.positions())
        if any(failure.element >= elements for failure in self.hardware.dead):
            raise ValueError(f"hardware.dead: elements run from 0 to {elements - 1}")
        most = MAX_SAMPLES // elements
        if self.snapshots > most:
            raise ValueError(f"snapshots: at most {most:,} for this array")
        duration_s = (self.scans - 1) * self.radar.scan_period_s
        for group in ("targets", "interferers"):
            for index, emitter in enumerate(getattr(self, group)):
                for key, limit in (("elevation_deg", 90), ("snr_db", 120)):
                    if max(map(abs, getattr(emitter, key).extremes(duration_s))) > limit:
                        raise ValueError(f"{group}[{index}].{key}: must stay within ±{limit}")
        return self
