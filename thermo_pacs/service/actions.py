"""What a person can do to a job. Each action is one transaction, and is audited under the name of its `actor`."""

import time
from collections.abc import Iterable

import sqlalchemy as sa

from thermo_pacs.service import photos, retention
from thermo_pacs.service.config.destinations import Kind
from thermo_pacs.service.store import audit, exams, jobs
from thermo_pacs.service.store.database import Store, storable
from thermo_pacs.service.store.jobs import JobError
from thermo_pacs.service.store.tables import Progress, Record, Stage, deliveries, destinations, rejections


def retry(store: Store, job_id: int, actor: str) -> None:
    """Tries the job's unsent deliveries again at once, and its analysis if that failed or is held."""
    with store.writing() as db:
        job = _take_with_instance(db, job_id)
        reachable = (row for row in jobs.deliveries_of(db, job_id) if row.destination in store.config.destinations)
        unsent = [row for row in reachable if row.status in jobs.UNSENT]
        again = deliveries.update().where(deliveries.c.id.in_([row.id for row in unsent]))
        db.execute(again.values(status=Progress.PENDING, due=0, updated=time.time()))
        waiting = destinations.c.name.in_([row.destination for row in unsent])
        db.execute(destinations.update().where(waiting).values(quiet_until=0))
        if job.stage in (Stage.FAILED, Stage.HELD):
            _queue(store, db, job)
        elif unsent:
            jobs.advance(db, job_id, job.stage)
        else:
            raise JobError(f"Job {job_id} is {job.status}, and has nothing to retry.")
        audit.record(db, actor, "retried", job_id)
    store.wake_workers()
    store.wake_couriers()


def rerun(store: Store, job_id: int, actor: str) -> None:
    """Routes and analyses the image again with today's config and bundles. The results supersede the old ones."""
    with store.writing() as db:
        _queue(store, db, _take_with_instance(db, job_id))
        audit.record(db, actor, "rerun", job_id)
    store.wake_workers()


def withdraw(store: Store, job_id: int, actor: str, reason: str = "") -> None:
    """Cancels what is unsent, takes back what was sent, and removes the exam from its patient's trend."""
    with store.writing() as db:
        if not _withdraw(store, db, job_id, actor, reason):
            raise JobError(f"Job {job_id} is withdrawn already.")
    store.wake_workers()
    store.wake_couriers()


def take_back(store: Store, db: sa.Connection, instance_uids: Iterable[str], actor: str) -> None:
    """Follows a rejection note, within the caller's transaction."""
    for uid in sorted(set(map(storable, instance_uids))):
        for job in jobs.with_uid(db, uid):
            _withdraw(store, db, job.id, actor, "A rejection note named its source.")
        if not db.execute(rejections.select().filter_by(instance_uid=uid)).first():
            db.execute(rejections.insert().values(instance_uid=uid))


def _take_with_instance(db: sa.Connection, job_id: int) -> Record:
    jobs.with_uid(db, jobs.get(db, job_id).instance_uid)
    return jobs.take(db, job_id)


def _queue(store: Store, db: sa.Connection, job: Record) -> None:
    if job.stage == Stage.WITHDRAWN:
        raise JobError(f"Job {job.id} was withdrawn. File the picture anew under the right patient.")
    if job.purged:
        raise JobError(f"Retention has removed the image of job {job.id}. Send it again from the archive first.")
    if rival := jobs.rival_of(db, job):
        raise JobError(f"Job {rival.id} has the same SOP Instance UID as job {job.id}. Withdraw it first.")
    jobs.enqueue(store, db, job)


def _withdraw(store: Store, db: sa.Connection, job_id: int, actor: str, reason: str) -> bool:
    if stored := exams.get(db, jobs.get(db, job_id).id):
        exams.lock_patient(db, stored.exam.patient)
    job = jobs.take(db, job_id)
    if job.stage == Stage.WITHDRAWN:
        return False
    if photos.is_photo(job) and not job.purged:
        retention.remove_images(db, job)
    jobs.cancel(db, job_id, "The job was withdrawn.")
    reached = dict.fromkeys(row.destination for row in jobs.deliveries_of(db, job_id) if row.arrivals)
    jobs.add_deliveries(db, job_id, job.revision or 0, [(name, Kind.WITHDRAWAL, Progress.PENDING) for name in reached])
    jobs.advance(db, job_id, Stage.WITHDRAWN, reason=storable(reason) or None)
    if stored := exams.get(db, job_id):  # read again: a worker may have recorded it just before we took the job
        exams.lock_patient(db, stored.exam.patient)
        exams.remove(db, job_id)
        exams.rerun_later(store, db, stored.exam)
    audit.record(db, actor, "withdrawn", job_id, reason, stored.exam.patient.id if stored else "")
    return True
