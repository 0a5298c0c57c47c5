"""Real faces, set into the phantom as the patient's and as a bystander's."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from thermo_pacs.bundles.bundle import Bundle
from thermo_pacs.model.arrays import Array, Image, Mask
from thermo_pacs.model.region import Region
from thermo_pacs.model.thermogram import Calibration
from thermo_pacs.phantom.clinic import phantom
from thermo_pacs.training.evaluation.figures import Figure
from thermo_pacs.training.evaluation.segmentation import grey, seen

HEIGHTS = (60, 85, 110)


def with_face(celsius: Image, picture: Array, height: int, middle: int) -> Mask:
    """Pastes a cut-out face near the top of the frame, and returns its upper half."""
    face = Region.of(picture > 20)
    size = (round(face.mask.shape[1] * height / face.mask.shape[0]), height)
    heat, cover = (
        cv2.resize(image.astype(np.float32), size, interpolation=cv2.INTER_AREA)
        for image in (picture[face.box] * face.mask, face.mask)
    )
    pasted = Region(125 - height, middle - size[0] // 2, cover > 0.5)
    celsius[pasted.box][pasted.mask] = 23 + 12.5 * heat[pasted.mask] / heat.max()
    return Region(pasted.top, pasted.left, pasted.mask[: height // 2]).full(celsius.shape)


def forehead_figures(bundle: Bundle, data: Path) -> Iterator[Figure]:
    cases = [(grey(path), height) for path in sorted((data / "faces").glob("S*.png")) for height in HEIGHTS]
    found = strangers = 0
    for seed, (picture, height) in enumerate(cases):
        celsius = phantom(seed).celsius
        beside = celsius.copy()
        upper = with_face(celsius, picture, height, 320)
        forehead = seen(bundle, celsius, Calibration.MEASURED).segmentation.forehead
        found += forehead is not None and bool(np.mean(upper[forehead.box][forehead.mask]) > 0.8)
        with_face(beside, picture, height, (70, 570)[seed % 2])
        strangers += seen(bundle, beside, Calibration.MEASURED).segmentation.forehead is not None
    if cases:
        yield Figure("The patient's face: forehead found", found, "real, set into simulated scenes", len(cases))
        yield Figure("A bystander's face: forehead taken", strangers, "real, set into simulated scenes", len(cases))
