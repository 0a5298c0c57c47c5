"""The patients that a nurse can pick: those of the worklist and of the EHR. Nobody is typed in."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import date, datetime

from pydicom import Dataset

from thermo_pacs.dicom import worklist
from thermo_pacs.dicom.association import Peer
from thermo_pacs.dicom.read_exam import read_patient
from thermo_pacs.dicom.wrap import Order
from thermo_pacs.model import wording
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.exam import Patient
from thermo_pacs.service.config import Config
from thermo_pacs.service.config.console import Console
from thermo_pacs.service.console.accounts import digest
from thermo_pacs.service.destinations.fhir import FhirTransport, Json, escaped, ids_of, is_merged
from thermo_pacs.service.spelling import plain

Entry = tuple[Patient, Order]

MAX_FROM_EHR = 20
_SEXES = {"male": "M", "female": "F", "other": "O"}
_DICOM_ID = re.compile(r"[^\\\x00-\x1f]{1,64}")


def key_of(entry: Entry) -> str:
    """Of all that the nurse saw, so that an entry which has changed since cannot be picked."""
    return digest(repr(entry))


def namesakes(entries: list[Entry]) -> set[str]:
    """The IDs of the patients who share their name with another."""
    ids: dict[str, set[str]] = {}
    for patient, _ in entries:
        ids.setdefault(plain(patient.family_name + patient.given_name), set()).add(patient.id)
    return {patient_id for same in ids.values() if len(same) > 1 for patient_id in same}


class Directory:
    def __init__(self, config: Config, settings: Console) -> None:
        self._config, self._settings = config, settings
        self.worklist, self.ehr = settings.worklist, settings.ehr_among(config.destinations)

    def from_worklist(self, text: str = "") -> list[Entry]:
        """Today's orders in which each word of `text` occurs."""
        if not (source := self.worklist):
            return []
        calling_ae = source.calling_ae or self._config.listener.ae_title
        tls = source.tls.context() if source.tls else None
        peer = Peer(source.ae_title, source.host, source.port, calling_ae, tls, source.timeout_s)
        entries = worklist.scheduled(peer, datetime.now(self._config.timezone).date(), source.modalities)
        return _by_name([entry for entry in entries if _mentions(entry, text)])

    def from_ehr(self, text: str) -> list[Entry]:
        """The patient whose ID is `text`, or else those of this "Family" or "Family, Given"."""
        if not self.ehr or not text.strip(", "):
            return []
        destination, system = self.ehr
        family, _, given = (part.strip() for part in text.partition(","))
        names = {key: escaped(value) for key, value in (("family", family), ("given", given)) if value}
        with closing(FhirTransport(destination)) as ehr:
            records = ehr.with_id(system, text.strip()) or ehr.patients(**names, _count=str(MAX_FROM_EHR + 1))
        return _by_name([(patient, Order()) for record in records for patient in self._patients(record, system)])

    def chosen(self, source: str, patient_id: str, key: str) -> Entry:
        """Asks again: a browser's word is not taken for who a patient is."""
        entries = self.from_worklist() if source == "worklist" else self.from_ehr(patient_id)
        same_id = [entry for entry in entries if entry[0].id == patient_id]
        people = {(patient.issuer, patient.birth_date, plain(patient.family_name)) for patient, _ in same_id}
        if len(people) > len({issuer for issuer, _, _ in people}):
            raise InputError("Several patients have this ID. Have that corrected before a picture is filed.")
        if entry := next((entry for entry in same_id if key_of(entry) == key), None):
            return entry
        raise InputError("This patient's entry has changed or gone since the list was shown. Choose again.")

    def _patients(self, record: Json, system: str) -> Iterator[Patient]:
        if is_merged(record) or record.get("active") is False:
            return
        ranks = {"official": 0, "usual": 1, None: 2}
        name: Json = min(record.get("name") or [{}], key=lambda each: ranks.get(each.get("use"), 3))
        given = name.get("given") or [""]
        parts = (name.get("family") or name.get("text", ""), given[0], " ".join(given[1:]))
        dataset = Dataset()
        dataset.PatientName = "^".join(re.sub(r"[\\^=\x00-\x1f]", " ", part) for part in parts).rstrip("^")[:64]
        dataset.PatientSex = _SEXES.get(record.get("gender", ""), "")
        known: Json = {"issuer": self._settings.issuer_of_patient_id}
        with suppress(ValueError):  # FHIR allows a year alone
            known["birth_date"] = date.fromisoformat(record.get("birthDate", ""))
        for patient_id in filter(_DICOM_ID.fullmatch, ids_of(record, system)):
            yield read_patient(dataset).model_copy(update=known | {"id": patient_id})


def _mentions(entry: Entry, text: str) -> bool:
    patient, order = entry
    fields = [plain(field) for field in (wording.person(patient), patient.id, order.accession_number)]
    return all(any(plain(word) in field for field in fields) for word in text.split())


def _by_name(entries: list[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (plain(entry[0].family_name), plain(entry[0].given_name), entry[0].id))
