"""A DICOM data set as a thermogram."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from pydicom import Dataset
from pydicom.pixels.processing import apply_color_lut

from thermo_pacs.cameras.frames import choose_frame
from thermo_pacs.cameras.limits import MAX_FRAMES, decoding
from thermo_pacs.cameras.options import DEFAULTS, ReadOptions
from thermo_pacs.cameras.pictures import read_picture
from thermo_pacs.dicom.limits import SOP_CLASSES, check_header, frame_count
from thermo_pacs.dicom.read_calibration import is_calibrated, levels, temperatures
from thermo_pacs.dicom.read_exam import read_exam, read_taken, text
from thermo_pacs.dicom.read_file import read_bytes, read_file
from thermo_pacs.dicom.read_pixels import lossy_compression, padding, stored_values
from thermo_pacs.dicom.wrap import is_wrapped
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Array
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.thermogram import Calibration, Thermogram

__all__ = ["analysed_frame", "is_thermogram", "read_bytes", "read_exam", "read_file", "read_thermogram"]

# MR thermometry and radiotherapy planning map temperatures too, but not of a surface.
CAMERA_MODALITIES = ("TG", "OT", "XC", "SC", "")
_UNCALIBRATED = (
    "The image names no temperature unit, so it gets masks alone. "
    "If its values are temperatures, set the unit option, and for counts the slope; for a picture, set the scale."
)


def is_thermogram(dataset: Dataset) -> bool:
    """An image with Modality TG, or a camera's image whose pixels are calibrated to a temperature."""
    with suppress(InputError), decoding("The DICOM header"):
        modality = text(dataset, "Modality").upper()
        if "Rows" in dataset and modality in CAMERA_MODALITIES:
            return modality == "TG" or _first_calibrated(dataset) is not None
    return False


def analysed_frame(dataset: Dataset, options: ReadOptions = DEFAULTS) -> int:
    """The frame that `read_thermogram` reads, counted from 1."""
    with suppress(InputError), decoding("The DICOM header"):
        return _choose_frame(dataset, options)[0] + 1
    return 1


def read_thermogram(dataset: Dataset, options: ReadOptions = DEFAULTS) -> Thermogram:
    check_header(dataset)
    with decoding("The DICOM image"):
        if "Rows" not in dataset:
            raise InputError("The instance is not an image.")
        if dataset.get("SOPClassUID") not in SOP_CLASSES and not is_thermogram(dataset):
            raise InputError(
                f"The image is no thermogram: its modality is {text(dataset, 'Modality')[:16] or 'empty'}."
            )
        if is_wrapped(dataset):  # the options were for the camera's file, and are spent
            options = DEFAULTS
        index, notes = _choose_frame(dataset, options)
        thermogram = _read_frame(dataset, index, options)
        if np.isnan(thermogram.pixels).all():
            raise InputError("The image holds no reading.")
        if method := lossy_compression(dataset):
            notes += (f"The image has been through lossy compression ({method}), which changes its values.",)
        if is_wrapped(dataset):
            notes += tuple(text(dataset, "ImageComments").splitlines())
        return replace(
            thermogram,
            laterality=_laterality(dataset, index),
            taken=read_taken(dataset),
            camera=text(dataset, "ManufacturerModelName") or None,
            notes=tuple(dict.fromkeys(notes + thermogram.notes)),
        )


def _first_calibrated(dataset: Dataset) -> int | None:
    described = min(len(dataset.get("PerFrameFunctionalGroupsSequence") or "1"), frame_count(dataset), MAX_FRAMES)
    return next((index for index in range(described) if is_calibrated(dataset, index)), None)


def _choose_frame(dataset: Dataset, options: ReadOptions) -> tuple[int, tuple[str, ...]]:
    return choose_frame(frame_count(dataset), options, (_first_calibrated(dataset) or 0) + 1)


def _read_frame(dataset: Dataset, index: int, options: ReadOptions) -> Thermogram:
    stored = stored_values(dataset, index)
    if stored.ndim == 3:
        return read_picture(_eight_bits(stored, dataset.BitsStored), options)
    padded = padding(dataset, stored)
    known = stored.astype(np.float64)
    known[padded] = np.nan
    if calibrated := temperatures(dataset, index, stored, known, options):
        return calibrated
    if is_wrapped(dataset):  # `wrap` has read the picture already, and its levels are no longer the scale's
        return Thermogram(known.astype(np.float32), Calibration.NONE)
    picture = _read_shades(dataset, stored, options.model_copy(update={"slope": None}))
    notes = (_UNCALIBRATED,) if picture.calibration is Calibration.NONE and stored.dtype.itemsize > 1 else ()
    pixels = np.where(padded | ~np.isfinite(picture.pixels), np.float32("nan"), picture.pixels)
    return replace(picture, pixels=pixels, notes=picture.notes + notes)


def _read_shades(dataset: Dataset, stored: Array, options: ReadOptions) -> Thermogram:
    """The picture as a viewer shows it."""
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        rgb = apply_color_lut(stored, dataset)[..., :3]
        return read_picture(_eight_bits(rgb, 16 if rgb.max() > 255 else 8), options)
    inverted = dataset.PhotometricInterpretation == "MONOCHROME1"
    if stored.dtype.kind == "f":
        return Thermogram((-stored if inverted else stored).astype(np.float32), Calibration.NONE)
    white = 2**dataset.BitsStored - 1
    shades = stored.astype(np.int64) + (white + 1) // 2 if stored.dtype.kind == "i" else stored
    return read_picture(white - shades if inverted else shades, options, white)


def _eight_bits(rgb: Array, bits: int) -> Array:
    return (rgb >> max(0, bits - 8)).astype(np.uint8)


def _laterality(dataset: Dataset, index: int) -> Side | None:
    anatomy = [item for level in levels(dataset, index) for item in level.get("FrameAnatomySequence") or ()]
    claims = [text(item, "FrameLaterality") for item in anatomy]
    claim = next(filter(None, [*claims, text(dataset, "ImageLaterality"), text(dataset, "Laterality")]), "")
    return {"L": Side.LEFT, "R": Side.RIGHT}.get(claim.upper())
