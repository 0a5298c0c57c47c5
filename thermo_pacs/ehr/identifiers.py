"""The names under which an EHR files an exam's results. They outlast a re-run, which therefore supersedes."""

import uuid

from thermo_pacs.model.codes import NAMESPACE
from thermo_pacs.model.exam import Exam


def identifier(*parts: str) -> uuid.UUID:
    return uuid.uuid5(NAMESPACE, repr(parts))


def result_identifier(exam: Exam, key: str) -> uuid.UUID:
    # With the patient, so that an image that is filed anew under another one never overwrites the first record.
    return identifier(exam.patient.issuer, exam.patient.id, exam.instance_uid, key)


def study_identifier(exam: Exam) -> uuid.UUID:
    return identifier(exam.patient.issuer, exam.patient.id, exam.study_uid)
