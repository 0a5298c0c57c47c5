"""An upload from the choice of its patient to its filing. The patient is fixed first, and what was shown is filed."""

import secrets
import time
from datetime import UTC, datetime

import sqlalchemy as sa
from pydicom import Dataset

from thermo_pacs.dicom.read import read_bytes, read_exam
from thermo_pacs.dicom.visit import VISIT
from thermo_pacs.dicom.wrap import Order
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.exam import Exam, Patient
from thermo_pacs.model.findings import Findings, Frozen
from thermo_pacs.service import intake, isolated
from thermo_pacs.service.config import Config
from thermo_pacs.service.config.routes import Route
from thermo_pacs.service.console.conditions import Conditions
from thermo_pacs.service.console.wrapping import wrap_upload
from thermo_pacs.service.pool import Pool
from thermo_pacs.service.routing import choose_route
from thermo_pacs.service.store import exams, jobs
from thermo_pacs.service.store.database import Store, lock, storable
from thermo_pacs.service.store.tables import Stage, drafts, uploads

CALLING_AE = "CONSOLE"  # what routes see
LIFE_S, MAX_PER_USER = 3600, 20
_FILING_S = 120  # after this, a filing that made no job has failed


class Preview(Frozen):
    exam: Exam
    findings: Findings
    file_name: str
    pixels_hash: str
    old: datetime | None  # its time, if that is not of this visit: it may then be another patient's


class Draft(Frozen):
    id: str
    patient: Patient
    order: Order
    form: dict[str, str] = {}  # noqa: RUF012 (pydantic copies it)
    preview: Preview | None = None
    job_id: int | None = None

    @property
    def accession_number(self) -> str:
        """A DICOM file stays in its own study."""
        return (self.preview.exam if self.preview else self.order).accession_number


def start(store: Store, owner: str, patient: Patient, order: Order) -> Draft:
    draft, owner = Draft(id=secrets.token_hex(16), patient=patient, order=order), storable(owner)
    newest = sa.select(drafts.c.id).filter_by(owner=owner).order_by(drafts.c.updated.desc()).limit(MAX_PER_USER)
    with store.writing() as db:
        db.execute(drafts.insert().values(id=draft.id, owner=owner, updated=time.time(), draft=draft.model_dump_json()))
        db.execute(drafts.delete().where(drafts.c.owner == owner, drafts.c.id.not_in(newest)))
    return draft


def get(store: Store, owner: str, draft_id: str, file: str | None = None) -> tuple[Draft, bytes | None]:
    """With its "source" or "picture", read at the same moment."""
    query = sa.select(drafts.c.draft, drafts.c[file] if file else sa.null()).where(
        drafts.c.id == storable(draft_id), drafts.c.owner == storable(owner), drafts.c.updated > time.time() - LIFE_S
    )
    with store.reading() as db:
        row = db.execute(query).first()
    if row is None:
        raise InputError("This upload has expired, or was discarded. Start again by choosing the patient.")
    return Draft.model_validate_json(row[0]), row[1]


def save(store: Store, draft: Draft, source: bytes | None = None, picture: bytes | None = None) -> None:
    values = {"draft": draft.model_dump_json(), "updated": time.time(), "source": source, "picture": picture}
    with store.writing() as db:
        db.execute(drafts.update().filter_by(id=draft.id).values(values))


def discard(store: Store, draft: Draft) -> None:
    with store.writing() as db:
        db.execute(drafts.delete().filter_by(id=draft.id))


def forget_expired(db: sa.Connection) -> None:
    db.execute(drafts.delete().where(drafts.c.updated < time.time() - LIFE_S))


def examine(store: Store, pool: Pool, draft: Draft, content: bytes, file_name: str, conditions: Conditions) -> None:
    """Analyses the picture as its job would, and keeps the result in the draft alone."""
    config = store.config
    wrapped = pool.call(wrap_upload, content, file_name, draft.patient, draft.order, conditions, config.timezone)
    dataset = read_bytes(wrapped.source)
    route = route_for(config, dataset)
    exam = read_exam(dataset, config.timezone)
    with store.reading() as db:
        _check_unfiled(db, wrapped.pixels_hash, draft.patient)
        earlier = exams.earlier(db, exam)
    analysis = pool.call(isolated.analyse, wrapped.source, isolated.Settings.of(config, route), earlier, 0)
    preview = Preview(
        exam=exam,
        findings=analysis.findings,
        file_name=storable(file_name, 100),
        pixels_hash=wrapped.pixels_hash,
        old=wrapped.made if abs(datetime.now(UTC) - wrapped.made) > VISIT else None,
    )
    source = wrapped.source if analysis.findings.status == "analysed" else None
    save(store, draft.model_copy(update={"preview": preview}), source, analysis.files["summary.png"])


def route_for(config: Config, dataset: Dataset) -> Route:
    """An upload comes without its camera's AE title, and often without its attributes, by which routes know it."""
    route = choose_route(config, dataset, CALLING_AE, config.listener.ae_title)
    if not (route.mirrored or route.calling_ae) and any(other.mirrored for other in config.routes):
        raise InputError(
            "A camera here mirrors its pictures, and nothing says whether uploads come from it. "
            f'Ask an admin to add a route with calling_ae = "{CALLING_AE}", mirrored or not.'
        )
    return route


def file(store: Store, draft: Draft, source: bytes, user: str, address: str) -> None:
    assert draft.preview is not None
    pixels_hash, uid = draft.preview.pixels_hash, draft.preview.exam.instance_uid
    with store.writing() as db:
        lock(db, f"upload {pixels_hash}")
        _check_unfiled(db, pixels_hash, draft.patient, but_as=uid)
        db.execute(uploads.delete().filter_by(pixels_hash=pixels_hash))
        db.execute(uploads.insert().values(pixels_hash=pixels_hash, instance_uid=uid, time=time.time()))
    receipt = intake.accept(store, source, intake.Origin(CALLING_AE, store.config.listener.ae_title, address, user))
    save(store, draft.model_copy(update={"job_id": receipt.job_id}))


def _check_unfiled(db: sa.Connection, pixels_hash: str, patient: Patient, but_as: str = "") -> None:
    """The likeliest way to the wrong patient is to pick the last patient's file again."""
    earlier = db.execute(uploads.select().filter_by(pixels_hash=pixels_hash)).first()
    if earlier is None or earlier.instance_uid == but_as:
        return
    known = jobs.with_uid(db, earlier.instance_uid)
    job = next((job for job in known if job.stage != Stage.WITHDRAWN), None)
    if job is None:
        if not known and earlier.time > time.time() - _FILING_S:
            raise InputError("This picture is being filed by another upload. Check that it is the right file.")
        return
    stored = exams.get(db, job.id)
    if stored and (stored.exam.patient.id, stored.exam.patient.issuer) == (patient.id, patient.issuer):
        raise InputError(f"This picture is in this patient's record already (job {job.id}).")
    raise InputError(
        f"This picture is already filed{' under another patient' if stored else ''} (job {job.id}). "
        "Check that it is the right file. If that filing was the mistake, ask an admin to withdraw it."
    )
