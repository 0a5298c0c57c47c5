"""The real service in a process of its own, and images to send it.

with Service(tmp_path, destinations={"pacs": dicom(pacs)}) as service:
    job = service.process(thermogram())
"""

import io
import itertools
import json
import os
import subprocess
from datetime import UTC, date, datetime
from functools import cache, cached_property
from pathlib import Path

import psutil
import requests

from tests.support.processes import free_port, wait_for
from thermo_pacs.dicom.association import store
from thermo_pacs.dicom.wrap import Order, wrap
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.exam import Patient
from thermo_pacs.model.thermogram import Calibration, Thermogram
from thermo_pacs.phantom.clinic import phantom
from thermo_pacs.service.config import load
from thermo_pacs.service.demo.clinic import COMMAND
from thermo_pacs.service.store import reports
from thermo_pacs.service.store.database import Store

SYSTEM = "urn:oid:2.25.1"
BORN = date(1960, 1, 1)
_NUMBERS = itertools.count(1)


@cache
def _scene(shape, sides, hot_spot):
    return phantom(shape=shape, sides=sides, hot_spot=hot_spot).celsius


def thermogram(patient=None, day=1, hot_spot=None, sides=tuple(Side), shape=(240, 320), celsius=None, **attributes):
    """A new instance in a new study, by default of a new patient."""
    number = next(_NUMBERS)
    patient = patient or Patient(id=f"PHANTOM-{number}", family_name="Phantom", birth_date=BORN)
    pixels = _scene(shape, sides, hot_spot) if celsius is None else celsius
    image = Thermogram(pixels, Calibration.MEASURED, taken=datetime(2026, 3, day, 12, tzinfo=UTC))
    dataset = wrap(image, patient, Order(accession_number=f"A{number}"))
    dataset.update(attributes)
    return dataset


def as_file(dataset):
    dataset.save_as(file := io.BytesIO(), enforce_file_format=True)
    return file.getvalue()


def dicom(pacs, **settings):
    """The destination for an Orthanc or a scripted PACS."""
    address = {"ae_title": pacs.ae_title, "host": "127.0.0.1", "port": pacs.dicom_port}
    return {"type": "dicom", **address, "max_retry_s": 0.3, **settings}


def fhir(ehr, **settings):
    return {"type": "fhir", "url": ehr.url, "identifier_system": SYSTEM, "max_retry_s": 0.3, **settings}


def _toml(value):
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"{json.dumps(key)} = {_toml(each)}" for key, each in value.items() if each is not None)
            + "}"
        )
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, default=str)


def write_config(path, settings):
    path.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in settings.items()))
    return path


def command(*arguments, **keywords):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **keywords)


def progress(job, destination):
    """The status of the latest delivery of each kind."""
    return {row["kind"]: row["status"] for row in job["deliveries"] if row["destination"] == destination}


def reasons(job):
    return " ".join(filter(None, [job["reason"], *(row["reason"] for row in job["deliveries"])]))


class Service:
    """`settings` are the config. `prefix` is a command that runs the service, such as `prlimit`."""

    def __init__(self, folder, *, environment=None, prefix=(), **settings):
        self.folder, self._prefix = Path(folder), prefix
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config, self.log_path = self.folder / "config.toml", self.folder / "service.log"
        self.environment = os.environ | (environment or {})
        self.port, self.http_port, self.child = free_port(), free_port(), None
        self.url = f"http://127.0.0.1:{self.http_port}"
        self.http = requests.Session()
        self.http.trust_env = False
        self.configure(**settings)

    def configure(self, listener=None, worker=None, **settings):
        """Takes effect at the next start."""
        if "http" in settings:
            settings["http"] = {"port": self.http_port, **settings["http"]}
        sections = {"listener": {"port": self.port, **(listener or {})}, "worker": {"processes": 1, **(worker or {})}}
        write_config(self.config, {"data_dir": "var", **sections, **settings})

    def launch(self):
        self._readies = len(self.events("ready"))
        with self.log_path.open("a") as log:
            serve = [*self._prefix, *COMMAND, "serve", "--config", self.config]
            self.child = subprocess.Popen(serve, env=self.environment, stdout=log, stderr=log)
        return self

    def start(self):
        return self.launch().ready()

    def ready(self):
        wait_for(lambda: len(self.events("ready")) > self._readies or self.child.poll() is not None, "the start")
        assert self.child.poll() is None, self.log_path.read_text()
        return self

    def stop(self):
        self.child.terminate()
        return self.child.wait()

    def kill(self):
        """Its workers end by themselves."""
        self.child.kill()
        self.child.wait()

    __enter__ = start

    def __exit__(self, *_):
        if self.child:
            self.kill()
        self.http.close()
        if "store" in vars(self):
            self.store.engine.dispose()

    def workers(self):
        return [child for child in psutil.Process(self.child.pid).children() if "spawn_main" in str(child.cmdline())]

    def events(self, name=None):
        lines = self.log_path.read_text().split("\n")[:-1] if self.log_path.exists() else []
        entries = (json.loads(line) for line in lines if line.startswith("{"))
        return [entry for entry in entries if name in (None, entry["event"])]

    @cached_property
    def store(self):
        return Store.existing(load(self.config))

    def send(self, *datasets, calling_ae="CAMERA", ae_title="THERMO_PACS", **peer):
        store(datasets, ae_title=ae_title, host="127.0.0.1", port=self.port, calling_ae=calling_ae, **peer)

    def jobs(self):
        return reports.list_jobs(self.store, limit=None)

    def job(self, dataset):
        return reports.show_job(self.store, reports.find_job(self.store, dataset.SOPInstanceUID))

    def wait(self, dataset, condition):
        """The instance's job, once it meets the condition."""

        def story():
            return f"{self.job(dataset)}\n{self.log_path.read_text()[-3000:]}"

        return wait_for(lambda: condition(job := self.job(dataset)) and job, story)

    def settled(self, dataset, revision=None):
        """The instance's job, once nothing more will happen to it."""
        return self.wait(
            dataset,
            lambda job: (
                job["status"] not in ("queued", "sending")
                and revision in (None, job["revision"])
                and all(row["status"] != "pending" for row in job["deliveries"])
            ),
        )

    def process(self, dataset, **peer):
        self.send(dataset, **peer)
        return self.settled(dataset)

    def command(self, *arguments):
        return command(*arguments, "--config", self.config, env=self.environment)

    def stow(self, *contents, path="/dicom-web/studies", token=None, **keywords):
        parts = (b"--edge\r\nContent-Type: application/dicom\r\n\r\n" + content + b"\r\n" for content in contents)
        headers = {"Content-Type": 'multipart/related; type="application/dicom"; boundary=edge'}
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        return self.http.post(self.url + path, b"".join(parts) + b"--edge--", headers=headers, **keywords)
