"""Fits any method through the one loop, and describes the result for the one exporter."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from thermo_pacs.bundles.bundle import Bundle
from thermo_pacs.bundles.channels import SCORE, UNFAMILIAR, Channel
from thermo_pacs.bundles.metadata import Form
from thermo_pacs.bundles.views import OUTSIDE
from thermo_pacs.training.cases import Cases
from thermo_pacs.training.classifier import fit_classifier
from thermo_pacs.training.examples import batch
from thermo_pacs.training.export import Description, unexported
from thermo_pacs.training.loop import Batch, Schedule, fit
from thermo_pacs.training.methods import Kind, Method
from thermo_pacs.training.networks.bases import Network
from thermo_pacs.training.networks.build import build

DECAY = 1e-4
INPUT_RANGES = {None: (-30, 30), Form.PROFILE: (-1000, 1000)}


@dataclass(frozen=True)
class Fitted:
    method: Method
    network: nn.Module
    about: Description
    start: str

    def bundle(self) -> Bundle:
        return unexported(self.network, self.about, self.method.name)


def fitted(method: Method, cases: Cases, data: Batch, runs: Path) -> Fitted:
    """`data` are the cases' examples. Checkpoints are named after both them and the settings."""
    if method.name == "foot_pattern":
        pattern_net, threshold = fit_classifier(*_by_subject(cases, data), method.seed)
        return Fitted(method, pattern_net, _about(method, cases, (SCORE, UNFAMILIAR), threshold), "no weights")
    torch.manual_seed(method.seed)
    shape = {"name": method.name, "size": method.size, "width": method.width}
    shape |= {"channels": data[0].shape[1], "soles": 2 * len(cases.all)}
    network = build(**shape, pretrained=method.pretrained)  # type: ignore[arg-type]
    if method.steps:
        _descend(network, method, data, runs)
    if method.kind is Kind.CLASSIFIER:
        network.eval().finish(data[0], torch.from_numpy(cases.positives))
    definition = {"_target_": f"{build.__module__}.build", **shape}
    # The classes are weighted alike in training, so the threshold needs no choosing.
    return Fitted(method, network, _about(method, cases, network.outputs, 0.5, definition), network.start)


def _descend(network: Network, method: Method, data: Batch, runs: Path) -> None:
    digest = hashlib.sha256(repr(method).encode())
    for tensor in data:
        digest.update(tensor.contiguous().numpy().data)
    network.to(memory_format=torch.channels_last)
    trainable = [weight for weight in network.parameters() if weight.requires_grad]
    phases = network.phases()

    def batches(phase: int, first: int) -> Iterator[Batch]:
        for weight in trainable:
            weight.requires_grad_(True)
        for layer in phases[phase][0]:
            layer.eval().requires_grad_(False)
        for step in range(first, method.steps):
            # Seeded by the step, so that a resumed run draws the same batches and drop-outs.
            torch.manual_seed(int(np.random.default_rng((method.seed, phase, step)).integers(2**62)))
            yield batch(method, data)

    for phase, (_, factor) in enumerate(phases):
        schedule = Schedule(max(1, method.steps // len(phases)), method.rate * factor, DECAY)
        checkpoint = runs / f"{method.name}-{digest.hexdigest()[:12]}-phase-{phase + 1}.pt"
        fit(network, partial(batches, phase), lambda tensors: network.loss(*tensors), schedule, checkpoint)


def _by_subject(cases: Cases, data: Batch) -> tuple[np.ndarray, np.ndarray]:
    """One frame a subject, because this method's inner folds take each row for a subject."""
    _, first = np.unique(cases.subjects, return_index=True)
    return data[0].numpy()[first, None], cases.positives[first]


def _about(
    method: Method,
    cases: Cases,
    outputs: tuple[str, ...],
    threshold: float,
    definition: dict[str, object] | None = None,
) -> Description:
    usage: dict[str, object] = {"kind": method.kind, "input": method.form}
    if method.kind is Kind.CLASSIFIER:
        low, high = cases.classes
        task = f"Score how much a pair of soles resembles '{high}' rather than '{low}'"
        simulated = "simulated labels; " * (cases.images == "simulated")
        usage |= {"title": f"Resembles {high}, not {low} ({simulated}research score)", "threshold": threshold}
        inputs, span = [Channel.RIGHT, Channel.LEFT], INPUT_RANGES.get(method.form, (0, 1))
        return Description(
            task,
            method.summary,
            method.shape,
            method.form or "pattern",
            span,
            inputs,
            outputs,
            usage,
            cases.source,
            definition,
        )
    usage |= {"title": f"{method.name} segmenter", "photo": method.photo}
    return Description(
        "Segment the right sole, the left sole and the forehead in a thermogram",
        method.summary,
        method.shape,
        f"{method.form or 'contrast-stretched'} heat",
        (OUTSIDE, 1),
        ["heat", *(("red", "green", "blue") if method.photo else ())],
        outputs,
        usage,
        cases.source,
        definition,
    )
