"""The source image as its results see it: which frame was analysed, and the UIDs and series that they get."""

import hashlib
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np
from pydicom import Dataset, uid

from thermo_pacs import __version__
from thermo_pacs.dicom import identity
from thermo_pacs.dicom.results.encoded import Item, file, item
from thermo_pacs.dicom.results.filing import filing, series
from thermo_pacs.dicom.results.references import Reference
from thermo_pacs.model.codes import PRIVATE, PRIVATE_NAME, PRIVATE_UID
from thermo_pacs.model.exam import Exam
from thermo_pacs.model.examination import Examination
from thermo_pacs.model.wording import outcome

_SINGLE_FRAME = (uid.SecondaryCaptureImageStorage, uid.VLPhotographicImageStorage)
_SERIES_A_REVISION = 10


class Kind(Enum):
    SUMMARY = uid.SecondaryCaptureImageStorage, "OT", 9001
    REGIONS = uid.SegmentationStorage, "SEG", 9002
    MEASUREMENTS = uid.Comprehensive3DSRStorage, "SR", 9003
    REPORT = uid.EncapsulatedPDFStorage, "DOC", 9004

    def __init__(self, sop_class_uid: str, modality: str, series_number: int) -> None:
        self.sop_class_uid, self.modality, self.series_number = sop_class_uid, modality, series_number
        self.title = self.name.capitalize()


@dataclass(frozen=True, eq=False)
class Source:
    dataset: Dataset
    exam: Exam
    examination: Examination
    frame: int = 1
    revision: int = 0

    @property
    def image(self) -> Reference:
        return Reference.to(self.exam)

    @cached_property
    def analysed_frame(self) -> Item:
        """A reference to the image and, if that has frames to number, to the frame."""
        numbered = "NumberOfFrames" in self.dataset and self.exam.sop_class_uid not in _SINGLE_FRAME
        return self.image.item | item(ReferencedFrameNumber=self.frame if numbered or self.frame > 1 else None)

    def uid(self, *purpose: str) -> str:
        return identity.uid(self._digest, *purpose)

    def result(self, kind: Kind) -> Reference:
        return Reference(self.uid(kind.title, "series"), kind.sop_class_uid, self.uid(kind.title))

    def file(self, kind: Kind, content: Item) -> bytes:
        """The result, in a series of its own in the source's study."""
        result = self.result(kind)
        revision = f", revision {self.revision}" if self.revision else ""
        description = f"{kind.title}: {outcome(self.examination.findings).meaning.lower()}{revision}"
        number = kind.series_number + self.revision * _SERIES_A_REVISION
        place = series(self.exam, kind.modality, result.series_uid, number, description)
        return file(result.sop_class_uid, result.instance_uid, self._shared | place | content)

    @cached_property
    def _shared(self) -> Item:
        scheme = item(CodingSchemeDesignator=PRIVATE, CodingSchemeUID=PRIVATE_UID, CodingSchemeName=PRIVATE_NAME)
        return filing(self.dataset, self.exam) | item(CodingSchemeIdentificationSequence=[scheme])

    @cached_property
    def _digest(self) -> str:
        """Of all that results are made from, so that other content never reuses a UID."""
        examination = self.examination
        said = (self.exam.model_dump_json(), examination.findings.model_dump_json())
        digest = hashlib.sha256(repr((__version__, self.revision, self.frame, self._shared, said)).encode())
        digest.update(np.ascontiguousarray(examination.thermogram.pixels).data)
        segmentation = examination.segmentation
        for region in (*(sole.region for sole in segmentation.soles.values()), segmentation.forehead):
            if region is not None:
                digest.update(repr(region.box).encode() + np.packbits(region.mask).tobytes())
        return digest.hexdigest()
