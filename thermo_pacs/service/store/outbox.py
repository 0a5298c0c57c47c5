"""The deliveries that wait for one destination. They go one job at a time, from one node at a time."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

import sqlalchemy as sa

from thermo_pacs.service.config.destinations import Kind
from thermo_pacs.service.store import audit, jobs
from thermo_pacs.service.store.database import Store, lock, storable
from thermo_pacs.service.store.tables import Progress, Record, deliveries, destinations

_FIRST_RETRY_S = 1.0
_GONE = "The config no longer has this destination. Put it back, or re-run the job for today's destinations."


@dataclass(frozen=True)
class Outcome:
    status: Progress
    reason: str | None = None
    arrived: bool = False  # it has arrived, or may have
    retry_after_s: float = 0
    receipt: str | None = None


@dataclass(frozen=True)
class Batch:
    job: Record
    due: list[Record]  # in the order of sending
    known: list[Record]  # all of this job's deliveries to this destination, before this attempt


_NOW = sa.bindparam("now", type_=sa.Double)
_NAME, _NODE = sa.bindparam("to", type_=sa.Text), sa.bindparam("by", type_=sa.Text)
_MINE = sa.and_(destinations.c.name == _NAME, sa.or_(destinations.c.node.is_(None), destinations.c.node == _NODE))
# A new delivery is due at 0, so it gets its first attempt even while second attempts are paused.
_HORIZON = (
    sa.select(sa.case((destinations.c.retry_at > _NOW, 0.0), else_=_NOW))
    .where(_MINE, destinations.c.quiet_until <= _NOW)
    .scalar_subquery()
)
_NEXT = (
    sa.select(deliveries.c.job_id)
    .where(deliveries.c.status == Progress.PENDING, deliveries.c.destination == _NAME, deliveries.c.due <= _HORIZON)
    .order_by(deliveries.c.due, deliveries.c.id)
    .limit(1)
)
_LEASE = destinations.update().where(_MINE).values(node=_NODE)
_HEALTH = destinations.select().where(destinations.c.name == _NAME)
_UPDATE = deliveries.update().where(deliveries.c.id == sa.bindparam("delivery_id"))


class Outbox:
    def __init__(self, store: Store, destination: str, node: str) -> None:
        self._store, self._name, self._node = store, destination, node
        self._keys = {"to": destination, "by": node}
        self._max_retry_s = store.config.destinations[destination].max_retry_s
        with store.writing() as db:
            lock(db, "destinations")
            if db.execute(_HEALTH, self._keys).first() is None:
                db.execute(destinations.insert().values(name=destination))
            # After a restart the config may have been mended, so try at once.
            db.execute(destinations.update().where(_MINE).values(node=None, retry_at=0), self._keys)

    def claim(self) -> Batch | None:
        """The next job's deliveries. They count as possibly arrived from here on, in case we die while sending."""
        with self._store.reading() as db:
            job_id = db.scalar(_NEXT, {"now": time.time(), **self._keys})
        if job_id is None:
            return None
        with self._store.writing() as db:
            job = jobs.take(db, job_id)
            known = [row for row in jobs.deliveries_of(db, job_id) if row.destination == self._name]
            due = [row for row in known if row.status == Progress.PENDING]
            if not due or not db.execute(_LEASE, self._keys).rowcount:
                return None
            counts = [
                {"delivery_id": row.id, "attempts": row.attempts + 1, "arrivals": row.arrivals + 1} for row in due
            ]
            db.execute(_UPDATE, counts)
        return Batch(job, sorted(due, key=lambda row: list(Kind).index(row.kind)), known)

    def finish(self, batch: Batch, outcomes: Mapping[int, Outcome]) -> None:
        """Records the outcome of each delivery, by its id, and lets go of the destination."""
        with self._store.writing() as db:
            job = jobs.take(db, batch.job.id)
            rows = [row for row in jobs.deliveries_of(db, job.id) if row.id in outcomes]
            db.execute(_UPDATE, [self._after(row, outcomes[row.id]) for row in rows])
            jobs.advance(db, job.id, job.stage)
            for status in (Progress.SENT, Progress.HELD, Progress.FAILED):
                if ended := [row for row in rows if outcomes[row.id].status == status]:
                    what = f"{', '.join(row.kind for row in ended)} of revision {ended[-1].revision} to {self._name}"
                    audit.record(db, audit.SERVICE, status, job.id, what)
            db.execute(destinations.update().where(_MINE), {**self._keys, "node": None, **self._health(db, outcomes)})

    def _pause(self, failures: int) -> float:
        return min(self._max_retry_s, _FIRST_RETRY_S * 2.0 ** min(failures - 1, 30))

    def _after(self, row: Record, outcome: Outcome) -> dict[str, object]:
        # One that was cancelled on its way stays so, unless it did arrive.
        stands = row.status == Progress.PENDING or outcome.status == Progress.SENT
        now = time.time()
        return {
            "delivery_id": row.id,
            "status": outcome.status if stands else row.status,
            "reason": outcome.reason and storable(outcome.reason) if stands else row.reason,
            "arrivals": row.arrivals - (not outcome.arrived),
            "due": now + max(self._pause(row.attempts), outcome.retry_after_s),
            "receipt": outcome.receipt or row.receipt,
            "updated": now,
        }

    def _health(self, db: sa.Connection, outcomes: Mapping[int, Outcome]) -> dict[str, object]:
        now = time.time()
        statuses = {outcome.status for outcome in outcomes.values()}
        health: dict[str, object] = {"quiet_until": now + wait if (wait := _asked_pause(outcomes)) else 0}
        if Progress.SENT in statuses:
            return health | {"failures": 0, "retry_at": 0, "last_sent": now, "last_error": None}
        if errors := [
            each.reason or "" for each in outcomes.values() if each.status in (Progress.PENDING, Progress.FAILED)
        ]:
            failures = db.execute(_HEALTH, self._keys).one().failures + 1
            retry_at = now + self._pause(failures) if Progress.PENDING in statuses else 0
            return health | {"failures": failures, "retry_at": retry_at, "last_error": storable(errors[0])}
        return health


def follow_config(store: Store) -> None:
    """Holds what waits for a destination that was renamed or removed, and frees it when that is back."""
    configured = deliveries.c.destination.in_(store.config.destinations)
    for chosen, status, reason in (
        (sa.and_(deliveries.c.status == Progress.PENDING, ~configured), Progress.HELD, _GONE),
        (
            sa.and_(deliveries.c.status == Progress.HELD, deliveries.c.reason == _GONE, configured),
            Progress.PENDING,
            None,
        ),
    ):
        with store.reading() as db:
            job_ids = db.scalars(sa.select(deliveries.c.job_id).where(chosen).distinct()).all()
        for job_id in job_ids:
            with store.writing() as db:
                job = jobs.take(db, job_id)
                db.execute(
                    deliveries.update().where(chosen).filter_by(job_id=job_id).values(status=status, reason=reason)
                )
                jobs.advance(db, job_id, job.stage)


def _asked_pause(outcomes: Mapping[int, Outcome]) -> float:
    return max(outcome.retry_after_s for outcome in outcomes.values())
