"""A thermogram as Multi-frame Grayscale Word Secondary Capture."""

import hashlib
import math
import uuid
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO

import numpy as np
from pydicom import Dataset, FileMetaDataset, uid

from thermo_pacs import __version__
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Array, Image
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.exam import Patient
from thermo_pacs.model.thermogram import Calibration, Thermogram

WRAPPER = "thermo-pacs wrap"
# In standard attributes, because an archive that drops private ones would turn an estimate into a measurement.
ESTIMATED_LABEL = "TEMP_ESTIMATED"
_PADDING, _TOP = 0, 65535
_LATERALITY: dict[Side | None, str] = {Side.LEFT: "L", Side.RIGHT: "R", None: ""}


@dataclass(frozen=True)
class Order:
    """The study that a thermogram joins."""

    accession_number: str = ""
    study_uid: str = ""  # derived from the patient and the order, or the image, if empty
    description: str = "Plantar thermography"
    referring_physician: str = ""
    procedure_id: str = ""
    started: datetime | None = None  # the image's own time if None


def is_wrapped(dataset: Dataset) -> bool:
    return bool(dataset.get("SecondaryCaptureDeviceManufacturerModelName") == WRAPPER)


def _derived_uid(*parts: object) -> uid.UID:
    return uid.UID(f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, repr((WRAPPER, *parts))).int}")


def fingerprint(thermogram: Thermogram) -> str:
    digest = hashlib.sha256(np.ascontiguousarray(thermogram.pixels).data)
    digest.update(repr([thermogram.pixels.shape, *(v for k, v in vars(thermogram).items() if k != "pixels")]).encode())
    return digest.hexdigest()


def study_uid(patient: Patient, order: Order, content: str) -> str:
    return order.study_uid or _derived_uid("study", patient.id, patient.issuer, order.accession_number or content)


def wrap(thermogram: Thermogram, patient: Patient, order: Order | None = None, number: int = 1) -> Dataset:
    """UIDs follow from the content, so a file that is wrapped and sent twice is stored once."""
    order = order or Order()
    content = fingerprint(thermogram)
    dataset = Dataset()
    dataset.SpecificCharacterSet = "ISO_IR 192"
    dataset.SOPClassUID = uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    dataset.StudyInstanceUID = study_uid(patient, order, content)
    dataset.SOPInstanceUID = _derived_uid("instance", __version__, patient, order, number, content)
    # A series for each image: viewers hang a mask on a series, and frames of one visit may differ in size.
    dataset.SeriesInstanceUID = _derived_uid("series", dataset.SOPInstanceUID)
    dataset.SeriesNumber = number
    add_patient(dataset, patient)
    _add_order(dataset, order, order.started or thermogram.taken)
    _add_capture(dataset, thermogram)
    _add_pixels(dataset, thermogram)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.file_meta.MediaStorageSOPClassUID = dataset.SOPClassUID
    dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    dataset.file_meta.FileMetaInformationGroupLength = 0  # pydicom fills it in when it writes
    dataset.file_meta.FileMetaInformationVersion = b"\0\1"
    dataset.file_meta.ImplementationClassUID = uid.PYDICOM_IMPLEMENTATION_UID
    dataset.preamble = bytes(128)
    return dataset


def file_content(dataset: Dataset) -> bytes:
    dataset.save_as(file := BytesIO(), enforce_file_format=True)
    return file.getvalue()


def add_patient(dataset: Dataset, patient: Patient) -> None:
    dataset.PatientID = patient.id
    if patient.issuer:
        dataset.IssuerOfPatientID = patient.issuer
    parts = f"{patient.family_name}^{patient.given_name}"
    dataset.PatientName = patient.full_name or ("" if parts == "^" else parts)
    dataset.PatientBirthDate = f"{patient.birth_date:%Y%m%d}" if patient.birth_date else ""
    dataset.PatientSex = patient.sex


def _add_order(dataset: Dataset, order: Order, started: datetime | None) -> None:
    dataset.AccessionNumber = order.accession_number
    dataset.StudyID = order.procedure_id or "1"
    dataset.StudyDescription = order.description
    dataset.ReferringPhysicianName = order.referring_physician
    dataset.StudyDate, dataset.StudyTime = (f"{started:%Y%m%d}", f"{started:%H%M%S}") if started else ("", "")


