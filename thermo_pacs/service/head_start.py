"""An idle node analyses an image while it is still being committed, and runs its job without waiting for the queue.

That saves a tenth of the round trip, and nothing depends on it: the job's workflow follows at the next poll, and
finds the work done unless that broke off.
"""

from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread

from thermo_pacs.model.exam import Exam
from thermo_pacs.service import analyst
from thermo_pacs.service.config.routes import Route
from thermo_pacs.service.pool import Pool
from thermo_pacs.service.store.database import Store, StoreError


class HeadStart:
    def __init__(self, store: Store, pool: Pool, is_idle: Callable[[], bool], otherwise: Callable[[], None]) -> None:
        self._store, self._pool, self._is_idle, self._otherwise = store, pool, is_idle, otherwise
        self._running: dict[int, Event] = {}

    def foresee(self, source: bytes, exam: Exam, route: Route) -> bool:
        """Whether the analysis has begun."""
        return not self._running and self._is_idle() and analyst.foresee(self._store, self._pool, source, exam, route)

    def start(self, job_id: int) -> None:
        if not self._running and self._is_idle() and self._running.setdefault(job_id, done := Event()) is done:
            Thread(target=self._run, args=(job_id,), name="head start", daemon=True).start()
        else:
            self._otherwise()

    def _run(self, job_id: int) -> None:
        try:
            with suppress(StoreError):
                analyst.run(self._store, self._pool, job_id, 0)
        finally:
            self._running.pop(job_id).set()

    def wait_for(self, job_id: int) -> None:
        if done := self._running.get(job_id):
            done.wait()

    def stop(self, grace_s: float) -> None:
        for done in list(self._running.values()):
            done.wait(grace_s)
