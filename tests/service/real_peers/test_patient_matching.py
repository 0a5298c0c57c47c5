"""Results are charted only under a patient whom the EHR confirms."""

from datetime import date

import pytest

from tests.service.real_peers.support import OTHER_SYSTEM, charted, register
from tests.support.service import SYSTEM, progress, reasons, thermogram


@pytest.mark.parametrize(
    ("differences", "reason"),
    [
        ({"id": "NOBODY"}, "No patient has this ID"),
        ({"id": ""}, "no patient ID"),
        ({"birth_date": date(1960, 1, 2)}, "birth date differs"),
        ({"birth_date": None, "family_name": "Dummy"}, "family name differs"),
        ({"birth_date": None, "family_name": ""}, "neither a birth date nor a family name"),
        ({"issuer": "SOUTH"}, "not listed in issuers"),
        ({"issuer": "NORTH"}, f"No patient has this ID in {OTHER_SYSTEM}"),
    ],
)
def test_a_doubtful_patient_is_held_with_the_reason(service, ehr, patient, differences, reason):
    before = len(ehr.search("Patient"))
    job = service.process(thermogram(patient.model_copy(update=differences)))
    assert (job["status"], progress(job, "ehr"), progress(job, "pacs")["seg"]) == ("held", {"fhir": "held"}, "sent")
    assert reason in reasons(job)
    assert not charted(ehr, patient)
    assert len(ehr.search("Patient")) == before


def test_two_patients_with_one_id_are_held_and_an_id_is_never_a_query(service, ehr, patient):
    listed = patient.model_copy(update={"id": f"NOBODY,{SYSTEM}|{patient.id}"[:64]})
    assert "No patient" in reasons(service.process(thermogram(listed)))
    assert "Several patients" in reasons(service.process(thermogram(register(ehr, patient.id))))


def test_an_issuer_picks_its_system_and_a_family_name_stands_in_for_a_birth_date(service, ehr):
    patient = register(ehr, "NORTH-1", OTHER_SYSTEM, issuer="NORTH", birth_date=None, family_name="PHÄNTOM")
    assert service.process(thermogram(patient))["status"] == "done"
    assert charted(ehr, patient, system=OTHER_SYSTEM)


def test_a_held_delivery_goes_once_the_patient_is_registered_and_it_is_retried(service, ehr):
    source = thermogram()
    job = service.process(source)
    patient = register(ehr, source.PatientID)
    assert service.command("jobs", "retry", job["id"]).returncode == 0
    assert service.settled(source)["status"] == "done"
    assert len(charted(ehr, patient, "DiagnosticReport")) == 1
