"""The classifier's method under repeated subject-wise cross-validation."""

from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from thermo_pacs.analysis.standard_sole import on_sole, standardised
from thermo_pacs.bundles.bundle import Bundle
from thermo_pacs.bundles.classifying import obstacle, pattern
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Array, Image
from thermo_pacs.model.thermogram import Calibration
from thermo_pacs.training.classifier import fit_classifier, pattern_of, through_camera, training_patterns, upright
from thermo_pacs.training.evaluation.figures import Figure
from thermo_pacs.training.evaluation.segmentation import seen
from thermo_pacs.training.inaoe import Subject
from thermo_pacs.training.networks.pattern_net import SIZE

FOLDS, RESAMPLES = 5, 1000
PHONE_NOISE_C = 0.07


def auc(scores: Array, labels: Array) -> float:
    """Over repeats × subjects. An abstention is NaN, and ties with every subject of the other group."""
    gaps = scores[:, labels, None] - scores[:, None, ~labels]
    return float(np.mean(np.nan_to_num(np.sign(gaps)))) / 2 + 0.5


def classification_figures(segmenter: Bundle, subjects: Sequence[Subject], repeats: int) -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    labels, ages = np.array([one.diabetic for one in subjects]), np.array([one.age for one in subjects], float)
    patterns = training_patterns(subjects, 0)
    frames = [subject.in_a_room()[0] for subject in subjects]
    inputs = {
        "served": [_served(segmenter, frame) for frame in frames],
        "phone": [_served(segmenter, through_camera(rng, subject, 0.5, PHONE_NOISE_C)[0]) for subject in subjects],
        "warmer": [_served(segmenter, frame + 3) for frame in frames],
        "cooler": [_served(segmenter, frame - 3) for frame in frames],
        "outline": _one_pattern_in_every_outline(subjects),
    }
    scores = {name: np.zeros((repeats, len(subjects))) for name in (*inputs, "fine", "threshold")}
    splits = list(RepeatedStratifiedKFold(n_splits=FOLDS, n_repeats=repeats, random_state=0).split(labels, labels))
    for index, (fitted, held) in enumerate(splits):
        at = index // FOLDS, held
        network, scores["threshold"][at] = fit_classifier(patterns[fitted], labels[fitted], index)
        for name, images in inputs.items():
            scores[name][at] = _scores(network, np.array(images)[held])
        network, _ = fit_classifier(patterns[fitted], labels[fitted], index, fine_texture=True)
        scores["fine"][at] = _scores(network, np.array(inputs["served"])[held])

    def figure(
        name: str, values: Array, score: Callable[[Array, Array], float] = auc, among: Array | None = None
    ) -> Figure:
        groups = [np.flatnonzero((labels == label) & (True if among is None else among)) for label in (True, False)]
        draws = [np.concatenate([rng.choice(group, len(group)) for group in groups]) for _ in range(RESAMPLES)]
        value, *resampled = (score(values[:, draw], labels[draw]) for draw in (np.concatenate(groups), *draws))
        low, high = np.percentile(resampled, (2.5, 97.5))
        return Figure(name, value, "real, before an even wall", interval=(low, high))

    served, margins = scores["served"], scores["served"] - scores["threshold"]
    yield figure("AUC, as shipped (without fine texture)", served)
    yield figure("Sensitivity", margins, lambda values, truth: float(np.mean(values[:, truth] >= 0)))
    yield figure("Specificity", margins, lambda values, truth: float(np.mean(values[:, ~truth] < 0)))
    yield Figure("Abstentions in a repeat", np.isnan(served).sum() / repeats, "real, before an even wall", len(labels))
    yield figure("AUC with fine texture", scores["fine"])
    yield figure("AUC through a 160×120 camera with 0.07 °C of noise", scores["phone"])
    moves = np.abs([scores["warmer"] - served, scores["cooler"] - served])
    yield Figure(
        "Largest move of a score under an offset of ±3 °C", np.nanmax(moves, initial=0), "real, before an even wall"
    )
    yield figure("AUC of age alone", ages[None])
    yield figure("AUC of the outline alone", _outline_scores(subjects, labels, splits[:FOLDS]))
    yield figure("AUC when one and the same pattern fills every outline", scores["outline"])
    # One patient is as young as most controls, so the overlap starts at the second youngest.
    youngest, oldest = np.sort(ages[labels])[1], ages[~labels].max()
    overlap = (ages >= youngest) & (ages <= oldest)
    if len(set(labels[overlap])) == 2:
        who = f"{np.sum(overlap & ~labels)} controls, {np.sum(overlap & labels)} patients"
        yield figure(f"AUC at ages {youngest:.0f} to {oldest:.0f} ({who})", served, among=overlap)
        yield figure("AUC of age alone at those ages", ages[None], among=overlap)


def _served(segmenter: Bundle, celsius: Image) -> Array:
    """The input that the service would give, or NaN where it would give none."""
    soles = seen(segmenter, celsius, Calibration.MEASURED).segmentation.soles
    if obstacle(soles):
        return np.full((len(Side), *SIZE), np.nan, np.float32)
    return pattern({side: standardised(celsius, sole) for side, sole in soles.items()}, SIZE)


@torch.no_grad()
def _scores(network: torch.nn.Module, images: Array) -> Array:
    score, unfamiliar = network(torch.from_numpy(images)).numpy().T
    return np.where(unfamiliar > 0.5, np.nan, score)


def _one_pattern_in_every_outline(subjects: Sequence[Subject]) -> list[Array]:
    celsius, masks = subjects[-1].in_a_room()
    heat = {side: standardised(celsius, sole).celsius for side, sole in upright(masks).items()}
    patterns: list[Array] = []
    for subject in subjects:
        celsius, masks = subject.in_a_room()
        for side, sole in upright(masks).items():
            celsius[masks[side]] = on_sole(heat[side], sole)[sole.region.mask]
        patterns.append(pattern_of(celsius, masks))
    return patterns


def _outline_scores(subjects: Sequence[Subject], labels: Array, splits: Sequence[tuple[Array, Array]]) -> Array:
    def outline(sole: Image) -> Array:
        shape = cv2.resize(np.isfinite(sole).astype(np.float32), (8, 20), interpolation=cv2.INTER_AREA)
        return np.append(shape, sole.shape[0] / sole.shape[1])

    outlines = [np.mean([outline(subject.as_left(side)) for side in Side], axis=0) for subject in subjects]
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.05))
    return np.asarray(cross_val_predict(model, np.array(outlines), labels, cv=splits, method="decision_function"))[None]
