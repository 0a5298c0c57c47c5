"""Pairs a visible photo, which is kept as a skipped job, with its thermogram, in whichever order they arrive."""

import sqlalchemy as sa
from pydicom import Dataset

from thermo_pacs.dicom.photos import thermograms_of
from thermo_pacs.service.config import Config
from thermo_pacs.service.store import files, jobs, tables
from thermo_pacs.service.store.database import Store, storable
from thermo_pacs.service.store.tables import Record, Stage

# The reason for skipping it, by which it is found again.
REASON = "It is the visible photo of the thermogram {}."
AWAITED = "Its segmenter needs the visible photo, which is not here. Its results stand; send the photo to renew them."
_BEFORE, _AFTER = REASON.split("{}")
_JOB = tables.jobs.c

IS_PHOTO = _JOB.reason.is_not(None) & _JOB.reason.startswith(_BEFORE)
# Within a query for a photo's job, `THERMOGRAM` is the job of its thermogram.
THERMOGRAM = tables.jobs.alias("thermogram").c
HAS_THERMOGRAM = sa.exists().where(
    THERMOGRAM.study_uid == _JOB.study_uid, _JOB.reason == _BEFORE + THERMOGRAM.instance_uid + _AFTER
)


def thermogram_of(config: Config, dataset: Dataset) -> str | None:
    """The instance whose photo this is, at a site that has switched photos on."""
    wanted = any(route.photo for route in config.routes)
    return next(map(storable, thermograms_of(dataset)), None) if wanted else None


def photo_of(db: sa.Connection, job: Record) -> bytes | None:
    kept = tables.jobs.select().filter_by(study_uid=job.study_uid, reason=REASON.format(job.instance_uid), purged=False)
    photo = db.execute(kept.order_by(_JOB.id.desc())).first()
    return files.source(db, photo.id) if photo else None


def is_photo(job: Record) -> bool:
    return bool(job.reason and job.reason.startswith(_BEFORE))


def arrived(store: Store, db: sa.Connection, instance_uid: str) -> None:
    """A thermogram that came before its photo is analysed again."""
    for known in jobs.with_uid(db, instance_uid):
        job = jobs.take(db, known.id)
        if (job.stage in (Stage.QUEUED, Stage.REFUSED) or job.reason == AWAITED) and not job.purged:
            jobs.enqueue(store, db, job)
