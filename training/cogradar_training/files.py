"""Writing results so that long work is never wasted and earlier work never lost."""

import os
import tempfile
from pathlib import Path

from cogradar import ConfigError
from cogradar.selection.cards import Card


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


def reserve_model(folder: Path, name: str, replace: bool) -> None:
    for path in (folder / f"{name}.onnx", folder / f"{name}.json"):
        if path.exists() and not replace:
            raise ConfigError(f"{path} exists; choose another folder or name, or pass --force")
    require_writable(folder)


def write_model(folder: Path, card: Card, onnx: bytes) -> None:
    write_whole(folder / f"{card.name}.onnx", onnx)
    write_whole(folder / f"{card.name}.json", card.model_dump_json(indent=1).encode() + b"\n")
