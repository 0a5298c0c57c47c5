"""The grid onto which every sole is stretched, so that the same cell is the same place on any foot of either side."""

from dataclasses import dataclass

import cv2
import numpy as np

from thermo_pacs.analysis.filters import blur, extend
from thermo_pacs.analysis.foot_frame import edges_at
from thermo_pacs.model.arrays import Array, Image, Mask
from thermo_pacs.model.segmentation import Sole

# Toes up, medial edge on the left; cells of about 2 mm. Splayed toes need the margin.
ROWS, COLUMNS, MARGIN = 128, 52, 6
SPAN = COLUMNS - 2 * MARGIN
ALONG = 1 - (np.arange(ROWS) + 0.5) / ROWS
ACROSS = (np.arange(COLUMNS) + 0.5 - MARGIN) / SPAN


@dataclass(frozen=True, eq=False)
class StandardSole:
    celsius: Image  # beyond `inner`, the nearest value within it
    tissue: Mask
    inner: Mask  # without the rim


def standardised(celsius: Image, sole: Sole) -> StandardSole:
    region, inner, frame = sole.region, sole.inner, sole.frame
    medial, lateral = edges_at(sole.edges, ALONG[:, None])
    sideways, ahead = medial + ACROSS * (lateral - medial), ALONG[:, None] * frame.length
    x, y = (
        (frame.heel[axis] - corner + ahead * frame.forward[axis] + sideways * frame.lateral[axis]).astype(np.float32)
        for axis, corner in enumerate((region.left, region.top))
    )
    heat = extend(celsius[region.box], inner if inner.any() else region.mask)
    if frame.length > 1.5 * ROWS:
        heat = blur(heat, 0.4 * frame.length / ROWS)
    heat = cv2.remap(heat, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    tissue, within = (cv2.remap(mask.astype(np.uint8), x, y, cv2.INTER_NEAREST) > 0 for mask in (region.mask, inner))
    return StandardSole(np.asarray(heat, np.float32), tissue, within)


def on_sole(cells: Array, sole: Sole) -> Image:
    """A map over the standard grid, laid back over the box of the sole's region. NaN off the sole."""
    x, y = sole.across * SPAN + MARGIN - 0.5, (1 - sole.along) * ROWS - 0.5
    values = cv2.remap(cells.astype(np.float32), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return np.where(sole.region.mask, values, np.float32("nan"))
