"""The service's token. It is never a flag's value, which every user of a machine could read."""

import os
from pathlib import Path

from cogradar import ConfigError


def read_token(file: Path | None) -> str | None:
    if file is None:
        return os.environ.get("COGRADAR_TOKEN") or None
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace").strip()
    except OSError as error:
        raise ConfigError(f"cannot read the token in {file}: {error.strerror}") from None
