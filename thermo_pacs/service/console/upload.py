"""The nurse's pages: choose the patient, add the picture, check the result, file it."""

import re
from collections.abc import Callable

from fastapi import APIRouter, HTTPException, Response, status
from starlette.datastructures import UploadFile

from thermo_pacs.model.errors import InputError, ThermoPacsError
from thermo_pacs.service.console import directory, drafts
from thermo_pacs.service.console.conditions import Conditions
from thermo_pacs.service.console.directory import Directory, Entry
from thermo_pacs.service.console.drafts import Draft
from thermo_pacs.service.console.searches import Searched
from thermo_pacs.service.console.visits import Clinician, Form, FormWithFile, Visit, go_to
from thermo_pacs.service.store import reports
from thermo_pacs.service.store.database import StoreError, storable

router = APIRouter(prefix="/upload")


@router.get("")
def patients(visit: Clinician, search: Searched) -> Response:
    people = Directory(visit.store.config, visit.settings)
    ordered, worklist_problem = _ask(people.from_worklist, search.text)
    found, ehr_problem = _ask(people.from_ehr, search.text)
    # A patient who has an order is offered only with it.
    with_order = {(patient.id, patient.birth_date) for patient, _ in ordered}
    found = [entry for entry in found if (entry[0].id, entry[0].birth_date) not in with_order]
    shown = found[: directory.MAX_FROM_EHR]
    visit.saw_listed((patient.id for patient, _ in (*ordered, *shown)), "choice of patient")
    return visit.page(
        "choose.html",
        search=search,
        people=people,
        ordered=ordered,
        found=shown,
        more=len(found) > len(shown),
        worklist_problem=worklist_problem,
        ehr_problem=ehr_problem,
        namesakes=directory.namesakes([*ordered, *found]),
        key_of=directory.key_of,
    )


def _ask(source: Callable[[str], list[Entry]], text: str) -> tuple[list[Entry], str]:
    """One source that is down must not hide the other."""
    try:
        return source(text), ""
    except ThermoPacsError as error:
        return [], str(error)


@router.post("")
def choose(visit: Clinician, form: Form) -> Response:
    choice = (form.get(field, "") for field in ("source", "patient_id", "key"))
    patient, order = Directory(visit.store.config, visit.settings).chosen(*choice)
    return _show(drafts.start(visit.store, visit.name, patient, order))


@router.get("/{draft_id}")
def progress(visit: Clinician, draft_id: str) -> Response:
    return _page(visit, drafts.get(visit.store, visit.name, draft_id)[0])


@router.post("/{draft_id}")
def add_picture(visit: Clinician, draft_id: str, form: FormWithFile) -> Response:
    draft, _ = drafts.get(visit.store, visit.name, draft_id)
    if draft.job_id:
        return _show(draft)
    fields = {key: storable(value, 64) for key, value in form.items() if isinstance(value, str) and key != "csrf"}
    draft = draft.model_copy(update={"form": fields, "preview": None})
    drafts.save(visit.store, draft)  # the last picture must not stay on offer if this one cannot be read
    try:
        file = form.get("file")
        if not isinstance(file, UploadFile) or not (content := file.file.read()):
            raise InputError("Choose the camera's file. The form held none, or an empty one.")
        conditions = Conditions.of(fields, visit.settings.reading)
        drafts.examine(visit.store, visit.request.app.state.pool, draft, content, file.filename or "", conditions)
    except StoreError:
        raise
    except ThermoPacsError as error:
        # The readers name the flags of the command line, for which the form has fields.
        problem = re.sub(r"(?<!\S)--([a-z]+)", lambda flag: f"“{flag[1].capitalize()}”", str(error))
        return _page(visit, draft, problem)
    return _show(draft)


@router.get("/{draft_id}/{instance_uid}.png")
def picture(visit: Clinician, draft_id: str, instance_uid: str) -> Response:
    draft, content = drafts.get(visit.store, visit.name, draft_id, "picture")
    if not (content and _is_current(draft, instance_uid)):
        raise HTTPException(status.HTTP_404_NOT_FOUND, "This picture has been filed or replaced.")
    return Response(content, media_type="image/png")


@router.post("/{draft_id}/file")
def file(visit: Clinician, draft_id: str, form: Form) -> Response:
    draft, source = drafts.get(visit.store, visit.name, draft_id, "source")
    if not _is_current(draft, form.get("instance_uid", "")):
        return _page(visit, draft, "The picture was replaced in another window. That one was not filed.")
    if draft.job_id or not (source and draft.preview):
        return _show(draft)
    if not form.get("checked") or (draft.preview.old and not form.get("checked_time")):
        return _page(visit, draft, "Nothing was filed: tick each check first.")
    try:
        drafts.file(visit.store, draft, source, visit.name, visit.address)
    except InputError as error:
        return _page(visit, draft, str(error))
    return _show(draft)


@router.post("/{draft_id}/discard")
def discard(visit: Clinician, draft_id: str, _: Form) -> Response:
    drafts.discard(visit.store, drafts.get(visit.store, visit.name, draft_id)[0])
    return go_to("/upload")


def _is_current(draft: Draft, instance_uid: str) -> bool:
    return bool(draft.preview and draft.preview.exam.instance_uid == instance_uid)


def _show(draft: Draft) -> Response:
    return go_to(f"/upload/{draft.id}")


def _page(visit: Visit, draft: Draft, problem: str = "") -> Response:
    visit.saw(draft.patient, "upload", draft.job_id)
    code = status.HTTP_422_UNPROCESSABLE_CONTENT if problem else status.HTTP_200_OK
    if draft.job_id:
        return visit.page(
            "filed.html", code, draft=draft, problem=problem, job=reports.show_job(visit.store, draft.job_id)
        )
    return visit.page("upload.html", code, draft=draft, problem=problem)
