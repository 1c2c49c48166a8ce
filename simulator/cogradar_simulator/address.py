"""The way to a radar in a running service."""

import os
from urllib.parse import quote

from websockets.sync.client import ClientConnection, connect

from cogradar import CogradarError

DEFAULT_URL = "http://127.0.0.1:8000"


class ServiceError(CogradarError):
    """The service refused a request, or could not be reached (`code` is then "unreachable")."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Address:
    """Where a radar is, and the token that opens it: COGRADAR_TOKEN, unless one is given."""

    def __init__(self, name: str, url: str = DEFAULT_URL, token: str | None = None) -> None:
        self.name, self.url = name, (url if "://" in url else f"http://{url}").rstrip("/")
        if not self.url.startswith(("http://", "https://")):
            raise ServiceError("unreachable", f"the URL must start with http or https: {url}")
        self.radar_url = f"{self.url}/v1/radars/{quote(name, safe='')}"
        token = (token or os.environ.get("COGRADAR_TOKEN", "")).strip()
        self.headers = {"authorization": f"Bearer {quote(token, safe='+/=')}"} if token else {}

    def socket_url(self, stream: str) -> str:
        return f"ws{self.radar_url.removeprefix('http')}/{stream}"

    def connect(self, stream: str) -> ClientConnection:
        """The caller closes it."""
        url = self.socket_url(stream)
        opening = connect(url, additional_headers=self.headers, compression=None, proxy=None)
        return opening.__enter__()
