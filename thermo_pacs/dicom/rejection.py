"""Rejection notes of IHE's Imaging Object Change Management: a key object selection that takes instances back."""

from collections.abc import Iterable

from pydicom import Dataset
from pydicom.uid import KeyObjectSelectionDocumentStorage

from thermo_pacs.dicom.identity import uid
from thermo_pacs.dicom.read_exam import read_exam
from thermo_pacs.dicom.results import sr_items as items
from thermo_pacs.dicom.results.encoded import file
from thermo_pacs.dicom.results.filing import filing, series
from thermo_pacs.dicom.results.references import Reference, evidence
from thermo_pacs.model.codes import Code

QUALITY = Code("113001", "DCM", "Rejected for Quality Reasons")
PATIENT_SAFETY = Code("113037", "DCM", "Rejected for Patient Safety Reasons")
WRONG_WORKLIST_ENTRY = Code("113038", "DCM", "Incorrect Modality Worklist Entry")
# The profile's fourth title, an expired retention period, does not say that anything was wrong.
_TAKEN_BACK = {(title.value, title.scheme) for title in (QUALITY, PATIENT_SAFETY, WRONG_WORKLIST_ENTRY)}
_SERIES_NUMBER = 9000


def rejection_note(datasets: Iterable[Dataset], title: Code = PATIENT_SAFETY) -> bytes:
    """For instances of one study; their headers are enough. The same instances give the same UID."""
    instances = [dataset for _, dataset in sorted({dataset.SOPInstanceUID: dataset for dataset in datasets}.items())]
    exams = [read_exam(instance) for instance in instances]
    if len({exam.study_uid for exam in exams}) != 1:
        raise ValueError("A rejection note takes back instances of exactly one study.")
    first, references = exams[0], [Reference.to(exam) for exam in exams]
    named = [
        items.instance(reference.item, "IMAGE" if "Rows" in instance else "COMPOSITE")
        for reference, instance in zip(references, instances, strict=True)
    ]
    root = items.container(title, [*items.observer(), *named], "2010", relationship=None, continuity="CONTINUOUS")
    identity = (title.value, *(exam.instance_uid for exam in exams))
    place = series(first, "KO", uid("rejection series", *identity), _SERIES_NUMBER, "Rejection note")
    note = filing(instances[0], first) | place | root | evidence(first.study_uid, references)
    return file(KeyObjectSelectionDocumentStorage, uid("rejection", *identity), note)


def rejected_uids(dataset: Dataset) -> list[str]:
    """The instances that a rejection note takes back as wrong. Empty for anything else."""
    titles = dataset.get("ConceptNameCodeSequence") or []
    if dataset.get("SOPClassUID") != KeyObjectSelectionDocumentStorage or not any(
        (title.get("CodeValue"), title.get("CodingSchemeDesignator")) in _TAKEN_BACK for title in titles
    ):
        return []
    uids = (
        reference.get("ReferencedSOPInstanceUID")
        for item in dataset.get("ContentSequence") or []
        for reference in item.get("ReferencedSOPSequence") or []
    )
    return list(dict.fromkeys(str(instance_uid) for instance_uid in uids if instance_uid))
