"""Paper 3's classifier: capsule features and an extreme learning machine, alone or behind the U-MST."""

import torch
from torch import Tensor, nn

from thermo_pacs.bundles.bundle import MOST_AT_ONCE
from thermo_pacs.training.networks.bases import Classifier, convolutions, dice_loss, entropy, joined, scaled
from thermo_pacs.training.networks.swin import UMst

TYPES, LOWER, CAPSULES, UPPER, ROUTINGS = 8, 8, 8, 16, 3
HIDDEN, RIDGE = 256, 0.01
# The log-odds that least squares aims at for either class.
SURE = 3.0


def squash(vectors: Tensor) -> Tensor:
    squared = (vectors**2).sum(-1, keepdim=True)
    return vectors * (squared + 1e-9).sqrt() / (1 + squared)


class CapsuleElm(Classifier):
    def __init__(self, size: int, width: float) -> None:
        super().__init__()
        self.features = convolutions(1, *(scaled(count, width) for count in (32, 64, 128)), stride=2)
        self.primary = nn.Conv2d(scaled(128, width), TYPES * LOWER, 3, 2, 1)
        self.places = nn.Parameter(0.2 * torch.randn(1, TYPES * LOWER, size // 16, size // 16))
        # One matrix for each type of capsule, shared by every place.
        self.votes = nn.Parameter(0.3 * torch.randn(TYPES, LOWER, CAPSULES * UPPER))
        self.count = TYPES * (size // 16) ** 2
        self.norm = nn.BatchNorm1d(CAPSULES * UPPER)
        self.random = nn.Linear(CAPSULES * UPPER, HIDDEN).requires_grad_(False)
        nn.init.normal_(self.random.weight, std=1.5 / (CAPSULES * UPPER) ** 0.5)
        self.output = nn.Linear(HIDDEN, 1)

    def hidden(self, pair: Tensor) -> Tensor:
        primary = self.primary(self.features(joined(pair))) + self.places
        lower = squash(primary.reshape(-1, TYPES, LOWER, self.count // TYPES).transpose(2, 3))
        votes = (lower @ self.votes).reshape(-1, self.count, CAPSULES, UPPER).transpose(1, 2).contiguous()
        agreement = torch.zeros_like(votes[..., :1])
        for _ in range(ROUTINGS):
            upper = squash(agreement.softmax(1).transpose(2, 3) @ votes * (CAPSULES / self.count**0.5))
            agreement = agreement + (votes @ upper.transpose(2, 3)).detach()
        return torch.sigmoid(self.random(self.norm(upper.reshape(-1, CAPSULES * UPPER)))) - 0.5

    def logits(self, pair: Tensor) -> Tensor:
        return torch.as_tensor(self.output(self.hidden(pair)))

    @torch.no_grad()
    def finish(self, images: Tensor, labels: Tensor) -> None:
        """The machine's output weights, by the regularised pseudo-inverse, with both classes weighted alike."""
        hidden = torch.cat([self.hidden(part) for part in torch.split(images, MOST_AT_ONCE)]).double()
        shares = torch.where(labels, 0.5 / labels.sum(), 0.5 / (~labels).sum()).double()
        centre = shares @ hidden
        weighted = (hidden - centre).T * shares
        gram = weighted @ (hidden - centre) + RIDGE * torch.eye(HIDDEN)
        weights = torch.linalg.solve(gram, weighted @ torch.where(labels, SURE, -SURE).double())
        self.output.weight.copy_(weights)
        self.output.bias.copy_(-weights @ centre)


class Joint(CapsuleElm):
    """The capsules see only what the U-MST takes for sole."""

    def __init__(self, size: int, width: float) -> None:
        super().__init__(size, width)
        self.segmenter = UMst(size, width)

    def soles(self, pair: Tensor) -> Tensor:
        return torch.cat(self.segmenter.heads(joined(pair))[-1][:, :1].sigmoid().chunk(2, 3), 1)

    def hidden(self, pair: Tensor) -> Tensor:
        return super().hidden(pair * self.soles(pair))

    def loss(self, images: Tensor, *targets: Tensor) -> Tensor:
        labels, masks = targets
        soles = self.soles(images)
        return 0.6 * dice_loss(soles, masks) + 0.4 * entropy(self.output(super().hidden(images * soles)), labels)
