"""The visible photo as an instance of its own, which names its thermogram in ReferencedImageSequence."""

from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import cv2
from pydicom import Dataset, uid

from thermo_pacs.cameras.limits import decoding, file_bytes
from thermo_pacs.dicom import identity
from thermo_pacs.dicom.read import is_thermogram
from thermo_pacs.dicom.read_exam import text
from thermo_pacs.dicom.read_pixels import stored_values
from thermo_pacs.model.arrays import Array
from thermo_pacs.model.errors import InputError

# Of a wrapped thermogram, but not of a VL Photographic Image.
_THERMAL = (
    *("ConversionType", "SecondaryCaptureDeviceManufacturerModelName", "SecondaryCaptureDeviceSoftwareVersions"),
    *("ImageComments", "NumberOfFrames", "PresentationLUTShape", "PixelPaddingValue", "RealWorldValueMappingSequence"),
    *("RescaleSlope", "RescaleIntercept", "RescaleType", "WindowCenter", "WindowWidth", "BurnedInAnnotation"),
)


def thermograms_of(dataset: Dataset) -> list[str]:
    """The instances that a photo says it belongs to. None, if it is no photo."""
    with suppress(InputError), decoding("The DICOM header"):
        if text(dataset, "Modality") == "XC" and dataset.get("SamplesPerPixel") == 3 and not is_thermogram(dataset):
            return [text(item, "ReferencedSOPInstanceUID") for item in dataset.get("ReferencedImageSequence") or ()]
    return []


def is_paired(photo: Dataset, thermogram: Dataset) -> bool:
    alike = all(text(photo, keyword) == text(thermogram, keyword) for keyword in ("PatientID", "StudyInstanceUID"))
    return alike and text(thermogram, "SOPInstanceUID") in thermograms_of(photo)


def read_photo(photo: Dataset, thermogram: Dataset) -> Array:
    """RGB, with the thermogram's rows and columns."""
    if not is_paired(photo, thermogram):
        raise InputError("The photo belongs to another thermogram, study or patient.")
    with decoding("The photo"):
        rgb = stored_values(photo, 0) >> max(0, photo.BitsStored - 8)
        return fitted_to(rgb.astype("uint8"), (thermogram.Rows, thermogram.Columns))


def fitted_to(rgb: Array, shape: tuple[int, ...]) -> Array:
    if abs(rgb.shape[0] * shape[1] / (rgb.shape[1] * shape[0]) - 1) > 0.02:
        raise InputError("The photo has other proportions than the thermogram. Cut it to the same field of view.")
    return cv2.resize(rgb, shape[::-1], interpolation=cv2.INTER_AREA)


def photo_in(camera_file: str | Path, wrapped: Dataset) -> Dataset | None:
    """The photo that a FLIR file holds, paired with that file's wrapped thermogram."""
    from thermo_pacs.cameras.photo import embedded_photo  # FLIR's library loads only where it is needed

    rgb = embedded_photo(file_bytes(camera_file))
    return None if rgb is None else photo_instance(rgb, wrapped)


def photo_instance(rgb: Array, wrapped: Dataset) -> Dataset:
    photo = deepcopy(wrapped)
    for keyword in _THERMAL:
        photo.pop(keyword, None)
    photo.SOPClassUID = photo.file_meta.MediaStorageSOPClassUID = uid.VLPhotographicImageStorage
    photo.SOPInstanceUID = uid.UID(identity.uid("photo", wrapped.SOPInstanceUID))
    photo.file_meta.MediaStorageSOPInstanceUID = photo.SOPInstanceUID
    photo.SeriesInstanceUID = identity.uid("photo series", wrapped.SOPInstanceUID)
    photo.Modality, photo.SeriesDescription = "XC", "Visible photo"
    photo.RecognizableVisualFeatures, photo.LossyImageCompression = "YES", "01"
    photo.AcquisitionContextSequence = []
    purpose, reference = Dataset(), Dataset()
    purpose.CodeValue, purpose.CodingSchemeDesignator = "121339", "DCM"
    purpose.CodeMeaning = "Functional image"
    reference.ReferencedSOPClassUID, reference.ReferencedSOPInstanceUID = wrapped.SOPClassUID, wrapped.SOPInstanceUID
    reference.PurposeOfReferenceCodeSequence = [purpose]
    photo.ReferencedImageSequence = [reference]
    photo.pop("PixelData")
    photo.set_pixel_data(rgb, "RGB", 8, generate_instance_uid=False)
    return photo
