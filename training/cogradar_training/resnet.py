"""ResNet-50 (He, Zhang, Ren and Sun, 2016), at its full width and depth."""

import torch
from torch import nn

_STAGES = ((64, 3), (128, 4), (256, 6), (512, 3))
"""The width of the bottleneck, and how many blocks."""


def _convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)
    )


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        widen = _convolution(width, 4 * width, 1)
        nn.init.zeros_(widen.get_parameter("1.weight"))  # Each block starts as the identity.
        self.branch = nn.Sequential(
            *(_convolution(inputs, width, 1), nn.ReLU()),
            *(_convolution(width, width, 3, stride), nn.ReLU()),
            widen,
        )
        fits = inputs == 4 * width
        self.shortcut = nn.Identity() if fits else _convolution(inputs, 4 * width, 1, stride)

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.branch(planes) + self.shortcut(planes))


def resnet_50(elements: int, classes: int) -> nn.Module:
    layers: list[nn.Module] = [_convolution(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    channels = 64
    for stage, (width, blocks) in enumerate(_STAGES):
        for block in range(blocks):
            layers.append(_Bottleneck(channels, width, 2 if stage and not block else 1))
            channels = 4 * width
    return nn.Sequential(
        *layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, classes)
    )
