"""Image filters that respect a mask."""

import cv2
import numpy as np

from thermo_pacs.model.arrays import Array, Image, Mask


def blur(image: Array, sigma: float) -> Image:
    return np.asarray(cv2.GaussianBlur(np.asarray(image, np.float32), (0, 0), sigma), np.float32)


def depth(mask: Mask) -> Image:
    """Each pixel's distance from the nearest one outside the mask or the image."""
    padded = cv2.copyMakeBorder(mask.astype(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    return np.asarray(cv2.distanceTransform(padded, cv2.DIST_L2, 5)[1:-1, 1:-1], np.float32)


def extend(image: Array, mask: Mask) -> Array:
    """The image with each pixel outside the mask replaced by the nearest one inside."""
    _, nearest = cv2.distanceTransformWithLabels(
        (~mask).astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.asarray(image[mask][np.asarray(nearest, np.int32) - 1])


def components(mask: Mask, least_area: float = 1) -> list[Mask]:
    """The connected parts of at least the given area, largest first."""
    if not mask.any():
        return []
    _, labels = cv2.connectedComponents(mask.astype(np.uint8))
    areas = np.bincount(np.asarray(labels, np.int32)[mask])[1:]
    return [labels == int(index) + 1 for index in np.argsort(-areas) if areas[index] >= least_area]


def distance_to(mask: Mask) -> Image:
    return np.asarray(cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 5), np.float32)


def points_of(mask: Mask) -> Array:
    """The x and y of each true pixel."""
    found = cv2.findNonZero(np.ascontiguousarray(mask).view(np.uint8))
    return np.zeros((0, 2), np.int32) if found is None else found.reshape(-1, 2)


def outline_of(mask: Mask) -> Array:
    """The x and y of each pixel on the outer edge."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return np.vstack(contours).reshape(-1, 2)


def percentiles(values: Array, *percents: float) -> list[float]:
    """By nearest rank, which is several times quicker than NumPy's interpolation."""
    ordered = np.sort(values, axis=None)
    return [float(ordered[round(percent / 100 * (len(ordered) - 1))]) for percent in percents]
