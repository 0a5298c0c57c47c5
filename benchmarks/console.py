"""How long the console's pages take with many exams stored, and a timeline or an upload at ten times its usual size.

The application is called in this process, with no client, socket or worker, whose fixed cost would flatter the ratio.
PostgreSQL's own work is in the wall time alone.
"""

import argparse
import asyncio
import itertools
import operator
import random
import re
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from urllib3 import encode_multipart_formdata

from tests.console import crowd
from tests.support.camera_files import flir_jpeg, table
from tests.support.postgres import Postgres
from tests.support.service import Service, as_file, thermogram
from thermo_pacs import pipeline
from thermo_pacs.dicom.wrap import Order
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.exam import Patient
from thermo_pacs.phantom.clinic import phantom
from thermo_pacs.service.console import drafts, searches, sessions
from thermo_pacs.service.console.accounts import Role, User
from thermo_pacs.service.console.visits import COOKIE, PAGE_SIZE
from thermo_pacs.service.store import catalogue
from thermo_pacs.service.web.app import create_app

VISITS = 5
USUAL, TENFOLD = (480, 640), (1518, 2024)
PATIENT = Patient(id="UPLOADED", family_name="Phantom")
FORMS = {
    "CSV": lambda celsius: table(celsius, digits=2).encode(),
    "FLIR JPEG": flir_jpeg,
    "DICOM": lambda celsius: as_file(thermogram(PATIENT, celsius=celsius)),
}
CHUNK_BYTES = 2**16


def exams(count, visits, calm, flagged):
    """Two patients in three share one family name. One exam in seven is flagged."""
    rng, patients = random.Random(0), count // visits
    for number in range(1, count + 1):
        patient = number % patients
        name = f"{'Phantom' if patient % 3 else f'Dummy{patient}'}^{rng.choice('PQ')}{patient}"
        yield crowd.exam(number, name, f"ID-{patient}", number * 30_000 / count), calm if number % 7 else flagged


def addresses(store, count):
    """Each list is full at either size."""

    def near_end(text):
        with store.reading() as db:
            return catalogue.page(db, text, True, count).job_ids[-PAGE_SIZE - 1]

    return {
        "exams": "/",
        "exams, newest first": "/?order=newest",
        "exams, a middle page": f"/?after={count // 2}",
        "exams, the last page": f"/?after={near_end('')}",
        "exams, a page back": f"/?before={near_end('')}",
        "search, a common name": "/?q=phantom",
        "search, its last page": f"/?q=phantom&after={near_end('phantom')}",
        "search, a page back": f"/?q=phantom&before={near_end('phantom')}",
        "search, one letter": "/?q=p",
        "search, its middle page": f"/?q=p&after={count // 2 + 1}",
        "search, a patient ID": "/?q=ID-7",
        "search, the start of an ID": "/?q=ID",
        "search, an accession": "/?q=A50",
        "search, no match": "/?q=nobody",
        "timeline": f"/exams/{count}",
        "queue": "/queue",
        "queue, the last page": f"/queue?show=all&before={PAGE_SIZE + 1}",
        "job": "/jobs/50",
        "audit": "/audit",
        "audit, one patient": "/audit?q=ID-7",
    }


