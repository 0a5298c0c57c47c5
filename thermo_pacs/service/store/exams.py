"""A patient's exams over time. Their comparisons stay right in whatever order they arrive or are withdrawn."""

from dataclasses import dataclass
from datetime import datetime, time

import sqlalchemy as sa

from thermo_pacs.analysis.change import compare
from thermo_pacs.model.exam import Exam, Patient
from thermo_pacs.model.findings import Findings
from thermo_pacs.service.store import audit, catalogue, jobs, tables
from thermo_pacs.service.store.database import Store, lock, storable
from thermo_pacs.service.store.tables import Record, Stage, exams

# An exam is compared with at most this many earlier ones, the latest.
HISTORY = 100
AWAITS_SOURCE = (
    "Its comparison with earlier exams is out of date, and retention has removed the image. "
    "Send the image again from the archive."
)


@dataclass(frozen=True)
class Stored:
    job_id: int
    revision: int
    exam: Exam
    findings: Findings

    @classmethod
    def of(cls, row: Record) -> "Stored":
        return cls(
            row.job_id, row.revision, Exam.model_validate_json(row.exam), Findings.model_validate_json(row.findings)
        )


def lock_patient(db: sa.Connection, patient: Patient) -> None:
    lock(db, f"patient {patient.id}")


def get(db: sa.Connection, job_id: int) -> Stored | None:
    row = db.execute(exams.select().filter_by(job_id=job_id)).first()
    return Stored.of(row) if row else None


def each(db: sa.Connection, job_ids: list[int]) -> list[Stored]:
    """Those that exist, in the given order."""
    rows = {row.job_id: row for row in db.execute(exams.select().where(exams.c.job_id.in_(job_ids)))}
    return [Stored.of(rows[job_id]) for job_id in job_ids if job_id in rows]


def any_in_study(db: sa.Connection, exam: Exam) -> bool:
    """Whether an exam of the same study and patient stands."""
    of_study = exams.select().join(tables.jobs).where(tables.jobs.c.study_uid == storable(exam.study_uid))
    return db.execute(of_study.where(exams.c.patient_id == storable(exam.patient.id))).first() is not None


def put(db: sa.Connection, stored: Stored) -> None:
    exam, patient = stored.exam, stored.exam.patient
    if stored.revision:
        remove(db, stored.job_id)
    db.execute(
        exams.insert(),
        {
            "job_id": stored.job_id,
            "revision": stored.revision,
            "patient_id": storable(patient.id),
            "issuer": storable(patient.issuer, 64),
            "taken": exam.taken and exam.taken.timestamp(),
            "flag": stored.findings.asymmetry.flag,
            "exam": exam.model_dump_json(),
            "findings": stored.findings.model_dump_json(),
        },
    )
    catalogue.add(db, stored.job_id, exam, bool(stored.findings.asymmetry.flag))


def remove(db: sa.Connection, job_id: int) -> None:
    db.execute(exams.delete().filter_by(job_id=job_id))


def _midnight(taken: datetime) -> float:
    return datetime.combine(taken.date(), time.min, taken.tzinfo).timestamp()


_OF_PATIENT = exams.select().filter_by(patient_id=sa.bindparam("patient_id"), issuer=sa.bindparam("issuer"))
_BEFORE = (
    _OF_PATIENT.where(exams.c.taken < sa.bindparam("time"), exams.c.flag.is_not(None))
    .order_by(exams.c.taken.desc(), exams.c.job_id.desc())
    .limit(HISTORY)
)
_AFTER = _OF_PATIENT.where(exams.c.taken > sa.bindparam("time")).order_by(exams.c.taken, exams.c.job_id)
_LATEST = _OF_PATIENT.order_by(exams.c.taken.desc().nulls_last(), exams.c.job_id.desc()).limit(HISTORY)


def _same_patient(db: sa.Connection, query: sa.Executable, patient: Patient, moment: float = 0) -> list[Stored]:
    if not patient.id:
        return []
    keys = {"patient_id": storable(patient.id), "issuer": storable(patient.issuer, 64), "time": moment}
    # Two birth dates under one ID mean a mistyped ID.
    return [
        other
        for other in map(Stored.of, db.execute(query, keys))
        if len({patient.birth_date, other.exam.patient.birth_date} - {None}) < 2
    ]


def latest(db: sa.Connection, patient: Patient) -> list[Stored]:
    """The patient's exams, newest first."""
    return _same_patient(db, _LATEST, patient)


def earlier(db: sa.Connection, exam: Exam) -> list[tuple[Exam, Findings]]:
    """The patient's exams of earlier days in which the feet were compared."""
    found = _same_patient(db, _BEFORE, exam.patient, _midnight(exam.taken)) if exam.taken else []
    return [(other.exam, other.findings) for other in found]


def still_right(db: sa.Connection, stored: Stored, compared_with: list[tuple[Exam, Findings]] | None = None) -> bool:
    """Whether the exam's comparison is what the patient's earlier exams now give."""
    now = earlier(db, stored.exam)
    return now == compared_with or compare(stored.exam, stored.findings, now) == stored.findings.change


def rerun_later(store: Store, db: sa.Connection, changed: Exam) -> None:
    """Queues the later exams whose comparison is no longer what was reported."""
    if changed.taken is None:
        return
    moment = changed.taken.timestamp()
    for later in _same_patient(db, _AFTER, changed.patient, moment):
        if later.exam.taken is None or _midnight(later.exam.taken) <= moment or still_right(db, later):
            continue
        job = jobs.take(db, later.job_id)
        if job.stage == Stage.QUEUED:
            continue  # its run checks again before it records
        if job.purged:
            jobs.advance(db, job.id, Stage.HELD, reason=AWAITS_SOURCE)
        else:
            jobs.enqueue(store, db, job)
        audit.record(db, audit.SERVICE, "outdated", job.id, "An earlier exam was added, changed or withdrawn.")
