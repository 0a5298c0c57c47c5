"""What these tests send, and how they read the PACS and the EHR."""

import subprocess

from tests.support import needs
from tests.support.scripted import KINDS
from tests.support.service import BORN, SYSTEM, as_file
from thermo_pacs.model.exam import Patient

ALL_FIVE = ["pdf", "seg", "source", "sr", "summary"]
OTHER_SYSTEM = "urn:oid:2.25.2"


def register(ehr, patient_id, system=SYSTEM, **differences):
    ehr.add_patient(patient_id, system, birth_date=str(BORN))
    return Patient(id=patient_id, family_name="Phantom", birth_date=BORN).model_copy(update=differences)


def charted(ehr, patient, kind="Observation", system=SYSTEM):
    (record,) = ehr.search("Patient", identifier=f"{system}|{patient.id}")
    return ehr.search(kind, subject=f"Patient/{record['id']}")


def study(pacs, source):
    return {KINDS[each.SOPClassUID]: each for each in pacs.datasets(source.StudyInstanceUID)}


def storescu(service, dataset, folder, *options):
    (folder / "sent.dcm").write_bytes(as_file(dataset))
    address = ["-aec", "THERMO_PACS", "127.0.0.1", str(service.port)]
    subprocess.run([needs.program("storescu"), "--required", *options, *address, folder / "sent.dcm"], check=True)
    return service.settled(dataset)


def newest(path):
    return path.stat().st_mtime_ns
