"""Which DICOM instances we read, and how large they may be."""

from pydicom import Dataset, uid

from thermo_pacs.cameras.limits import MAX_BYTES, MAX_FRAMES, MAX_PIXELS, check_shape
from thermo_pacs.model.errors import InputError

__all__ = ["MAX_BYTES", "MAX_FRAMES", "MAX_NESTING", "MAX_PIXELS", "SOP_CLASSES", "TRANSFER_SYNTAXES", "check_header"]

MAX_NESTING = 16

SOP_CLASSES = (
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
    uid.VLPhotographicImageStorage,
    uid.ParametricMapStorage,
)

# Lossless first: an acceptor takes the first of these that the sender offers.
TRANSFER_SYNTAXES = (
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.RLELossless,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
    uid.JPEGLosslessSV1,
    uid.JPEGLossless,
    uid.JPEGLSNearLossless,
    uid.JPEG2000,
    uid.JPEGBaseline8Bit,
    uid.JPEGExtended12Bit,
)


def check_header(dataset: Dataset) -> None:
    """Refuses an instance whose header passes a limit, without decoding its pixels."""
    _check_nesting(dataset, 0)
    if "Rows" in dataset:
        check_shape(dataset.Rows or 0, dataset.get("Columns") or 0, int(dataset.get("NumberOfFrames") or 1))


def _check_nesting(dataset: Dataset, depth: int) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"Sequences are nested deeper than the limit of {MAX_NESTING}.")
    for element in dataset:
        if element.VR == "SQ":
            for item in element.value:
                _check_nesting(item, depth + 1)
