"""The console as one application: its pages, their headers and their errors."""

import asyncio
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from thermo_pacs.model.errors import PeerError, ThermoPacsError
from thermo_pacs.service.console import accounts, drafts, exams, login, operations, searches, sessions, upload
from thermo_pacs.service.console.templating import ROOT
from thermo_pacs.service.console.visits import UPLOADS_AT_ONCE, Visit
from thermo_pacs.service.pool import Pool
from thermo_pacs.service.store.database import Store, StoreError

TIDY_INTERVAL_S = 600
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def mount(service: FastAPI, store: Store, pool: Pool | None) -> None:
    settings = store.config.console
    assert settings is not None
    # A redirect for a slash would name the host and scheme that we see, and not those of a proxy.
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.state.store, app.state.settings, app.state.pool = store, settings, pool
    app.state.upload_slots, app.state.provider = asyncio.Semaphore(UPLOADS_AT_ONCE), None
    if settings.oidc:
        from thermo_pacs.service.console.oidc import Provider

        app.state.provider = Provider(settings.oidc, f"{settings.url}{ROOT}/oidc/callback")
    for pages in (login, searches, exams, upload, operations):
        app.include_router(pages.router)
    app.mount("/static", StaticFiles(packages=[("thermo_pacs.service.console", "static")]))
    for failure in (HTTPException, RequestValidationError, ThermoPacsError, Exception):
        app.add_exception_handler(failure, _error_page)
    for path in ("/", ROOT):
        service.add_route(path, lambda _: RedirectResponse(f"{ROOT}/"))
    service.mount(ROOT, _with_headers(app))


def tidy(store: Store) -> None:
    """Removes the uploads that nobody filed, and the logins and guesses that no longer count."""
    assert store.config.console is not None
    with store.writing() as db:
        drafts.forget_expired(db)
        sessions.forget_expired(db, store.config.console.idle_minutes * 60)
        accounts.forget_old_guesses(db)


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                (headers := MutableHeaders(scope=message)).update(_HEADERS)
                if headers.get("Content-Type") == "application/pdf":
                    del headers["Content-Security-Policy"]  # it could block the browser's own PDF viewer
            await send(message)

        await app(scope, receive, send_guarded)

    return guarded


async def _error_page(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException(status_code=HTTPStatus.SEE_OTHER):
            return Response(status_code=error.status_code, headers=error.headers)
        case HTTPException():
            code, message = error.status_code, error.detail
        case RequestValidationError():
            code, message = HTTPStatus.NOT_FOUND, "There is no such page."
        case StoreError():
            code, message = HTTPStatus.SERVICE_UNAVAILABLE, "The database cannot be used just now. Try again shortly."
        case PeerError():
            code, message = HTTPStatus.BAD_GATEWAY, str(error)
        case ThermoPacsError():
            code, message = HTTPStatus.NOT_FOUND if request.method == "GET" else HTTPStatus.CONFLICT, str(error)
        case _:
            code, message = HTTPStatus.INTERNAL_SERVER_ERROR, "An internal error occurred. It is in the service's log."
    visit: Visit = getattr(request.state, "visit", None) or Visit.of(request)
    return visit.page("error.html", code, message=message)
