"""Whose image a data set is, and when it was taken."""

from contextlib import suppress
from datetime import date, datetime, tzinfo

from pydicom import Dataset
from pydicom.multival import MultiValue
from pydicom.valuerep import DA, DT, PersonName

from thermo_pacs.cameras.limits import decoding
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.exam import Exam, Patient

_UIDS = {
    "study_uid": "StudyInstanceUID",
    "series_uid": "SeriesInstanceUID",
    "instance_uid": "SOPInstanceUID",
    "sop_class_uid": "SOPClassUID",
}


def text(dataset: Dataset, keyword: str) -> str:
    """Several values come as DICOM writes them, with a backslash between."""
    with decoding(f"The attribute {keyword}", quote=False):
        value = dataset.get(keyword) or ""
        return "\\".join(map(str, value if isinstance(value, MultiValue) else [value])).strip()


def read_exam(dataset: Dataset, timezone: tzinfo | None = None) -> Exam:
    """A time without an offset of its own is taken to be in `timezone`, by default this machine's."""
    if missing := [keyword for keyword in _UIDS.values() if not text(dataset, keyword)]:
        raise InputError(f"The data set has no {' or '.join(missing)}, so no result can be filed with it.")
    if several := [keyword for keyword in _UIDS.values() if "\\" in text(dataset, keyword)]:
        raise InputError(f"The data set has more than one {several[0]}, so no result can be filed with it.")
    taken = read_taken(dataset)
    if taken and not taken.tzinfo:
        taken = taken.replace(tzinfo=timezone) if timezone else taken.astimezone()
    return Exam(
        patient=read_patient(dataset),
        accession_number=text(dataset, "AccessionNumber"),
        taken=taken,
        **{field: text(dataset, keyword) for field, keyword in _UIDS.items()},
    )


def read_patient(dataset: Dataset) -> Patient:
    name = text(dataset, "PatientName")
    # A Japanese name may come in its ideographic group alone.
    spelled = PersonName(next(filter(None, name.split("=")), ""))
    return Patient(
        id=text(dataset, "PatientID"),
        issuer=text(dataset, "IssuerOfPatientID"),
        family_name=spelled.family_name,
        given_name=spelled.given_name,
        full_name=name,
        birth_date=_birth_date(text(dataset, "PatientBirthDate")),
        sex=text(dataset, "PatientSex").upper(),
    )


def read_taken(dataset: Dataset) -> datetime | None:
    """The most exact of the image's times; naive unless the data set gives an offset."""
    stamps = [text(dataset, "AcquisitionDateTime")]
    for level in ("Acquisition", "Content", "Series", "Study"):
        if day := text(dataset, f"{level}Date").replace(".", "").replace("-", ""):
            stamps += [day + text(dataset, f"{level}Time").replace(":", ""), day]
    for stamp in stamps:
        with suppress(ValueError):
            if len(stamp) >= 8 and (parsed := DT(stamp)) and 1900 < parsed.year < 9999:
                return datetime.combine(parsed.date(), parsed.time(), parsed.tzinfo or _offset(dataset))
    return None


def _offset(dataset: Dataset) -> tzinfo | None:
    with suppress(ValueError):
        return datetime.strptime(text(dataset, "TimezoneOffsetFromUTC"), "%z").tzinfo
    return None


def _birth_date(stamp: str) -> date | None:
    with suppress(ValueError):
        if parsed := DA(stamp.replace("-", "")):
            return date(parsed.year, parsed.month, parsed.day)
    return None
