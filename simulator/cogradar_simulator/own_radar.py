"""A link that takes its radar back when someone else resets it."""

from collections.abc import Callable

from cogradar import Decision, RadarConfig, Scan
from cogradar.messages.decision import RadarState
from cogradar_simulator.address import ServiceError
from cogradar_simulator.client import RadarClient


class OwnRadar:
    """Anyone can PUT another config under a simulator's name, as from the API's page.

    The new radar then refuses the next scan, or else answers it as its first.
    """

    def __init__(self, client: RadarClient, on_retaken: Callable[[], None]) -> None:
        self.client, self._on_retaken = client, on_retaken

    def configure(self, config: RadarConfig) -> RadarState:
        state = self.client.configure(config)
        self._config, self._fresh = state.config, True
        return state

    def step(self, scan: Scan) -> Decision:
        fresh, self._fresh = self._fresh, False
        try:
            decision = self.client.step(scan)
        except ServiceError as error:
            if error.code == "unreachable" or not self._retake():
                raise
            return self.client.step(scan)
        if not fresh and decision.next.reason in ("start", "select") and self._retake():
            return self.client.step(scan)
        return decision

    def _retake(self) -> bool:
        if self.client.state().config == self._config:
            return False
        self.client.configure(self._config)
        self._on_retaken()
        return True