def _add_capture(dataset: Dataset, thermogram: Thermogram) -> None:
    dataset.Modality = "TG"
    dataset.SeriesDescription = "Thermogram"
    dataset.ConversionType = "DI"
    dataset.ImageType = ["DERIVED", "SECONDARY"]
    dataset.InstanceNumber = 1
    dataset.PatientOrientation = ""
    dataset.BodyPartExamined = "FOOT"
    dataset.Laterality = _LATERALITY[thermogram.laterality]
    dataset.BurnedInAnnotation = "NO" if thermogram.calibration is Calibration.MEASURED else "YES"
    dataset.Manufacturer = ""
    if thermogram.camera:
        dataset.ManufacturerModelName = thermogram.camera
    dataset.SecondaryCaptureDeviceManufacturerModelName = WRAPPER
    dataset.SecondaryCaptureDeviceSoftwareVersions = __version__
    if thermogram.notes:
        dataset.ImageComments = "\r\n".join(thermogram.notes)
    if taken := thermogram.taken:
        dataset.ContentDate = dataset.AcquisitionDate = dataset.SeriesDate = f"{taken:%Y%m%d}"
        dataset.ContentTime = dataset.AcquisitionTime = dataset.SeriesTime = f"{taken:%H%M%S}"
        if taken.tzinfo:
            dataset.TimezoneOffsetFromUTC = f"{taken:%z}"


def _quantise(pixels: Image) -> tuple[Array, float, int]:
    """The finest round step, from 0.001 up, at which the values fit 16 bits beside the padding value."""
    known = np.isfinite(pixels)
    if not known.any():
        raise InputError("The image holds no reading.")
    low, high = float(pixels.min(where=known, initial=np.inf)), float(pixels.max(where=known, initial=-np.inf))
    steps = (float(f"{digit}e{power}") for power in range(-3, 39) for digit in (1, 2, 5))
    step = next(step for step in steps if (high - math.floor(low - step)) / step <= _TOP)
    intercept = math.floor(low - step)
    stored = np.rint((pixels.astype(np.float64) - intercept) / step)
    return np.where(known, stored, _PADDING).astype("<u2"), step, intercept


def _spread(pixels: Image) -> Image:
    """Values without a unit may be of any size; from 1 to 60 they fill the 16 bits."""
    above = pixels - np.fmin.reduce(pixels, axis=None)
    return np.asarray(1 + 59 * (above / (np.fmax.reduce(above, axis=None) or 1)), np.float32)


def _add_pixels(dataset: Dataset, thermogram: Thermogram) -> None:
    pixels = thermogram.pixels
    stored, step, intercept = _quantise(_spread(pixels) if thermogram.calibration is Calibration.NONE else pixels)
    dataset.Rows, dataset.Columns = stored.shape
    dataset.NumberOfFrames = dataset.SamplesPerPixel = 1
    dataset.PhotometricInterpretation = "MONOCHROME2"
    dataset.PresentationLUTShape = "IDENTITY"
    dataset.BitsAllocated = dataset.BitsStored = 16
    dataset.HighBit = 15
    dataset.PixelRepresentation = 0
    if not stored.all():
        dataset.add_new("PixelPaddingValue", "US", _PADDING)
    dataset.add_new("PixelData", "OW", stored.tobytes())
    low, high = int(stored.min(where=stored != _PADDING, initial=_TOP)), int(stored.max())
    if thermogram.calibration is Calibration.NONE:
        step, intercept = 1, 0
    else:
        dataset.RealWorldValueMappingSequence = [_mapping(step, intercept, thermogram.calibration)]
    dataset.RescaleSlope, dataset.RescaleIntercept = f"{step:g}", f"{intercept:.9g}"
    dataset.RescaleType = "US"  # the only term that this IOD defines; the mapping names the unit
    dataset.WindowCenter = f"{(low + high) / 2 * step + intercept:.6g}"
    dataset.WindowWidth = f"{max((high - low) * step, 1):.6g}"


def _mapping(step: float, intercept: int, calibration: Calibration) -> Dataset:
    estimated = calibration is Calibration.ESTIMATED
    unit = Dataset()
    unit.CodeValue, unit.CodingSchemeDesignator, unit.CodeMeaning = "Cel", "UCUM", "degree Celsius"
    mapping = Dataset()
    mapping.LUTLabel = ESTIMATED_LABEL if estimated else "TEMP"
    mapping.LUTExplanation = "Temperature estimated from a colour scale" if estimated else "Temperature"
    mapping.MeasurementUnitsCodeSequence = [unit]
    mapping.add_new("RealWorldValueFirstValueMapped", "US", _PADDING + 1)
    mapping.add_new("RealWorldValueLastValueMapped", "US", _TOP)
    mapping.RealWorldValueSlope, mapping.RealWorldValueIntercept = float(step), float(intercept)
    return mapping
