"""Trains the sole segmenter on simulated scenes."""

import math
import os
from collections import deque
from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import partial
from pathlib import Path

import cv2
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from thermo_pacs.phantom.variety import Pairs
from thermo_pacs.training.inaoe import Subject
from thermo_pacs.training.loop import Batch, Schedule, device, fit
from thermo_pacs.training.methods import Method
from thermo_pacs.training.networks.sole_net import SoleNet
from thermo_pacs.training.retouching import retouched
from thermo_pacs.training.scene_losses import losses
from thermo_pacs.training.scene_views import Judge, SceneViews, Views, split

# Drawing a batch takes longer than a GPU's step, so each comes back a while later, retouched anew.
USES, ECHO_DELAY = 3, 50


class Stream(IterableDataset[Batch]):
    def __init__(self, pairs: Pairs, size: int, seed: Sequence[int], judge: Judge | None) -> None:
        self.pairs, self.size, self.seed, self.judge = pairs, size, seed, judge

    def __iter__(self) -> Iterator[Batch]:
        worker = get_worker_info()
        views = SceneViews(self.pairs, (*self.seed, worker.id if worker else 0), self.judge)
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

    def batches(size: int, judge: Judge | None, first: int) -> Iterator[Batch]:
        stream = Stream(split(subjects)[0], size, (method.seed, size, first), judge)
        recent: deque[Batch] = deque(maxlen=USES * ECHO_DELAY if workers else 1)
        for batch in DataLoader(stream, None, num_workers=workers, pin_memory=workers > 0):
            recent.appendleft(tuple(tensor.to(device(), non_blocking=True) for tensor in batch))
            for age in range(0, len(recent), ECHO_DELAY):
                yield retouched(*recent[age])

    def loss(batch: Batch) -> Tensor:
        return torch.add(*losses(network, batch))

    fit(network, partial(batches, method.batch, None), loss, Schedule(method.steps, method.rate), checkpoint)
    network.stem.requires_grad_(False)  # its gradient costs a tenth of a step
    polish = Schedule(math.ceil(method.steps / 4), method.rate / 5, polishing=True)
    judge = judge_of(deepcopy(network))  # a copy stays on the CPU, where the scenes are drawn
    fit(network, partial(batches, 2 * method.batch, judge), loss, polish, polished)
    return network


def judge_of(network: SoleNet) -> Judge:
    @torch.no_grad()
    def judge(views: Views) -> float:
        return float(losses(network, retouched(*map(torch.from_numpy, views)))[1])

    return judge
