"""What the store can tell, as plain values that are ready for JSON."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from thermo_pacs.service.store.database import Store, storable
from thermo_pacs.service.store.jobs import UNSENT, JobError, get
from thermo_pacs.service.store.tables import Record, Status, audit, deliveries, destinations, jobs

Report = dict[str, Any]

_JOB = (
    "id status stage reason instance_uid study_uid calling_ae called_ae address route revision purged received updated"
)
_DELIVERY = "destination kind revision status reason attempts updated"
_TIMES = {"received", "updated", "time", "last_sent"}


def _plain(row: Record, keys: str) -> Report:
    values = {key: getattr(row, key) for key in keys.split()}
    return {
        key: datetime.fromtimestamp(value, UTC).isoformat(timespec="milliseconds") if key in _TIMES and value else value
        for key, value in values.items()
    }


def _with_deliveries(db: sa.Connection, query: sa.Select[*tuple[Any, ...]]) -> list[Report]:
    reports: dict[int, Report] = {job.id: _plain(job, _JOB) | {"deliveries": []} for job in db.execute(query)}
    chosen = deliveries.c.job_id.in_(query.with_only_columns(jobs.c.id))
    for row in db.execute(deliveries.select().where(chosen).order_by(deliveries.c.id)):
        if row.job_id in reports:
            reports[row.job_id]["deliveries"].append(_plain(row, _DELIVERY))
    return list(reports.values())


def list_jobs(
    store: Store, status: str | None = None, limit: int | None = 100, before: int | None = None
) -> list[Report]:
    """The newest jobs, each with its deliveries. `before` is the last id of the previous page."""
    query = jobs.select().order_by(jobs.c.id.desc()).limit(limit)
    if status:
        query = query.filter_by(status=status)
    if before:
        query = query.where(jobs.c.id < before)
    with store.reading() as db:
        return _with_deliveries(db, query)


def show_job(store: Store, job_id: int) -> Report:
    with store.reading() as db:
        (report,) = _with_deliveries(db, jobs.select().filter_by(id=get(db, job_id).id))
    return report | {"audit": audit_trail(store, job_id, limit=None)}


def find_job(store: Store, reference: str) -> int:
    """The job with this number, or the first for this SOP Instance UID."""
    if reference.isdecimal():
        return int(reference)
    with store.reading() as db:
        job_id: int | None = db.scalar(sa.select(sa.func.min(jobs.c.id)).filter_by(instance_uid=reference))
    if job_id is None:
        raise JobError(f"There is no job for the instance {reference}.")
    return job_id


def audit_trail(store: Store, job_id: int | None = None, limit: int | None = 100) -> list[Report]:
    """The latest entries, oldest first."""
    query = audit.select().order_by(audit.c.id.desc()).limit(limit)
    with store.reading() as db:
        rows = db.execute(query if job_id is None else query.filter_by(job_id=job_id)).all()
    return [_plain(row, "time actor action job_id detail") for row in reversed(rows)]


def audit_page(store: Store, patient_id: str, limit: int, before: int | None) -> list[Report]:
    """The latest entries, of one patient or of all, newest first. Unlike the other reports, it holds patient IDs."""
    query = audit.select().order_by(audit.c.id.desc()).limit(limit)
    if patient_id:
        query = query.filter_by(patient_id=storable(patient_id))
    if before:
        query = query.where(audit.c.id < before)
    with store.reading() as db:
        return [_plain(row, "id time actor action job_id patient_id detail") for row in db.execute(query)]


def open_jobs(store: Store) -> dict[str, int]:
    """How many jobs have each status that is not final."""
    counts = dict.fromkeys(map(str, (Status.QUEUED, Status.SENDING, Status.HELD, Status.FAILED)), 0)
    query = sa.select(jobs.c.status, sa.func.count()).where(jobs.c.status.in_(counts)).group_by(jobs.c.status)
    with store.reading() as db:
        return counts | dict(db.execute(query).all())


def destination_health(store: Store) -> list[Report]:
    """Each destination that is configured, or that deliveries still wait for."""
    groups = (deliveries.c.status, deliveries.c.destination)
    with store.reading() as db:
        counts = db.execute(sa.select(*groups, sa.func.count()).where(groups[0].in_(UNSENT)).group_by(*groups)).all()
        rows = db.execute(destinations.select().order_by(destinations.c.name)).all()
    unsent = {(name, status): count for status, name, count in counts}
    return [
        _plain(row, "name failures last_sent last_error")
        | {"up": row.failures == 0 and row.name in store.config.destinations}
        | {str(status): unsent.get((row.name, status), 0) for status in UNSENT}
        for row in rows
        if row.name in store.config.destinations or any((row.name, status) in unsent for status in UNSENT)
    ]
