"""A study's file, and the runs that it stands for."""

import hashlib
import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from cogradar import ConfigError, ModelStore, Radar
from cogradar.messages.config import Refresh
from cogradar.messages.document import Document, Name
from cogradar_simulator.figures import Row
from cogradar_simulator.run import InProcess, play
from cogradar_simulator.scenario import Scenario
from cogradar_simulator.scoring import score

MAX_RUNS = 100_000
AXES = ("snr_db", "subarray_size", "selector", "refresh")


@dataclass(frozen=True)
class Run:
    labels: Row
    scenario: Scenario
    model_folders: tuple[Path, ...]
    key: str
    """The same for the same scenario and models, so finished runs outlive a change to the study."""

    def measure(self) -> Row:
        """No timings, so the figures are the same wherever this runs."""
        link = InProcess(ModelStore(self.model_folders) if self.model_folders else None)
        result = score(self.scenario, list(play(self.scenario, link)))
        accuracy = result.subarray_scans or result.full_scans
        estimates = sum(
            each.estimates for each in (result.subarray_scans, result.full_scans) if each
        )
        return {
            "rmse_deg": accuracy and accuracy.rmse_deg,
            "bound_deg": accuracy and accuracy.bound_deg,
            "gross_percent": 100 * result.gross_errors / estimates if estimates else None,
            "unanswered_percent": 100 * result.unanswered / result.scans,
            "sinr_db": result.sinr and result.sinr.mean_db,
            "sinr_loss_db": result.sinr and result.sinr.mean_loss_db,
            "full_scan_percent": 100 * result.full_scan_share,
            "saved_percent": 100 * result.saved_share,
            "switches": result.switches,
        }


class Study(Document):
    """An axis that is left out keeps the scenario's own value."""

    version: Literal[1] = 1
    scenario: str = Field(description="A built-in name, or a path from the study's folder.")
    scans: int | None = Field(None, ge=1)
    seeds: int = Field(10, ge=1)
    seed: int = Field(0, ge=0, description="The first.")
    snr_db: list[float] = Field([], description="Of every target.")
    subarray_size: list[int] = Field([])
    selector: list[Name] = Field([])
    refresh: list[Refresh] = Field([])

    def runs(self, folder: Path, model_folders: tuple[Path, ...] = ()) -> list[Run]:
        """Each is checked now, so that a bad one does not surface hours in."""
        axes = [list(dict.fromkeys(getattr(self, axis))) or [None] for axis in AXES]
        if (count := self.seeds * math.prod(map(len, axes))) > MAX_RUNS:
            raise ConfigError(f"the study makes {count:,} runs, and the limit is {MAX_RUNS:,}")
        built_in = self.scenario.lower() in Scenario.names()
        base = Scenario.load(self.scenario if built_in else folder / self.scenario)
        models, runs = ModelStore(model_folders), []
        checksums = "".join(card.sha256 for card in models.cards.values())
        for snr_db, *values in itertools.product(*axes):
            changes = {axis: v for axis, v in zip(AXES[1:], values, strict=True) if v is not None}
            radar = Radar(base.radar.changed(**changes), models).config
            scene = (base if snr_db is None else base.at_snr(snr_db)).changed(
                radar=radar, scans=self.scans or base.scans
            )
            refresh = f"{radar.refresh.kind} {radar.refresh.longest_gap}"
            settings = (snr_db, radar.subarray_size, radar.selector, refresh)
            for seed in range(self.seed, self.seed + self.seeds):
                scenario = scene.seeded(seed)
                key = hashlib.sha256((scenario.model_dump_json() + checksums).encode()).hexdigest()
                labels = dict(zip(AXES, settings, strict=True)) | {"seed": seed}
                runs.append(Run(labels, scenario, model_folders, key[:24]))
        return runs
