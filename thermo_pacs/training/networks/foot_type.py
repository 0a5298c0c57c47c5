"""Paper 4: the box regressor, and three classifiers of the arch profile's features."""

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from torch import Tensor, nn
from torch.nn import functional

from thermo_pacs.bundles.channels import Channel
from thermo_pacs.bundles.metadata import PROFILE_SHAPE
from thermo_pacs.model.arrays import Array
from thermo_pacs.training.networks.bases import Network, convolutions, scaled

BOXES = ("right box", "left box")
CHOSEN, NEIGHBOURS = 4, 5


class BoxCnn(Network):
    outputs = (Channel.RIGHT, Channel.LEFT, *BOXES)
    steps: Tensor

    def __init__(self, size: int, width: float) -> None:
        super().__init__()
        counts = [1, *(scaled(count, width) for count in (32, 64, 128))]
        self.net = nn.Sequential(
            *(nn.Sequential(convolutions(*counts[at : at + 2]), nn.MaxPool2d(2)) for at in range(3)),
            nn.Flatten(),
            nn.Linear(counts[-1] * (size // 8) ** 2, 128, bias=False),
            nn.BatchNorm1d(128),
            nn.ReLU(),
            nn.Linear(128, 8),
            nn.Sigmoid(),
        )
        self.register_buffer("steps", (torch.arange(size) + 0.5) / size, persistent=False)

    def boxes(self, image: Tensor) -> Tensor:
        """Samples × sides × (left, top, right, bottom), as shares of the picture."""
        return torch.as_tensor(self.net(image).reshape(-1, 2, 4))

    def forward(self, image: Tensor) -> Tensor:
        """Each box as a map, and within it what is warmer than halfway between its warm and its cool part."""
        boxes = self.boxes(image)[..., None]
        spans = (
            torch.minimum(self.steps - boxes[:, :, :2], boxes[:, :, 2:] - self.steps) * len(self.steps) + 0.5
        ).clamp(0, 1)
        inside = spans[:, :, 1, :, None] * spans[:, :, 0, None, :]

        def mean(weights: Tensor) -> Tensor:
            return (image * weights).sum((2, 3), keepdim=True) / (weights.sum((2, 3), keepdim=True) + 1)

        warm = (40 * (image - mean(inside))).sigmoid()
        for _ in range(2):
            warm = (40 * (image - (mean(inside * warm) + mean(inside * (1 - warm))) / 2)).sigmoid()
        soles = inside * warm
        return torch.cat([soles / soles.sum(1, keepdim=True).clamp(min=1), inside], 1)

    def loss(self, images: Tensor, *targets: Tensor) -> Tensor:
        soles = targets[0][:, :2] > 0.5
        spans = torch.stack([soles.any(2), soles.any(3)], 2)
        half = 0.5 / len(self.steps)
        truth = torch.cat([torch.where(spans, self.steps, 1).amin(3) - half, (spans * self.steps).amax(3) + half], 2)
        errors = functional.mse_loss(self.boxes(images), truth, reduction="none")
        return (errors * soles.flatten(2).any(2, keepdim=True)).mean()


def cohens_d(features: Array, labels: Array) -> Array:
    first, second = features[labels], features[~labels]
    pooled = (len(first) * first.var(axis=0) + len(second) * second.var(axis=0)) / (len(labels) - 2)
    return np.asarray((first.mean(axis=0) - second.mean(axis=0)) / np.sqrt(pooled + 1e-12))


class ArchModel(Network):
    """scikit-learn fits it; these tensors let it be exported as any network is. Each sole is scored, then the mean."""

    start = "no weights"
    mean: Tensor
    chosen: Tensor
    points: Tensor
    weights: Tensor
    bias: Tensor

    def __init__(self, name: str, points: int) -> None:
        super().__init__()
        self.name, features = name, PROFILE_SHAPE[0]
        points = CHOSEN if name == "arch-lr" else points
        shapes = {"mean": [features], "chosen": [features, CHOSEN], "points": [points, CHOSEN], "weights": [points]}
        for key, shape in (shapes | {"bias": [1]}).items():
            self.register_buffer(key, torch.zeros(shape))

    def standard(self, profiles: Tensor) -> Tensor:
        return (profiles[..., 0] - self.mean) @ self.chosen

    def forward(self, profiles: Tensor) -> Tensor:
        basis = self.standard(profiles)
        if self.name != "arch-lr":
            distances = ((basis[:, :, None] - self.points) ** 2).sum(3)
            if self.name == "arch-knn":
                return self.weights[distances.topk(NEIGHBOURS, largest=False).indices].mean(2).mean(1, keepdim=True)
            basis = (-distances / CHOSEN).exp()
        return ((basis * self.weights).sum(2) + self.bias).sigmoid().mean(1, keepdim=True)

    def finish(self, images: Tensor, labels: Tensor) -> None:
        features, truth = images.flatten(0, 1)[..., 0], labels.repeat_interleave(2).numpy()
        best = np.argsort(-np.abs(cohens_d(features.numpy(), truth)))[:CHOSEN]
        self.mean.copy_(features.mean(0))
        self.chosen.copy_(torch.diag(1 / (features.std(0, correction=0) + 1e-6))[:, best])
        points = self.standard(images).flatten(0, 1).numpy()
        if self.name == "arch-lr":
            linear = LogisticRegression(class_weight="balanced").fit(points, truth)
            weights, bias = linear.coef_[0], linear.intercept_
        elif self.name == "arch-svm":
            machine = SVC(gamma=1 / CHOSEN, class_weight="balanced").fit(points, truth)
            weights, bias = np.zeros(len(points)), 2 * machine.intercept_
            weights[machine.support_] = 2 * machine.dual_coef_[0]
        else:
            weights, bias = truth, np.zeros(1)
        if self.name != "arch-lr":
            self.points.copy_(torch.from_numpy(points))
        self.weights.copy_(torch.from_numpy(weights))
        self.bias.copy_(torch.from_numpy(bias))
