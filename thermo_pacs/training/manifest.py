"""A site's own data: a CSV of file, subject and label or mask, and perhaps photo and fold."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from pydicom import Dataset

from thermo_pacs.cameras.limits import check_shape, decoding, file_bytes
from thermo_pacs.cameras.options import DEFAULTS, ReadOptions
from thermo_pacs.cameras.photo import embedded_photo
from thermo_pacs.dicom.photos import fitted_to, read_photo
from thermo_pacs.dicom.read import read_thermogram
from thermo_pacs.dicom.read_file import looks_like_dicom, read_bytes
from thermo_pacs.dicom.sources import load
from thermo_pacs.model.arrays import Array
from thermo_pacs.model.errors import InputError
from thermo_pacs.training.cases import FOREHEAD, Case, Cases
from thermo_pacs.training.masks import read_mask
from thermo_pacs.training.sheets import read_rows, some, spellings

NEGATIVES = ("healthy", "control", "normal", "negative", "no", "false", "0")
FILES = ("file", "mask", "photo")
MOST_FAULTS = 20
Row = dict[str, str]


def read_manifest(
    path: Path, classifier: bool, positive: Sequence[str] = (), photo: bool = False, reading: ReadOptions = DEFAULTS
) -> Cases:
    """Files are named relative to the manifest. Photos are opened only with `photo`."""
    rows = read_rows(path, ["file", "subject", "label" if classifier else "mask"])
    if not photo:
        rows = {line: {key: cell for key, cell in row.items() if key != "photo"} for line, row in rows.items()}
    _raise(
        path,
        [
            f"line {line}: there is no file {row[column]}"
            for line, row in rows.items()
            for column in FILES
            if column in row and not _beside(path, row[column]).is_file()
        ],
    )
    if any("fold" in row for row in rows.values()):
        _raise(path, [f"line {line}: no fold, though other rows have one" for line in rows if "fold" not in rows[line]])
    low, high = _classes(path, [row["label"] for row in rows.values()], positive) if classifier else ([], [])
    subjects, positives = spellings(row["subject"] for row in rows.values()), {name.casefold() for name in high}
    cases, faults = [], []
    for line, row in rows.items():
        try:
            label = row["label"].casefold() in positives if classifier else None
            cases.append(_case(path, row, subjects[row["subject"]], label, photo, reading))
        except InputError as error:
            faults.append(f"line {line} ({row['file']}): {error}")
    first: dict[str, Case] = {}
    for case in cases:
        if (twin := first.setdefault(case.digest, case)) is not case:
            faults.append(f"{case.name} is the same frame as {twin.name}")
    _raise(path, faults)
    foreheads = any(np.any(case.labels == FOREHEAD) for case in cases)
    return Cases(cases, "The site's own manifest", "the site's own", (" or ".join(low), " or ".join(high)), foreheads)


def _raise(path: Path, faults: Sequence[str]) -> None:
    if faults:
        raise InputError("\n  ".join([f"{path} has {len(faults)} fault(s):", *faults[:MOST_FAULTS]]))


def _beside(manifest: Path, name: str) -> Path:
    return manifest.parent / name.replace("\\", "/")


def _classes(path: Path, labels: Sequence[str], positive: Sequence[str]) -> tuple[list[str], list[str]]:
    names = {name.casefold(): name for name in sorted(set(spellings(labels).values()))}
    listed = some(list(names.values()))
    if len(names) < 2:
        raise InputError(f"{path} has only one class, '{listed}'. A classifier needs two.")
    if unknown := [name for name in positive if name.casefold() not in names]:
        raise InputError(f"{path} has no label '{unknown[0]}'. Its labels are {listed}.")
    chosen = {name.casefold() for name in positive} or names.keys() - set(NEGATIVES)
    low, high = ([name for key, name in names.items() if (key in chosen) == wanted] for wanted in (False, True))
    if not low or not high:
        raise InputError(f"Say with --positive which of the labels a high score stands for, but not all: {listed}.")
    return low, high


def _case(manifest: Path, row: Row, subject: str, positive: bool | None, photo: bool, reading: ReadOptions) -> Case:
    source = _beside(manifest, row["file"])
    dataset = load(source, reading)
    thermogram = read_thermogram(dataset, reading)
    instance = dataset.get("SOPInstanceUID") if looks_like_dicom(file_bytes(source)) else None
    labels = read_mask(_beside(manifest, row["mask"]), thermogram.pixels.shape, instance) if "mask" in row else None
    rgb = _photo(_beside(manifest, row.get("photo", row["file"])), dataset, "photo" in row) if photo else None
    return Case(row["file"], subject, thermogram, labels, positive, rgb, row.get("fold", "").casefold())


def _photo(path: Path, thermogram: Dataset, named: bool) -> Array:
    data = file_bytes(path)
    if named and looks_like_dicom(data):
        return read_photo(read_bytes(data), thermogram)
    if (rgb := embedded_photo(data)) is None:
        if not named:
            raise InputError("The file holds no photo, and the row names none.")
        with decoding("The photo"):
            picture = Image.open(BytesIO(data), formats=["JPEG", "PNG"])
            check_shape(picture.height, picture.width)
            rgb = np.asarray(ImageOps.exif_transpose(picture).convert("RGB"))
    return fitted_to(rgb, (thermogram.Rows, thermogram.Columns))
