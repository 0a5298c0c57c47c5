"""Fits the mean sole and its modes, from which the phantom draws its heat."""

from collections.abc import Sequence

import cv2
import numpy as np

from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Array, Image
from thermo_pacs.training.inaoe import Subject

SHAPE, MODES = (48, 16), 6


def mean_sole(subjects: Sequence[Subject]) -> Array:
    """The controls' mean pattern, then the modes of all subjects' patterns about their own means."""
    soles = np.array([[_squared(subject.as_left(side)) for side in Side] for subject in subjects])
    mean = soles[[not subject.diabetic for subject in subjects]].mean(axis=(0, 1))
    patterns = soles.reshape(-1, mean.size)
    patterns = patterns - patterns.mean(axis=1, keepdims=True)
    _, strengths, modes = np.linalg.svd(patterns - patterns.mean(axis=0), full_matrices=False)
    scaled = modes[:MODES] * strengths[:MODES, None] / np.sqrt(len(patterns))
    return np.concatenate([mean[None], scaled.reshape(MODES, *SHAPE)]).astype(np.float16)


def _squared(celsius: Image) -> Array:
    rows = [row[np.isfinite(row)] for row in celsius if np.isfinite(row).any()]
    stretched = [np.interp(np.linspace(0.05, 0.95, SHAPE[1]), np.linspace(0, 1, len(row)), row) for row in rows]
    return cv2.resize(np.array(stretched), SHAPE[::-1], interpolation=cv2.INTER_AREA)
