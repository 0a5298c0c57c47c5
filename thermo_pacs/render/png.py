"""The summary picture as a file."""

import cv2

from thermo_pacs.model.arrays import Array

# On flat colours, no filter is both the fastest and the smallest.
_QUICK = (cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE)


def png(rgb: Array) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), _QUICK)[1].tobytes()
