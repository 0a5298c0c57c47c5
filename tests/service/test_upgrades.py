"""The databases of earlier and later versions, and of an earlier config."""

import json
import lzma
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tests.service.stored.make import PATIENT, SETTINGS
from tests.support.processes import wait_for
from tests.support.service import Service, as_file, reasons, thermogram
from thermo_pacs.service import intake
from thermo_pacs.service.config import Config
from thermo_pacs.service.store import exams, jobs, outbox, reports, tables
from thermo_pacs.service.store.database import SQLITE_FILE, Store, StoreError

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize("version", range(1, int(tables.FORMAT_VERSION) + 1))
def test_the_database_of_each_format_opens_and_its_work_goes_on(tmp_path, version):
    (tmp_path / "var").mkdir()
    (tmp_path / "var" / SQLITE_FILE).write_bytes(lzma.decompress((STORED / f"format-{version}.db.xz").read_bytes()))
    with Service(tmp_path, **SETTINGS) as service:
        wait_for(lambda: [job["status"] for job in service.jobs()] == ["done", "done"], service.jobs)
        delivered = [json.loads(file.read_text()) for file in tmp_path.glob("share/*/findings.json")]
        assert sorted(len(findings["change"]["visits"]) for findings in delivered) == [0, 1]
        with service.store.reading() as db:
            assert exams.get(db, 1).exam.patient.id == PATIENT.id
            ours = {"include_name": lambda name, kind, _: kind != "table" or name in tables.metadata.tables}
            assert compare_metadata(MigrationContext.configure(db, opts=ours), tables.metadata) == []


def test_the_database_of_a_later_version_is_left_alone(tmp_path):
    store = Store(Config(data_dir=tmp_path))
    store.upgrade()
    with store.writing() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '999'")
    with pytest.raises(StoreError, match="from a later thermo-pacs"):
        store.upgrade()


def test_what_waits_for_a_renamed_destination_is_held_until_the_name_is_back(tmp_path):
    def start_with(name):
        store = Store(Config(data_dir=tmp_path, destinations={name: {"type": "folder", "path": tmp_path}}))
        store.upgrade()
        outbox.follow_config(store)
        return store

    store = start_with("old")
    job_id = intake.accept(store, as_file(thermogram(Modality="CT")), intake.Origin("CAMERA", "US", "")).job_id
    with store.writing() as db:
        jobs.add_deliveries(db, job_id, 0, [("old", "sr", "pending")])
        jobs.advance(db, job_id, "analysed")
    held = reports.show_job(start_with("new"), job_id)
    assert (held["status"], "no longer has this destination" in reasons(held)) == ("held", True)
    assert reports.show_job(start_with("old"), job_id)["status"] == "sending"
