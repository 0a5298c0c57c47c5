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


def thermogram_of(config: Config, dataset: Dataset) -> str | None:
    """The instance whose photo this is, at a site that has switched photos on."""
    wanted = any(route.photo for route in config.routes)
    return next(map(storable, thermograms_of(dataset)), None) if wanted else None


def photo_of(db: sa.Connection, job: Record) -> bytes | None:
    kept = tables.jobs.select().filter_by(study_uid=job.study_uid, reason=REASON.format(job.instance_uid), purged=False)
    photo = db.execute(kept.order_by(tables.jobs.c.id.desc())).first()
    return files.source(db, photo.id) if photo else None


def arrived(store: Store, db: sa.Connection, instance_uid: str) -> None:
    """A thermogram that came before its photo is analysed again."""
    for known in jobs.with_uid(db, instance_uid):
        job = jobs.take(db, known.id)
        if job.stage in (Stage.QUEUED, Stage.REFUSED) and not job.purged:
            jobs.enqueue(store, db, job)
