"""A DICOM data set as a thermogram."""

from pathlib import Path

import numpy as np
from pydicom import Dataset, dcmread
from pydicom.errors import InvalidDicomError
from pydicom.pixels import pixel_array

from thermo_pacs.cameras.limits import check_bytes
from thermo_pacs.cameras.options import DEFAULTS, ReadOptions
from thermo_pacs.dicom.limits import check_header
from thermo_pacs.dicom.read_exam import read_exam, read_taken, text
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.thermogram import Calibration, Thermogram

__all__ = ["is_thermogram", "read_exam", "read_file", "read_thermogram"]


def read_file(path: str | Path) -> Dataset:
    try:
        check_bytes(Path(path).stat().st_size)
        dataset = dcmread(path)
    except (InvalidDicomError, OSError) as error:
        raise InputError("The file is not readable as DICOM.") from error
    check_header(dataset)
    return dataset


def _mapping(dataset: Dataset) -> Dataset | None:
    items = dataset.get("RealWorldValueMappingSequence", ())
    return next((item for item in items if item.MeasurementUnitsCodeSequence[0].CodeValue in ("Cel", "degC")), None)


def is_thermogram(dataset: Dataset) -> bool:
    return "Rows" in dataset and (dataset.get("Modality") == "TG" or _mapping(dataset) is not None)


def read_thermogram(dataset: Dataset, options: ReadOptions = DEFAULTS) -> Thermogram:
    check_header(dataset)
    try:
        stored = pixel_array(dataset, index=0)
    except (AttributeError, ValueError, RuntimeError) as error:
        raise InputError(f"The pixels cannot be decoded: {error}") from error
    values = stored.astype(np.float64) if stored.ndim == 2 else stored.mean(axis=2)
    if "PixelPaddingValue" in dataset:
        values[stored == dataset.PixelPaddingValue] = np.nan
    if mapping := _mapping(dataset):
        values = values * mapping.RealWorldValueSlope + mapping.RealWorldValueIntercept
    return Thermogram(
        values.astype(np.float32),
        Calibration.MEASURED if mapping else Calibration.NONE,
        laterality={"L": Side.LEFT, "R": Side.RIGHT}.get(
            text(dataset, "ImageLaterality") or text(dataset, "Laterality")
        ),
        taken=read_taken(dataset),
        camera=text(dataset, "ManufacturerModelName") or None,
    )
