"""A sole turned toes up into a tile of the picture, with its medial edge towards the other foot."""

from collections.abc import Iterable

import cv2
import numpy as np

from thermo_pacs.model.anatomy import Angiosome, Side
from thermo_pacs.model.arrays import Array, Mask
from thermo_pacs.model.region import Region
from thermo_pacs.model.segmentation import Sole

TILE = (364, 156)
_MARGIN = 6
_SUBPIXEL_BITS = 4
WHITE, BLACK = (255, 255, 255), (0, 0, 0)
_EDGE = (170, 170, 170)
_RING_GAP = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 13))
_NO_READING = (70, 70, 70)


def common_scale(soles: Iterable[Sole]) -> float:
    """Pixels of the tile to one of the frame, at which every sole fits."""
    rows, columns = (side - 2 * _MARGIN for side in TILE)
    return min(min(rows / sole.frame.length, columns / sole.frame.width) for sole in soles)


class UprightSole:
    def __init__(self, side: Side, sole: Sole, scale: float) -> None:
        self.sole, self.scale = sole, scale
        frame = sole.frame
        # The foot's own vectors undo a turn and a mirror alike.
        outward = 1 if side is Side.LEFT else -1
        self._linear = scale * np.array([np.multiply(frame.lateral, outward), np.negative(frame.forward)])
        heel = np.array([TILE[1] - outward * frame.width * scale, TILE[0] + frame.length * scale]) / 2
        self._shift = heel - self._linear @ frame.heel
        self._inside = self._cover(sole.region.mask)
        self._edges, _ = cv2.findContours(self._inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)

    def paint(self, tile: Array, levels: Array, known: Mask, palette: Array) -> None:
        """`levels` and `known` are of the size of the sole's box. Nothing beyond the sole is drawn."""
        known = known & self.sole.region.mask
        # Dividing by the warped weights keeps what lies outside from bleeding into the edge.
        weights = self._warp(known.view(np.uint8) * np.uint8(255))
        turned = cv2.divide(self._warp(levels * known), weights, scale=255)
        cv2.fillPoly(tile, self._edges, _NO_READING)
        cv2.copyTo(cv2.applyColorMap(turned, palette), (weights > 127).view(np.uint8), tile)
        cv2.polylines(tile, self._edges, True, _EDGE, 1, cv2.LINE_AA)

    def outline_regions(self, tile: Array) -> None:
        """In light lines over dark colours, and dark ones over light."""
        lines = np.zeros(TILE, np.uint8)
        for pair in ((Angiosome.MPA, Angiosome.LPA), (Angiosome.MPA, Angiosome.MCA)):
            half = self._cover(self._within_box(self.sole.angiosomes.get(angiosome) for angiosome in pair))
            lines |= (cv2.dilate(half, np.ones((3, 3), np.uint8)) & ~half & self._inside) * np.uint8(255)
        for site in self.sole.sites.values():
            moments = cv2.moments(site.mask.view(np.uint8))
            centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + (site.left, site.top)
            circle = (*self._at(centre), self.scale * np.sqrt(site.area / np.pi))
            x, y, radius = (round(value * 2**_SUBPIXEL_BITS) for value in circle)
            cv2.circle(lines, (x, y), radius, 255, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
        at = np.divmod(np.flatnonzero(lines > 0), TILE[1])
        under = tile[at].astype(np.float32)
        ink = np.where(under[:, 1:2] > 160, 60, 235)
        tile[at] = under + (ink - under) * lines[at][:, None] / 255

    def ring(self, tile: Array, region: Region) -> None:
        """A little way outside the region, in white on black so that it shows on any colour."""
        around = cv2.dilate(self._cover(self._within_box([region])), _RING_GAP)
        rings, _ = cv2.findContours(around, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        rings = [cv2.approxPolyDP(ring, 0.8, closed=True) for ring in rings]
        for colour, thickness in ((BLACK, 4), (WHITE, 2)):
            cv2.polylines(tile, rings, True, colour, thickness, cv2.LINE_AA)

    def _at(self, points: Array) -> Array:
        return np.asarray(points @ self._linear.T + self._shift)

    def _warp(self, box: Array) -> Array:
        corner = self._at(np.array([self.sole.region.left, self.sole.region.top]))
        return cv2.warpAffine(box, np.column_stack([self._linear, corner]), TILE[::-1])

    def _cover(self, mask: Mask) -> Array:
        return (self._warp(mask.view(np.uint8) * np.uint8(255)) > 127).view(np.uint8)

    def _within_box(self, parts: Iterable[Region | None]) -> Mask:
        whole = self.sole.region
        mask = np.zeros_like(whole.mask)
        for part in filter(None, parts):
            mask[Region(part.top - whole.top, part.left - whole.left, part.mask).box] |= part.mask
        return mask
