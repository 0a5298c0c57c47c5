"""Files a result under its source's patient and study, and encodes it.

highdicom is given a stand-in with no patient: it refuses slips that real sources have, and logs names that it dislikes.
"""

from copy import deepcopy
from datetime import datetime
from io import BytesIO

import highdicom as hd
from pydicom import DataElement, Dataset, FileMetaDataset, config
from pydicom.charset import convert_encodings
from pydicom.datadict import dictionary_VR
from pydicom.uid import ExplicitVRLittleEndian, SecondaryCaptureImageStorage
from pydicom.valuerep import DA, TM

from thermo_pacs.dicom import standard_tables
from thermo_pacs.dicom.identity import EQUIPMENT
from thermo_pacs.model.codes import Code

standard_tables.install()

UTF_8 = "ISO_IR 192"
# Type 2: present in every result, and empty where the source lacks them.
_REQUIRED = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyDate",
    "StudyTime",
    "StudyID",
    "AccessionNumber",
    "ReferringPhysicianName",
)
_OPTIONAL = (
    "IssuerOfPatientID",
    "IssuerOfPatientIDQualifiersSequence",
    "OtherPatientIDsSequence",
    "PatientAge",
    "PatientIdentityRemoved",
    "DeidentificationMethod",
    "DeidentificationMethodCodeSequence",
    "IssuerOfAccessionNumberSequence",
    "StudyDescription",
    "ProcedureCodeSequence",
    "TimezoneOffsetFromUTC",
)
_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
_SEXES = {"M": "M", "MALE": "M", "F": "F", "FEMALE": "F", "O": "O"}
_CLOCK = ("InstanceCreationDate", "InstanceCreationTime", "DateOfSecondaryCapture", "TimeOfSecondaryCapture")


def concept(code: Code) -> hd.sr.CodedConcept:
    return hd.sr.CodedConcept(*code)


def item(**values: object) -> Dataset:
    dataset = Dataset()
    for keyword, value in values.items():
        setattr(dataset, keyword, value)
    return dataset


def stand_in(dataset: Dataset) -> Dataset:
    """The instance's UIDs, and nobody's name."""
    blank = item(**dict.fromkeys(_REQUIRED, ""), **{keyword: dataset.get(keyword) for keyword in _UIDS})
    blank.file_meta = FileMetaDataset()
    blank.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    return blank


def plain_image(dataset: Dataset, shape: tuple[int, ...] = (1, 1)) -> Dataset:
    """A stand-in of one frame. highdicom knows no private class, nor several frames that have no geometry."""
    image = stand_in(dataset)
    image.SOPClassUID, image.PatientOrientation = SecondaryCaptureImageStorage, ""
    image.Rows, image.Columns = shape
    return image


def filing(dataset: Dataset, when: datetime | None) -> Dataset:
    """What every result of this source shares. `when` replaces the clock, so that a repeat is the same bytes."""
    shared = item(SpecificCharacterSet=UTF_8, **EQUIPMENT)
    for keyword in (*_REQUIRED, *_OPTIONAL):
        if (value := dataset.get(keyword)) or keyword in _REQUIRED:
            shared.add(DataElement(keyword, dictionary_VR(keyword), deepcopy(value), validation_mode=config.IGNORE))
    shared.walk(_mend)
    if when:
        shared.ContentDate = shared.SeriesDate = f"{when:%Y%m%d}"
        shared.ContentTime = shared.SeriesTime = f"{when:%H%M%S}"
        shared.TimezoneOffsetFromUTC = f"{when:%z}"[:5]
    return shared


def stamp(result: Dataset, shared: Dataset) -> None:
    result.update(shared)
    for keyword in (*_CLOCK, "ContributingEquipmentSequence"):
        result.pop(keyword, None)


def encode(dataset: Dataset) -> bytes:
    if "PixelData" in dataset:
        dataset["PixelData"].VR = "OB"  # no result has more than 8 bits
    # Saying that it already is in its final encoding spares a walk through every sequence.
    dataset.set_original_encoding(False, True, convert_encodings(UTF_8))
    file = BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def _mend(parent: Dataset, element: DataElement) -> None:
    """Respells what would make a result invalid, and empties what cannot be understood."""
    if element.VR == "PN" and element.VM == 1:
        element.value = str(element.value)  # forgets the bytes of the old character set
    elif element.VR in ("DA", "TM"):
        separators = "-./" if element.VR == "DA" else ":"
        digits = str(element.value or "").strip().translate(dict.fromkeys(map(ord, separators)))
        try:
            (DA if element.VR == "DA" else TM)(digits)
        except ValueError:
            digits = ""
        element.value = digits
    elif element.keyword == "PatientSex":
        element.value = _SEXES.get(str(element.value).upper(), "")
    elif element.keyword == "SpecificCharacterSet":
        element.value = UTF_8
