"""What the service's benchmarks share: a PACS, an EHR, images, and readings from processes."""

import argparse
import random
import re
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import psutil

from tests.support.orthanc import Orthanc
from tests.support.postgres import Postgres
from tests.support.processes import wait_for
from tests.support.scripted import ScriptedEhr
from tests.support.service import Service, dicom, fhir, thermogram
from thermo_pacs.model.anatomy import Side
from thermo_pacs.phantom.clinic import phantom
from thermo_pacs.service.store import reports

SCENES = 100


def arguments(description, **sizes):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    for name, default in ({"workers": 2, "rows": 480, "columns": 640} | sizes).items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default {default}")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6, 10**9), help="by default a new one")
    options = parser.parse_args()
    print(f"Simulated frames of {options.columns}×{options.rows}, from --seed {options.seed}\n", flush=True)
    return options


def print_table(header, rows):
    """In Markdown, as the docs have it."""
    lines = [header, *([str(cell) for cell in row] for row in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(*(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines), sep="\n", end="\n\n", flush=True)


def seconds(work, *given):
    started = time.perf_counter()
    work(*given)
    return time.perf_counter() - started


@contextmanager
def site(options, **settings):
    """A service, not yet started, with default settings, a real Orthanc, and an EHR that costs next to nothing."""
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        pacs, ehr = stack.enter_context(Orthanc(folder)), stack.enter_context(ScriptedEhr())
        database = stack.enter_context(Postgres()) if options.postgres else None
        settings |= {"destinations": {"pacs": dicom(pacs), "ehr": fhir(ehr)}, "worker": {"processes": options.workers}}
        settings |= {"database_url": database.url()} if database else {}
        service = stack.push(Service(folder, **settings))
        yield SimpleNamespace(service=service, pacs=pacs, ehr=ehr, database=database, settings=settings)


def images(options, count):
    """Simulated scenes, each of a new patient. Half have a hot spot, and half a face."""
    seeds = (options.seed + number % SCENES for number in range(count))
    return (thermogram(celsius=_scene(seed, (options.rows, options.columns))) for seed in seeds)


@cache
def _scene(seed, shape):
    return phantom(seed, shape, hot_spot=Side.LEFT if seed % 2 else None, forehead=seed % 4 > 1).celsius


def burst(service, sources):
    """Studies a second, from two senders that do not pause, until the last result is delivered."""
    started = time.perf_counter()
    with ThreadPoolExecutor(2) as senders:
        list(senders.map(service.send, sources))
    wait_for(lambda: is_idle(service), timeout_s=3600)
    return len(sources) / (time.perf_counter() - started)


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
