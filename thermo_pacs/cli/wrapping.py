"""The steps of `thermo-pacs wrap`, between its flags and the DICOM layer."""

from __future__ import annotations

import re
import ssl
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from pydicom import Dataset, config
from pydicom.valuerep import validate_value

from thermo_pacs.batch.output import output_names, write_private
from thermo_pacs.cameras.files import read_camera_bytes
from thermo_pacs.cameras.limits import file_bytes
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.cli.reading import tell, tell_skipped
from thermo_pacs.dicom.photos import photo_in
from thermo_pacs.dicom.read_exam import read_patient
from thermo_pacs.dicom.read_file import looks_like_dicom
from thermo_pacs.dicom.sources import find_files
from thermo_pacs.dicom.wrap import Order, file_content
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.exam import Patient
from thermo_pacs.model.thermogram import Thermogram

if TYPE_CHECKING:  # pynetdicom loads only where a peer is named
    from thermo_pacs.dicom.association import Peer

MAX_VISIT_FILES = 500


def _check(flag: str, vr: str, value: str) -> None:
    if "\\" in value or not value.replace("\u3000", " ").isprintable():
        raise InputError(f"{flag} must hold no backslash and no control character.")
    try:
        validate_value(vr, value, config.RAISE)
    except ValueError:
        limits = {"SH": "at most 16 characters", "AE": "at most 16 plain characters", "UI": "digits and dots"}
        raise InputError(f"{flag} must be {limits.get(vr, 'at most 64 characters')}.") from None


def tls_context(authority: Path | None, certificate: Path | None, key: Path | None) -> ssl.SSLContext | None:
    if not (authority or certificate or key):
        return None
    try:
        context = ssl.create_default_context(cafile=authority)
        if certificate or key:
            context.load_cert_chain(certificate or "", key)
    except OSError as error:
        raise InputError(f"--tls-ca, --tls-cert or --tls-key cannot be loaded: {error}") from None
    return context


def peer(address: str | None, calling_ae: str, tls: ssl.SSLContext | None) -> Peer | None:
    if address is None:
        return None
    from thermo_pacs.dicom.association import Peer

    parts = re.fullmatch(r"(\S.*)@\[?([\w.:-]+?)\]?:(\d{1,5})", address)
    if not parts or int(parts[3]) > 65535:
        raise InputError(f"{address!r} is no DICOM address. Write it as AE@HOST:PORT, such as PACS@127.0.0.1:4242.")
    for title in (parts[1], calling_ae):
        _check("An AE title", "AE", title)
    return Peer(parts[1], parts[2], int(parts[3]), calling_ae, tls)


def typed_patient(patient_id: str, issuer: str, name: str, born: datetime | None, sex: str) -> Patient:
    if "^" not in name:
        name = re.sub(r"\s*,\s*", "^", name, count=1)
    for flag, vr, value in (
        ("--patient-id", "LO", patient_id),
        ("--issuer", "LO", issuer),
        ("--patient-name", "PN", name),
    ):
        _check(flag, vr, value)
    if sex.upper() not in ("", "M", "F", "O"):
        raise InputError("--sex must be M, F or O.")
    if born and born.date() > date.today():
        raise InputError("--birth-date lies in the future.")
    typed = Dataset()
    typed.PatientID, typed.IssuerOfPatientID = patient_id, issuer
    typed.PatientName, typed.PatientSex = name, sex.upper()
    return read_patient(typed).model_copy(update={"birth_date": born and born.date()})


def identify(typed: Patient, order: Order, worklist: Peer | None) -> tuple[Patient, Order]:
    """The worklist's patient and order where there is one; flags fill its gaps, and must not contradict it."""
    _check("--accession", "SH", order.accession_number)
    _check("--study-uid", "UI", order.study_uid)
    if not typed.id and not (worklist and order.accession_number):
        raise InputError("Name the patient, with --patient-id, or with --worklist and --accession.")
    if worklist is None:
        return typed, order
    from thermo_pacs.dicom.worklist import look_up

    listed, ordered = look_up(worklist, order.accession_number, typed.id)
    for flag, ours, theirs in (
        ("--issuer", typed.issuer, listed.issuer),
        ("--patient-name", typed.family_name.casefold(), listed.family_name.casefold()),
        ("--patient-name", typed.given_name.casefold(), listed.given_name.casefold()),
        ("--birth-date", typed.birth_date, listed.birth_date),
        ("--sex", typed.sex, listed.sex),
        ("--study-uid", order.study_uid, ordered.study_uid),
    ):
        if ours and theirs and ours != theirs:
            raise InputError(f"{flag} contradicts the worklist's order. Check that it is the right patient's.")
    patient = typed.model_copy(update={field: value for field, value in listed if value})
    return patient, replace(ordered, study_uid=ordered.study_uid or order.study_uid)


def read_shots(inputs: list[Path], options: ReadOptions, side: Side | None) -> tuple[dict[Path, Thermogram], bool]:
    """The files that can be read, and whether that is all of them."""
    paths, others = find_files(inputs)
    tell_skipped(others)
    if len(paths) > MAX_VISIT_FILES:
        raise InputError(f"{len(paths):,} files are more than one visit, whose limit is {MAX_VISIT_FILES}.")
    shots, complete = {}, True
    for path in paths:
        try:
            data = file_bytes(path)
            if looks_like_dicom(data):
                if path not in inputs:  # most often our own output of an earlier run
                    tell(f"{path}: skipped, as it is DICOM already.")
                    continue
                raise InputError("The file is DICOM already.")
            shot = read_camera_bytes(data, path.stem, options)
            if side and shot.laterality not in (None, side):
                raise InputError(f"The file's name says that this is the {shot.laterality} foot, but --side does not.")
            shots[path] = replace(shot, laterality=side or shot.laterality)
        except InputError as error:
            if len(paths) == 1:
                raise InputError(f"{path}: {error}") from None
            tell(f"{path}: not wrapped. {error}")
            complete = False
    if not shots:
        raise InputError("There is no camera file to wrap.")
    return shots, complete


def tell_notes(shots: Mapping[Path, Thermogram]) -> None:
    for note in dict.fromkeys(note for shot in shots.values() for note in shot.notes):
        tell(note)
    if any(shot.taken is None for shot in shots.values()):
        tell("A file with no capture time stays undated, and is left out of trends. To date it, give --taken.")


def photos(datasets: Mapping[Path, Dataset]) -> dict[Path, Dataset]:
    found = {}
    for path, dataset in datasets.items():
        if photo := photo_in(path, dataset):
            found[path] = photo
        else:
            tell(f"{path}: the file holds no visible photo.")
    return found


def write(datasets: Mapping[Path, Dataset], output: Path, as_folder: bool) -> None:
    for source, dataset in datasets.items():
        target = _free_name(output, source, dataset) if as_folder else output
        if target.exists() and target.samefile(source):
            raise InputError("The output would replace the camera's file. Give -o another name.")
        target.parent.mkdir(parents=True, exist_ok=True)
        write_private(target, file_content(dataset))
        print(target)


def _free_name(folder: Path, source: Path, dataset: Dataset) -> Path:
    """Cameras reuse their file names, so a file that holds another instance is left alone."""
    instance = f"{dataset.SOPInstanceUID}".encode()
    targets = (folder / f"{name}.dcm" for name in output_names(source))
    return next(target for target in targets if not target.exists() or instance in target.read_bytes()[:1024])


def send(datasets: list[Dataset], archive: Peer) -> None:
    from thermo_pacs.dicom.association import store

    store(datasets, **vars(archive))
    print(f"Sent {len(datasets)} to {archive.ae_title}.")
