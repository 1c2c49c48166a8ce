"""From torch to ONNX, and the proof that both give the same answers."""

import logging
import warnings

import numpy as np
import torch
from torch import nn

from cogradar import ModelError
from cogradar.selection.features import covariance_planes
from cogradar.selection.store import Network
from cogradar.types import ComplexArray

OPSET = 20
_TOLERANCE = 1e-4
"""Of the largest score."""


def to_onnx(network: nn.Module, elements: int) -> bytes:
    """One self-contained file, which takes batches of any size."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            network,
            (torch.zeros(2, 3, elements, elements),),
            input_names=["planes"],
            output_names=["scores"],
            dynamic_shapes=({0: torch.export.Dim("batch")},),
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


def export_error(network: nn.Module, served: Network, covariances: ComplexArray) -> float:
    """The largest gap between the two networks' scores. Raises if it is more than rounding."""
    with torch.no_grad():
        expected = network(torch.from_numpy(covariance_planes(covariances))).numpy()
    if not np.isfinite(expected).all():
        raise ModelError("training diverged; lower training.learning_rate")
    error = float(np.abs(served(covariances) - expected).max())
    if not error <= _TOLERANCE * max(np.abs(expected).max(), 1.0):
        raise ModelError(f"the exported model's scores differ from torch's by {error:.3g}")
    return error
