"""The models at hand: pairs of NAME.onnx and NAME.json, shipped or in the user's folders."""

import hashlib
import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import cogradar_models
from cogradar.errors import ConfigError, ModelError
from cogradar.selection.cards import AnyArrayCard, Card, read_card
from cogradar.selection.features import EDGE_FEATURES, FEATURE_VERSION, NODE_FEATURES, Features
from cogradar.types import FloatArray


class Network:
    """An ONNX model, ready to run."""

    def __init__(self, onnx: bytes) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Read once, at import.
        import onnxruntime

        self.size = len(onnx) // 4
        """About its number of weights."""
        options = onnxruntime.SessionOptions()
        # More threads only spin: one scan's work is too small to share.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])

    def __call__(self, **inputs: Features) -> FloatArray:
        scores: FloatArray = self._session.run(None, inputs)[0]
        return scores


class ModelStore:
    """The shipped models and those in `folders`. A user's model hides a shipped one of its name.

    A model is a pair of files, NAME.onnx and its card NAME.json, as `cogradar train` writes them.

    Attributes:
        cards: What each model was trained for and how well it did, by name.
        faults: Why a model cannot be used, by name.
    """

    def __init__(self, folders: Iterable[Path | str] = ()) -> None:
        self.cards: dict[str, Card] = {}
        """In the order that `auto` prefers: the user's folders as given, then the shipped."""
        self.faults: dict[str, str] = {}
        """Why a model cannot be used, by name."""
        self.own: list[str] = []
        """The names of the user's models."""
        self._paths: dict[str, Path] = {}
        self._networks: dict[str, Network] = {}
        self._folders = [Path(folder).absolute() for folder in folders]
        for folder in (*self._folders, cogradar_models.FOLDER):
            if not folder.is_dir():
                raise ModelError(f"there is no model folder at {folder}")
            paths = [p for p in sorted(folder.glob("*.onnx")) if p.stem not in self._paths]
            self._paths |= {path.stem: path for path in paths}
            self.own += [path.stem for path in paths if folder != cogradar_models.FOLDER]
            cards = [card for path in paths if (card := self._read_card(path))]
            cards.sort(key=_preference)
            self.cards |= {card.name: card for card in cards}

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy reads the same folders again."""
        return (ModelStore, (self._folders,)) if self._folders else (shipped_models, ())

    def card(self, name: str) -> Card:
        if name in self.faults:
            raise ModelError(self.faults[name])
        if name not in self.cards:
            raise ModelError(
                f"selector: there is no model or selector named {name!r}; choose from "
                + ", ".join(["auto", "exhaustive", "greedy", "random", "fixed", *self.cards])
            )
        return self.cards[name]

    def network(self, name: str) -> Network:
        """The model, checked against its card and run once."""
        if name not in self._networks:
            self._networks[name] = self._load(self.card(name))
        return self._networks[name]

    def warm(self) -> None:
        """Load every model now, and note those that fail in `faults`."""
        for name in self.cards:
            try:
                self.network(name)
            except ModelError as error:
                self.faults[name] = str(error)

    def _read_card(self, model: Path) -> Card | None:
        path = model.with_suffix(".json")
        try:
            card = read_card(path.read_bytes())
        except (OSError, ConfigError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            self.faults[model.stem] = f"model {model.stem}: cannot read {path.name}: {cause}"
            return None
        return card.model_copy(update={"name": model.stem})

    def _load(self, card: Card) -> Network:
        path = self._paths[card.name]
        if card.feature_version != FEATURE_VERSION:
            raise ModelError(
                f"model {card.name} needs features of version {card.feature_version}, and this "
                f"cogradar computes version {FEATURE_VERSION}"
            )
        try:
            onnx = path.read_bytes()
        except OSError as error:
            raise ModelError(f"model {card.name}: {path.name}: {error.strerror}") from error
        if hashlib.sha256(onnx).hexdigest() != card.sha256:
            raise ModelError(
                f"model {card.name} fails its checksum: {path.name} is not the file that its card "
                "describes; copy or train it again"
            )
        shapes: dict[str, tuple[int, ...]]
        if isinstance(card, AnyArrayCard):
            shapes = {"nodes": (1, 6, NODE_FEATURES), "edges": (1, EDGE_FEATURES, 6, 6)}
            promised = card.heads
        else:
            size, promised = len(card.array.positions()), len(card.classes)
            shapes = {"planes": (1, 3, size, size)}
        try:
            network = Network(onnx)
            blank = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
            outputs = network(**blank).shape[1]
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise ModelError(f"model {card.name} does not run: {error}") from error
        if outputs != promised:
            raise ModelError(f"model {card.name} has {outputs} outputs; its card says {promised}")
        return network


def _preference(card: Card) -> tuple[bool, bool, float]:
    """Classifiers come first, and among them those that learnt the loop's own criterion."""
    general = isinstance(card, AnyArrayCard)
    return general, getattr(card, "criterion", None) != "guarded", card.scores[0].mean_loss_db


@cache
def shipped_models() -> ModelStore:
    return ModelStore()
