"""Trains the sole segmenter on simulated scenes."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from thermo_pacs.bundles.channels import Channel
from thermo_pacs.training.inaoe import Subject
from thermo_pacs.training.loop import Batch, Schedule, fit
from thermo_pacs.training.networks.sole_net import COARSE, COARSE_CHANNELS, SoleNet
from thermo_pacs.training.scene_views import POOL, SceneViews, split

BATCH = 16
# Rare classes count for more.
WEIGHTS = {Channel.FOREHEAD: 4, Channel.FACE: 1.5, Channel.TOP: 1, Channel.CORE: 0.4, Channel.MISSING: 2}


def train_segmenter(subjects: Sequence[Subject], steps: int, seed: int, checkpoint: Path, pretrained: bool) -> SoleNet:
    torch.manual_seed(seed)
    network = SoleNet(pretrained and not checkpoint.exists())
    network.to(memory_format=torch.channels_last)

    def batches(first: int) -> Iterator[Batch]:
        views = SceneViews(split(subjects)[0], (seed, first), min(POOL, 4 * steps))
        for step in range(first, steps):
            # The stem settles early, and its gradients cost a fifth of a step.
            network.stem.requires_grad_(step < 0.07 * steps)
            yield tuple(map(torch.from_numpy, views.batch(BATCH)))

    fit(network, batches, partial(_loss, network), Schedule(steps, 2e-3), checkpoint)
    return network


def _loss(network: SoleNet, batch: Batch) -> Tensor:
    images, labels = batch
    outline, coarse_logits = network.logits(images)
    sole = (labels[:, :1].float() + labels[:, 1:2]).clamp(max=255) / 255
    small = dict(zip(Channel, functional.avg_pool2d(labels.float(), COARSE).div(255).unbind(1), strict=True))
    logits = dict(zip(COARSE_CHANNELS, coarse_logits.unbind(1), strict=True))
    entropy = functional.binary_cross_entropy_with_logits

    found = outline.sigmoid()
    slack = 200  # keeps Dice defined on a view without soles
    dice = (2 * (found * sole).sum((1, 2, 3)) + slack) / ((found + sole).sum((1, 2, 3)) + slack)
    loss = 4 * entropy(outline, sole) + 1.5 * (1 - dice.mean())
    for channel, weight in WEIGHTS.items():
        loss = loss + weight * entropy(logits[channel], small[channel])

    def over(area: Tensor, errors: Tensor) -> Tensor:
        return ((errors * area).sum((1, 2)) / (area.sum((1, 2)) + 10)).mean()

    soles = small[Channel.LEFT] + small[Channel.RIGHT]
    whole = soles + small[Channel.MISSING]
    left, along = small[Channel.LEFT] / (soles + 1e-6), small[Channel.ALONG] / (whole + 1e-6)
    loss = loss + 0.25 * over(soles, entropy(logits[Channel.LEFT], left, reduction="none"))
    return loss + 1.5 * over(whole, (logits[Channel.ALONG].sigmoid() - along.clamp(max=1)).abs())
