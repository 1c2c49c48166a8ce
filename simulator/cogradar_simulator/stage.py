"""The simulator's side of the `scene` stream: it shows the truth, and may obey the page."""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Literal

from pydantic import Field
from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection

from cogradar import ConfigError
from cogradar.messages.document import Message
from cogradar_simulator.address import Address
from cogradar_simulator.front_end import FrontEnd
from cogradar_simulator.run import Record
from cogradar_simulator.scenario import Scenario

_GAP_S = 0.05


class Move(Message):
    index: int = Field(ge=0, description="Among the targets and then the interferers.")
    azimuth_deg: float
    elevation_deg: float | None = None


class Control(Message):
    type: Literal["control"]
    paused: bool | None = None
    scenario: str | None = None
    snr_db: float | None = None
    move: Move | None = None


class Stage:
    """The show goes on without the stream: nothing here ever ends a run by failing."""

    def __init__(self, address: Address, name: str, scenario: Scenario, controllable: bool) -> None:
        self._address, self.controllable = address, controllable
        self.name, self.scenario = name, scenario
        # The page picks by name from this table, so it can never make the simulator open a file.
        self._scenarios = {each: Scenario.load(each) for each in Scenario.names() * controllable}
        self._scenarios[name] = scenario
        self._socket: ClientConnection | None = None
        self._paused, self._picked, self._shown_at = False, False, 0.0

    def show(self, records: Iterable[Record], front_end: FrontEnd) -> Iterator[Record]:
        """Pass a run on. It waits while paused, and ends early if another scenario is picked."""
        self._picked = False
        for record in records:
            yield record
            due = time.monotonic() > self._shown_at + _GAP_S
            while due:
                self._shown_at = time.monotonic()
                try:
                    self._exchange(record)
                except (OSError, WebSocketException):
                    self.close()
                due = self._paused
            if self._picked:
                return
            front_end.scenario = self.scenario

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
        self._socket, self._paused = None, False

    def _exchange(self, record: Record) -> None:
        self._socket = self._socket or self._address.connect("scene")
        self._socket.send(json.dumps(self._truth(record)))
        with suppress(TimeoutError):
            message = self._socket.recv(_GAP_S * self._paused)
            for _ in range(100):
                with suppress(ConfigError):
                    self._obey(Control.from_json(message))
                message = self._socket.recv(0)

    def _truth(self, record: Record) -> dict[str, object]:
        scenario, time_s = self.scenario, record.truth.time_s
        sources = [
            {
                "index": index,
                "role": "target" if index < len(scenario.targets) else "interferer",
                "azimuth_deg": each.azimuth_deg.at(time_s),
                "elevation_deg": each.elevation_deg.at(time_s),
                "snr_db": each.snr_db.at(time_s),
            }
            for index, each in enumerate(scenario.targets + scenario.interferers)
            if each.is_on(time_s)
        ]
        return {
            "type": "truth",
            "time_s": time_s,
            "sources": sources,
            "latency_ms": 1e3 * record.latency_s,
            "controllable": self.controllable,
            "paused": self._paused,
            "scenario": self.name,
            "scenarios": list(self._scenarios),
        }

    def _obey(self, control: Control) -> None:
        if not self.controllable:
            return
        if control.paused is not None:
            self._paused = control.paused
        if control.scenario is not None and control.scenario in self._scenarios:
            self.name, self.scenario = control.scenario, self._scenarios[control.scenario]
            self._picked, self._paused = True, False
        if control.snr_db is not None:
            self.scenario = self.scenario.at_snr(control.snr_db)
        emitters, count = (
            self.scenario.targets + self.scenario.interferers,
            len(self.scenario.targets),
        )
        if (move := control.move) and move.index < len(emitters):
            place = move.model_dump(exclude={"index"}, exclude_none=True)
            emitters[move.index] = emitters[move.index].changed(**place)
            self.scenario = self.scenario.changed(
                targets=emitters[:count], interferers=emitters[count:]
            )
