"""Trains the sole segmenter on simulated scenes."""

import math
import os
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from thermo_pacs.bundles.channels import Channel
from thermo_pacs.phantom.variety import Pairs
from thermo_pacs.training.inaoe import Subject
from thermo_pacs.training.loop import Batch, Schedule, device, fit
from thermo_pacs.training.methods import Method
from thermo_pacs.training.networks.sole_net import COARSE_CHANNELS, SoleNet
from thermo_pacs.training.retouching import retouched
from thermo_pacs.training.scene_views import SceneViews, split

# Rare classes count for more.
WEIGHTS = {Channel.FOREHEAD: 4, Channel.FACE: 1.5, Channel.TOP: 1.5, Channel.CORE: 0.4, Channel.MISSING: 2}
# Drawing a batch takes longer than a GPU's step, so each comes back a while later, retouched anew.
USES, ECHO_DELAY = 3, 50


class Stream(IterableDataset[Batch]):
    def __init__(self, pairs: Pairs, size: int, seed: Sequence[int]) -> None:
        self.pairs, self.size, self.seed = pairs, size, seed

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        views = SceneViews(self.pairs, (*self.seed, worker.id if worker else 0))
        while True:
            yield tuple(map(torch.from_numpy, views.batch(self.size)))


def train_segmenter(subjects: Sequence[Subject], method: Method, checkpoint: Path) -> SoleNet:
    torch.manual_seed(method.seed)
    polished = checkpoint.with_stem(f"{checkpoint.stem}-polished")
    if not checkpoint.exists():  # or an earlier run's polish would take the place of this run
        polished.unlink(missing_ok=True)
    network = SoleNet(method.pretrained and not checkpoint.exists())
    network.to(memory_format=torch.channels_last)
    # Without a GPU the cores are needed for the steps.
    workers = (os.cpu_count() or 1) - 1 if device() == "cuda" else 0

    cv2.setNumThreads(1)  # a forked worker would wait for ever on OpenCV's threads

    def batches(size: int, first: int) -> Iterator[Batch]:
        stream = Stream(split(subjects)[0], size, (method.seed, size, first))
        recent: deque[Batch] = deque(maxlen=USES * ECHO_DELAY if workers else 1)
        for batch in DataLoader(stream, None, num_workers=workers, pin_memory=workers > 0):
            recent.appendleft(tuple(tensor.to(device(), non_blocking=True) for tensor in batch))
            for age in range(0, len(recent), ECHO_DELAY):
                yield retouched(*recent[age])

    loss = partial(_loss, network)
    fit(network, partial(batches, method.batch), loss, Schedule(method.steps, method.rate), checkpoint)
    network.stem.requires_grad_(False)  # its gradient costs a tenth of a step
    polish = Schedule(math.ceil(method.steps / 4), method.rate / 5, polishing=True)
    fit(network, partial(batches, 2 * method.batch), loss, polish, polished)
    return network


def _loss(network: SoleNet, batch: Batch) -> Tensor:
    images, sole, labels = batch
    outline, coarse_logits = network.logits(images)
    small = dict(zip(Channel, labels.unbind(1), strict=True))
    logits = dict(zip(COARSE_CHANNELS, coarse_logits.unbind(1), strict=True))
    entropy = functional.binary_cross_entropy_with_logits

    found = outline.sigmoid()
    slack = 200  # keeps Dice defined on a view without soles
    dice = (2 * (found * sole).sum((1, 2, 3)) + slack) / ((found + sole).sum((1, 2, 3)) + slack)
    loss = 7 * entropy(outline, sole) + 2.5 * (1 - dice.mean())
    for channel, weight in WEIGHTS.items():
        loss = loss + weight * entropy(logits[channel], small[channel])

    def over(area: Tensor, errors: Tensor) -> Tensor:
        return ((errors * area).sum((1, 2)) / (area.sum((1, 2)) + 10)).mean()

    soles = small[Channel.LEFT] + small[Channel.RIGHT]
    whole = soles + small[Channel.MISSING] + small[Channel.TOP]
    left, along = small[Channel.LEFT] / (soles + 1e-6), small[Channel.ALONG] / (whole + 1e-6)
    loss = loss + 0.6 * over(soles, entropy(logits[Channel.LEFT], left, reduction="none"))
    return loss + 1.5 * over(whole, (logits[Channel.ALONG].sigmoid() - along.clamp(max=1)).abs())
