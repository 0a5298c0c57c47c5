"""What came from whom, what went where, and who did what. Rows are only ever added."""

import time

import sqlalchemy as sa

from thermo_pacs.service.store.database import storable
from thermo_pacs.service.store.tables import audit

SERVICE = "service"


def record(
    db: sa.Connection, actor: str, action: str, job_id: int | None = None, detail: str = "", patient_id: str = ""
) -> None:
    db.execute(
        audit.insert(),
        {
            "time": time.time(),
            "actor": storable(actor),
            "action": action,
            "job_id": job_id,
            "patient_id": storable(patient_id) or None,
            "detail": storable(detail),
        },
    )
