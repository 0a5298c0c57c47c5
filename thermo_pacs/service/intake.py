"""Takes in one instance, however it came. When `accept` returns, the instance and its job are on disk."""

import hashlib
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum

import sqlalchemy as sa
from pydicom import Dataset

from thermo_pacs.cameras.limits import decoding
from thermo_pacs.dicom.identity import is_ours
from thermo_pacs.dicom.read import read_bytes, read_exam
from thermo_pacs.dicom.read_exam import text
from thermo_pacs.dicom.rejection import rejected_uids
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.exam import Exam
from thermo_pacs.service import actions, logs, metrics, photos
from thermo_pacs.service.config import Config
from thermo_pacs.service.config.routes import Route
from thermo_pacs.service.routing import NotRoutedError, choose_route
from thermo_pacs.service.store import audit, exams, files, jobs, tables
from thermo_pacs.service.store.database import Store, StoreError, storable
from thermo_pacs.service.store.tables import Record, Stage

CONFLICT = "Job {} has the same SOP Instance UID and other content. To file this one instead, withdraw that and retry."
_UID_LENGTH = 64
# A small file can inflate to the size limit, so only a few are read at once.
_READERS = threading.Semaphore(2)
_TRAILING_PADDING = 0xFFFCFFFC


@dataclass(frozen=True)
class Origin:
    calling_ae: str
    called_ae: str
    address: str
    user: str = ""  # where a person sent it

    def __str__(self) -> str:
        return f"{self.user or self.calling_ae} at {self.address}"


class Outcome(StrEnum):
    QUEUED = "queued"
    SKIPPED = "skipped"
    HELD = "held"
    WITHDRAWN = "withdrawn"
    DUPLICATE = "duplicate"
    OWN_RESULT = "own_result"
    REJECTION_NOTE = "rejection_note"


@dataclass(frozen=True)
class Receipt:
    outcome: Outcome
    job_id: int | None
    instance_uid: str
    sop_class_uid: str


def accept(store: Store, content: bytes, origin: Origin, study_uid: str | None = None) -> Receipt:
    """`content` is a DICOM file, of `study_uid` if that is given. Raises InputError or StoreError."""
    started = time.perf_counter()
    try:
        receipt = _accept(store, content, origin, study_uid)
    except InputError as error:
        refuse(store, origin, str(error))
        raise
    except StoreError as error:
        metrics.RECEIVED.labels("not_stored").inc()
        logs.warning("not stored", sender=str(origin), reason=str(error))
        raise
    seconds = time.perf_counter() - started
    metrics.RECEIVED.labels(receipt.outcome).inc()
    metrics.STEPS.labels("intake").observe(seconds)
    logs.info("received", job=receipt.job_id, outcome=receipt.outcome, sender=str(origin), seconds=round(seconds, 4))
    if receipt.job_id and receipt.outcome is Outcome.QUEUED:
        store.start_job(receipt.job_id)
    return receipt


def refuse(store: Store, origin: Origin, reason: str) -> None:
    """Notes an instance that its sender must keep."""
    metrics.RECEIVED.labels("refused").inc()
    logs.warning("refused", sender=str(origin), reason=logs.unquoted(reason))
    with suppress(StoreError), store.writing() as db:
        audit.record(db, str(origin), "refused", detail=reason)


@dataclass(frozen=True)
class _Arrival:
    content: bytes
    origin: Origin
    instance_uid: str
    sop_class_uid: str
    study_uid: str
    digest: str
    own: bool
    rejects: list[str]
    route: Route | None
    exam: Exam | None
    skipped: str | None  # why it has no route
    photo_of: str | None
    foreseen: bool = False  # the node was idle, and is analysing it already


def _accept(store: Store, content: bytes, origin: Origin, study_uid: str | None) -> Receipt:
    with _READERS, decoding("The DICOM header"):
        arrival = _inspect(store.config, content, origin)
    if study_uid not in (None, arrival.study_uid):
        raise InputError("The instance belongs to another study than the request names.")
    store.check_room()
    if arrival.route and arrival.exam and not arrival.own:
        arrival = replace(arrival, foreseen=store.foresee(content, arrival.exam, arrival.route))
    with store.writing() as db:
        if arrival.own:
            outcome, job_id = Outcome.OWN_RESULT, None
        elif arrival.rejects:
            outcome, job_id = Outcome.REJECTION_NOTE, None
            actions.take_back(store, db, arrival.rejects, str(origin))
        else:
            outcome, job_id = _file(store, db, arrival)
        audit.record(db, str(origin), "received", job_id, f"{outcome}: {arrival.instance_uid}")
    return Receipt(outcome, job_id, arrival.instance_uid, arrival.sop_class_uid)


