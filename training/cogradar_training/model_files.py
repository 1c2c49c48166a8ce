"""A model on disk: NAME.onnx beside its card."""

from pathlib import Path

from cogradar.selection.cards import Card
from cogradar_recordings.outputs import reserve, write_whole


def reserve_model(folder: Path, name: str, replace: bool) -> None:
    reserve(folder / f"{name}.onnx", folder / f"{name}.json", replace=replace)


def write_model(folder: Path, card: Card, onnx: bytes) -> None:
    write_whole(folder / f"{card.name}.onnx", onnx)
    write_whole(folder / f"{card.name}.json", card.model_dump_json(indent=1).encode() + b"\n")
