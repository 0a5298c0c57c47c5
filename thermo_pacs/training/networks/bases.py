"""What the papers' networks have in common: their outputs, and the loss that trains them."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from thermo_pacs.bundles.channels import SCORE, Channel

entropy = functional.binary_cross_entropy_with_logits
# A forehead is a few pixels, which plain cross-entropy learns to ignore.
FOREHEAD_WEIGHT = 20


def scaled(channels: int, width: float) -> int:
    return max(4, 4 * round(channels * width / 4))


def convolutions(*channels: int, stride: int = 1) -> nn.Sequential:
    layers: list[nn.Module] = []
    for taken, given in pairwise(channels):
        layers += [nn.Conv2d(taken, given, 3, stride, 1, bias=False), nn.BatchNorm2d(given), nn.ReLU()]
    return nn.Sequential(*layers)


def doubled(maps: Tensor) -> Tensor:
    return functional.interpolate(maps, scale_factor=2.0)


def joined(pair: Tensor) -> Tensor:
    """One picture of a channel for each sole, as the pair is seen with toes up."""
    return torch.cat([pair[:, :1], pair[:, 1:]], 3)


def dice_loss(chance: Tensor, truth: Tensor) -> Tensor:
    """For each channel over the whole batch, since many frames have no forehead."""
    return 1 - ((2 * (chance * truth).sum((0, 2, 3)) + 1) / ((chance + truth).sum((0, 2, 3)) + 1)).mean()


class Network(nn.Module):
    outputs: tuple[str, ...] = (SCORE,)
    start = "random weights"

    def loss(self, images: Tensor, *targets: Tensor) -> Tensor:
        raise NotImplementedError

    def phases(self) -> list[tuple[list[nn.Module], float]]:
        """For each equal share of the steps, the layers to freeze and the factor on the learning rate."""
        return [([], 1)]

    def finish(self, images: Tensor, labels: Tensor) -> None:
        """Whatever a classifier fits in closed form, after any gradient steps."""


class Classifier(Network):
    def logits(self, pair: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, pair: Tensor) -> Tensor:
        return self.logits(pair).sigmoid()

    def loss(self, images: Tensor, *targets: Tensor) -> Tensor:
        return entropy(self.logits(images), targets[0])


class Segmenter(Network):
    """The papers find one foreground. A report needs sides, so there are three maps: sole, forehead, and left."""

    outputs: tuple[str, ...] = (Channel.RIGHT, Channel.LEFT, Channel.FOREHEAD)

    def heads(self, image: Tensor) -> list[Tensor]:
        """The logits of each supervised depth, the final one last."""
        raise NotImplementedError

    def forward(self, image: Tensor) -> Tensor:
        sole, forehead, left = self.heads(image)[-1].sigmoid().unbind(1)
        return torch.stack([sole * (1 - left), sole * left, forehead], 1)

    def loss(self, images: Tensor, *targets: Tensor) -> Tensor:
        right, left, forehead = targets[0].unbind(1)
        sole = right + left
        regions = torch.stack([sole, forehead], 1)
        weights, losses = images.new_tensor([1, FOREHEAD_WEIGHT]).view(2, 1, 1), []
        for logits in self.heads(images):
            sides = entropy(logits[:, 2], left / (sole + 1e-6), sole, reduction="sum") / (sole.sum() + 1)
            pixels = entropy(logits[:, :2], regions, pos_weight=weights)
            losses.append(dice_loss(logits[:, :2].sigmoid(), regions) + pixels + sides / 2)
        return (torch.stack(losses).mean() + losses[-1]) / 2


def head(channels: int) -> nn.Conv2d:
    """Starts from the usual shares of sole and forehead, which saves the steps that would learn them."""
    layer = nn.Conv2d(channels, 3, 1)
    layer.bias = nn.Parameter(torch.tensor([-1.5, -4.0, 0.0]))
    return layer
