"""A study's file, and the runs that it stands for."""

import hashlib
import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from cogradar import ConfigError, ModelStore, Radar, RadarConfig
from cogradar.messages.arrays import MAX_ELEMENTS
from cogradar.messages.config import Refresh
from cogradar.messages.document import Document, Name
from cogradar.selection.store import shipped_models
from cogradar_simulator.figures import Row
from cogradar_simulator.run import InProcess, play
from cogradar_simulator.scenario import Scenario
from cogradar_simulator.schedule import Schedule
from cogradar_simulator.scoring import score

MAX_RUNS = 100_000
AXES = ("snr_db", "subarray_size", "selector", "refresh")
_FIRST_MODELS = {
    "ula12-k6-cnn": "eea5a36057bdb529e9cf097495e7655c220742a8201ff026a45c96ccbbfc097b",
    "uca20-k6-cnn": "73590baf61d1b40694fc461b866ba1759658d1e1859064c3ef9a396dcf65b0a6",
    "any-array": "9d5fc9c48c5380fa7ec7296411f42e9b55c08604b809f044f0548c9903ff5a70",
}
"""Release 0.1.0 put the checksums of its own models into every key."""


@dataclass(frozen=True, slots=True)
class Setting:
    """One point on the study's axes. Its parts are shared with other settings."""

    snr_db: float | None
    scene: Scenario
    radar: RadarConfig
    model_folders: tuple[Path, ...]

    @property
    def labels(self) -> Row:
        radar = self.radar
        refresh = f"{radar.refresh.kind} {radar.refresh.longest_gap}"
        values = (self.snr_db, radar.subarray_size, radar.selector, refresh)
        return dict(zip(AXES, values, strict=True))

    def scenario(self, seed: int) -> Scenario:
        """The parts have been validated, which costs far more than joining them."""
        radar = self.radar.model_copy(update={"seed": seed})
        targets = self.scene.targets
        if self.snr_db is not None:
            level = {"snr_db": Schedule(start=self.snr_db)}
            targets = [target.model_copy(update=level) for target in targets]
        return self.scene.model_copy(update={"seed": seed, "radar": radar, "targets": targets})


@dataclass(frozen=True, slots=True)
class Run:
    setting: Setting
    seed: int
    key: str
    """By the scenario and the user's models, so finished runs outlive a change to the study."""
    first_key: str
    """The key that release 0.1.0 gave the same run."""

    def measure(self) -> Row:
        """No timings, so the figures are the same wherever this runs."""
        folders, scenario = self.setting.model_folders, self.setting.scenario(self.seed)
        result = score(
            scenario, play(scenario, InProcess(ModelStore(folders) if folders else None))
        )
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
    snr_db: list[float] = Field([], max_length=MAX_RUNS, description="Of every target.")
    subarray_size: list[int] = Field([], max_length=MAX_ELEMENTS)
    selector: list[Name] = Field([], max_length=256)
    refresh: list[Refresh] = Field([], max_length=1024)

    def runs(self, folder: Path, model_folders: tuple[Path, ...] = ()) -> list[Run]:
        """Each setting is checked now, and once, so that a bad one does not surface hours in."""
        levels, *axes = [list(dict.fromkeys(getattr(self, axis))) or [None] for axis in AXES]
        if (count := self.seeds * len(levels) * math.prod(map(len, axes))) > MAX_RUNS:
            raise ConfigError(f"the study makes {count:,} runs, and the limit is {MAX_RUNS:,}")
        built_in = self.scenario.lower() in Scenario.names()
        base = Scenario.load(self.scenario if built_in else folder / self.scenario)
        base, models = base.changed(scans=self.scans or base.scans), ModelStore(model_folders)
        shipped = shipped_models().cards
        own = [card for name, card in models.cards.items() if card != shipped.get(name)]
        first = {card.name: card.sha256 for card in own}
        first |= {name: sha256 for name, sha256 in _FIRST_MODELS.items() if name not in first}
        for extreme in (min, max) if self.snr_db else ():
            base.at_snr(extreme(self.snr_db))
        radars = []
        for values in itertools.product(*axes):
            changes = {axis: v for axis, v in zip(AXES[1:], values, strict=True) if v is not None}
            radars.append(Radar(base.radar.changed(**changes), models).config)
        runs = []
        for snr_db, radar in itertools.product(levels, radars):
            setting = Setting(snr_db, base, radar, model_folders)
            for seed in range(self.seed, self.seed + self.seeds):
                text = setting.scenario(seed).model_dump_json()
                as_first = text.replace('"tolerance_deg":null', '"tolerance_deg":2.0')
                key = _key(text, *(card.sha256 for card in own))
                runs.append(Run(setting, seed, key, _key(as_first, *first.values())))
        return runs


def _key(*parts: str) -> str:
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:24]
