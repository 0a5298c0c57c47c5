"""The pattern classifier: fixed filters over each standard sole, then one linear layer. INAOE is too small for more."""

import torch
from torch import Tensor, nn

SIZE = (64, 20)
# Each family of features, and how many it has.
FAMILIES = {"pattern": 160, "slope": 64, "relief": 80, "roughness": 32, "asymmetry": 4, "fine texture": 16}
FEATURES = sum(FAMILIES.values())


def _blurring(size: int, sigma: float) -> Tensor:
    steps = torch.arange(size, dtype=torch.float32)
    weights = torch.exp(-((steps[:, None] - steps) ** 2) / (2 * sigma**2))
    return weights / weights.sum(1, keepdim=True)


def _pooling(size: int, cells: int) -> Tensor:
    return torch.eye(cells).repeat_interleave(size // cells, 1) * cells / size


def _slope(size: int) -> Tensor:
    return torch.gradient(_blurring(size, 1), dim=0)[0]


class Separable(nn.Module):
    """One matrix down the sole and one across it: far quicker than a convolution of a single channel."""

    down: Tensor
    across: Tensor

    def __init__(self, down: Tensor, across: Tensor) -> None:
        super().__init__()
        self.register_buffer("down", down, persistent=False)
        self.register_buffer("across", across.T.contiguous(), persistent=False)

    def forward(self, soles: Tensor) -> Tensor:
        return self.down @ soles @ self.across


class PatternNet(nn.Module):
    mean: Tensor
    spread: Tensor
    familiar: Tensor

    def __init__(self) -> None:
        super().__init__()
        rows, columns = SIZE
        self.blurs = nn.ModuleList(Separable(_blurring(rows, s), _blurring(columns, s)) for s in (0.8, 1.6, 3.2))
        self.slopes = nn.ModuleList(
            [Separable(_slope(rows), _blurring(columns, 1)), Separable(_blurring(rows, 1), _slope(columns))]
        )
        self.pools = nn.ModuleList(
            Separable(_pooling(rows, down), _pooling(columns, across))
            for down, across in ((16, 5), (8, 4), (8, 2), (4, 1))
        )
        self.register_buffer("mean", torch.zeros(FEATURES))
        self.register_buffer("spread", torch.ones(FEATURES))
        self.register_buffer("familiar", torch.ones(len(FAMILIES)))
        self.linear = nn.Linear(FEATURES, 1)

    def features(self, pair: Tensor) -> Tensor:
        """Samples × soles × features, in the order of `FAMILIES`."""
        soles = pair - pair.mean((2, 3), keepdim=True)
        fine, medium, broad = (blur(soles) for blur in self.blurs)
        slopes = [slope(soles) for slope in self.slopes]
        steepness = (0.003 + slopes[0] ** 2 + slopes[1] ** 2).sqrt()
        contrast = ((soles**2).mean((2, 3), keepdim=True) + 0.01).sqrt()
        cells, blocks, halves, bands = self.pools
        difference = fine[:, :1] - fine[:, 1:] + (pair[:, :1] - pair[:, 1:]).mean((2, 3), keepdim=True)
        asymmetry = (0.05 + bands(difference.abs())).log()
        maps = [
            cells(soles),
            cells(soles) / contrast,
            *(blocks(slope / steepness) for slope in slopes),
            cells(((fine - broad) / 0.2).tanh()),
            *((0.01 + halves(band.abs())).log() for band in (fine - medium, medium - broad)),
            torch.cat([asymmetry, asymmetry], 1),
            (0.005 + halves((soles - fine).abs())).log(),
        ]
        return torch.cat([part.flatten(2) for part in maps], 2)

    def strangeness(self, standard: Tensor) -> Tensor:
        """How far each family of standardised features lies from the training mean, for the stranger sole."""
        families = torch.split(standard, list(FAMILIES.values()), 2)
        return torch.stack([(family**2).mean(2).sqrt() for family in families], 2).amax(1)

    def forward(self, pair: Tensor) -> Tensor:
        """The score, and how unfamiliar the input is."""
        standard = (self.features(pair) - self.mean) / self.spread
        strange = (self.strangeness(standard) / self.familiar).amax(1, keepdim=True)
        return torch.cat([self.linear(standard).mean(1).sigmoid(), strange / (1 + strange)], 1)
