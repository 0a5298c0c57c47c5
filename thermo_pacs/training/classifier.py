"""Fits the pattern classifier. Features, strength and threshold are all chosen among the subjects that it is given."""

from collections.abc import Sequence
from itertools import combinations

import cv2
import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve
from sklearn.model_selection import StratifiedKFold

from thermo_pacs.analysis.foot_frame import lay_out_all
from thermo_pacs.analysis.standard_sole import standardised
from thermo_pacs.bundles.classifying import pattern
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Array, Image, Mask
from thermo_pacs.model.region import Region
from thermo_pacs.model.segmentation import Sole
from thermo_pacs.training.inaoe import Subject
from thermo_pacs.training.networks.pattern_net import FAMILIES, SIZE, PatternNet

FINE = "fine texture"
STRENGTHS = (0.3, 1, 3)
# The best few choices are averaged, because which of them wins is chance.
KEPT_CHOICES = 10
# An input this much stranger than any in training gets no score.
TOLERANCE = 1.3


def upright(masks: dict[Side, Mask]) -> dict[Side, Sole]:
    return lay_out_all({side: (Region.of(mask), np.array([0, -1.0]), None) for side, mask in masks.items()})


def pattern_of(celsius: Image, masks: dict[Side, Mask]) -> Image:
    return pattern({side: standardised(celsius, sole) for side, sole in upright(masks).items()}, SIZE)


def through_camera(
    rng: np.random.Generator, subject: Subject, scale: float, noise_c: float
) -> tuple[Image, dict[Side, Mask]]:
    def resized(image: Array) -> Array:
        return cv2.resize(image.astype(np.float32), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)

    celsius, masks = subject.in_a_room(rng.uniform(19, 24))
    small = resized(celsius)
    noisy = (small + rng.normal(0, noise_c, small.shape)).astype(np.float32)
    return noisy, {side: resized(mask) > 0.5 for side, mask in masks.items()}


def training_patterns(subjects: Sequence[Subject], seed: int) -> Array:
    """Subjects × versions × pattern: as recorded, and through a coarser, noisier camera."""
    rng = np.random.default_rng(seed)
    return np.array(
        [
            [
                pattern_of(*subject.in_a_room()),
                pattern_of(*through_camera(rng, subject, rng.uniform(0.45, 0.8), rng.uniform(0.02, 0.1))),
            ]
            for subject in subjects
        ]
    )


@torch.no_grad()
def fit_classifier(patterns: Array, labels: Array, seed: int, fine_texture: bool = False) -> tuple[PatternNet, float]:
    """The network, and the score above which a pattern counts as present."""
    network = PatternNet().eval()
    features = network.features(torch.from_numpy(patterns).flatten(0, 1))
    network.mean.copy_(features.mean((0, 1)))
    network.spread.copy_(features.std((0, 1)) + 1e-6)
    standard = (features - network.mean) / network.spread
    network.familiar.copy_(TOLERANCE * network.strangeness(standard).amax(0))
    if not fine_texture:
        network.familiar[list(FAMILIES).index(FINE)] = torch.finfo().max

    soles = standard.numpy().reshape(len(labels), -1, standard.shape[-1]).astype(float)
    offered = [name for name in FAMILIES if name != FINE]
    choices = [
        (_emphasis((*names, FINE) if fine_texture else names), strength)
        for count in range(2, len(offered) + 1)
        for names in combinations(offered, count)
        for strength in STRENGTHS
    ]
    held_out = np.zeros((len(choices), len(labels)))
    for fitted, held in StratifiedKFold(5, shuffle=True, random_state=seed).split(labels, labels):
        weights, biases = _ridges(soles[fitted], labels[fitted], choices)
        held_out[:, held] = weights @ soles[held].mean(axis=1).T + biases[:, None]
    cases, controls = held_out[:, labels], held_out[:, ~labels]
    separation = (cases.mean(axis=1) - controls.mean(axis=1)) / np.sqrt(cases.var(axis=1) + controls.var(axis=1))
    best = np.argsort(-separation)[:KEPT_CHOICES]

    scores = held_out[best].mean(axis=0)[:, None]
    calibration = LogisticRegression(C=10, class_weight="balanced").fit(scores, labels)
    false_alarms, hits, thresholds = roc_curve(labels, calibration.predict_proba(scores)[:, 1])
    weights, biases = _ridges(soles, labels, [choices[index] for index in best])
    network.linear.weight.copy_(torch.from_numpy(calibration.coef_ * weights.mean(axis=0)))
    network.linear.bias.copy_(torch.from_numpy(calibration.coef_[0] * biases.mean() + calibration.intercept_))
    return network, round(float(min(thresholds[np.argmax(hits - false_alarms)], 1)), 3)


def _emphasis(names: Sequence[str]) -> Array:
    """A weight for each feature, so that a large family does not drown a small one."""
    weights = np.repeat([(name in names) / size**0.5 for name, size in FAMILIES.items()], list(FAMILIES.values()))
    return np.asarray(np.sqrt(weights / weights.sum()))


def _ridges(soles: Array, labels: Array, choices: Sequence[tuple[Array, float]]) -> tuple[Array, Array]:
    """Ridge regressions with both groups weighted alike. They share one Gram matrix, which makes the search quick."""
    rows, targets = soles.reshape(-1, soles.shape[-1]), np.repeat(np.where(labels, 1.0, -1.0), soles.shape[1])
    shares = np.where(targets > 0, 0.5 / np.sum(targets > 0), 0.5 / np.sum(targets < 0))
    centre = shares @ rows
    weighted = (rows - centre).T * shares
    gram, pull = weighted @ (rows - centre), weighted @ targets
    weights = np.zeros((len(choices), len(centre)))
    for weight, (emphasis, strength) in zip(weights, choices, strict=True):
        used = emphasis > 0
        penalty = np.diag(0.03 * strength / emphasis[used] ** 2)
        weight[used] = np.linalg.solve(gram[np.ix_(used, used)] + penalty, pull[used])
    return weights, -weights @ centre
