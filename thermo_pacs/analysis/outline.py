"""Settles an outline on the frame's own pixels. One ring of background would move a sole's mean by 0.3 °C."""

import cv2
import numpy as np

from thermo_pacs.model.arrays import Image, Mask

# How much a clear edge in the heat counts against the network's own opinion.
TRUST = 2.0
# A pixel over a quarter background is left out, so that turning a frame does not cool its soles. Set on INAOE.
LEAST_LIKENESS = 0.75


def snapped(chance: Image, pixels: Image, scale: float) -> Mask:
    """`chance` was drawn at `scale` pixels to one. Near its outline, a pixel joins the side whose heat it shares."""
    mask = chance > 0.5
    reach = max(1, round(1.2 * scale))
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * reach + 1,) * 2)
    inside = cv2.erode(mask.astype(np.uint8), kernel) > 0
    outside = cv2.dilate(mask.astype(np.uint8), kernel) == 0
    if not inside.any():
        return mask
    band = np.flatnonzero(~inside & ~outside)
    heat = pixels - pixels[inside].mean()
    window = (4 * reach + 3,) * 2

    def beside(side: Mask) -> tuple[Image, Image]:
        weighted = heat * side
        count, total, squares = (
            cv2.blur(image, window).ravel()[band] for image in (side.astype(np.float32), weighted, weighted * heat)
        )
        mean = total / (count + 1e-9)
        return mean, np.where(count > 1e-4, np.abs(squares / (count + 1e-9) - mean**2), np.inf)

    (inner, inner_variance), (outer, outer_variance) = beside(inside), beside(outside)
    step = inner - outer
    clarity = step**2 / (step**2 + 16 * (inner_variance + outer_variance) + 1e-12)
    likeness = np.clip((heat.ravel()[band] - outer) * step / (step**2 + 1e-12), 0, 1)
    mask.ravel()[band] = chance.ravel()[band] + TRUST * clarity * (likeness - LEAST_LIKENESS) > 0.5
    return mask
