"""Listeners and workers that share nothing but PostgreSQL."""

import os
import signal
from contextlib import ExitStack

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from tests.support.postgres import Postgres
from tests.support.processes import wait_for
from tests.support.scripted import ScriptedPacs, kinds, stalling_at
from tests.support.service import BORN, Service, dicom, thermogram
from thermo_pacs.model.errors import PeerError
from thermo_pacs.model.exam import Patient
from thermo_pacs.service.store import exams
from thermo_pacs.service.store.tables import metadata


@pytest.fixture(scope="module")
def database():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="module")
def pacs():
    with ScriptedPacs() as server:
        yield server


@pytest.fixture(scope="module")
def node(tmp_path_factory, database, pacs):
    with ExitStack() as stack:

        def launch(role, url=None):
            settings = {"database_url": url or database.url(), "destinations": {"pacs": dicom(pacs)}, "http": {}}
            service = Service(tmp_path_factory.mktemp(role), role=role, worker={"takeover_s": 3}, **settings)
            stack.push(service)
            return service.launch()

        yield launch


@pytest.fixture(scope="module")
def cluster(node):
    """All three start at once on an empty database."""
    return [each.ready() for each in [node("listener"), node("worker"), node("worker")]]


def test_the_migration_makes_the_declared_tables(cluster):
    with cluster[0].store.reading() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []


def test_two_workers_agree_on_a_patients_history_in_whatever_order_it_arrives(cluster):
    listener, patient = cluster[0], Patient(id="SHUFFLED", birth_date=BORN)
    sources = {day: thermogram(patient, day) for day in (4, 2, 5, 1, 3)}
    listener.send(*sources.values())
    wait_for(lambda: {job["status"] for job in listener.jobs()} == {"done"}, listener.jobs)
    with listener.store.reading() as db:
        for day, source in sources.items():
            visits = exams.get(db, listener.job(source)["id"]).findings.change.visits
            assert [visit.day.day for visit in visits] == list(range(1, day))
    assert not listener.workers()
    assert [path.suffix for path in (listener.folder / "var").iterdir()] == [".lock"]


def test_a_lost_database_is_answered_with_a_failure_and_all_goes_on_when_it_returns(cluster, database):
    listener = cluster[0]
    listener.send(before := thermogram())
    database.stop()
    try:
        with pytest.raises(PeerError, match="0xA700"):
            listener.send(during := thermogram())
        assert listener.http.get(f"{listener.url}/readyz").status_code == 503
        assert "thermo_pacs_database_up 0.0" in listener.http.get(f"{listener.url}/metrics").text
    finally:
        database.start()
    assert listener.process(during)["status"] == listener.settled(before)["status"] == "done"


def test_another_node_finishes_the_analyses_and_deliveries_of_a_dead_one(cluster, pacs):
    listener, doomed, survivor = cluster
    assert survivor.stop() == 0
    pacs.script, entered, release = stalling_at("seg")
    listener.send(being_sent := thermogram())
    assert entered.wait(120)
    (worker,) = doomed.workers()
    os.kill(worker.pid, signal.SIGSTOP)
    listener.send(being_analysed := thermogram())
    with listener.store.reading() as db:
        job = listener.job(being_analysed)["id"]
        claimed = f"SELECT 1 FROM dbos.workflow_status WHERE status = 'PENDING' AND workflow_uuid = 'job-{job}-0'"
        wait_for(lambda: db.exec_driver_sql(claimed).first())
    doomed.kill()
    worker.kill()
    release.set()
    survivor.start()
    for source in (being_sent, being_analysed):
        assert listener.settled(source)["status"] == "done"
        assert set(kinds(pacs.study(source))) == {"source", "seg", "sr", "summary", "pdf"}
    assert survivor.events("taking over jobs")


def test_pg_dump_restores_a_service_that_finishes_what_was_queued(cluster, node, database, pacs):
    listener, *workers = cluster
    for worker in workers:
        worker.kill()
    listener.send(source := thermogram())
    database.run("pg_dump", "--format=custom", "--file", database.folder / "dump", database.url())
    database.run("pg_restore", "--dbname", url := database.create("restored"), database.folder / "dump")
    restored = node("all", url).ready()
    assert restored.settled(source)["status"] == "done"
    assert len(restored.jobs()) == len(listener.jobs())
    assert len(pacs.study(source)) == 5