class Console:
    def __init__(self, folder, server, findings, count, visits=VISITS):
        database = {"database_url": server.create(folder.name)} if server else {}
        with Service(folder, role="listener", **database) as service:  # its start makes the tables and the queue
            service.configure(http={}, console={}, **database)
        self._store = store = service.store
        with store.writing() as db:
            crowd.put(db, exams(count, visits, *findings))
            if server:
                db.exec_driver_sql("ANALYZE")  # as autovacuum would have
        self._token = sessions.start(store, User("benchmark", Role.ADMIN), "benchmark", "")
        self._app = create_app(store, SimpleNamespace(call=operator.call))
        self.addresses = addresses(store, count)

    async def show(self, page):
        address = re.sub(r"(?<=q=)[^&]+", lambda text: searches.seal(text[0], self._token), self.addresses[page])
        return await self._seconds(address, 200)

    async def upload(self, form, shape, seeds):
        """A new picture's preview, and its filing."""
        content = FORMS[form](phantom(next(seeds), shape, hot_spot=Side.LEFT).celsius)
        draft = drafts.start(self._store, "benchmark", PATIENT, Order())
        preview = await self._post(f"/upload/{draft.id}", file=("feet", content))
        exam = drafts.get(self._store, "benchmark", draft.id)[0].preview.exam
        checks = {"instance_uid": exam.instance_uid, "checked": "on", "checked_time": "on"}
        filing = await self._post(f"/upload/{draft.id}/file", **checks)
        assert drafts.get(self._store, "benchmark", draft.id)[0].job_id
        return tuple(map(operator.add, preview, filing))

    async def _post(self, address, **fields):
        body, kind = encode_multipart_formdata({"csrf": sessions.derived(self._token, "csrf")} | fields)
        return await self._seconds(address, 303, body, {"content-type": kind, "content-length": str(len(body))})

    async def _seconds(self, address, status, body=b"", headers=None):
        """CPU and wall time."""
        path, _, query = address.partition("?")
        headers = {"cookie": f"{COOKIE}={self._token}"} | (headers or {})
        scope = {"type": "http", "method": "POST" if body else "GET", "path": f"/console{path}"}
        scope |= {"query_string": query.encode(), "headers": [tuple(map(str.encode, each)) for each in headers.items()]}
        received, sent = asyncio.Queue(), asyncio.Queue()
        for start in range(0, len(body), CHUNK_BYTES):
            end = start + CHUNK_BYTES
            received.put_nowait({"type": "http.request", "body": body[start:end], "more_body": end < len(body)})
        cpu, wall = time.process_time(), time.perf_counter()
        await self._app(scope, received.get, sent.put)
        spent = time.process_time() - cpu, time.perf_counter() - wall
        assert sent.get_nowait()["status"] == status, address
        return spent


async def compare(title, rows, repeats, goal):
    """Each row is the same work at a small size and at a large one."""
    print(
        f"\n{title}\n{'median ms':28}{'CPU small':>9}{'large':>8}{'ratio':>7}{'wall small':>11}{'large':>8}{'ratio':>7}"
    )
    worst = [0, 0]
    for name, sizes in rows.items():
        runs = [[await work() for work in sizes] for _ in range(repeats + 1)][1:]
        line = f"{name:26}"
        for clock in (0, 1):
            small, large = (1000 * statistics.median(run[size][clock] for run in runs) for size in (0, 1))
            worst[clock] = max(worst[clock], large / small)
            line += f"{small:11.1f}{large:8.1f}{large / small:7.2f}"
        print(line)
    print(f"The worst ratio is {worst[0]:.2f} by CPU time and {worst[1]:.2f} by wall time; the goal is {goal}.")
    return max(worst) <= goal


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    for name, default in {"few": 100, "many": 100_000, "repeats": 21, "uploads": 3}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default {default}")
    options = parser.parse_args()
    findings = [pipeline.process(thermogram(hot_spot=side)).findings for side in (None, Side.LEFT)]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(Postgres()) if options.postgres else None
        few, many = (Console(folder / size, server, findings, getattr(options, size)) for size in ("few", "many"))
        regulars = [Console(folder / f"visits{visits}", server, findings, 200, visits) for visits in (10, 100)]
        seeds = itertools.count()
        pages = {page: [partial(each.show, page) for each in (few, many)] for page in few.addresses}
        timelines = {"timeline": [partial(each.show, "timeline") for each in regulars]}
        uploads = {form: [partial(few.upload, form, shape, seeds) for shape in (USUAL, TENFOLD)] for form in FORMS}
        comparisons = (
            (f"{options.few:,} and {options.many:,} exams stored", pages, options.repeats, 2),
            ("A patient with 10 and with 100 exams", timelines, options.repeats, 10),
            ("An upload, previewed and filed, of 640×480 and of ten times the pixels", uploads, options.uploads, 10),
        )
        met = [asyncio.run(compare(*each)) for each in comparisons]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
