"""Labelled frames, whatever their source, and their split by subject."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

from thermo_pacs.analysis.foot_frame import lay_out_all
from thermo_pacs.bundles.bundle import load
from thermo_pacs.bundles.classifying import obstacle
from thermo_pacs.bundles.examine import examine
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Array, Mask
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.region import Region
from thermo_pacs.model.segmentation import Sole
from thermo_pacs.model.thermogram import Calibration, Thermogram
from thermo_pacs.training.evaluation.figures import Images
from thermo_pacs.training.inference import LABELS
from thermo_pacs.training.sheets import some

FOREHEAD = 3  # in a picture of labels, after the soles'
LEAST_SUBJECTS = 5  # of each class
Split = tuple[Array, Array]  # the indices to fit on, and those held out


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    subject: str
    thermogram: Thermogram
    labels: Array | None = None  # 0, `LABELS` or `FOREHEAD` for each pixel
    positive: bool | None = None
    photo: Array | None = None
    fold: str = ""

    @property
    def masks(self) -> dict[Side, Mask]:
        found = {} if self.labels is None else {side: self.labels == LABELS[side] for side in Side}
        return {side: mask for side, mask in found.items() if mask.any()}

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.thermogram.pixels.tobytes()).hexdigest()[:16]

    def soles(self) -> dict[Side, Sole]:
        """What a classifier is given: the case's own masks, or else the shipped segmenter's."""
        if self.thermogram.calibration is not Calibration.MEASURED:
            raise InputError("A classifier needs measured temperatures.")
        if self.labels is None:
            examination = examine(self.thermogram, [load("sole_segmenter")])
            soles, reason = dict(examination.segmentation.soles), examination.findings.reason
        else:
            readable = np.isfinite(self.thermogram.pixels)
            regions = {side: Region.of(mask & readable) for side, mask in self.masks.items() if readable[mask].any()}
            soles, reason = {}, None
            if len(regions) == len(Side):
                x, y = regions[Side.LEFT].points().mean(axis=0) - regions[Side.RIGHT].points().mean(axis=0)
                soles = lay_out_all({side: (region, np.array([y, -x]), None) for side, region in regions.items()})
        if reason := reason or obstacle(soles):
            raise InputError(reason)
        return soles


@dataclass(frozen=True)
class Cases:
    all: Sequence[Case]
    source: str  # a sentence for the model card
    images: Images
    classes: tuple[str, str] = ("", "")  # what a low and a high score stand for
    forehead: bool = True  # whether foreheads are marked where they show

    @property
    def subjects(self) -> Array:
        return np.array([case.subject for case in self.all])

    @property
    def positives(self) -> Array:
        return np.array([bool(case.positive) for case in self.all])

    def only(self, indices: Iterable[int]) -> "Cases":
        return replace(self, all=[self.all[index] for index in indices])

    def check(self, classifier: bool, photo: bool, least: int = LEAST_SUBJECTS) -> None:
        needs = {"label": "positive"} if classifier else {"mask": "labels"}
        for name, attribute in (needs | ({"photo": "photo"} if photo else {})).items():
            if lacking := [case.name for case in self.all if getattr(case, attribute) is None]:
                raise InputError(f"This method needs a {name} for each frame, and there is none for {some(lacking)}.")
        if not classifier and (count := len(set(self.subjects))) < least:
            raise InputError(f"There are too few subjects: {count}, where at least {least} are needed.")
        for positive, name in enumerate(self.classes if classifier else ()):
            if (count := len(set(self.subjects[self.positives == positive]))) < least:
                raise InputError(f"There are too few subjects of '{name}': {count}, where at least {least} are needed.")

    def splits(self, folds: int, seed: int, classifier: bool) -> list[Split]:
        """The data's own folds if it has any. With 0 folds, each subject is left out in turn."""
        own = np.array([case.fold for case in self.all])
        if folds == 1:
            raise InputError("One fold leaves nothing to train on. Give 2 or more, or 0 to leave each subject out.")
        if folds > (count := len(set(self.subjects))) and not own[0]:
            raise InputError(f"There are too few subjects for {folds} folds: {count}.")
        if own[0] or not folds:
            names = own if own[0] else self.subjects
            held = ["test"] if "train" in own and "test" in own else sorted(set(names))
            splits = [(np.flatnonzero(names != name), np.flatnonzero(names == name)) for name in held]
        else:
            stratify = classifier and folds <= np.bincount(self.positives).max()
            splitter = (StratifiedGroupKFold if stratify else GroupKFold)(folds, shuffle=True, random_state=seed)
            splits = list(splitter.split(own, self.positives, self.subjects))
        for fitted, tested in splits:
            refuse_overlap(self.only(fitted).marks(), self.only(tested))
            if not len(fitted):
                raise InputError("Every frame is in one fold, which leaves nothing to train on.")
        return splits

    def marks(self) -> set[str]:
        """What tells these subjects and frames from others."""
        return {mark for case in self.all for mark in (_hashed(case.subject), case.digest)}


def refuse_overlap(trained_on: set[str], tested: Cases) -> None:
    if both := sorted({case.subject for case in tested.all if _hashed(case.subject) in trained_on}):
        raise InputError(f"The split puts a subject on both sides, in training and in the test: {some(both)}.")
    if both := [case.name for case in tested.all if case.digest in trained_on]:
        raise InputError(f"The split puts the same frame on both sides, under two subjects: {some(both)}.")


def label_picture(shape: tuple[int, ...], soles: dict[Side, Mask], forehead: Mask | None = None) -> Array:
    labels = np.zeros(shape, np.uint8)
    if forehead is not None:
        labels[forehead] = FOREHEAD
    for side, mask in soles.items():
        labels[mask] = LABELS[side]
    return labels


def _hashed(subject: str) -> str:
    return hashlib.sha256(subject.casefold().encode()).hexdigest()[:16]
