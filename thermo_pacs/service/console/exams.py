"""The list of exams, and one exam on its patient's timeline. Addresses name a job, never a patient."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Response, status

from thermo_pacs.service.console import plots
from thermo_pacs.service.console.searches import Searched
from thermo_pacs.service.console.visits import PAGE_SIZE, Clinician, Edge, JobId, Visit
from thermo_pacs.service.store import catalogue, exams, files, jobs
from thermo_pacs.service.store.tables import Stage

MEDIA_TYPES = {"summary.png": "image/png", "report.pdf": "application/pdf"}

router = APIRouter()


@router.get("/")
def exam_list(
    visit: Clinician,
    search: Searched,
    order: Literal["flagged", "newest"] = "flagged",
    after: Edge = 0,
    before: Edge = 0,
) -> Response:
    with visit.store.reading() as db:
        page = catalogue.page(db, search.text, order == "flagged", PAGE_SIZE, before or after, backwards=bool(before))
        found = exams.each(db, page.job_ids)
    visit.saw_listed((each.exam.patient.id for each in found), "exams")
    return visit.page("exams.html", exams=found, page=page, search=search, order=order)


@router.get("/exams/{job_id}")
def timeline(visit: Clinician, job_id: JobId) -> Response:
    with visit.store.reading() as db:
        job = jobs.get(db, job_id)
    if job.stage == Stage.QUEUED and job.revision is None:
        return visit.page("waiting.html")
    shown = _exam(visit, job_id)
    with visit.store.reading() as db:
        latest = exams.latest(db, shown.exam.patient)
    # An exam without a birth date fits two patients who share an ID by mistake. They must not share a plot.
    if len({each.exam.patient.birth_date for each in latest} - {None}) > 1:
        latest = [each for each in latest if each.exam.patient.birth_date is None]
    history = [shown if each.job_id == job_id else each for each in latest]
    history += [] if any(each is shown for each in history) else [shown]
    visit.saw(shown.exam.patient, "timeline", job_id)
    drawn = plots.plots(shown, history)
    return visit.page(
        "timeline.html",
        shown=shown,
        job=job,
        history=history,
        cut_short=len(latest) == exams.HISTORY,
        days=[f"{taken:%Y-%m-%d}" for taken in sorted(each.exam.taken for each in history if each.exam.taken)],
        sites=[drawn[key] for key in plots.SITES],
        regions=[drawn[key] for key in plots.REGIONS],
    )


@router.get("/exams/{job_id}/{name}")
def result(visit: Clinician, job_id: JobId, name: Literal["summary.png", "report.pdf"]) -> Response:
    shown = _exam(visit, job_id)
    with visit.store.reading() as db:
        found = files.get(db, job_id, shown.revision, [name])
    if name not in found:
        raise HTTPException(status.HTTP_404_NOT_FOUND, "This file is now only in the archive.")
    visit.saw(shown.exam.patient, name, job_id)
    return Response(found[name], media_type=MEDIA_TYPES[name])


def _exam(visit: Visit, job_id: int) -> exams.Stored:
    with visit.store.reading() as db:
        if stored := exams.get(db, job_id):
            return stored
    raise HTTPException(status.HTTP_404_NOT_FOUND, "There is no such exam. It may have been withdrawn.")
