"""Runs a classifier on a pair of soles, and finds out which parts drove its score."""

from collections.abc import Mapping
from functools import cache

import cv2
import numpy as np

from thermo_pacs.analysis.filters import blur, extend
from thermo_pacs.analysis.standard_sole import COLUMNS, MARGIN, ROWS, StandardSole, on_sole
from thermo_pacs.bundles.bundle import Bundle
from thermo_pacs.bundles.channels import SCORE, UNFAMILIAR
from thermo_pacs.bundles.metadata import Form
from thermo_pacs.bundles.pictures import pair_picture, profiles, scaled, sole_view
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Image
from thermo_pacs.model.examination import SoleMaps
from thermo_pacs.model.findings import Classification
from thermo_pacs.model.segmentation import Sole

BLOCKS = (8, 3)
# Each block costs a run of the network, and those that take pictures are large.
PICTURE_BLOCKS = (4, 2)
# Below about 5 mm a pixel, the rim's blur reaches most of the sole.
SHORTEST_FOOT = 50


def pattern(standard: Mapping[Side, StandardSole], size: tuple[int, int]) -> Image:
    """A classifier's input, in training and serving alike: right and left sole, each stretched to fill a rectangle
    so that no outline is left, in °C about the pair's mean so that no absolute level is."""
    soles = []
    for side in Side:
        sole = standard[side]
        heat = extend(sole.celsius, sole.inner)[:, MARGIN:-MARGIN]
        soles.append(cv2.resize(heat, size[::-1], interpolation=cv2.INTER_AREA))
    return np.asarray(np.array(soles) - np.mean(soles), np.float32)


def classifier_input(
    form: Form | None,
    size: tuple[int, int],
    celsius: Image,
    soles: Mapping[Side, Sole],
    standard: Mapping[Side, StandardSole],
) -> Image:
    match form:
        case None:
            return pattern(standard, size)
        case Form.NO_OUTLINE:
            return scaled(pattern(standard, size), np.ones((len(Side), *size), bool), form)
        case Form.PROFILE:
            return profiles(celsius, soles)
    return pair_picture(celsius, soles, size, form)


def obstacle(soles: Mapping[Side, Sole]) -> str | None:
    """Why these soles cannot be scored."""
    if len(soles) < len(Side):
        return "The score needs both feet."
    if any(sole.incomplete for sole in soles.values()):
        return "Part of a foot is missing, unlike in the training data."
    if any(sole.frame.length < SHORTEST_FOOT for sole in soles.values()):
        return "The feet have too few pixels."
    return None


def unscored(bundle: Bundle, reason: str) -> Classification:
    return Classification(title=bundle.metadata.thermo_pacs.title, reason=reason)


def classify(
    bundle: Bundle, celsius: Image, soles: Mapping[Side, Sole], standard: Mapping[Side, StandardSole]
) -> tuple[Classification, SoleMaps]:
    usage = bundle.metadata.thermo_pacs
    image = classifier_input(usage.input, bundle.size, celsius, soles, standard)
    outputs = bundle.run(image[None])
    if not 0 <= (score := float(outputs[SCORE][0])) <= 1:
        return unscored(bundle, "The model gave no score between 0 and 1."), {}
    if UNFAMILIAR in outputs and outputs[UNFAMILIAR][0] > 0.5:
        return unscored(bundle, "The pattern is unlike those in the training data."), {}
    classification = Classification(title=usage.title, score=round(score, 3), threshold=usage.threshold)
    if usage.input is Form.PROFILE:
        return classification, {}
    shares = evidence(bundle, image)
    shares = shares / max(np.abs(shares).max(), 1e-6)
    maps = {}
    for side, blocks in zip(Side, shares, strict=True):
        sole = soles[side]
        if usage.input in (None, Form.NO_OUTLINE):
            cells = cv2.resize(blocks, (COLUMNS - 2 * MARGIN, ROWS))
            maps[side] = on_sole(np.pad(cells, ((0, 0), (MARGIN, MARGIN)), "edge"), sole)
        else:
            laid = sole_view(sole, bundle.size).onto(cv2.resize(blocks, bundle.size[::-1]), sole.region.box)
            maps[side] = np.where(sole.region.mask, laid, np.float32("nan"))
    return classification, maps


def evidence(bundle: Bundle, image: Image) -> Image:
    """For each block of each sole, how far the score's log-odds fall when it is smoothed away.

    Painting a block flat would add edges, and the score would answer to those."""
    smooth = np.array([blur(sole, image.shape[1] / 16) for sole in image])
    grid = PICTURE_BLOCKS if bundle.metadata.thermo_pacs.input else BLOCKS
    trials = image + _feathered_blocks(bundle.size, grid) * (smooth - image)
    scores = np.clip(bundle.run(trials)[SCORE], 1e-7, 1 - 1e-7)
    odds = np.log(scores / (1 - scores))
    return np.asarray((odds[-1] - odds[:-1]).reshape(len(Side), *grid), np.float32)


@cache
def _feathered_blocks(size: tuple[int, int], grid: tuple[int, int]) -> Image:
    """A soft mask of the pair for each block, then an empty one."""
    count = len(Side) * grid[0] * grid[1]
    blocks = np.eye(count + 1, count, dtype=np.float32).reshape(-1, len(Side), *grid)
    return np.array([[cv2.resize(sole, size[::-1]) for sole in pair] for pair in blocks], np.float32)
