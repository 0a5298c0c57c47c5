"""The inputs that a bundle may ask for beyond the shipped ones. Training and serving both build them here."""

from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np

from thermo_pacs.analysis.filters import blur, extend
from thermo_pacs.analysis.indices import arch_profile, profile_features
from thermo_pacs.bundles.bundle import Bundle
from thermo_pacs.bundles.metadata import Form
from thermo_pacs.bundles.views import Size, View
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Array, Image, Mask
from thermo_pacs.model.segmentation import Sole

ABSOLUTE_C = (15, 38)
# The coldest skin stays above the background's 0.
FLOOR = 0.1


def equalised(image: Image, within: Mask) -> Image:
    """A 3×3 median against noisy pixels, then a flat histogram over `within`. The rest stays as it is."""
    smooth = np.array([cv2.medianBlur(np.ascontiguousarray(plane), 3) for plane in image])[within]
    ordered, result = np.sort(smooth), image.copy()
    result[within] = (np.searchsorted(ordered, smooth) + np.searchsorted(ordered, smooth, "right")) / (2 * len(smooth))
    return result


def sole_view(sole: Sole, size: Size) -> View:
    """Upright and undistorted, as long as the picture."""
    frame = sole.frame
    forward = np.array(frame.forward)
    centre = np.array(frame.heel) + (forward * frame.length + np.array(frame.lateral) * frame.width) / 2
    height = 1.06 * max(frame.length, frame.width * size[0] / size[1])
    return View.around(centre, forward, height, height * size[1] / size[0], size)


def pair_picture(celsius: Image, soles: Mapping[Side, Sole], size: Size, form: Form) -> Image:
    """The right and the left sole, from 0 to 1."""
    planes, covers = [], []
    for side in Side:
        view, region = sole_view(soles[side], size), soles[side].region
        rows, columns = box = view.box(celsius.shape)
        mask, heat = region.full(celsius.shape)[box], celsius[box]
        heat = extend(heat, np.isfinite(heat) if form is Form.UNMASKED else mask)
        in_box = View(view.to_frame - [[0, 0, columns.start], [0, 0, rows.start]], size)
        seen = in_box.sample(np.ones(mask.shape, np.float32))
        planes.append(in_box.sample(blur(heat, 0.4 * max(view.scale, 1))) / np.maximum(seen, 1e-3))
        covers.append(seen > 0.5 if form is Form.UNMASKED else in_box.sample(mask.astype(np.float32)) > 0.5)
    return scaled(np.array(planes, np.float32), np.array(covers), form)


def scaled(heat: Image, within: Mask, form: Form) -> Image:
    if form is Form.OUTLINE:
        return within.astype(np.float32)
    if form in (Form.RANGE, Form.ABSOLUTE):
        low, high = ABSOLUTE_C if form is Form.ABSOLUTE else (heat[within].min(), heat[within].max())
        levels = np.clip((heat - low) / max(high - low, 1e-6), 0, 1)
    else:
        levels = equalised(heat, within)
    return np.where(within, FLOOR + (1 - FLOOR) * levels, 0).astype(np.float32)


def profiles(celsius: Image, soles: Mapping[Side, Sole]) -> Image:
    features = [list(profile_features(arch_profile(celsius, soles[side])).values()) for side in Side]
    return np.array(features, np.float32)[..., None]


def survey_input(heat: Image, form: Form | None, view: View, photo: Array | None) -> Image:
    """A segmenter's channels, from its one channel of `view.look`. `photo` covers the same field as the frame."""
    heat = equalised(heat, heat >= 0) if form is Form.EQUALISED else heat
    if photo is None:
        return heat
    colours = view.sample(cv2.GaussianBlur(photo, (0, 0), 0.4 * max(view.scale, 1)))
    return np.concatenate([heat, np.moveaxis(colours, 2, 0) / np.float32(255)]).astype(np.float32)


def fed(bundle: Bundle, shape: tuple[int, ...], photo: Array | None) -> Bundle:
    """A segmenter that is shown the heat of a whole frame, as one that gets all that its metadata asks for."""
    usage, view = bundle.metadata.thermo_pacs, View.of_frame(shape, bundle.size)

    def network(batch: Image) -> Array:
        inputs = [survey_input(heat, usage.input, view, photo if usage.photo else None) for heat in batch]
        return bundle.network(np.array(inputs))

    return replace(bundle, network=network)
