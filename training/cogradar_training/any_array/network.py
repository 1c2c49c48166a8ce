"""A network that is equivariant to the order of the elements, and takes any number of them."""

import torch
from torch import nn

from cogradar.selection.features import EDGE_FEATURES, NODE_FEATURES


class _Block(nn.Module):
    """Each element hears the others through every kind of edge, and through their mean."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.speak = nn.Linear(width, width // 2)
        self.think = nn.Linear(width + EDGE_FEATURES * (width // 2), width)
        self.overall = nn.Linear(width, width)
        self.answer = nn.Linear(width, width)

    def forward(self, state: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
        own = self.norm(state)
        heard = (edges @ self.speak(own)[:, None]).transpose(1, 2).flatten(2)
        thought = self.think(torch.cat([own, heard], -1)) + self.overall(own.mean(1, keepdim=True))
        updated: torch.Tensor = state + self.answer(nn.functional.silu(thought))
        return updated


class ElementNetwork(nn.Module):
    """From nodes [B, M, F] and edges [B, E, M, M] to each head's scores, [B, heads, M]."""

    def __init__(self, width: int, blocks: int, heads: int) -> None:
        super().__init__()
        self.embed = nn.Linear(NODE_FEATURES, width)
        self.blocks = nn.ModuleList(_Block(width) for _ in range(blocks))
        self.heads = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, heads))

    def forward(self, nodes: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
        state = self.embed(nodes)
        for block in self.blocks:
            state = block(state, edges)
        scores: torch.Tensor = self.heads(state).transpose(1, 2)
        return scores
