"""Lays one sole over the other. The standard sole matches their outlines; this then matches creases and the arch."""

import cv2
import numpy as np

from thermo_pacs.analysis.filters import blur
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
    one, other = blur(first.celsius, 1), blur(second.celsius, 1)
    both = first.inner & second.inner
    shift = np.zeros((*both.shape, 2), np.float32)
    for _ in range(ROUNDS if both.any() else 0):
        here, there = _shifted(one, -shift / 2), _shifted(other, shift / 2)
        mismatch = here - there - np.median((here - there)[both])
        slope = np.dstack([np.gradient((here + there) / 2, axis=axis) for axis in (1, 0)])
        weight = (both / (1 + (mismatch / MISMATCH_C) ** 2) ** 2)[..., None]
        pull = _smooth(weight * slope * mismatch[..., None]) / (_smooth(weight * slope**2) + STIFFNESS)
        shift = np.clip(shift + 0.8 * pull, -FURTHEST, FURTHEST)
    return _moved(second, shift), _moved(first, -shift)


def _smooth(field: Array) -> Image:
    # At a quarter of the size, which is all that so wide a window leaves.
    small = cv2.resize(field, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(blur(small, WINDOW / 4), field.shape[1::-1]), np.float32)


def _shifted(image: Array, shift: Array) -> Image:
    rows, columns = np.indices(image.shape, dtype=np.float32)
    x, y = columns + shift[..., 0], rows + shift[..., 1]
    moved = cv2.remap(image.astype(np.float32), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(moved, np.float32)


def _moved(sole: StandardSole, shift: Array) -> StandardSole:
    tissue, inner = (_shifted(mask, shift) > 0.5 for mask in (sole.tissue, sole.inner))
    return StandardSole(_shifted(sole.celsius, shift), tissue, inner)
