"""How one instance names others."""

from collections.abc import Iterable
from typing import NamedTuple

from thermo_pacs.dicom.results.encoded import Item, item
from thermo_pacs.model.exam import Exam


class Reference(NamedTuple):
    series_uid: str
    sop_class_uid: str
    instance_uid: str

    @classmethod
    def to(cls, exam: Exam) -> "Reference":
        return cls(exam.series_uid, exam.sop_class_uid, exam.instance_uid)

    @property
    def item(self) -> Item:
        return item(ReferencedSOPClassUID=self.sop_class_uid, ReferencedSOPInstanceUID=self.instance_uid)


def evidence(study_uid: str, references: Iterable[Reference]) -> Item:
    """The list, by study and series, of all that a structured document points at."""
    by_series: dict[str, list[Item]] = {}
    for reference in references:
        by_series.setdefault(reference.series_uid, []).append(reference.item)
    series = [item(SeriesInstanceUID=uid, ReferencedSOPSequence=instances) for uid, instances in by_series.items()]
    study = item(StudyInstanceUID=study_uid, ReferencedSeriesSequence=series)
    return item(CurrentRequestedProcedureEvidenceSequence=[study], ReferencedPerformedProcedureStepSequence=[])
