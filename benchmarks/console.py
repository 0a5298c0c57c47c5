"""How long the console's pages take with many exams stored, against a few. The goal is at most twice as long.

The application is called in this process, with no client or socket, whose fixed cost would flatter the ratio.
PostgreSQL's own work is in the wall time alone.
"""

import argparse
import asyncio
import random
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.console import crowd
from tests.support.postgres import Postgres
from tests.support.service import thermogram
from thermo_pacs import pipeline
from thermo_pacs.model.anatomy import Side
from thermo_pacs.service.config import Config
from thermo_pacs.service.console import sessions
from thermo_pacs.service.console.accounts import Role, User
from thermo_pacs.service.console.visits import COOKIE, PAGE_SIZE
from thermo_pacs.service.store import catalogue
from thermo_pacs.service.store.database import Store
from thermo_pacs.service.web.app import create_app

GOAL = 2
VISITS = 5


def exams(count, calm, flagged):
    """Patients of five visits each, of whom two in three share one family name. One exam in seven is flagged."""
    rng, patients = random.Random(0), count // VISITS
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
    def __init__(self, folder, database_url, count, findings):
        folder.mkdir()
        settings = {"data_dir": folder, "http": {}, "console": {}}
        store = Store(Config.model_validate(settings | ({"database_url": database_url} if database_url else {})))
        store.upgrade()
        with store.writing() as db:
            crowd.put(db, exams(count, *findings))
            if database_url:
                db.exec_driver_sql("ANALYZE")  # as autovacuum would have
        token = sessions.start(store, User("benchmark", Role.ADMIN), "benchmark", "")
        self._app, self._cookie = create_app(store), f"{COOKIE}={token}".encode()
        self.addresses = addresses(store, count)

    async def seconds(self, page):
        """CPU and wall time."""
        path, _, query = self.addresses[page].partition("?")
        scope = {"type": "http", "method": "GET", "path": f"/console{path}", "query_string": query.encode()}
        sent = asyncio.Queue()
        cpu, wall = time.process_time(), time.perf_counter()
        await self._app(scope | {"headers": [(b"cookie", self._cookie)]}, asyncio.Queue().get, sent.put)
        spent = time.process_time() - cpu, time.perf_counter() - wall
        assert sent.get_nowait()["status"] == 200, page
        return spent


async def compare(few, many, repeats):
    print(f"{'median ms':28}{'CPU few':>9}{'many':>7}{'ratio':>7}{'wall few':>11}{'many':>7}{'ratio':>7}")
    worst = [0, 0]
    for page in few.addresses:
        runs = [(await few.seconds(page), await many.seconds(page)) for _ in range(repeats + 1)][1:]
        line = f"{page:26}"
        for clock in (0, 1):
            small, large = (1000 * statistics.median(run[size][clock] for run in runs) for size in (0, 1))
            worst[clock] = max(worst[clock], large / small)
            line += f"{small:11.1f}{large:7.1f}{large / small:7.2f}"
        print(line)
    print(f"The worst ratio is {worst[0]:.2f} by CPU time and {worst[1]:.2f} by wall time; the goal is {GOAL}.")
    return max(worst) <= GOAL


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", action="store_true", help="in place of SQLite")
    for name, default in {"few": 100, "many": 100_000, "repeats": 21}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"default {default}")
    options = parser.parse_args()
    findings = [pipeline.process(thermogram(hot_spot=side)).findings for side in (None, Side.LEFT)]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(Postgres()) if options.postgres else None
        few, many = (
            Console(folder / size, server and server.create(size), getattr(options, size), findings)
            for size in ("few", "many")
        )
        sys.exit(0 if asyncio.run(compare(few, many, options.repeats)) else 1)


if __name__ == "__main__":
    main()
