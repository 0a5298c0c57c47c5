"""Writes the current format's database from the phantom: `python -m tests.service.stored.make`.

It holds one exam whose delivery is pending, and a later one that is still queued. Once a format is released,
its file is never made again.
"""

import lzma
import tempfile
from pathlib import Path

from tests.support.service import BORN, Service, reasons, thermogram
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.exam import Patient
from thermo_pacs.service.store.tables import FORMAT_VERSION

PATIENT = Patient(id="PHANTOM-STORED", family_name="Phantom", birth_date=BORN)
SHARE = {"type": "folder", "path": "share", "results": ["source", "sr", "findings"]}
SETTINGS = {"destinations": {"share": SHARE}}


def main():
    first, second = (thermogram(PATIENT, day, Side.LEFT, shape=(120, 160)) for day in (1, 8))
    with tempfile.TemporaryDirectory() as folder:
        unwritable = {"share": SHARE | {"path": "/dev/null/share"}}
        with Service(folder, destinations=unwritable, worker={"takeover_s": 1}) as service:
            service.send(first)
            service.wait(first, lambda job: "Cannot write" in reasons(job) and job["revision"] == 0)
            service.stop()
            service.configure(role="listener")
            service.start().send(second)
            with service.store.writing() as db:
                db.exec_driver_sql("DELETE FROM workflow_status WHERE status = 'SUCCESS'")  # it names this machine
                db.exec_driver_sql("DELETE FROM files WHERE name LIKE 'summary.%' OR name LIKE 'report.%'")  # large
            service.store.backup(copy := Path(folder, "copy.db"))
        Path(__file__).with_name(f"format-{FORMAT_VERSION}.db.xz").write_bytes(lzma.compress(copy.read_bytes()))


if __name__ == "__main__":
    main()
