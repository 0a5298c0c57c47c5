"""An uploaded file as a DICOM thermogram of the chosen patient. `wrap_upload` runs in a worker process."""

import hashlib
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from pathlib import PurePath

from pydicom import Dataset

from thermo_pacs.cameras.clock import clock_fault, in_future
from thermo_pacs.cameras.limits import decoding
from thermo_pacs.dicom.identity import is_ours, uid
from thermo_pacs.dicom.read_exam import read_exam, read_patient
from thermo_pacs.dicom.read_file import looks_like_dicom, read_bytes
from thermo_pacs.dicom.wrap import Order, add_patient, file_content, study_uid, wrap
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.exam import Patient
from thermo_pacs.service.console.conditions import Conditions
from thermo_pacs.service.spelling import plain

DATED_BY = "The file holds no time of capture, so the exam is dated by {}."
_PIXELS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")


@dataclass(frozen=True)
class Wrapped:
    source: bytes
    pixels_hash: str
    made: datetime  # when the picture was made, as far as anything tells


def wrap_upload(
    content: bytes, file_name: str, patient: Patient, order: Order, conditions: Conditions, timezone: tzinfo | None
) -> Wrapped:
    if looks_like_dicom(content):
        return _from_dicom(content, patient, order, conditions, timezone)
    from thermo_pacs.cameras.files import read_camera_bytes

    shot = read_camera_bytes(content, PurePath(file_name).stem, conditions.reading)
    if conditions.side and shot.laterality not in (None, conditions.side):
        raise InputError(f"The file's name says that this is the {shot.laterality} foot, but the form does not.")
    notes = conditions.notes()
    if stated := conditions.taken or shot.taken:
        made = taken = _believed(stated, bool(conditions.taken), timezone)
    else:
        # Dated by its upload, last month's file would pass for the patient's latest exam.
        now, made = datetime.now().astimezone(timezone), _saved(conditions, timezone)
        by_saving = conditions.saved and made < now and not clock_fault(made)
        taken = (made if by_saving else now).replace(microsecond=0)
        notes.append(DATED_BY.format("when the file was saved" if by_saving else "its upload"))
    shot = replace(shot, taken=taken, notes=(*notes, *shot.notes), laterality=conditions.side or shot.laterality)
    return Wrapped(file_content(wrap(shot, patient, order)), hashlib.sha256(shot.pixels.tobytes()).hexdigest(), made)


def _believed(taken: datetime, typed: bool, timezone: tzinfo | None) -> datetime:
    if not taken.tzinfo:
        taken = taken.replace(tzinfo=timezone) if timezone else taken.astimezone()
    if typed and in_future(taken):
        raise InputError("Taken at: this time lies in the future.")
    if not typed and (fault := clock_fault(taken)):
        raise InputError(f"{fault}. Give the real time under “Taken at”.")
    return taken


def _saved(conditions: Conditions, timezone: tzinfo | None) -> datetime:
    return (conditions.saved or datetime.now()).astimezone(timezone)


def _from_dicom(
    content: bytes, patient: Patient, order: Order, conditions: Conditions, timezone: tzinfo | None
) -> Wrapped:
    """It keeps its attributes and UIDs, so that routes know its camera and an archive that has it keeps one copy."""
    dataset = read_bytes(content)
    if is_ours(dataset):
        raise InputError("This file is one of the results. Choose the thermogram itself.")
    if conditions.filled:
        fields = " and ".join(f"“{label}”" for label in conditions.filled)
        raise InputError(f"A DICOM file is filed as it is. Leave {fields} empty, and choose the file again.")
    named = read_patient(dataset)
    if difference := _difference(named, patient):
        raise InputError(f"This DICOM file is another patient's: it states another {difference}.")
    with decoding("The DICOM file"):
        pixels = next((dataset[key].value for key in _PIXELS if key in dataset), None)
        pixels_hash = hashlib.sha256(pixels or content).hexdigest()
        if not named.id:
            _assign(dataset, patient, order, pixels_hash)
            content = file_content(dataset)
    return Wrapped(content, pixels_hash, read_exam(dataset, timezone).taken or _saved(conditions, timezone))


def _difference(named: Patient, chosen: Patient) -> str | None:
    """Names change and are misspelt, so they count only where no ID and birth date confirm each other."""
    confirmed = named.id and named.birth_date and chosen.birth_date
    pairs = {
        "patient ID": (named.id, chosen.id),
        "issuer of the ID": (named.issuer, chosen.issuer),
        "birth date": (named.birth_date, chosen.birth_date),
        "family name": ("" if confirmed else plain(named.family_name), plain(chosen.family_name)),
    }
    return next((what for what, (one, other) in pairs.items() if one and other and one != other), None)


def _assign(dataset: Dataset, patient: Patient, order: Order, pixels_hash: str) -> None:
    """A file that names nobody becomes a new instance, in the order's study."""
    dataset.decode()
    dataset.SpecificCharacterSet = "ISO_IR 192"
    add_patient(dataset, patient)
    dataset.AccessionNumber = order.accession_number
    dataset.StudyInstanceUID = study_uid(patient, order, pixels_hash)
    dataset.SeriesInstanceUID = uid("uploaded series", dataset.StudyInstanceUID, pixels_hash)
    dataset.SOPInstanceUID = uid("uploaded instance", dataset.StudyInstanceUID, pixels_hash)
