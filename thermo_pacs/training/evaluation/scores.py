"""How well a classifier's scores tell the classes of held-out frames apart."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from monai.visualize.class_activation_maps import GradCAMpp
from scipy.stats import rankdata
from torch import Tensor, nn

from thermo_pacs.bundles.bundle import Bundle
from thermo_pacs.bundles.channels import SCORE, UNFAMILIAR
from thermo_pacs.bundles.classifying import evidence
from thermo_pacs.bundles.metadata import Form
from thermo_pacs.model.arrays import Array, Image
from thermo_pacs.training.cases import Case, Cases
from thermo_pacs.training.evaluation.figures import Figure
from thermo_pacs.training.evaluation.intervals import Bootstrap
from thermo_pacs.training.networks.transfer import FineTuned

WORST, BINS = 6, 5


@dataclass(eq=False)
class Scored:
    case: Case
    score: float  # NaN where the network abstains
    threshold: float
    picture: Image | None = None  # the input, and the map of what counted, for the worst cases
    map: Image | None = None
    map_name: str = ""
    dice: float = np.nan  # of a network that also segments

    @property
    def error(self) -> float:
        return abs(float(np.nan_to_num(self.score, nan=0.5)) - bool(self.case.positive))


def scored(bundle: Bundle, cases: Cases, images: Image, network: nn.Module | None = None) -> list[Scored]:
    outputs, usage = bundle.run(images), bundle.metadata.thermo_pacs
    scores = np.where(outputs.get(UNFAMILIAR, np.zeros(1)) > 0.5, np.nan, outputs[SCORE])
    threshold = 0.5 if usage.threshold is None else usage.threshold
    results = [Scored(case, float(score), threshold) for case, score in zip(cases.all, scores, strict=True)]
    worst = sorted(zip(results, images, strict=True), key=lambda each: -each[0].error)[:WORST]
    for result, image in worst if usage.input is not Form.PROFILE else ():
        result.picture = np.hstack(list(image))
        if isinstance(network, FineTuned):
            result.map, result.map_name = grad_cam(network, image, result.score >= threshold), "Grad-CAM++"
        else:
            blocks = np.hstack([cv2.resize(sole, bundle.size[::-1]) for sole in evidence(bundle, image)])
            result.map, result.map_name = blocks / max(np.abs(blocks).max(), 1e-6), "Occlusion"
    return results


class _Logits(nn.Module):
    def __init__(self, network: FineTuned, sign: int) -> None:
        super().__init__()
        self.features, self.head, self.sign = network.features, network.head, sign

    def forward(self, picture: Tensor) -> Tensor:
        return self.sign * torch.as_tensor(self.head(self.features(picture).mean((2, 3))))


def grad_cam(network: FineTuned, pair: Image, high: bool) -> Image:
    """Where the last convolutions speak for the call that was made: up to 1 for a high score, down to −1 for a low."""
    sign = 1 if high else -1
    picture = torch.from_numpy(np.hstack(list(pair)))[None, None].requires_grad_()
    # MONAI's default scaling turns the map upside down, for its own colour scheme.
    cam = GradCAMpp(_Logits(network, sign).eval(), "features", postprocessing=lambda heat: heat / (heat.max() + 1e-12))
    return np.asarray(sign * cam(picture, class_idx=0)[0, 0].detach(), np.float32)


def reliability(scores: Array, truth: Array) -> tuple[Array, Array, Array]:
    """For each occupied fifth of the scale: the mean score, the share of positives, and the number of frames."""
    bins = np.minimum((scores * BINS).astype(int), BINS - 1)
    counts = np.bincount(bins)
    used = counts > 0
    return np.bincount(bins, scores)[used] / counts[used], np.bincount(bins, truth)[used] / counts[used], counts[used]


def decisions(results: Sequence[Scored]) -> tuple[Array, Array, Array]:
    """The truth, the scores and the calls. An abstention scores 0.5, and counts as a wrong call."""
    truth = np.array([bool(one.case.positive) for one in results])
    scores, thresholds = np.array([(one.score, one.threshold) for one in results]).T
    return truth, np.nan_to_num(scores, nan=0.5), np.where(np.isnan(scores), ~truth, scores >= thresholds)


def score_figures(cases: Cases, results: Sequence[Scored]) -> list[Figure]:
    truth, scores, calls = decisions(results)
    bootstrap, right = Bootstrap(cases), (calls == truth).astype(float)

    def auc(at: Array) -> float:
        high, low = truth[at].sum(), (~truth[at]).sum()
        return float((rankdata(scores[at])[truth[at]].sum() - high * (high + 1) / 2) / (high * low or np.nan))

    def calibration_error(at: Array) -> float:
        stated, found, counts = reliability(scores[at], truth[at])
        return float(np.average(np.abs(stated - found), weights=counts))

    dices = np.array([one.dice for one in results])
    return [
        bootstrap.figure("AUC", auc),
        bootstrap.mean("Accuracy", right),
        bootstrap.mean("Sensitivity", np.where(truth, right, np.nan)),
        bootstrap.mean("Specificity", np.where(truth, np.nan, right)),
        bootstrap.figure(
            "F1", lambda at: 2 * np.sum(calls[at] & truth[at]) / max(calls[at].sum() + truth[at].sum(), 1)
        ),
        bootstrap.mean("Brier score", (scores - truth) ** 2),
        bootstrap.figure("Expected calibration error", calibration_error),
        *([bootstrap.mean("Dice of the soles", dices)] if np.isfinite(dices).any() else []),
        Figure("Abstentions", sum(bool(np.isnan(one.score)) for one in results), cases.images, len(results)),
    ]
