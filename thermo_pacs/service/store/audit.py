"""What came from whom, what went where, and who did what. Rows are only ever added."""

import time

import sqlalchemy as sa

from thermo_pacs.service.store.database import storable
from thermo_pacs.service.store.tables import audit

SERVICE = "service"


def record(
    db: sa.Connection, actor: str, action: str, job_id: int | None = None, detail: str = "", patient_id: str = ""
) -> None:
    record_each(db, actor, action, detail, [patient_id], job_id)


def record_each(
    db: sa.Connection, actor: str, action: str, detail: str, patient_ids: list[str], job_id: int | None = None
) -> None:
    entry = {"time": time.time(), "actor": storable(actor), "action": action, "job_id": job_id}
    rows = [entry | {"patient_id": storable(each) or None, "detail": storable(detail)} for each in patient_ids]
    db.execute(audit.insert(), rows)
