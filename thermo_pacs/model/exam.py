"""Whose thermogram it is, and where it sits in the PACS."""

from datetime import date

from pydantic import AwareDatetime

from thermo_pacs.model.findings import Frozen


class Patient(Frozen):
    id: str
    issuer: str = ""
    family_name: str = ""
    given_name: str = ""
    full_name: str = ""  # as DICOM spells it, with every component group
    birth_date: date | None = None
    sex: str = ""


class Exam(Frozen):
    patient: Patient
    study_uid: str
    series_uid: str
    instance_uid: str
    sop_class_uid: str
    accession_number: str = ""
    taken: AwareDatetime | None = None  # None where the image holds no date
