"""From torch to ONNX, and the proof that both give the same answers."""

import logging
import tempfile
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from onnx import load_model_from_string
from torch import nn

from cogradar import ModelError
from cogradar.selection.features import Features
from cogradar.selection.store import Network

OPSET = 20
_TOLERANCE = 1e-4
"""Of the largest score."""


def to_onnx(
    network: nn.Module, inputs: Mapping[str, Features], free_axes: Mapping[str, Mapping[int, str]]
) -> bytes:
    """One self-contained file, which takes any size on the `free_axes` of its inputs."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            tuple(map(torch.from_numpy, inputs.values())),
            input_names=list(inputs),
            output_names=["scores"],
            dynamic_shapes=tuple(dict(free_axes[name]) for name in inputs),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter notes stack traces, and with them the paths of the machine that trained.
    for part in (model.graph, *model.graph.node, *model.graph.value_info):
        del part.metadata_props[:]
    onnx: bytes = model.SerializeToString()
    return onnx


def quantised(onnx: bytes) -> bytes:
    """The dense layers with 8-bit weights. Fetching their weights is most of a scan's time."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    model = load_model_from_string(onnx)
    del model.graph.value_info[:]  # The quantiser infers the shapes anew.
    logging.disable(logging.WARNING)
    try:
        with tempfile.TemporaryDirectory() as folder:
            # The range is reduced to 7 bits, since CPUs without VNNI overflow on 8.
            path = Path(folder, "model.onnx")
            quantize_dynamic(
                model, path, ["MatMul", "Gemm"], reduce_range=True, weight_type=QuantType.QInt8
            )
            return path.read_bytes()
    finally:
        logging.disable(logging.NOTSET)


def export_error(network: nn.Module, served: Network, inputs: Mapping[str, Features]) -> float:
    """The largest gap between the two networks' scores. Raises if it is more than rounding."""
    with torch.no_grad():
        expected = network(*map(torch.from_numpy, inputs.values())).numpy()
    if not np.isfinite(expected).all():
        raise ModelError("training diverged; lower training.learning_rate")
    error = float(np.abs(served(**inputs) - expected).max())
    if not error <= _TOLERANCE * max(np.abs(expected).max(), 1.0):
        raise ModelError(f"the exported model's scores differ from torch's by {error:.3g}")
    return error
