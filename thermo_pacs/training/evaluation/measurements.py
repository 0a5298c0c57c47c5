"""The numbers against INAOE's workbook, and the flag on its controls."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from thermo_pacs.analysis.filters import depth
from thermo_pacs.bundles.bundle import Bundle
from thermo_pacs.bundles.examine import measure
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Array, Image
from thermo_pacs.model.findings import Findings
from thermo_pacs.model.segmentation import Segmentation
from thermo_pacs.model.thermogram import Calibration, Thermogram
from thermo_pacs.training.classifier import upright
from thermo_pacs.training.evaluation.figures import Figure
from thermo_pacs.training.evaluation.segmentation import seen
from thermo_pacs.training.inaoe import Subject

# A patch of 25 mm on a foot of 250 mm.
PATCH_RADIUS, PATCH_C, PATCHES_PER_FOOT = 0.05, 3, 4


def measurement_figures(bundle: Bundle, subjects: Sequence[Subject]) -> Iterator[Figure]:
    def figure(name: str, value: float | np.floating, of: int | None = None) -> Figure:
        return Figure(f"INAOE: {name}", float(value), "real, before an even wall", of)

    given, found, moves = [], [], []
    for subject in subjects:
        celsius, masks = subject.in_a_room(shape=(288, 384))
        given.append(measure(Thermogram(celsius, Calibration.MEASURED), Segmentation(upright(masks))).findings)
        found.append(seen(bundle, celsius, Calibration.MEASURED).findings)
        turned = seen(bundle, rotated(celsius, 20), Calibration.MEASURED).findings
        moves.append(np.abs(_means(turned) - _means(found[-1])))
    for name, results in (("given the database's masks", given), ("end to end", found)):
        errors = [
            abs(foot.tci - subject.workbook[side]["tci"])
            for subject, findings in zip(subjects, results, strict=True)
            for side, foot in findings.feet.items()
            if foot and foot.tci is not None
        ]
        yield figure(f"mean TCI error {name}, °C", np.mean(errors or np.nan))
    yield figure("subjects with both feet analysed", sum(all(one.feet.values()) for one in found), len(found))
    moved = np.ravel(moves)[np.isfinite(np.ravel(moves))]
    yield figure(
        "mean move of a sole's or an angiosome's mean on turning by 20°, °C", moved.mean() if moved.size else np.nan
    )
    yield figure("such moves over 0.15 °C", int(np.sum(moved > 0.15)), moved.size)
    controls = [(subject, one) for subject, one in zip(subjects, found, strict=True) if not subject.diabetic]
    yield figure("controls flagged", sum(bool(one.asymmetry.flag) for _, one in controls), len(controls))
    rng = np.random.default_rng(0)
    hits = [hit for subject, _ in controls for hit in _planted(rng, bundle, subject)]
    yield figure("planted 25 mm, 3 °C patches found", sum(hits), len(hits))


def rotated(celsius: Image, degrees: float) -> Array:
    turn = cv2.getRotationMatrix2D((celsius.shape[1] / 2, celsius.shape[0] / 2), degrees, 1)
    return cv2.warpAffine(celsius, turn, celsius.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def _means(findings: Findings) -> Array:
    means = np.full((len(Side), 5), np.nan)
    for row, foot in zip(means, findings.feet.values(), strict=True):
        if foot:
            row[:] = np.array([part.mean_c for part in (foot, *foot.angiosomes.values())], float)
    return means


def _planted(rng: np.random.Generator, bundle: Bundle, subject: Subject) -> Iterator[bool]:
    celsius, masks = subject.in_a_room()
    rows, columns = np.indices(celsius.shape)
    for side, mask in masks.items():
        radius = PATCH_RADIUS * len(subject.feet[side])
        for row, column in rng.choice(np.argwhere(depth(mask) > radius), PATCHES_PER_FOOT):
            patch = (rows - row) ** 2 + (columns - column) ** 2 <= radius**2
            spots = seen(bundle, celsius + PATCH_C * patch, Calibration.MEASURED).hot_spots
            yield any((spot.full(patch.shape) & patch).any() for spot in spots)
