"""Cheap changes to a batch of the segmenter's views, made where the network runs."""

import torch
from torch import Tensor
from torch.nn import functional

from thermo_pacs.bundles.views import OUTSIDE
from thermo_pacs.training.loop import Batch


def retouched(images: Tensor, soles: Tensor, labels: Tensor) -> Batch:
    """Half are mirrored, and all get other tones. Targets come out between 0 and 1."""
    each = (len(images), 1, 1, 1)
    mirror = torch.rand(each, device=images.device) < 0.5
    other_sides = torch.cat([labels[:, :2].flip(1), labels[:, 2:]], 1)
    images = torch.where(mirror, images.flip(3), images).float()
    soles = torch.where(mirror, soles.flip(3), soles)
    labels = torch.where(mirror, other_sides.flip(3), labels)

    def strength(most: float) -> Tensor:
        return most * torch.empty(each, device=images.device).uniform_(-1, 1).clamp(min=0)

    def smooth(cells: tuple[int, int]) -> Tensor:
        coarse = torch.randn(*each[:2], *cells, device=images.device)
        return functional.interpolate(coarse, images.shape[2:], mode="bicubic")

    tones = images.clamp(min=0) ** torch.exp(0.2 * torch.randn(each, device=images.device))
    tones = tones + strength(0.05) * torch.sin(tones * (6 + strength(8)) + 7 * torch.rand(each, device=images.device))
    fine = tones - functional.avg_pool2d(tones, 3, 1, 1, count_include_pad=False)
    tones = tones + (strength(0.8) * smooth((5, 4))).clamp(-1, 1) * fine  # sharper here, softer there
    tones = tones + strength(0.2) * strength(0.4) * (tones.roll(1, 0) - 0.5)  # stray edges, from another view
    tones = tones * (1 + strength(0.08) * smooth((5, 4)) + strength(0.02) * smooth((20, 14)))
    tones = tones + strength(0.008) * torch.randn_like(tones)
    return torch.where(images < 0, OUTSIDE, tones.clamp(0, 1)), soles / 255, labels / 255
