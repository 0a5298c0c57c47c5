"""One run of one job: route, analyse in a worker process, and record the results with their deliveries."""

import time
from dataclasses import dataclass

import sqlalchemy as sa

from thermo_pacs.dicom.read import read_bytes, read_exam
from thermo_pacs.model.errors import ThermoPacsError
from thermo_pacs.model.exam import Exam
from thermo_pacs.model.findings import Findings
from thermo_pacs.service import isolated, logs, metrics, photos
from thermo_pacs.service.config.destinations import Kind
from thermo_pacs.service.config.routes import Route
from thermo_pacs.service.pool import Pool, WorkerLostError
from thermo_pacs.service.routing import NotRoutedError, choose_route
from thermo_pacs.service.store import audit, exams, files, jobs
from thermo_pacs.service.store.database import Store, StoreError, storable
from thermo_pacs.service.store.tables import Record, Stage, deliveries

# A worker can also die through no fault of the image, so the job gets more than one chance.
MAX_CRASHES = 3


@dataclass
class _Run:
    store: Store
    job: Record
    route: Route | None = None

    def perform(self, pool: Pool, source: bytes) -> None:
        config, job = self.store.config, self.job
        dataset = read_bytes(source)
        self.route = choose_route(config, dataset, job.calling_ae, job.called_ae)
        exam, revision = read_exam(dataset, config.timezone), 0 if job.revision is None else job.revision + 1
        with self.store.reading() as db:
            earlier = exams.earlier(db, exam)
            photo = photos.photo_of(db, job) if self.route.photo else None
        settings = isolated.Settings.of(config, self.route)
        self.store.wake_couriers()  # for the source
        analysis = pool.call(isolated.analyse, source, settings, earlier, revision, photo)
        if analysis.lacks_photo and self._hold_for_photo():
            return
        started = time.perf_counter()
        if self._record(exams.Stored(job.id, revision, exam, analysis.findings), analysis.files, earlier):
            self.store.wake_couriers()
            seconds = analysis.seconds | {"record": time.perf_counter() - started}
            for step, spent in seconds.items():
                metrics.STEPS.labels(step).observe(spent)
            metrics.ANALYSES.labels(analysis.findings.status).inc()
            logs.info(
                analysis.findings.status,
                job=job.id,
                revision=revision,
                reason=logs.unquoted(analysis.findings.reason),
                seconds={step: round(spent, 4) for step, spent in seconds.items()},
            )

    def _hold_for_photo(self) -> bool:
        """A refusal for want of the photo must not supersede measurements."""
        with self.store.writing() as db:
            standing = self._is_current(db) and exams.get(db, self.job.id)
            if not standing or standing.findings.status != "analysed":
                return False
            jobs.advance(db, self.job.id, Stage.HELD, reason=photos.AWAITED)
            audit.record(db, audit.SERVICE, Stage.HELD, self.job.id, photos.AWAITED)
        return True

    def _record(self, stored: exams.Stored, made: dict[str, bytes], earlier: list[tuple[Exam, Findings]]) -> bool:
        job, exam, findings = self.job, stored.exam, stored.findings
        with self.store.writing() as db:
            exams.lock_patient(db, exam.patient)
            if not self._is_current(db):
                return False
            if not exams.still_right(db, stored, earlier):  # an earlier exam came or went meanwhile
                jobs.enqueue(self.store, db, job)
                return False
            files.put(db, job.id, stored.revision, made | {files.EXAM: exam.model_dump_json().encode()})
            exams.put(db, stored)
            if stored.revision:
                gone = deliveries.c.destination.not_in(self.store.config.destinations)
                jobs.cancel(db, job.id, "A re-run superseded it.", (deliveries.c.kind != Kind.SOURCE) | gone)
            self._plan(db, stored.revision, made)
            reason = findings.reason and storable(findings.reason)
            jobs.advance(db, job.id, findings.status, reason=reason, revision=stored.revision, route=self._route_name)
            models = ", ".join(f"{model.name} {model.version}" for model in findings.models)
            detail = f"revision {stored.revision}: {models}"
            audit.record(db, audit.SERVICE, findings.status, job.id, detail, exam.patient.id)
            exams.rerun_later(self.store, db, exam)
        return True

    def give_up(self, error: Exception) -> None:
        job, crashed = self.job, isinstance(error, WorkerLostError)
        reason = storable(str(error)) if isinstance(error, ThermoPacsError) else "An internal error occurred."
        # A job that has results is no longer merely skipped: those would stay in the record unseen.
        stage = Stage.SKIPPED if isinstance(error, NotRoutedError) and job.revision is None else Stage.FAILED
        with self.store.writing() as db:
            if not self._is_current(db):
                return
            if crashed and job.crashes + 1 < MAX_CRASHES:
                jobs.enqueue(self.store, db, job, job.crashes + 1)
                logs.warning("queued again", job=job.id, reason=reason)
                return
            self._plan(db, 0, {})  # the archive gets the image even so
            jobs.advance(db, job.id, stage, reason=reason)
            audit.record(db, audit.SERVICE, stage, job.id, reason)
        self.store.wake_couriers()
        metrics.ANALYSES.labels(stage).inc()
        logs.warning(stage, job=job.id, reason=logs.unquoted(reason))

    @property
    def _route_name(self) -> str | None:
        return self.route.name if self.route else None

    def _plan(self, db: sa.Connection, revision: int, made: dict[str, bytes]) -> None:
        if self.route:
            jobs.plan(db, self.job, revision, made, self.store.config.destinations_of(self.route))

    def _is_current(self, db: sa.Connection) -> bool:
        return jobs.awaits(jobs.take(db, self.job.id), self.job.ticket)


def foresee(store: Store, pool: Pool, source: bytes, exam: Exam, route: Route) -> bool:
    """Starts the analysis that a new job of this image would ask for. It is used only if the job asks for just that."""
    if route.photo:
        return False
    with store.reading() as db:
        earlier = exams.earlier(db, exam)
    return pool.foresee(isolated.analyse, source, isolated.Settings.of(store.config, route), earlier, 0, None)


def run(store: Store, pool: Pool, job_id: int, ticket: int) -> None:
    """Safe to repeat: only the first run with the job's current ticket changes anything. Raises only StoreError."""
    with store.reading() as db:
        job = jobs.get(db, job_id)
        if not jobs.awaits(job, ticket):
            return
        source = files.source(db, job_id)
    attempt = _Run(store, job)
    try:
        attempt.perform(pool, source)
    except StoreError:
        raise
    except Exception as error:
        if not isinstance(error, ThermoPacsError):
            logs.fault("a job raised", job=job_id)
        attempt.give_up(error)
