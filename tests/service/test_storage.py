"""Retention and backup."""

import shutil

import pytest
import sqlalchemy as sa

from tests.support.scripted import ScriptedEhr, ScriptedMllp, ScriptedPacs, kinds
from tests.support.service import BORN, Service, dicom, fhir, progress, reasons, thermogram
from thermo_pacs.dicom.rejection import rejected_uids
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.exam import Patient
from thermo_pacs.service import actions
from thermo_pacs.service.store import tables
from thermo_pacs.service.store.database import SQLITE_FILE
from thermo_pacs.service.store.jobs import JobError


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ScriptedPacs() as pacs, ScriptedEhr() as ehr, ScriptedMllp() as engine:
        destinations = {"pacs": dicom(pacs), "ehr": fhir(ehr), "engine": engine.destination()}
        destinations |= {"share": {"type": "folder", "path": "share"}, "away": dicom(ScriptedPacs("AWAY"))}
        routes = [
            {"called_ae": "NO_ARCHIVE", "destinations": ["share", "ehr"]},
            {"called_ae": "UNFINISHED", "destinations": ["pacs", "away"]},
            {"destinations": ["pacs", "ehr", "engine"]},
        ]
        folder = tmp_path_factory.mktemp("service")
        with Service(folder, destinations=destinations, routes=routes, retention={"days": 0}) as service:
            yield service, pacs, ehr, engine


def purged(service, source, **peer):
    service.send(source, **peer)
    return service.wait(source, lambda job: job["purged"])


def stored_bytes(service, job):
    with service.store.reading() as db:
        return db.scalar(sa.select(sa.func.sum(sa.func.length(tables.files.c.content))).filter_by(job_id=job["id"]))


def test_retention_removes_only_what_is_delivered_and_archived(site):
    service, *_ = site
    kept = {"NO_ARCHIVE": thermogram(), "UNFINISHED": thermogram(), "SKIPPED": thermogram(Modality="CT")}
    for called_ae, source in kept.items():
        service.send(source, ae_title=called_ae)
    service.settled(kept["NO_ARCHIVE"])
    service.wait(kept["UNFINISHED"], lambda job: progress(job, "pacs").get("pdf") == "sent")
    assert stored_bytes(service, purged(service, thermogram(Modality="CT"), calling_ae="PACS")) is None
    job = purged(service, thermogram())
    assert stored_bytes(service, job) < 100_000
    for source in kept.values():
        assert stored_bytes(service, service.job(source)) > len(source.PixelData)
    with pytest.raises(JobError, match="Send it again"):
        actions.rerun(service.store, job["id"], "test")


def test_a_purged_exam_still_counts_in_the_trend_and_can_be_withdrawn(site):
    service, pacs, ehr, engine = site
    patient = Patient(id="PURGED", family_name="Phäntom", birth_date=BORN)
    first = purged(service, earlier := thermogram(patient, day=1, hot_spot=Side.LEFT))
    purged(service, later := thermogram(patient, day=8, hot_spot=Side.LEFT))
    assert "persistent" in ehr.transactions[-1]["entry"][-1]["resource"]["conclusion"].lower()

    actions.withdraw(service.store, first["id"], "test")
    assert service.settled(earlier)["status"] == "withdrawn"
    *sent, note = pacs.study(earlier)
    assert set(rejected_uids(note)) == {each.SOPInstanceUID for each in sent}
    assert str(note.PatientName).startswith("Phäntom")
    assert ehr.transactions[-1]["entry"][-1]["resource"]["status"] == "entered-in-error"
    assert "entered in error" in engine.messages[-1]

    assert "Send the image again" in reasons(service.job(later))
    service.send(later, calling_ae="PACS")
    assert service.settled(later, revision=1)["status"] == "done"
    assert "persistent" not in ehr.transactions[-1]["entry"][-1]["resource"]["conclusion"].lower()


def test_a_backup_taken_while_running_restores_elsewhere_and_finishes_its_deliveries(site, tmp_path):
    service, *_ = site
    service.send(source := thermogram(), ae_title="UNFINISHED")
    service.wait(source, lambda job: "Cannot connect" in reasons(job) and job["revision"] == 0)
    assert service.command("backup", tmp_path / "backup.db").returncode == 0
    assert service.command("backup", tmp_path / "backup.db").returncode == 2
    (tmp_path / "var").mkdir()
    shutil.copy(tmp_path / "backup.db", tmp_path / "var" / SQLITE_FILE)
    with (
        ScriptedPacs() as away,
        Service(tmp_path, destinations={"away": dicom(away)}, worker={"takeover_s": 1}) as restored,
    ):
        restored.wait(source, lambda job: set(progress(job, "away").values()) == {"sent"})
        assert kinds(away.study(source)) == ["source", "seg", "sr", "summary", "pdf"]
        assert len(restored.jobs()) == len(service.jobs())
