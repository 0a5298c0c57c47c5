"""The source image as its results see it: which frame was analysed, and the UIDs and series that they get."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pydicom import Dataset
from pydicom.uid import ExplicitVRLittleEndian, SecondaryCaptureImageStorage, VLPhotographicImageStorage

from thermo_pacs import __version__
from thermo_pacs.dicom.filing import filing, item, stamp
from thermo_pacs.dicom.identity import uid
from thermo_pacs.model.codes import PRIVATE, PRIVATE_NAME, PRIVATE_UID
from thermo_pacs.model.exam import Exam
from thermo_pacs.model.examination import Examination
from thermo_pacs.model.wording import outcome

_SINGLE_FRAME = (SecondaryCaptureImageStorage, VLPhotographicImageStorage)
# The kinds of result, in the order of their series.
_SERIES = ("Summary", "Regions", "Measurements", "Report")
_FIRST_SERIES = 9001


@dataclass(frozen=True, eq=False)
class Source:
    dataset: Dataset
    exam: Exam
    examination: Examination
    frame: int = 1
    revision: int = 0

    @cached_property
    def _shared(self) -> Dataset:
        scheme = item(CodingSchemeDesignator=PRIVATE, CodingSchemeUID=PRIVATE_UID, CodingSchemeName=PRIVATE_NAME)
        shared = filing(self.dataset, self.exam.taken)
        shared.CodingSchemeIdentificationSequence = [scheme]
        return shared

    @property
    def frame_number(self) -> int | None:
        """None for an image that has no frames to number."""
        numbered = "NumberOfFrames" in self.dataset and self.exam.sop_class_uid not in _SINGLE_FRAME
        return self.frame if numbered or self.frame > 1 else None

    @cached_property
    def _digest(self) -> str:
        """Of all that results are made from, so that other content never reuses a UID."""
        examination = self.examination
        header = [(element.tag, str(element.value)) for element in self._shared.iterall() if element.VR != "SQ"]
        said = (__version__, self.revision, self.frame, header, self.exam.model_dump_json(), examination.findings)
        digest = hashlib.sha256(repr(said).encode())
        digest.update(np.ascontiguousarray(examination.thermogram.pixels).data)
        segmentation = examination.segmentation
        for region in (*(sole.region for sole in segmentation.soles.values()), segmentation.forehead):
            if region is not None:
                digest.update(repr(region.box).encode() + np.packbits(region.mask).tobytes())
        return digest.hexdigest()

    def uid(self, *purpose: str) -> str:
        return uid(self._digest, *purpose)

    def image_reference(self) -> Dataset:
        reference = item(ReferencedSOPClassUID=self.exam.sop_class_uid, ReferencedSOPInstanceUID=self.exam.instance_uid)
        if self.frame_number:
            reference.ReferencedFrameNumber = self.frame_number
        return reference

    def series(self, kind: str) -> dict[str, Any]:
        """The arguments of highdicom's constructors that place a result in a series of its own."""
        revision = f", revision {self.revision}" if self.revision else ""
        return {
            "series_instance_uid": self.uid(kind, "series"),
            "sop_instance_uid": self.uid(kind),
            "series_number": _FIRST_SERIES + self.revision * 10 + _SERIES.index(kind),
            "instance_number": 1,
            "series_description": f"{kind}: {outcome(self.examination.findings).meaning.lower()}{revision}",
            "transfer_syntax_uid": ExplicitVRLittleEndian,
        }

    def stamp(self, result: Dataset) -> None:
        stamp(result, self._shared)
