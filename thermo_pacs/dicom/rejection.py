"""Rejection notes of IHE's Imaging Object Change Management: a key object selection that takes instances back."""

from collections.abc import Iterable

import highdicom as hd
from pydicom import Dataset
from pydicom.uid import KeyObjectSelectionDocumentStorage

from thermo_pacs.dicom.filing import concept, filing, stamp, stand_in
from thermo_pacs.dicom.identity import uid
from thermo_pacs.dicom.read_exam import read_exam
from thermo_pacs.dicom.sr_items import observer
from thermo_pacs.model.codes import Code

QUALITY = Code("113001", "DCM", "Rejected for Quality Reasons")
PATIENT_SAFETY = Code("113037", "DCM", "Rejected for Patient Safety Reasons")
WRONG_WORKLIST_ENTRY = Code("113038", "DCM", "Incorrect Modality Worklist Entry")
# The profile's fourth title, an expired retention period, does not say that anything was wrong.
_TAKEN_BACK = {(title.value, title.scheme) for title in (QUALITY, PATIENT_SAFETY, WRONG_WORKLIST_ENTRY)}
_SERIES_NUMBER = 9000


def rejection_note(datasets: Iterable[Dataset], title: Code = PATIENT_SAFETY) -> Dataset:
    """For instances of one study; their headers are enough. The same instances give the same UID."""
    rejected = sorted({dataset.SOPInstanceUID: dataset for dataset in datasets}.items())
    instances = [dataset for _, dataset in rejected]
    if len({dataset.StudyInstanceUID for dataset in instances}) != 1:
        raise ValueError("A rejection note takes back instances of exactly one study.")
    identity = (title.value, *(str(instance_uid) for instance_uid, _ in rejected))
    note = hd.ko.KeyObjectSelectionDocument(
        [stand_in(instance) for instance in instances],
        hd.ko.KeyObjectSelection(concept(title), instances, observer_device_context=observer()),
        series_instance_uid=uid("rejection series", *identity),
        series_number=_SERIES_NUMBER,
        sop_instance_uid=uid("rejection", *identity),
        instance_number=1,
        series_description="Rejection note",
    )
    stamp(note, filing(instances[0], read_exam(instances[0]).taken))
    return note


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
