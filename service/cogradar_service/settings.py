"""How a service is set up, and its limits. Each is far above what a radar needs."""

import ipaddress
import re
from contextlib import suppress
from dataclasses import dataclass, field

from cogradar import ConfigError

_TOKEN = re.compile(r"[\w.~+/=-]{16,512}", re.ASCII)


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    token: str | None = field(default=None, repr=False)
    allowed_hosts: tuple[str, ...] = ()
    """Names besides loopback's own that a proxy in front of a loopback service may pass on."""
    max_radars: int = 256
    max_connections: int = 512
    max_message_mib: int = 33
    """The largest cube fits as int16, with the scan's other fields."""
    idle_s: float = 300.0

    def __post_init__(self) -> None:
        if self.token is None and not is_loopback(self.host):
            raise ConfigError(
                f"others can reach {self.host or 'every address'}, so the service needs a token: "
                "set COGRADAR_TOKEN, or pass --token-file FILE to have one made"
            )
        if self.token is not None and not _TOKEN.fullmatch(self.token):
            raise ConfigError("the token must be 16 to 512 letters, digits or any of ._~+/=-")

    @property
    def max_message_bytes(self) -> int:
        return self.max_message_mib * 2**20

    @property
    def request_wait_s(self) -> float:
        """For a request's headers, and then again for its body."""
        return min(self.idle_s, 60.0)


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"
