"""`serve`."""

from pathlib import Path

from cogradar import ModelStore
from cogradar_cli.tokens import create_token_file, read_token
from cogradar_service.app import create_app
from cogradar_service.server import listen, serve
from cogradar_service.settings import Settings


def run_service(
    host: str,
    port: int,
    models: list[Path],
    token_file: Path | None,
    allowed_hosts: list[str],
    max_radars: int,
    max_connections: int,
    max_message_mib: int,
    idle_s: float,
) -> None:
    if token_file is not None:
        create_token_file(token_file)
    limits = (max_radars, max_connections, max_message_mib, idle_s)
    settings = Settings(host, read_token(token_file), tuple(allowed_hosts), *limits)
    app = create_app(ModelStore(models), settings)
    listener, url = listen(host, port)
    print(f"cogradar is at {url}, with its API at {url}/docs. Ctrl-C stops it.", flush=True)
    serve(app, listener, settings)
