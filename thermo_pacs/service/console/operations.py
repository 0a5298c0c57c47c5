"""IT's pages: the destinations, the queue, one job, and the audit trail."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Response, status

from thermo_pacs.service import actions
from thermo_pacs.service.console.searches import Searched
from thermo_pacs.service.console.visits import PAGE_SIZE, Admin, Edge, Form, JobId, go_to
from thermo_pacs.service.store import exams, reports
from thermo_pacs.service.store.jobs import UNSENT
from thermo_pacs.service.store.tables import Stage, Status

# What waits for a person comes first.
_OPEN = (Status.FAILED, Status.HELD, Status.SENDING, Status.QUEUED)

router = APIRouter()


@router.get("/queue")
def queue(visit: Admin, show: Status | Literal["all"] | None = None, before: Edge = 0) -> Response:
    counts = reports.open_jobs(visit.store)
    show = show or next((each for each in _OPEN if counts[each]), "all")
    jobs = reports.list_jobs(visit.store, None if show == "all" else show, PAGE_SIZE + 1, before)
    return visit.page(
        "queue.html",
        destinations=reports.destination_health(visit.store),
        tabs=[*_OPEN, Status.SKIPPED, Status.WITHDRAWN, "all"],
        counts=counts,
        show=show,
        jobs=[_with_advice(job) for job in jobs[:PAGE_SIZE]],
        before=before,
        more=len(jobs) > PAGE_SIZE,
    )


@router.get("/jobs/{job_id}")
def job_page(visit: Admin, job_id: JobId) -> Response:
    job = reports.show_job(visit.store, job_id)
    with visit.store.reading() as db:
        stored = exams.get(db, job_id)
    if stored:
        visit.saw(stored.exam.patient, "job", job_id)
    return visit.page("job.html", job=_with_advice(job), stored=stored)


@router.post("/jobs/{job_id}/retry")
def retry(visit: Admin, job_id: JobId, _: Form) -> Response:
    actions.retry(visit.store, job_id, visit.actor)
    return go_to(f"/jobs/{job_id}")


@router.post("/jobs/{job_id}/withdraw")
def withdraw(visit: Admin, job_id: JobId, form: Form) -> Response:
    if not (form.get("checked") and (reason := form.get("reason", "").strip())):
        raise HTTPException(status.HTTP_422_UNPROCESSABLE_CONTENT, "Nothing was withdrawn: give a reason, and confirm.")
    actions.withdraw(visit.store, job_id, visit.actor, reason)
    return go_to(f"/jobs/{job_id}")


@router.get("/audit")
def audit_page(visit: Admin, search: Searched, before: Edge = 0) -> Response:
    entries = reports.audit_page(visit.store, search.text, PAGE_SIZE + 1, before)
    shown = entries[:PAGE_SIZE]
    visit.saw_listed((entry["patient_id"] for entry in shown if entry["patient_id"]), "audit trail")
    return visit.page("audit.html", entries=shown, search=search, before=before, more=len(entries) > PAGE_SIZE)


def _with_advice(job: reports.Report) -> reports.Report:
    unsent = [row for row in job["deliveries"] if row["status"] in UNSENT]
    return job | {
        "can_retry": bool(unsent) or job["stage"] in (Stage.FAILED, Stage.HELD),
        "problems": list(dict.fromkeys((row["destination"], row["reason"]) for row in unsent if row["reason"])),
    }
