"""Jobs on DBOS, and the watch that keeps them moving when a node dies."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dbos import DBOS, DBOSPortableJSONSerializer, error

from thermo_pacs.service import analyst, logs
from thermo_pacs.service.head_start import HeadStart
from thermo_pacs.service.pool import Pool
from thermo_pacs.service.repeating import patiently
from thermo_pacs.service.store import jobs
from thermo_pacs.service.store.database import APPLICATION, APPLICATION_VERSION, QUEUE, WORKFLOW, Store, StoreError
from thermo_pacs.service.store.tables import destinations, nodes

# Work that this process queues starts at once. Polling is for the work of other processes, and costs idle CPU.
_POLL_ALONE_S, _POLL_SHARED_S = 0.5, 0.1
_SWEEP_LIMIT = 1000


class Workflows:
    """There can be one in a process. Without a pool, it only makes sure that the queue exists."""

    def __init__(self, store: Store, node: str, pool: Pool | None) -> None:
        self._store, self._node, self._pool = store, node, pool
        self._running: set[str] = set()
        self._head_start = pool and HeadStart(store, pool, lambda: not self._running, self._refill)
        self._suspects: set[str] = set()
        self._beats: dict[str, tuple[float, float]] = {}  # each node's last heartbeat, and when we first saw it

    def start(self) -> None:
        store, config = self._store, self._store.config
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": APPLICATION_VERSION,
                "executor_id": self._node,
                "system_database_url": store.engine.url.render_as_string(hide_password=True),
                "system_database_engine": store.engine,
                "serializer": DBOSPortableJSONSerializer(),
                "use_listen_notify": False,
                "notification_listener_polling_interval_sec": 5,
                "log_level": "WARNING",
            }
        )
        DBOS.listen_queues([QUEUE] if self._pool else [])
        if self._pool and self._head_start:
            self._register(self._pool, self._head_start)
            self.beat()
        try:
            DBOS.launch()
        except Exception as failure:
            raise StoreError(f"The job queue cannot be set up: {str(failure).splitlines()[0]}") from None
        if self._head_start:
            DBOS.register_queue(
                QUEUE,
                # DBOS refills a slot only when it polls, so the next jobs wait here, ready for a free process.
                worker_concurrency=2 * config.worker.processes + 1,
                polling_interval_sec=_POLL_ALONE_S if store.file and config.role == "all" else _POLL_SHARED_S,
                on_conflict="always_update",
            )
            store.wake_workers, store.foresee, store.start_job = _wake, self._head_start.foresee, self._head_start.start
            _wake()

    def _register(self, pool: Pool, head_start: HeadStart) -> None:
        @DBOS.step(name="run")
        def run(job_id: int, ticket: int) -> None:
            head_start.wait_for(job_id)
            patiently(lambda: analyst.run(self._store, pool, job_id, ticket))

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=None)
        def analyse(job_id: int, ticket: int) -> None:
            with self._counted(DBOS.workflow_id or ""):
                run(job_id, ticket)
            self._refill()

    def _refill(self) -> None:
        """Not until the processes are about to run dry, since taking two jobs costs little more than taking one."""
        if len(self._running) <= self._store.config.worker.processes + 1:
            _wake()

    @contextmanager
    def _counted(self, workflow_id: str) -> Iterator[None]:
        self._running.add(workflow_id)
        try:
            yield
        finally:
            self._running.discard(workflow_id)

    def stop(self, grace_s: int) -> None:
        """Lets running jobs finish. Whatever is left goes to the other nodes at once, or waits for our return."""
        deadline = time.monotonic() + grace_s
        DBOS.destroy(workflow_completion_timeout_sec=grace_s if self._running else 0)
        if self._head_start:
            self._head_start.stop(max(0, deadline - time.monotonic()))

    def leave(self) -> None:
        with self._store.writing() as db:
            db.execute(nodes.delete().filter_by(name=self._node))

    def beat(self) -> None:
        with self._store.writing() as db:
            if not db.execute(nodes.update().filter_by(name=self._node).values(heartbeat=time.time())).rowcount:
                db.execute(nodes.insert().values(name=self._node, heartbeat=time.time()))

    def watch(self) -> None:
        """Called several times within `takeover_s`."""
        beats, self._beats = self._beats, {}  # if the database was away, every node gets its full time again
        self.beat()
        pending = DBOS.list_workflows(status="PENDING", queue_name=QUEUE, load_input=False, load_output=False)
        living = self._living(beats)
        # Our own workflow can be left behind too, by a write that failed. Seen twice, it is no mere race.
        ours = {each.workflow_id for each in pending if each.executor_id == self._node} - self._running
        orphans = {each.workflow_id for each in pending if each.executor_id not in living} | (ours & self._suspects)
        self._suspects = ours - orphans
        if orphans:
            logs.warning("taking over jobs", count=len(orphans))
            DBOS.resume_workflows(sorted(orphans), queue_name=QUEUE)
        self._sweep()

    def _living(self, before: dict[str, tuple[float, float]]) -> set[str]:
        """Judged by our own clock alone, so that the nodes' clocks need not agree."""
        now = time.monotonic()
        with self._store.writing() as db:
            for name, beat in db.execute(nodes.select()).all():
                last, since = before.get(name, (None, now))
                if beat == last and now - since > self._store.config.worker.takeover_s:
                    logs.warning("a node is silent", node=name)
                    db.execute(nodes.delete().filter_by(name=name, heartbeat=beat))
                else:
                    self._beats[name] = (beat, since if beat == last else now)
            gone = destinations.c.node.not_in(nodes.select().with_only_columns(nodes.c.name))
            db.execute(destinations.update().where(destinations.c.node.is_not(None), gone).values(node=None))
        return set(self._beats)

    def _sweep(self) -> None:
        """Our tables are the record, so ended workflows can go. One that broke off gives its job another run."""
        broken = DBOS.list_workflows(status="ERROR", limit=_SWEEP_LIMIT, load_output=False)
        for job_id, ticket in (each.input["args"] for each in broken if each.input):
            with self._store.writing() as db:
                if jobs.awaits(job := jobs.take(db, job_id), ticket):
                    jobs.enqueue(self._store, db, job)
        done = DBOS.list_workflows(status="SUCCESS", limit=_SWEEP_LIMIT, load_input=False, load_output=False)
        if ended := [each.workflow_id for each in (*broken, *done)]:
            DBOS.delete_workflows(ended)


def _wake() -> None:
    with suppress(error.DBOSException):  # we are shutting down
        DBOS.wake_queue(QUEUE)
