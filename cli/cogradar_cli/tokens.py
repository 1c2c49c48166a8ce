"""The service's token. It is never a flag's value, which every user of a machine could read."""

import os
import secrets
from pathlib import Path

from cogradar import ConfigError
from cogradar_recordings.outputs import OutputError, Outputs


def read_token(file: Path | None) -> str | None:
    if file is None:
        return os.environ.get("COGRADAR_TOKEN") or None
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise ConfigError(f"cannot read the token in {file}: {error.strerror}") from None


def create_token_file(path: Path) -> None:
    """Put a random token at `path`, for its owner alone, unless a file is there."""
    try:
        with Outputs(path, precious=False) as outputs, outputs.open(path, text=True) as file:
            Path(file.name).chmod(0o600)
            file.write(secrets.token_urlsafe(32) + "\n")
    except OutputError:
        if not os.path.lexists(path):  # Of two replicas that start together, the first wins.
            raise
