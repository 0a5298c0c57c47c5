"""Many exams, written straight into a store: real analyses would take hours."""

import itertools
from datetime import UTC, date, datetime, timedelta

from thermo_pacs.model.exam import Exam, Patient
from thermo_pacs.service.store import catalogue, tables

_START = datetime(2020, 1, 1, 12, tzinfo=UTC)
_KINDS = ("source", "seg", "sr", "summary", "pdf")


def exam(number, name, patient_id, hours):
    family, _, given = name.partition("^")
    patient = Patient(id=patient_id, family_name=family, given_name=given, full_name=name, birth_date=date(1960, 1, 1))
    uids = dict.fromkeys(("study_uid", "series_uid", "instance_uid", "sop_class_uid"), f"2.25.{number}")
    return Exam(patient=patient, accession_number=f"A{number}", taken=_START + timedelta(hours=hours), **uids)


def put(db, exams_and_findings):
    """As finished jobs 1, 2 and so on, with their deliveries and audit entries."""
    numbered, as_json = enumerate(exams_and_findings, 1), {}
    while batch := list(itertools.islice(numbered, 2000)):
        rows = {table: [] for table in (tables.jobs, tables.exams, tables.catalogue, tables.deliveries, tables.audit)}
        for job_id, (one, findings) in batch:
            moment, flag, own = one.taken.timestamp(), findings.asymmetry.flag, {"job_id": job_id, "revision": 0}
            if id(findings) not in as_json:
                as_json[id(findings)] = findings.model_dump_json()
            rows[tables.jobs].append(
                {"id": job_id, "instance_uid": one.instance_uid, "study_uid": one.study_uid, "revision": 0}
                | dict.fromkeys(("digest", "calling_ae", "called_ae", "address"), "CROWD")
                | {"received": moment, "updated": moment, "stage": "analysed", "status": "done"}
            )
            rows[tables.exams].append(
                own
                | {"patient_id": one.patient.id, "issuer": "", "taken": moment, "flag": flag}
                | {"exam": one.model_dump_json(), "findings": as_json[id(findings)]}
            )
            rows[tables.catalogue] += catalogue.entries(job_id, one, bool(flag), moment)
            sent = own | {"destination": "pacs", "status": "sent", "updated": moment}
            rows[tables.deliveries] += [sent | {"kind": kind} for kind in _KINDS]
            entry = {"time": moment, "actor": "service", "job_id": job_id, "patient_id": one.patient.id, "detail": ""}
            rows[tables.audit] += [entry | {"action": action} for action in ("received", "analysed", "sent")]
        for table, values in rows.items():
            db.execute(table.insert(), values)
