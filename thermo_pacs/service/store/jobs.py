"""The changes that a job goes through. Each runs within the caller's transaction."""

import time
from collections.abc import Collection, Mapping
from typing import Any

import sqlalchemy as sa

from thermo_pacs.model.errors import ThermoPacsError
from thermo_pacs.service.config.destinations import FILES, Archive, Destination, Kind
from thermo_pacs.service.store.database import Store, lock
from thermo_pacs.service.store.tables import Progress, Record, Stage, Status, deliveries, jobs

UNSENT = (Progress.PENDING, Progress.HELD, Progress.FAILED)

_ONE = jobs.select().where(jobs.c.id == sa.bindparam("job_id"))
_WITH_UID = jobs.select().filter_by(instance_uid=sa.bindparam("uid")).order_by(jobs.c.id)
_UPDATE = jobs.update().where(jobs.c.id == sa.bindparam("job_id"))
_DELIVERIES = deliveries.select().where(deliveries.c.job_id == sa.bindparam("job_id")).order_by(deliveries.c.id)


class JobError(ThermoPacsError):
    """A job that does not exist, or to which this cannot be done."""


def get(db: sa.Connection, job_id: int) -> Record:
    if not 0 < job_id < 2**63 or (job := db.execute(_ONE, {"job_id": job_id}).first()) is None:
        raise JobError(f"There is no job {job_id}.")
    return job


def take(db: sa.Connection, job_id: int) -> Record:
    """The job, which nobody else changes until the transaction ends. Lock its instance and patient first."""
    lock(db, f"job {job_id}")
    return get(db, job_id)


def with_uid(db: sa.Connection, instance_uid: str) -> list[Record]:
    """The jobs of one SOP Instance UID, to which nobody else adds until the transaction ends."""
    lock(db, f"instance {instance_uid}")
    return list(db.execute(_WITH_UID, {"uid": instance_uid}))


def rival_of(db: sa.Connection, job: Record) -> Record | None:
    """Another job of the same SOP Instance UID that is, or is about to be, in the patient's record."""
    others = (other for other in db.execute(_WITH_UID, {"uid": job.instance_uid}).all() if other.id != job.id)
    return next((other for other in others if _is_filed(other)), None)


def _is_filed(job: Record) -> bool:
    idle = job.stage in (Stage.SKIPPED, Stage.HELD) and job.revision is None
    return not idle and job.stage != Stage.WITHDRAWN


def deliveries_of(db: sa.Connection, job_id: int) -> list[Record]:
    return list(db.execute(_DELIVERIES, {"job_id": job_id}))


def advance(db: sa.Connection, job_id: int, stage: str, **values: Any) -> None:
    """Sets the stage, and the status that follows from it and from the deliveries."""
    status = _status(stage, {delivery.status for delivery in deliveries_of(db, job_id)})
    db.execute(_UPDATE, {"job_id": job_id, "stage": stage, "status": status, "updated": time.time(), **values})


def _status(stage: str, progress: Collection[str]) -> Status:
    if stage not in (Stage.ANALYSED, Stage.REFUSED, Stage.WITHDRAWN):
        return Status(stage)
    if Progress.FAILED in progress:
        return Status.FAILED
    if Progress.HELD in progress:
        return Status.HELD
    if stage == Stage.WITHDRAWN:
        return Status.WITHDRAWN
    return Status.SENDING if Progress.PENDING in progress else Status.DONE


def awaits(job: Record, ticket: int) -> bool:
    """Whether the run with this ticket is the one that the job waits for."""
    return bool(job.stage == Stage.QUEUED and job.ticket == ticket)


def enqueue(store: Store, db: sa.Connection, job: Record, crashes: int = 0) -> None:
    advance(db, job.id, Stage.QUEUED, ticket=job.ticket + 1, crashes=crashes, reason=None)
    store.enqueue(db, job.id, job.ticket + 1)


def cancel(db: sa.Connection, job_id: int, reason: str, *conditions: sa.ColumnElement[bool]) -> None:
    unsent = deliveries.update().where(deliveries.c.job_id == job_id, deliveries.c.status.in_(UNSENT), *conditions)
    db.execute(unsent.values(status=Progress.CANCELLED, reason=reason, updated=time.time()))


def plan(db: sa.Connection, job: Record, revision: int, made: Collection[str], to: Mapping[str, Destination]) -> None:
    """Adds a delivery for each kind that was made and is wanted. The source goes only once."""
    known = deliveries_of(db, job.id)
    has_source = {row.destination for row in known if row.kind == Kind.SOURCE}
    has_results = {row.destination for row in known if row.kind != Kind.SOURCE and row.arrivals}
    planned = []
    for name, destination in to.items():
        if name not in has_source and job.calling_ae in destination.own_titles:
            planned.append((name, Kind.SOURCE, Progress.PRESENT))
        elif name not in has_source and Kind.SOURCE in destination.kinds:
            planned.append((name, Kind.SOURCE, Progress.PENDING))
        kinds = [kind for kind in FILES if kind in destination.kinds and FILES[kind][0] in made]
        if kinds and name in has_results and isinstance(destination, Archive):
            kinds.append(Kind.SUPERSESSION)
        planned += [(name, kind, Progress.PENDING) for kind in kinds]
    add_deliveries(db, job.id, revision, planned)


def add_deliveries(db: sa.Connection, job_id: int, revision: int, planned: list[tuple[str, Kind, Progress]]) -> None:
    shared = {"job_id": job_id, "revision": revision, "updated": time.time()}
    if rows := [{"destination": name, "kind": kind, "status": status, **shared} for name, kind, status in planned]:
        db.execute(deliveries.insert(), rows)
