"""Paper 2: U-Net, U-Net++, SegNet, and the double-encoder residual U-Nets."""

from typing import Any

import torch
from monai.networks.nets.basic_unet import BasicUNet
from monai.networks.nets.basic_unetplusplus import BasicUNetPlusPlus
from torch import Tensor, nn
from torch.nn import functional

from thermo_pacs.training.networks.bases import Segmenter, convolutions, doubled, head, scaled
from thermo_pacs.training.networks.transfer import Backbone

LEVELS = (32, 64, 128, 256, 512)


class UNet(Segmenter):
    def __init__(self, channels: int, width: float, nested: bool) -> None:
        super().__init__()
        features = [scaled(count, width) for count in (*LEVELS, LEVELS[0])]
        options: dict[str, Any] = {"features": features, "act": "relu", "norm": "batch", "bias": False}
        self.net = (
            BasicUNetPlusPlus(2, channels, 3, deep_supervision=True, **options)
            if nested
            else BasicUNet(2, channels, 3, **options)
        )
        for name, layer in list(self.net.named_children()):
            if name.startswith("final_conv"):
                setattr(self.net, name, head(layer.get_parameter("weight").shape[1]))

    def heads(self, image: Tensor) -> list[Tensor]:
        logits = self.net(image)
        return logits if isinstance(logits, list) else [logits]


class SegNet(Segmenter):
    def __init__(self, channels: int, width: float) -> None:
        super().__init__()
        counts = [scaled(count, width) for count in (64, 128, 256, 512)]
        depths = (2, 2, 3, 3)
        self.down = nn.ModuleList(
            convolutions(taken, *[given] * depth)
            for taken, given, depth in zip([channels, *counts], counts, depths, strict=False)
        )
        self.up = nn.ModuleList(
            convolutions(*[taken] * depth, given)
            for given, taken, depth in zip([counts[0], *counts], counts, depths, strict=False)
        )
        self.head = head(counts[0])

    def heads(self, image: Tensor) -> list[Tensor]:
        winners = []
        for block in self.down:
            maps = block(image)
            image = functional.max_pool2d(maps, 2)
            # The pooling indices, as a mask. Near-ties share a place, or rounding would set ONNX and torch apart.
            winners.append((1 - 50 * (doubled(image) - maps).detach()).clamp(min=0))
        for block, winner in zip(self.up[::-1], winners[::-1], strict=True):
            image = block(doubled(image) * winner)
        return [self.head(image)]


class DoubleEncoder(Segmenter):
    """Below full width the encoders are ResNet-18, and below half width they are narrowed too."""

    def __init__(self, width: float, pretrained: bool, nested: bool) -> None:
        super().__init__()
        name = "resnet50.a1_in1k" if width >= 1 else "resnet18.a1_in1k"
        self.thermal, self.visible = (Backbone(name, pretrained, 2 * width, features_only=True) for _ in range(2))
        self.start, self.nested = self.thermal.start, nested
        counts = [scaled(count, width) for count in (32, 48, 96, 192, 256)]
        self.fuse = nn.ModuleList(
            nn.Sequential(nn.Conv2d(2 * taken, given, 1, bias=False), nn.BatchNorm2d(given), nn.ReLU())
            for taken, given in zip(self.thermal.net.feature_info.channels(), counts, strict=True)
        )
        # Each decoder node's level. A plain decoder has only the last diagonal of a nested one.
        self.levels = [level for top in (range(4) if nested else [3]) for level in range(top, -1, -1)]
        self.nodes = nn.ModuleList()
        for index, level in enumerate(self.levels):
            beside = counts[level] * (1 + self.levels[:index].count(level))
            self.nodes.append(convolutions(beside + counts[level + 1], counts[level], counts[level]))
        self.supervised = nn.ModuleList(head(counts[level]) for level in ([0] * 4 if nested else self.levels))

    def heads(self, image: Tensor) -> list[Tensor]:
        encoded = zip(self.fuse, self.thermal(image[:, :1]), self.visible(image[:, 1:]), strict=True)
        rows = [[fuse(torch.cat([thermal, visible], 1))] for fuse, thermal, visible in encoded]
        for level, node in zip(self.levels, self.nodes, strict=True):
            rows[level].append(node(torch.cat([*rows[level], doubled(rows[level + 1][-1])], 1)))
        depths = rows[0][1:] if self.nested else [rows[level][-1] for level in self.levels]
        return [
            functional.interpolate(layer(maps), image.shape[2:], mode="bilinear")
            for layer, maps in zip(self.supervised, depths, strict=True)
        ]
