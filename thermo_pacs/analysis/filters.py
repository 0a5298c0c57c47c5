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
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    return [labels == index + 1 for index in np.argsort(-areas) if areas[index] >= least_area]


def distance_to(mask: Mask) -> Image:
    return np.asarray(cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 5), np.float32)
