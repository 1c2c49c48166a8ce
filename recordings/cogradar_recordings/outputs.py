"""Writing results so that long work is never wasted and earlier work never lost."""

import os
import tempfile
from pathlib import Path

from cogradar import ConfigError


def require_writable(folder: Path) -> None:
    """Find out before the work, not after it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ConfigError(f"cannot write to {folder}: {error.strerror}") from None


def write_whole(path: Path, content: bytes) -> None:
    """An interruption leaves the old file or the new one, never a part."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_bytes(content)
    draft.replace(path)


def reserve(*paths: Path | None, replace: bool) -> None:
    """Make sure that each file can be written, and that none is overwritten unasked."""
    for path in filter(None, paths):
        if path.is_dir() or (path.exists() and not replace):
            raise ConfigError(f"{path} exists; choose another name, or pass --force")
        require_writable(path.parent)
