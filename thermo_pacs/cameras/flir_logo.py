"""Whether a FLIR camera drew a picture. Its logo in a corner is all that tells, once the file's metadata is gone."""

from functools import cache

import cv2
import numpy as np

from thermo_pacs.model.arrays import Array

# The strokes of the four letters, as x and y in hundredths of their height.
_STROKES = (
    ((12, 100), (12, 10), (68, 10)),
    ((12, 52), (62, 52)),
    ((103, 0), (103, 90), (160, 90)),
    ((194, 0), (194, 100)),
    ((246, 100), (246, 10), (290, 10), (303, 22), (303, 38), (290, 52), (246, 52)),
    ((275, 52), (308, 100)),
)
_DIAMONDS = (((-76, 24), 52, 255), ((-76, 72), 52, 255), ((-76, 48), 26, 0))  # centre, radius and shade
_SIDE = 320  # the picture's longer side, as it is searched
_HEIGHTS = (5, 5.5, 6, 6.6, 7.3, 8, 8.8, 9.7, 10.7, 11.8, 13, 14.3, 15.7, 17.3, 19, 21)  # of the letters, at that size
_BAND = 44  # along the top and the bottom, where the logo is
_ALIKE = 0.68  # 18 real logos correlate by 0.77 or more, and other pictures and words by 0.58 at most


def shows_flir_logo(rgb: Array) -> bool:
    if min(rgb.shape[:2]) < max(rgb.shape[:2]) / 2:
        return False
    scale = _SIDE / max(rgb.shape[:2])
    white = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA).min(axis=2)
    bands = np.concatenate([white[:_BAND], white[-_BAND:]])
    return any(cv2.matchTemplate(bands, _logo(height), cv2.TM_CCOEFF_NORMED).max() > _ALIKE for height in _HEIGHTS)


@cache
def _logo(height: float) -> Array:
    large, corner = np.zeros((180, 490), np.uint8), np.array([150, 40])
    cv2.polylines(large, [corner + stroke for stroke in _STROKES], False, 255, 27)
    large[:40] = large[140:] = 0
    for centre, radius, shade in _DIAMONDS:
        cv2.fillConvexPoly(large, corner + centre + radius * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)]), shade)
    return cv2.resize(large, None, fx=1.05 * height / 100, fy=height / 100, interpolation=cv2.INTER_AREA)
