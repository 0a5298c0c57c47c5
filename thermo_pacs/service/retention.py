"""Removes images that are safe elsewhere, and spent photos. Measurements stay, and what a withdrawal needs."""

import time

import sqlalchemy as sa
from pydicom import Dataset, FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian
from pydicom.valuerep import STR_VR

from thermo_pacs.dicom.read import read_bytes
from thermo_pacs.dicom.wrap import file_content
from thermo_pacs.ehr.fhir import withdrawal
from thermo_pacs.service import logs, photos
from thermo_pacs.service.config import Config
from thermo_pacs.service.config.destinations import Archive, Kind
from thermo_pacs.service.store import audit, files, jobs, tables
from thermo_pacs.service.store.database import Store
from thermo_pacs.service.store.tables import Progress, Record, Stage, Status

DAY_S = 24 * 3600
_BATCH = 20
_KEPT_WHOLE = (files.EXAM, "findings.json")


def interval_s(config: Config) -> float:
    return min(max(config.retention.days * DAY_S / 10, 1), 3600)


def _expired(config: Config) -> sa.ColumnElement[bool]:
    job, delivery, now = tables.jobs.c, tables.deliveries.c, time.time()
    archives = {name: each for name, each in config.destinations.items() if isinstance(each, Archive) and each.archive}
    in_archive = sa.exists().where(
        delivery.job_id == job.id,
        delivery.kind == Kind.SOURCE,
        delivery.destination.in_(archives),
        delivery.status.in_((Progress.SENT, Progress.PRESENT)),
    )
    from_archive = job.calling_ae.in_([title for archive in archives.values() for title in archive.own_titles])
    old, skipped = job.updated < now - config.retention.days * DAY_S, job.status == Status.SKIPPED
    spare = sa.and_(old, from_archive)
    if config.retention.skipped_days is not None:
        spare |= job.updated < now - config.retention.skipped_days * DAY_S
    return sa.and_(
        job.purged == sa.false(),
        sa.or_(
            sa.and_(job.status == Status.DONE, old, in_archive),
            sa.and_(skipped, ~photos.IS_PHOTO, spare),
            sa.and_(skipped, photos.IS_PHOTO, _spent_photo(config, now)),
        ),
    )


def _spent_photo(config: Config, now: float) -> sa.ColumnElement[bool]:
    """A photo may show a face, and serves only to analyse its thermogram. So it goes even if no archive holds it."""
    days = min(each for each in (config.retention.days, config.retention.skipped_days) if each is not None)
    photo, thermogram, cutoff = tables.jobs.c, photos.THERMOGRAM, now - days * DAY_S
    standing = photos.HAS_THERMOGRAM.where(thermogram.stage != Stage.WITHDRAWN)
    unfinished = thermogram.stage.in_((Stage.QUEUED, Stage.HELD, Stage.FAILED))
    needed = standing.where(unfinished | ((thermogram.purged == sa.false()) & (thermogram.updated >= cutoff)))
    return sa.case(
        (standing, (photo.updated < cutoff) & ~needed),
        (photos.HAS_THERMOGRAM, sa.true()),
        else_=photo.updated < min(cutoff, now - DAY_S),  # its thermogram may be on its way
    )


def purge(store: Store) -> bool:
    """Purges a few jobs, and says whether there may be more."""
    expired = sa.select(tables.jobs.c.id).where(_expired(store.config))
    with store.reading() as db:
        found = db.scalars(expired.limit(_BATCH)).all()
    for job_id in found:
        with store.writing() as db:
            job = jobs.take(db, job_id)
            if db.scalar(expired.filter_by(id=job_id)) is None:  # it was re-run meanwhile
                continue
            remove_images(db, job)
        logs.info("purged", job=job_id)
    return len(found) == _BATCH


def remove_images(db: sa.Connection, job: Record) -> None:
    for file in db.execute(tables.files.select().filter_by(job_id=job.id)).all():
        if file.name not in _KEPT_WHOLE:
            remains = None if job.stage == Stage.SKIPPED else _remains(file.name, file.content)
            files.replace(db, job.id, file.revision, file.name, remains)
    jobs.advance(db, job.id, job.stage, purged=True)
    audit.record(db, audit.SERVICE, "purged", job.id)


def _remains(name: str, content: bytes) -> bytes | None:
    if name == "fhir.json":
        return withdrawal(content, last_of_study=False)  # the same resources, without the PDF
    if not name.endswith(".dcm"):
        return None
    dataset = read_bytes(content)
    # Text alone, and not the description of pixels that are no longer there.
    header = Dataset({each.tag: each for each in dataset if each.VR in STR_VR and each.tag.group <= 0x0020})
    header.file_meta = FileMetaDataset()
    header.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    return file_content(header)
