"""The shipped models: NAME.onnx beside its card, NAME.json. `cogradar train NAME` makes both."""

from pathlib import Path

FOLDER = Path(__file__).parent
