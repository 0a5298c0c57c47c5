"""Paper 1: three ImageNet backbones with a new head, and a small vision transformer."""

from typing import Any

import timm
import torch
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn

from thermo_pacs.model.errors import ThermoPacsError
from thermo_pacs.training.networks.bases import Classifier, joined, scaled

BACKBONES = {
    "resnet50": "resnet50.a1_in1k",
    "mobilenet-v1": "mobilenetv1_100.ra4_e3600_r224_in1k",
    "efficientnet-v2-b0": "tf_efficientnetv2_b0.in1k",
}
FIRST_FROZEN_SHARE, ALWAYS_FROZEN = 0.75, 50
PATCH = 8


class Backbone(nn.Module):
    """One of timm's networks, for grey or colour pictures from 0 to 1. A narrowed ResNet has no published weights."""

    mean: Tensor
    spread: Tensor

    def __init__(self, name: str, pretrained: bool, width: float = 1, **options: Any) -> None:
        super().__init__()
        if width < 1 and name.startswith("resnet"):
            pretrained, options["channels"] = False, tuple(scaled(count, width) for count in (64, 128, 256, 512))
        try:
            self.net: Any = timm.create_model(name, pretrained=pretrained, **options)
        except OSError as error:
            raise ThermoPacsError(
                f"The weights timm/{name} could not be downloaded. Try again online, or give --no-pretrained."
            ) from error
        self.pretrained = pretrained
        self.start = f"timm's ImageNet weights ({name})" if pretrained else "random weights"
        self.register_buffer("mean", torch.tensor(IMAGENET_DEFAULT_MEAN).view(3, 1, 1), persistent=False)
        self.register_buffer("spread", torch.tensor(IMAGENET_DEFAULT_STD).view(3, 1, 1), persistent=False)

    def forward(self, picture: Tensor) -> Any:
        return self.net((picture - self.mean) / self.spread)


class FineTuned(Classifier):
    def __init__(self, name: str, width: float, pretrained: bool) -> None:
        super().__init__()
        self.features = Backbone(BACKBONES[name], pretrained, width, num_classes=0, global_pool="")
        self.head = nn.Sequential(nn.Dropout(0.3), nn.Linear(self.features.net.num_features, 1))
        self.start = self.features.start

    def logits(self, pair: Tensor) -> Tensor:
        return torch.as_tensor(self.head(self.features(joined(pair)).mean((2, 3))))

    def phases(self) -> list[tuple[list[nn.Module], float]]:
        if not self.features.pretrained:  # random layers are not worth keeping
            return super().phases()
        # As in Keras, an activation counts as a layer.
        layers = [
            layer
            for layer in self.features.modules()
            if list(layer.parameters(recurse=False)) or isinstance(layer, nn.ReLU | nn.ReLU6 | nn.SiLU)
        ]
        return [(layers[: int(FIRST_FROZEN_SHARE * len(layers))], 1), (layers[:ALWAYS_FROZEN], 0.1)]


class SmallVit(Classifier):
    def __init__(self, size: int, width: float) -> None:
        super().__init__()
        self.encoder = VisionTransformer(
            size,
            PATCH,
            in_chans=1,
            num_classes=0,
            global_pool="",
            embed_dim=64,
            depth=max(1, round(8 * width)),
            num_heads=4,
            mlp_ratio=2,
            class_token=False,
            proj_drop_rate=0.1,
        )
        self.head = nn.Sequential(
            nn.Flatten(),
            *(nn.Dropout(0.3), nn.Linear(64 * (size // PATCH) ** 2, 512), nn.GELU()),
            *(nn.Dropout(0.3), nn.Linear(512, 256), nn.GELU()),
            *(nn.Dropout(0.3), nn.Linear(256, 1)),
        )

    def logits(self, pair: Tensor) -> Tensor:
        return torch.as_tensor(self.head(self.encoder(2 * joined(pair) - 1)))
