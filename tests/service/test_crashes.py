"""Nothing that was acknowledged is lost, whatever happens to the processes or the disk."""

import os
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support import needs
from tests.support.fhir_server import FhirServer
from tests.support.load import Camera
from tests.support.processes import wait_for
from tests.support.scripted import ScriptedPacs, kinds, stalling_at
from tests.support.service import BORN, SYSTEM, Service, as_file, dicom, fhir, progress, thermogram
from thermo_pacs.model.errors import PeerError

# Python runs this at start-up in every process, so it stands in for a decoder that an image brings down.
POISON = """
import os, sys, time
if "--multiprocessing-fork" in sys.argv:
    from thermo_pacs import pipeline
    process = pipeline.process
    def poisoned(dataset, *arguments):
        {"crash": os.abort, "hang": lambda: time.sleep(600), "raise": lambda: 1 / 0}.get(dataset.get("StudyID"), int)()
        return process(dataset, *arguments)
    pipeline.process = poisoned
"""


@pytest.fixture
def pacs():
    with ScriptedPacs() as server:
        yield server


def distinct(pacs, source):
    """The kinds of the study's instances, each UID counted once."""
    return kinds({dataset.SOPInstanceUID: dataset for dataset in pacs.study(source)}.values())


def test_kill_9_under_load_loses_nothing_and_duplicates_nothing(tmp_path, pacs):
    chance, sources = random.Random(4), [thermogram() for _ in range(18)]
    with FhirServer() as ehr, Service(tmp_path, destinations={"pacs": dicom(pacs), "ehr": fhir(ehr)}) as service:
        patients = [ehr.add_patient(source.PatientID, SYSTEM, birth_date=str(BORN)) for source in sources]
        countdown, killed = [0], threading.Event()

        def kill_while_storing(*_):
            countdown[0] -= 1
            if countdown[0] == 0:  # the archive keeps this instance, and the service never learns of it
                service.kill()
                killed.set()

        pacs.script = kill_while_storing
        for first in range(0, 18, 6):
            countdown[0] = chance.randint(1, 12)
            workers = service.workers()
            camera = Camera(service, sources[first : first + 6], pause=lambda: chance.uniform(0, 0.3))
            assert killed.wait(120)
            killed.clear()
            wait_for(lambda gone=workers: not any(map(is_running, gone)), "the workers to follow")
            service.start()
            camera.join()
        for source, patient in zip(sources, patients, strict=True):
            assert service.settled(source)["status"] == "done"
            assert distinct(pacs, source) == ["source", "seg", "sr", "summary", "pdf"]
            assert len(ehr.search("DiagnosticReport", subject=patient)) == 1
        assert len(pacs.stored) > 5 * 18, "no kill fell within a delivery"
        assert len(service.jobs()) == len(ehr.search("ImagingStudy")) == 18
        assert len({str(each["identifier"]) for each in ehr.search("Observation")}) == len(ehr.search("Observation"))


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_fifty_senders_get_an_answer_and_sigterm_hands_the_rest_back(tmp_path, pacs):
    sources = [thermogram(shape=(120, 160)) for _ in range(50)]
    with Service(tmp_path, destinations={"pacs": dicom(pacs, results="sr")}) as service:
        with ThreadPoolExecutor(50) as senders:
            list(senders.map(lambda source: service.send(source, timeout_s=120), sources))
        assert service.stop() == 0
        assert service.events()[-1]["event"] == "stopped"
        service.start()
        assert {service.settled(source)["status"] for source in sources} == {"done"}
        assert len(pacs.stored) == 50


def test_an_image_that_crashes_or_hangs_its_worker_fails_alone(tmp_path, pacs):
    (tmp_path / "sitecustomize.py").write_text(POISON)
    environment = {"PYTHONPATH": str(tmp_path)}
    with Service(
        tmp_path, environment=environment, destinations={"pacs": dicom(pacs)}, worker={"timeout_s": 4}
    ) as service:
        os.kill(service.workers()[0].pid, signal.SIGSTOP)
        sources = {fault: thermogram(StudyID=fault) for fault in ("none", "crash", "hang", "raise")}
        service.send(*sources.values())
        jobs = {fault: service.settled(source) for fault, source in sources.items()}
    assert jobs.pop("none")["status"] == "done"
    for fault, reason in (("crash", "crashed"), ("hang", "within 4 s"), ("raise", "ZeroDivisionError")):
        assert (jobs[fault]["status"], progress(jobs[fault], "pacs")) == ("failed", {"source": "sent"})
        assert reason in jobs[fault]["reason"]


def test_a_full_disk_or_a_lost_database_is_answered_with_a_failure(tmp_path, pacs):
    (disk := tmp_path / "disk").mkdir()
    mount = f'mount -t tmpfs -o size=32m tmpfs "{disk}" && exec "$@"'
    prefix = [needs.program("unshare"), "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    with Service(tmp_path, prefix=prefix, data_dir=disk, http={}, destinations={"pacs": dicom(pacs)}) as service:
        inside = Path(f"/proc/{service.child.pid}/root{disk}")
        pacs.script, entered, release = stalling_at("pdf")
        service.send(before := thermogram())
        assert entered.wait(120)
        with pytest.raises(OSError, match="No space"):
            (inside / "filler").write_bytes(bytes(32 << 20))
        release.set()
        with pytest.raises(PeerError, match=r"0xA700.*disk is full"):
            service.send(refused := thermogram())
        assert (
            service.stow(as_file(refused)).status_code == service.http.get(f"{service.url}/readyz").status_code == 503
        )
        wait_for(lambda: service.events("waiting for the database"))

        (inside / "filler").unlink()
        service.send(refused)
        wait_for(lambda: len(pacs.stored) == 10)
        assert len(pacs.study(before)) == len(pacs.study(refused)) == 5

        (inside / "thermo-pacs.db").unlink()
        with pytest.raises(PeerError, match=r"0xA700.*removed"):
            service.send(thermogram())
