"""Paper 2's two classical segmenters. Each gives one foreground, without sides."""

from collections.abc import Callable

import cv2
import numpy as np

from thermo_pacs.model.arrays import Array, Image, Mask

# The paper's kernels are in pixels of a 640×480 frame.
LONG_SIDE, NEIGHBOURHOOD, CONSTANT, KERNEL, TOLERANCE = 640, 151, 3, 9, 0.1


def adaptive_threshold(pixels: Image) -> Mask:
    warm = cv2.adaptiveThreshold(
        _grey(pixels), 255, cv2.ADAPTIVE_THRESH_GAUSSIAN_C, cv2.THRESH_BINARY, NEIGHBOURHOOD, CONSTANT
    )
    return _tidied(warm, cv2.MORPH_RECT, pixels.shape)


def region_growing(pixels: Image) -> Mask:
    grey = _grey(pixels)
    rows, columns = grey.shape
    grown = np.zeros_like(grey)
    for top, bottom, left, right, percent in (
        (0, rows // 3, 0, columns, 85),
        (rows // 2, rows, 0, columns // 2, 80),
        (rows // 2, rows, columns // 2, columns, 80),
    ):
        part = grey[top:bottom, left:right]
        warm = np.argwhere(part > np.percentile(part, percent))
        if len(warm):
            seed = tuple(warm.mean(axis=0).round().astype(int) + np.array([top, left]))
            alike = np.abs(grey.astype(int) - int(grey[seed])) <= TOLERANCE * 255
            parts = cv2.connectedComponents(alike.astype(np.uint8), connectivity=4)[1]
            grown[parts == parts[seed]] = 255
    return _tidied(grown, cv2.MORPH_ELLIPSE, pixels.shape)


def _grey(pixels: Image) -> Array:
    scale = LONG_SIDE / max(pixels.shape)
    resized = cv2.resize(pixels, None, fx=scale, fy=scale)
    return np.asarray((resized - resized.min()) / max(np.ptp(resized), 1e-6) * 255, np.uint8)


def _tidied(mask: Array, form: int, shape: tuple[int, ...]) -> Mask:
    kernel = cv2.getStructuringElement(form, (KERNEL, KERNEL))
    opened = cv2.morphologyEx(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, kernel), cv2.MORPH_OPEN, kernel)
    return cv2.resize(opened, shape[::-1], interpolation=cv2.INTER_AREA) > 127


BASELINES: dict[str, Callable[[Image], Mask]] = {
    "adaptive-threshold": adaptive_threshold,
    "region-growing": region_growing,
}
