"""Lays one sole over the other: their heat, once the standard sole has matched their outlines, or their masks."""

from functools import cache

import cv2
import numpy as np

from thermo_pacs.analysis.filters import blur, percentiles
from thermo_pacs.analysis.standard_sole import StandardSole
from thermo_pacs.model.arrays import Array, Image

# In cells of about 2 mm. The shift is smooth and short, so it can move a warm patch but not shrink it away.
WINDOW, FURTHEST = 20, 5
ROUNDS = 8
# A difference well above this is taken for a real one, and does not pull.
MISMATCH_C = 0.7
STIFFNESS = 0.001


def registered(first: StandardSole, second: StandardSole) -> tuple[StandardSole, StandardSole]:
    """The second sole as it lies under the first, and the first as it lies under the second."""
    shift = shift_between(first.celsius, second.celsius, first.inner & second.inner)
    return _moved(second, shift), _moved(first, -shift)


def shift_between(one: Image, other: Image, trust: Array) -> Image:
    """The smooth shift that lays the other image under the first. Each pixel pulls as hard as it is trusted."""
    one, other, trusted = blur(one, 1), blur(other, 1), trust > 0
    shift = np.zeros((*one.shape, 2), np.float32)
    for _ in range(ROUNDS if trusted.any() else 0):
        here, there = shifted(one, -shift / 2), shifted(other, shift / 2)
        mismatch = here - there
        mismatch -= percentiles(mismatch[trusted], 50)[0]
        weight, together = trust / (1 + (mismatch / MISMATCH_C) ** 2) ** 2, here + there
        slopes = (cv2.Sobel(together, -1, *order, ksize=1, scale=0.25) for order in ((1, 0), (0, 1)))
        steps = [_coarse(weight * slope * mismatch) / (_coarse(weight * slope * slope) + STIFFNESS) for slope in slopes]
        shift = np.clip(shift + 0.8 * cv2.resize(cv2.merge(steps), one.shape[::-1]), -FURTHEST, FURTHEST)
    return shift


def shifted(image: Array, shift: Array) -> Image:
    places = np.asarray(_cells(*image.shape) + shift, np.float32)
    moved = cv2.remap(np.asarray(image, np.float32), places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(moved, np.float32)


@cache
def _cells(rows: int, columns: int) -> Image:
    return np.dstack(np.meshgrid(np.arange(columns), np.arange(rows))).astype(np.float32)


def _coarse(field: Array) -> Image:
    """Smoothed at a quarter of the size, which so wide a window allows."""
    rows, columns = field.shape
    return blur(cv2.resize(field, (columns // 4, rows // 4), interpolation=cv2.INTER_AREA), WINDOW / 4)


def _moved(sole: StandardSole, shift: Array) -> StandardSole:
    tissue, inner = (shifted(mask, shift) > 0.5 for mask in (sole.tissue, sole.inner))
    return StandardSole(shifted(sole.celsius, shift), tissue, inner)
