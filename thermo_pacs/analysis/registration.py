"""Lays one sole over the other. The standard sole matches their outlines; this then matches creases and the arch."""

import cv2
import numpy as np

from thermo_pacs.analysis.filters import blur, percentiles
from thermo_pacs.analysis.standard_sole import COLUMNS, ROWS, StandardSole
from thermo_pacs.model.arrays import Array, Image

# In cells of about 2 mm. The shift is smooth and short, so it can move a warm patch but not shrink it away.
WINDOW, FURTHEST = 20, 5
ROUNDS = 8
# A difference well above this is taken for a real one, and does not pull.
MISMATCH_C = 0.7
STIFFNESS = 0.001
CELLS = np.dstack(np.meshgrid(np.arange(COLUMNS), np.arange(ROWS))).astype(np.float32)


def registered(first: StandardSole, second: StandardSole) -> tuple[StandardSole, StandardSole]:
    """The second sole as it lies under the first, and the first as it lies under the second."""
    one, other = blur(first.celsius, 1), blur(second.celsius, 1)
    both = first.inner & second.inner
    shift = np.zeros_like(CELLS)
    for _ in range(ROUNDS if both.any() else 0):
        here, there = _shifted(one, -shift / 2), _shifted(other, shift / 2)
        mismatch = here - there
        mismatch -= percentiles(mismatch[both], 50)[0]
        weight, together = both / (1 + (mismatch / MISMATCH_C) ** 2) ** 2, here + there
        slopes = (cv2.Sobel(together, -1, *order, ksize=1, scale=0.25) for order in ((1, 0), (0, 1)))
        steps = [_coarse(weight * slope * mismatch) / (_coarse(weight * slope * slope) + STIFFNESS) for slope in slopes]
        shift = np.clip(shift + 0.8 * cv2.resize(cv2.merge(steps), (COLUMNS, ROWS)), -FURTHEST, FURTHEST)
    return _moved(second, shift), _moved(first, -shift)


def _coarse(field: Array) -> Image:
    """Smoothed at a quarter of the size, which so wide a window allows."""
    return blur(cv2.resize(field, (COLUMNS // 4, ROWS // 4), interpolation=cv2.INTER_AREA), WINDOW / 4)


def _shifted(image: Array, shift: Array) -> Image:
    places = np.asarray(CELLS + shift, np.float32)
    moved = cv2.remap(np.asarray(image, np.float32), places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(moved, np.float32)


def _moved(sole: StandardSole, shift: Array) -> StandardSole:
    tissue, inner = (_shifted(mask, shift) > 0.5 for mask in (sole.tissue, sole.inner))
    return StandardSole(_shifted(sole.celsius, shift), tissue, inner)
