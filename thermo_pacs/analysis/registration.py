"""Lays one sole over the other. The standard sole matches their outlines; this then matches creases and the arch."""

from functools import cache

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
CELLS = np.indices((ROWS, COLUMNS), dtype=np.float32)[::-1]


def registered(first: StandardSole, second: StandardSole) -> tuple[StandardSole, StandardSole]:
    """The second sole as it lies under the first, and the first as it lies under the second."""
    one, other = blur(first.celsius, 1), blur(second.celsius, 1)
    both = first.inner & second.inner
    shift = np.zeros((2, ROWS, COLUMNS), np.float32)
    for _ in range(ROUNDS if both.any() else 0):
        here, there = _shifted(one, -shift / 2), _shifted(other, shift / 2)
        mismatch = here - there
        mismatch -= percentiles(mismatch[both], 50)[0]
        slope = np.array([cv2.Sobel(here + there, -1, *order, ksize=1, scale=0.25) for order in ((1, 0), (0, 1))])
        pull = slope * (both / (1 + (mismatch / MISMATCH_C) ** 2) ** 2)
        shift = np.clip(
            shift + 0.8 * _smooth(pull * mismatch) / (_smooth(pull * slope) + STIFFNESS), -FURTHEST, FURTHEST
        )
    return _moved(second, shift), _moved(first, -shift)


@cache
def _window(size: int) -> Image:
    return np.array([blur(impulse[None], WINDOW)[0] for impulse in np.eye(size)])


def _smooth(fields: Array) -> Array:
    # With so wide a window, two small matrices are quicker than a filter.
    return np.asarray(_window(ROWS).T @ fields @ _window(COLUMNS))


def _shifted(image: Array, shift: Array) -> Image:
    x, y = CELLS + shift
    moved = cv2.remap(np.asarray(image, np.float32), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(moved, np.float32)


def _moved(sole: StandardSole, shift: Array) -> StandardSole:
    tissue, inner = (_shifted(mask, shift) > 0.5 for mask in (sole.tissue, sole.inner))
    return StandardSole(_shifted(sole.celsius, shift), tissue, inner)
