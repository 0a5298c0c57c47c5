"""What the service's benchmarks share: a PACS, an EHR, images, and readings from processes."""

import argparse
import re
import tempfile
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import psutil

from tests.support.orthanc import Orthanc
from tests.support.postgres import Postgres
from tests.support.scripted import ScriptedEhr
from tests.support.service import Service, dicom, fhir, thermogram
from thermo_pacs.model.anatomy import Side
from thermo_pacs.phantom.clinic import phantom
from thermo_pacs.service.store import reports


def arguments(description, **sizes):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    for name, default in ({"workers": 2, "rows": 480, "columns": 640} | sizes).items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default {default}")
    return parser.parse_args()


@contextmanager
def site(options, **settings):
    """A service, not yet started, with default settings, a real Orthanc, and an EHR that costs next to nothing."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        pacs, ehr = stack.enter_context(Orthanc(folder)), stack.enter_context(ScriptedEhr())
        settings |= {"database_url": stack.enter_context(Postgres()).url()} if options.postgres else {}
        destinations = {"pacs": dicom(pacs), "ehr": fhir(ehr)}
        service = Service(folder, destinations=destinations, worker={"processes": options.workers}, **settings)
        stack.push(service)
        yield SimpleNamespace(service=service, pacs=pacs, ehr=ehr)


def images(options, count):
    """Simulated scenes, each of a new patient. Every other one has a hot spot."""
    shape = (options.rows, options.columns)
    scenes = [
        phantom(seed, shape, hot_spot=Side.LEFT if seed % 2 else None, forehead=seed % 4 > 1).celsius
        for seed in range(100, 108)
    ]
    return (thermogram(celsius=scenes[number % len(scenes)]) for number in range(count))


def is_idle(service):
    counts = reports.open_jobs(service.store)
    return not (counts["queued"] or counts["sending"])


def moment(event):
    return datetime.fromisoformat(event["time"]).timestamp()


def processes(service):
    return {"service": psutil.Process(service.child.pid)} | {
        f"worker {number}": worker for number, worker in enumerate(service.workers(), 1)
    }


def cpu_seconds(service):
    return {name: sum(process.cpu_times()[:2]) for name, process in processes(service).items()}


def peak_mib(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) / 1024
