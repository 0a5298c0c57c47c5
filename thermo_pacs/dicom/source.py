"""The source image as results see it: whose it is, where it sits, and which frame was analysed."""

import hashlib
from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from io import BytesIO
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import DataElement, Dataset, FileMetaDataset
from pydicom.charset import convert_encodings
from pydicom.uid import ExplicitVRLittleEndian, SecondaryCaptureImageStorage, VLPhotographicImageStorage
from pydicom.valuerep import DA, TM

from thermo_pacs import __version__
from thermo_pacs.dicom.identity import EQUIPMENT, uid
from thermo_pacs.model.codes import PRIVATE, PRIVATE_NAME, PRIVATE_UID, Code
from thermo_pacs.model.exam import Exam
from thermo_pacs.model.examination import Examination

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
_SINGLE_FRAME = (SecondaryCaptureImageStorage, VLPhotographicImageStorage)
# The kinds of result, in the order of their series.
_SERIES = ("Summary", "Regions", "Measurements", "Report")
_FIRST_SERIES = 9001


def filing_header(dataset: Dataset) -> Dataset:
    """A copy of the patient, study and UIDs, in UTF-8, with the gaps and slips mended that highdicom would refuse."""
    header = Dataset()
    header.SpecificCharacterSet = UTF_8
    for keyword in (*_REQUIRED, *_OPTIONAL, *_UIDS):
        if keyword in dataset and not dataset[keyword].is_empty:
            header.add(deepcopy(dataset[keyword]))
        elif keyword in _REQUIRED:
            setattr(header, keyword, "")
    header.walk(_mend)
    return header


def _mend(parent: Dataset, element: DataElement) -> None:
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
        sex = str(element.value).upper()
        element.value = {"M": "M", "MALE": "M", "F": "F", "FEMALE": "F", "O": "O"}.get(sex, "")
    elif element.keyword == "SpecificCharacterSet":
        element.value = UTF_8


def concept(code: Code) -> hd.sr.CodedConcept:
    return hd.sr.CodedConcept(*code)


def encode(dataset: Dataset) -> bytes:
    if "PixelData" in dataset:
        dataset["PixelData"].VR = "OB"  # no result has more than 8 bits
    # Saying that it already is in its final encoding spares a walk through every sequence.
    dataset.set_original_encoding(False, True, convert_encodings(UTF_8))
    file = BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


@dataclass(frozen=True, eq=False)
class Source:
    dataset: Dataset
    exam: Exam
    examination: Examination
    frame: int = 1
    revision: int = 0

    @cached_property
    def header(self) -> Dataset:
        return filing_header(self.dataset)

    @property
    def frame_number(self) -> int | None:
        """None for a class of image that has no frames to number."""
        return None if self.exam.sop_class_uid in _SINGLE_FRAME else self.frame

    @cached_property
    def _digest(self) -> str:
        """Of all that results are made from, so that other content never reuses a UID."""
        examination = self.examination
        header = [(element.tag, str(element.value)) for element in self.header.iterall()]
        said = (__version__, self.revision, self.frame, header, self.exam.model_dump_json(), examination.findings)
        digest = hashlib.sha256(repr(said).encode())
        digest.update(np.ascontiguousarray(examination.thermogram.pixels))
        segmentation = examination.segmentation
        for region in (*(sole.region for sole in segmentation.soles.values()), segmentation.forehead):
            if region is not None:
                digest.update(repr(region.box).encode() + np.packbits(region.mask).tobytes())
        return digest.hexdigest()

    def uid(self, *purpose: str) -> str:
        return uid(self._digest, *purpose)

    def image_reference(self) -> Dataset:
        reference = Dataset()
        reference.ReferencedSOPClassUID = self.exam.sop_class_uid
        reference.ReferencedSOPInstanceUID = self.exam.instance_uid
        if self.frame_number:
            reference.ReferencedFrameNumber = self.frame_number
        return reference

    def series(self, kind: str) -> dict[str, Any]:
        """The arguments of highdicom's constructors that place a result in a series of its own."""
        refused = self.examination.findings.status == "refused"
        remarks = ["not analysed"] * refused + [f"revision {self.revision}"] * bool(self.revision)
        return {
            "series_instance_uid": self.uid(kind, "series"),
            "sop_instance_uid": self.uid(kind),
            "series_number": _FIRST_SERIES + self.revision * 10 + _SERIES.index(kind),
            "instance_number": 1,
            "series_description": ", ".join([f"Thermography {kind.lower()}", *remarks]),
            "transfer_syntax_uid": ExplicitVRLittleEndian,
        }

    def stamp(self, result: Dataset) -> None:
        """Gives a result its patient, study and equipment, and the picture's time in place of the clock's."""
        stamp(result, self.header, self.exam.taken)
        scheme = Dataset()
        scheme.CodingSchemeDesignator, scheme.CodingSchemeUID = PRIVATE, PRIVATE_UID
        scheme.CodingSchemeName = PRIVATE_NAME
        result.CodingSchemeIdentificationSequence = [scheme]


def stamp(result: Dataset, header: Dataset, when: datetime | None) -> None:
    for element in header:
        if element.keyword not in _UIDS[1:]:
            result.add(element)
    result.update(EQUIPMENT)
    clock = ("InstanceCreationDate", "InstanceCreationTime", "DateOfSecondaryCapture", "TimeOfSecondaryCapture")
    for keyword in (*clock, "ContributingEquipmentSequence"):
        result.pop(keyword, None)
    if when:
        result.ContentDate = result.SeriesDate = f"{when:%Y%m%d}"
        result.ContentTime = result.SeriesTime = f"{when:%H%M%S}"
        result.TimezoneOffsetFromUTC = f"{when:%z}"[:5]


def stand_in(header: Dataset, shape: tuple[int, ...]) -> Dataset:
    """The source as a plain one-frame image: highdicom cannot segment one frame of several without geometry."""
    image = Dataset()
    image.update(header)
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    image.add_new("SOPClassUID", "UI", SecondaryCaptureImageStorage)
    image.Rows, image.Columns = shape
    image.PatientOrientation = ""
    return image
