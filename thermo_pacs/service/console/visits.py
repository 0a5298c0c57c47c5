"""One request from a browser: who makes it, whether they may, and its form. No body is read before the login."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, HTTPException, Path, Query, Request, Response, status
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from thermo_pacs.model.exam import Patient
from thermo_pacs.service.config.console import Console
from thermo_pacs.service.console import sessions, templating
from thermo_pacs.service.console.accounts import Role, User
from thermo_pacs.service.console.templating import ROOT
from thermo_pacs.service.store import audit
from thermo_pacs.service.store.database import Store

COOKIE = "thermo_pacs"
PAGE_SIZE = 25
MAX_FORM_BYTES, MAX_FIELDS = 16 * 1024, 30
UPLOADS_AT_ONCE, UPLOAD_TIMEOUT_S = 4, 300

JobId = Annotated[int, Path(ge=1, lt=2**63)]
Edge = Annotated[int, Query(ge=0, lt=2**63)]


@dataclass(frozen=True)
class Visit:
    request: Request
    store: Store
    settings: Console
    token: str
    user: User | None = None

    @classmethod
    def of(cls, request: Request) -> "Visit":
        state = request.app.state
        return cls(request, state.store, state.settings, request.cookies.get(COOKIE, ""))

    @property
    def address(self) -> str:
        return self.request.client.host if self.request.client else ""

    @property
    def name(self) -> str:
        assert self.user is not None
        return self.user.name

    @property
    def actor(self) -> str:
        return f"{self.name} at {self.address}"

    def saw(self, patient: Patient, what: str, job_id: int | None = None) -> None:
        """Call this before the page goes out: what cannot be audited is not shown."""
        with self.store.writing() as db:
            audit.record(db, self.actor, "viewed", job_id, what, patient.id)

    def saw_listed(self, patient_ids: Iterable[str], where: str) -> None:
        if distinct := list(dict.fromkeys(patient_ids)):
            with self.store.writing() as db:
                audit.record_each(db, self.actor, "listed", where, distinct)

    def page(self, template: str, code: int = status.HTTP_200_OK, **values: Any) -> HTMLResponse:
        shared = {"user": self.user, "csrf": sessions.derived(self.token, "csrf"), "config": self.store.config}
        # An unattended screen gives way to the login page.
        headers = {"Refresh": f"{self.settings.idle_minutes * 60}; url={ROOT}/login"} if self.user else None
        return HTMLResponse(templating.render(template, shared | values), code, headers)

    def set_cookie(self, response: Response, name: str, value: str, max_age: int | None = None) -> None:
        # Behind a proxy that adds TLS, only the browser's Origin shows it.
        addresses = (self.request.url.scheme, self.settings.url or "", self.request.headers.get("Origin", ""))
        secure = any(address.startswith("https") for address in addresses)
        response.set_cookie(name, value, max_age, path=ROOT, secure=secure, httponly=True, samesite="lax")


def go_to(path: str) -> RedirectResponse:
    return RedirectResponse(ROOT + path, status.HTTP_303_SEE_OTHER)


async def _anybody(request: Request) -> Visit:
    return Visit.of(request)


Anybody = Annotated[Visit, Depends(_anybody)]


def _clinician(visit: Anybody) -> Visit:
    request = visit.request
    if (user := sessions.user_of(visit.store, visit.token, visit.settings.idle_minutes * 60)) is None:
        back = f"?{urlencode({'to': request.url.path.removeprefix(ROOT)})}" if request.method == "GET" else ""
        raise HTTPException(status.HTTP_303_SEE_OTHER, headers={"Location": f"{ROOT}/login{back}"})
    request.state.visit = known = replace(visit, user=user)  # for the error page
    return known


Clinician = Annotated[Visit, Depends(_clinician)]


async def _admin(visit: Clinician) -> Visit:
    if not visit.user or visit.user.role is not Role.ADMIN:
        raise HTTPException(status.HTTP_403_FORBIDDEN, "This page is for admins.")
    return visit


Admin = Annotated[Visit, Depends(_admin)]


async def _form(visit: Anybody) -> dict[str, str]:
    _check_length(visit.request, MAX_FORM_BYTES, "The form is too large.")
    reading = visit.request.form(max_files=0, max_fields=MAX_FIELDS)
    form = await _checked(visit, reading, visit.store.config.listener.timeout_s)
    return {key: value for key, value in form.items() if isinstance(value, str)}


Form = Annotated[dict[str, str], Depends(_form)]


async def _form_with_file(visit: Clinician) -> AsyncIterator[FormData]:
    request, limits = visit.request, visit.store.config.listener
    most = limits.max_instance_bytes + MAX_FORM_BYTES
    _check_length(request, most, f"The file is larger than the limit of {limits.max_instance_mb} MiB.")
    if not request.headers.get("Content-Type", "").startswith("multipart/form-data"):
        raise HTTPException(status.HTTP_415_UNSUPPORTED_MEDIA_TYPE, "The form holds no file.")
    slots: asyncio.Semaphore = request.app.state.upload_slots
    if slots.locked():
        raise HTTPException(status.HTTP_503_SERVICE_UNAVAILABLE, "Other pictures are being read. Try again shortly.")
    async with slots:
        parser = MultiPartParser(request.headers, request.stream(), max_files=1, max_fields=MAX_FIELDS)
        parser.spool_max_size = most  # so that no picture reaches a temporary folder
        yield await _checked(visit, parser.parse(), UPLOAD_TIMEOUT_S)


FormWithFile = Annotated[FormData, Depends(_form_with_file)]


def _check_length(request: Request, most: int, too_large: str) -> None:
    if "Transfer-Encoding" in request.headers:
        raise HTTPException(status.HTTP_411_LENGTH_REQUIRED, "The request must state its length.")
    if int(request.headers.get("Content-Length", 0)) > most:
        raise HTTPException(status.HTTP_413_CONTENT_TOO_LARGE, too_large)


async def _checked(visit: Visit, reading: Any, timeout_s: float) -> FormData:
    try:
        form: FormData = await asyncio.wait_for(reading, timeout_s)
    except (MultiPartException, ValueError, ClientDisconnect, TimeoutError):
        raise HTTPException(status.HTTP_400_BAD_REQUEST, "The form did not arrive whole. Send it again.") from None
    # Another port or subdomain can set our cookie, and so know its token. It cannot set this header.
    from_here = visit.request.headers.get("Sec-Fetch-Site", "same-origin") in ("same-origin", "none")
    if not (from_here and sessions.proves(str(form.get("csrf", "")), visit.token, "csrf")):
        raise HTTPException(
            status.HTTP_403_FORBIDDEN, "This form is out of date, or is not the console's. Nothing was changed."
        )
    return form
