"""The classifiers' networks. Each maps planes [B, 3, M, M] to class scores [B, classes].

The softmax belongs to the loss; serving needs only the order of the scores.
"""

from collections.abc import Callable

from torch import nn

from cogradar_training.resnet import resnet_50


def deep_cnn(elements: int, classes: int) -> nn.Module:
    """The antenna-selection paper's nine layers: three 2×2 convolutions and two dense layers."""
    padded = max(elements, 11)  # Anything smaller would be pooled away.
    side = ((padded - 1) // 2 - 1) // 2 - 1
    return nn.Sequential(
        nn.ZeroPad2d((0, padded - elements, 0, padded - elements)),
        *(nn.Conv2d(3, 64, 2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(64, 64, 2), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(64, 64, 2), nn.ReLU(), nn.Flatten()),
        *(nn.Linear(64 * side**2, 1024), nn.ReLU(), nn.Dropout(0.5)),
        *(nn.Linear(1024, 1024), nn.ReLU(), nn.Dropout(0.5)),
        nn.Linear(1024, classes),
    )


def light_cnn(elements: int, classes: int) -> nn.Module:
    """The sector paper's: 32 filters of 3×3, then of 7×7, with batch normalisation and dropout.

    The paper does not give its pooling or dense layer; these are ours.
    """
    return nn.Sequential(
        *(nn.Conv2d(3, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(32, 32, 7, padding=3), nn.BatchNorm2d(32), nn.ReLU(), nn.Flatten()),
        *(nn.Linear(32 * (elements // 2) ** 2, 128), nn.ReLU(), nn.Dropout(0.2)),
        nn.Linear(128, classes),
    )


def small_cnn(elements: int, classes: int) -> nn.Module:
    """For real time: the light CNN with 16 filters of 3×3 twice, which is a tenth of the work."""
    return nn.Sequential(
        *(nn.Conv2d(3, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.Flatten()),
        *(nn.Linear(16 * (elements // 2) ** 2, 96), nn.ReLU()),
        nn.Linear(96, classes),
    )


NETWORKS: dict[str, Callable[[int, int], nn.Module]] = {
    "deep-cnn": deep_cnn,
    "light-cnn": light_cnn,
    "resnet-50": resnet_50,
    "small-cnn": small_cnn,
}
