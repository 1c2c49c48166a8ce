"""The user's own network, tried before any time goes into training it."""

from collections.abc import Callable, Mapping
from typing import TypeVar

import torch
from torch import nn

from cogradar import ConfigError, ModelError
from cogradar.selection.features import Features
from cogradar.selection.store import Network
from cogradar_training.export import export_error, to_onnx
from cogradar_training.recipe import AnyArrayRecipe, Recipe

OwnNetwork = nn.Module | Callable[[int, int], nn.Module]
EitherRecipe = TypeVar("EitherRecipe", Recipe, AnyArrayRecipe)


def naming(recipe: EitherRecipe, own: OwnNetwork | None) -> EitherRecipe:
    """The recipe with the name of the network that really trains."""
    if own is not None:
        return recipe.changed(module=getattr(own, "__name__", type(own).__name__))
    if recipe.module:
        raise ConfigError(
            f"module: this recipe trained {recipe.module}, which no file holds; pass it to "
            "cogradar_training.train_network, or leave the key out"
        )
    return recipe


def built(
    own: OwnNetwork,
    sizes: tuple[int, int],
    probes: Mapping[str, Features],
    free_axes: Mapping[str, Mapping[int, str]],
    outputs: tuple[int, ...],
) -> nn.Module:
    """`own`, or `own(*sizes)`, once it has mapped `probes` to [batch, *`outputs`] and exported."""
    network = own if isinstance(own, nn.Module) else own(*sizes)
    if not isinstance(network, nn.Module):
        raise ModelError(f"network: it made a {type(network).__name__}, not a torch.nn.Module")
    network.to("cpu").eval()
    for batch in (1, 2):  # The radar asks about one scan at a time, and training about many.
        inputs = {name: torch.from_numpy(each[:batch]) for name, each in probes.items()}
        given = " and ".join(f"{name} {list(each.shape)}" for name, each in inputs.items())
        try:
            with torch.no_grad():
                scores = network(*inputs.values())
        except Exception as error:
            raise ModelError(f"network: it fails on the float32 {given}: {error}") from error
        got = list(scores.shape) if isinstance(scores, torch.Tensor) else type(scores).__name__
        if got != [batch, *outputs]:
            raise ModelError(
                f"network: from {given} it must give scores {[batch, *outputs]}, not {got}; to "
                f"have the sizes filled in, pass a class or function, which is called with {sizes}"
            )
    if not any(each.requires_grad for each in network.parameters()):
        raise ModelError("network: it has no parameter to train")
    if outputs[-1] > 1 and scores.min() >= 0 and (scores.sum(dim=-1) - 1).abs().max() < 1e-5:
        raise ModelError("network: it ends in a softmax, which the loss would apply a second time")
    try:
        served = Network(to_onnx(network, probes, free_axes))
    except Exception as error:  # The exporter's errors and ONNX Runtime's share no base class.
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ModelError(f"network: it cannot be exported to ONNX: {cause}") from error
    export_error(network, served, probes)
    return network.train()
