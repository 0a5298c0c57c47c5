"""Taking an exam back, and what follows for the later ones."""

from collections import Counter

from tests.service.real_peers.support import ALL_FIVE, charted, study
from tests.support.results import sr_texts
from tests.support.scripted import kinds
from tests.support.service import thermogram
from thermo_pacs.dicom.read import read_bytes
from thermo_pacs.dicom.rejection import rejected_uids, rejection_note
from thermo_pacs.model.anatomy import Side
from thermo_pacs.service import actions


def test_a_withdrawal_takes_everything_back_and_is_audited(service, pacs, ehr, patient):
    job = service.process(source := thermogram(patient, hot_spot=Side.LEFT))
    sent, count = pacs.instance_ids(source.StudyInstanceUID), len(charted(ehr, patient))
    assert service.command("jobs", "withdraw", job["id"], "--reason", "Wrong patient").returncode == 0
    job = service.settled(source)
    assert job["status"] == "withdrawn"
    assert len(rejected_uids(study(pacs, source)["withdrawal"])) == len(sent) == 5
    assert [each["status"] for each in charted(ehr, patient)] == ["entered-in-error"] * count
    assert [each["status"] for each in charted(ehr, patient, "DiagnosticReport")] == ["entered-in-error"]
    assert ("withdrawn", "Wrong patient") in [(entry["action"], entry["detail"]) for entry in job["audit"]]
    assert service.process(source)["status"] == "withdrawn"
    assert "was withdrawn" in service.command("jobs", "rerun", job["id"]).stderr


def test_a_study_stands_in_the_ehr_until_its_last_image_is_withdrawn(service, ehr, patient):
    first = thermogram(patient)
    sources = [first, thermogram(patient, StudyInstanceUID=first.StudyInstanceUID)]
    jobs = [service.process(source) for source in sources]
    for source, job, status in zip(sources, jobs, ("available", "entered-in-error"), strict=True):
        actions.withdraw(service.store, job["id"], "test")
        service.settled(source)
        assert [each["status"] for each in charted(ehr, patient, "ImagingStudy")] == [status]


def test_a_rejection_note_withdraws_its_source_even_if_it_comes_first(service, pacs, ehr, patient):
    source, late = thermogram(patient), thermogram(patient)
    service.process(source, calling_ae="PACS")
    for named in (source, late):
        note = read_bytes(rejection_note([named]))
        note.ManufacturerModelName = "Another PACS"
        service.send(note, calling_ae="PACS")
    assert service.settled(source)["status"] == service.process(late)["status"] == "withdrawn"
    assert source.SOPInstanceUID not in rejected_uids(study(pacs, source)["withdrawal"])
    assert not study(pacs, late)
    assert {each["status"] for each in charted(ehr, patient)} == {"entered-in-error"}


def test_comparisons_follow_exams_that_come_late_or_are_withdrawn(service, pacs, ehr, patient):
    def course(revision):
        service.settled(latest, revision)
        (report,) = (each for each in charted(ehr, patient, "DiagnosticReport") if "03-20" in each["effectiveDateTime"])
        stored = pacs.datasets(latest.StudyInstanceUID)
        rejected = {uid for each in stored for uid in rejected_uids(each)}
        standing = [each for each in stored if each.SOPInstanceUID not in rejected]
        assert Counter(kinds(standing)) == Counter(ALL_FIVE + ["withdrawal"] * revision)
        (sr,) = (each for each in standing if each.Modality == "SR")
        assert set(report["conclusion"].splitlines()) <= set(sr_texts(sr))
        return report["conclusion"].lower()

    service.process(thermogram(patient, day=1))
    service.send(latest := thermogram(patient, day=20, hot_spot=Side.LEFT))
    assert "new" in course(0)
    service.process(late := thermogram(patient, day=10, hot_spot=Side.LEFT))
    assert "persistent" in course(1)
    for unrelated in (thermogram(patient, day=21), thermogram(patient.model_copy(update={"issuer": "NORTH"}), day=15)):
        service.process(unrelated)
    assert service.job(latest)["revision"] == 1
    service.command("jobs", "withdraw", late.SOPInstanceUID)
    assert "persistent" not in course(2)
