"""The attributes that file a result under its source's patient and study."""

from copy import deepcopy
from datetime import datetime

from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR
from pydicom.valuerep import DA, TM

from thermo_pacs.dicom.identity import EQUIPMENT
from thermo_pacs.dicom.results.encoded import UTF_8, Item, item, item_of
from thermo_pacs.model.exam import Exam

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
_SEXES = {"M": "M", "MALE": "M", "F": "F", "FEMALE": "F", "O": "O"}


def filing(source: Dataset, exam: Exam) -> Item:
    """What every result of this source shares, but for its content's date."""
    copied = Dataset()
    for keyword in (*_REQUIRED, *_OPTIONAL):
        if (value := source.get(keyword)) or keyword in _REQUIRED:
            copied.add(DataElement(keyword, dictionary_VR(keyword), deepcopy(value), validation_mode=config.IGNORE))
    copied.walk(_mend)
    shared = item_of(copied) | item(StudyInstanceUID=exam.study_uid, **EQUIPMENT)
    if when := exam.taken:
        shared |= item(SeriesDate=f"{when:%Y%m%d}", SeriesTime=f"{when:%H%M%S}", TimezoneOffsetFromUTC=f"{when:%z}"[:5])
    return shared


def series(exam: Exam, modality: str, series_uid: str, number: int, description: str) -> Item:
    """A series of one instance. That has the picture's time and not the clock's, so a repeat is the same bytes."""
    when = exam.taken or datetime.now()
    return item(
        Modality=modality,
        SeriesInstanceUID=series_uid,
        SeriesNumber=number,
        SeriesDescription=description,
        InstanceNumber=1,
        ContentDate=f"{when:%Y%m%d}",
        ContentTime=f"{when:%H%M%S}",
    )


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