def _inspect(config: Config, content: bytes, origin: Origin) -> _Arrival:
    dataset = read_bytes(content)
    instance, sop_class, study = (
        storable(text(dataset, f"{of}UID")) for of in ("SOPInstance", "SOPClass", "StudyInstance")
    )
    if not all(
        0 < len(uid) <= _UID_LENGTH for uid in (instance, sop_class, text(dataset.file_meta, "TransferSyntaxUID"))
    ):
        raise InputError("The file lacks a valid SOPInstanceUID, SOPClassUID or TransferSyntaxUID.")
    try:
        route, skipped = choose_route(config, dataset, origin.calling_ae, origin.called_ae), None
        exam = read_exam(dataset, config.timezone)  # raises if no result could be filed with it
    except NotRoutedError as error:
        route, exam, skipped = None, None, str(error)
    return _Arrival(
        content,
        origin,
        instance,
        sop_class,
        study,
        _digest(dataset),
        is_ours(dataset),
        rejected_uids(dataset),
        route,
        exam,
        skipped,
        photos.thermogram_of(config, dataset),
    )


def _digest(dataset: Dataset) -> str:
    """Of the content, leaving out what an archive changes in passing: the encoding and private elements."""
    digest = hashlib.sha256()

    def add(item: Dataset) -> None:
        for element in item:
            if element.is_private or element.tag.element == 0 or element.tag == _TRAILING_PADDING:
                continue
            nested = element.VR == "SQ"
            value = b"" if nested or element.is_empty else element.value
            value = value if isinstance(value, bytes) else str(value).encode(errors="replace")
            digest.update(b"%d %d " % (element.tag, len(element.value if nested else value)))
            digest.update(value)
            for child in element.value if nested else ():
                add(child)

    add(dataset)
    return digest.hexdigest()


def _file(store: Store, db: sa.Connection, arrival: _Arrival) -> tuple[Outcome, int]:
    uid, origin = arrival.instance_uid, arrival.origin
    namesakes = jobs.with_uid(db, uid)
    if same := next((job for job in namesakes if job.digest == arrival.digest), None):
        return _again(store, db, jobs.take(db, same.id), arrival), same.id
    if arrival.skipped:
        stage, reason = Stage.SKIPPED, arrival.skipped
    elif namesakes:
        stage, reason = Stage.HELD, CONFLICT.format(namesakes[0].id)
    elif db.execute(_REJECTED, {"uid": uid}).first():
        stage, reason = Stage.WITHDRAWN, "A rejection note for it came first."
    else:
        stage, reason = Stage.QUEUED, None
    now = time.time()
    job = {
        "instance_uid": uid,
        "digest": arrival.digest,
        "study_uid": arrival.study_uid,
        "calling_ae": origin.calling_ae,
        "called_ae": origin.called_ae,
        "address": origin.address,
        "received": now,
        "updated": now,
        "route": arrival.route and arrival.route.name,
        "stage": stage,
        "status": stage,
        "reason": reason,
    }
    row = db.execute(_INSERT, job).one()
    files.put(db, row.id, 0, {files.SOURCE: arrival.content})
    if stage is Stage.QUEUED:
        store.enqueue(db, row.id, 0)
        if arrival.route and arrival.foreseen:  # the source travels meanwhile; under load it would hold up results
            jobs.plan(db, row, 0, (), store.config.destinations_of(arrival.route))
    if arrival.photo_of:
        photos.arrived(store, db, arrival.photo_of)
    return Outcome(stage), row.id


def _again(store: Store, db: sa.Connection, job: Record, arrival: _Arrival) -> Outcome:
    """A repeat starts nothing, unless its job was waiting for the image, or for a route that now takes it."""
    if job.purged and job.stage != Stage.WITHDRAWN:
        files.replace(db, job.id, 0, files.SOURCE, arrival.content)
        jobs.advance(db, job.id, job.stage, purged=False)
        if arrival.photo_of:
            photos.arrived(store, db, arrival.photo_of)
    if job.stage == Stage.SKIPPED and arrival.route and not jobs.rival_of(db, job):
        origin = arrival.origin
        jobs.advance(db, job.id, job.stage, calling_ae=origin.calling_ae, called_ae=origin.called_ae)
    elif job.reason != exams.AWAITS_SOURCE:
        return Outcome.DUPLICATE
    jobs.enqueue(store, db, job)
    return Outcome.QUEUED


_INSERT = tables.jobs.insert().returning(tables.jobs)
_REJECTED = tables.rejections.select().filter_by(instance_uid=sa.bindparam("uid"))
