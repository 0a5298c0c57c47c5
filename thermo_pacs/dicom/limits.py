"""Which DICOM instances we read, and how large they may be."""

from pydicom import Dataset, uid

from thermo_pacs.cameras.limits import check_shape, decoding
from thermo_pacs.model.errors import InputError

MAX_NESTING = 16
MAX_ELEMENTS = 100_000  # attributes and sequence items
MAX_SEQUENCE_BYTES = 2**20  # enough for a mapping table of 65,536 entries
TOO_DEEP = f"Sequences are nested deeper than the limit of {MAX_NESTING}."
TOO_MANY = f"The header passes the limit of {MAX_ELEMENTS:,} attributes, or of 1 MiB in one sequence."
_ITEM_TAG = b"\xfe\xff\x00\xe0"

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
)


def frame_count(dataset: Dataset) -> int:
    return int(dataset.get("NumberOfFrames") or 1)


def check_header(dataset: Dataset) -> None:
    """Refuses an instance whose header passes a limit, without decoding its pixels."""
    with decoding("The DICOM header"):
        try:
            _check_structure(dataset)
        except RecursionError as error:
            raise InputError(TOO_DEEP) from error
        if "Rows" in dataset:
            check_shape(dataset.Rows or 0, dataset.get("Columns") or 0, frame_count(dataset))


def _check_structure(dataset: Dataset) -> None:
    count, pending = 0, [(dataset, 0)]
    while pending:
        item, depth = pending.pop()
        count += 1 + len(item)
        if depth > MAX_NESTING:
            raise InputError(TOO_DEEP)
        if count + len(pending) > MAX_ELEMENTS:
            raise InputError(TOO_MANY)
        for element in item.elements():
            # Only sequences are parsed here. Implicit VR does not mark them, but they open with an item.
            raw = element.value if isinstance(element.value, bytes) else b""
            if element.VR == "SQ" or (element.VR in (None, "UN") and raw.startswith(_ITEM_TAG)):
                if len(raw) > MAX_SEQUENCE_BYTES and not element.tag.is_private:
                    raise InputError(TOO_MANY)
                if len(raw) <= MAX_SEQUENCE_BYTES and item[element.tag].VR == "SQ":
                    pending += [(child, depth + 1) for child in item[element.tag].value]
