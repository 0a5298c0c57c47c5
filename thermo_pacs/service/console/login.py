"""Logging in and out, and changing one's own password."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from fastapi import APIRouter, HTTPException, Response, status
from fastapi.responses import RedirectResponse

from thermo_pacs.service.console import accounts, sessions
from thermo_pacs.service.console.visits import COOKIE, Anybody, Clinician, Form, Visit, go_to
from thermo_pacs.service.store import audit

if TYPE_CHECKING:
    from thermo_pacs.service.console.oidc import Provider

_ATTEMPT_COOKIE, _ATTEMPT_S = f"{COOKIE}_oidc", 600

router = APIRouter()


@router.get("/login")
def login_page(visit: Anybody, to: str = "/") -> Response:
    return _login_page(visit, to)


@router.post("/login")
def log_in(visit: Anybody, form: Form) -> Response:
    name, to = form.get("name", ""), form.get("to", "/")
    try:
        user = accounts.verified(visit.store, name, form.get("password", ""), visit.address)
    except accounts.LockedError as error:
        return _login_page(visit, to, str(error), status.HTTP_429_TOO_MANY_REQUESTS)
    if user is None:
        return _login_page(visit, to, "The name or the password is wrong.", status.HTTP_403_FORBIDDEN)
    return _let_in(replace(visit, user=user), _local(to))


@router.post("/logout")
def log_out(visit: Clinician, _: Form) -> Response:
    sessions.end(visit.store, visit.token, visit.actor)
    return go_to("/login")


@router.get("/password")
def password_page(visit: Clinician, changed: bool = False) -> Response:
    return _password_page(visit, changed=changed)


@router.post("/password")
def change_password(visit: Clinician, form: Form) -> Response:
    new = form.get("new", "")
    if new != form.get("again"):
        return _password_page(visit, "The two new passwords differ.")
    try:
        if not (user := accounts.verified(visit.store, visit.name, form.get("current", ""), visit.address)):
            return _password_page(visit, "The current password is wrong.")
        accounts.set_password(visit.store, user.name, new, visit.actor)
    except (accounts.AccountError, accounts.LockedError) as error:
        return _password_page(visit, str(error))
    return _let_in(replace(visit, user=user), "/password?changed=1")


@router.get("/oidc")
def to_provider(visit: Anybody, to: str = "/") -> Response:
    attempt = sessions.new_token()
    response = RedirectResponse(_provider(visit).authorization_url(attempt), status.HTTP_303_SEE_OTHER)
    visit.set_cookie(response, _ATTEMPT_COOKIE, f"{attempt}.{quote(_local(to), safe='')}", _ATTEMPT_S)
    return response


@router.get("/oidc/callback")
def from_provider(visit: Anybody, code: str = "", state: str = "") -> Response:
    provider = _provider(visit)
    attempt, _, to = visit.request.cookies.get(_ATTEMPT_COOKIE, "").partition(".")
    if not (code and sessions.proves(state, attempt, "state")):
        return _login_page(visit, "/", "The login was cancelled, or took too long.", status.HTTP_403_FORBIDDEN)
    name, role = provider.identify(code, attempt)
    if role:
        response = _let_in(replace(visit, user=accounts.User(name, role)), _local(unquote(to)))
    else:
        with visit.store.writing() as db:
            audit.record(db, f"{name} at {visit.address}", "login failed", detail="in no group that may log in")
        response = _login_page(visit, "/", "You are in no group that may use the console.", status.HTTP_403_FORBIDDEN)
    visit.set_cookie(response, _ATTEMPT_COOKIE, "", 0)
    return response


def _provider(visit: Visit) -> "Provider":
    provider: Provider | None = visit.request.app.state.provider
    if provider is None:
        raise HTTPException(status.HTTP_404_NOT_FOUND, "No OpenID provider is set up.")
    return provider


def _login_page(visit: Visit, to: str, problem: str = "", code: int = status.HTTP_200_OK) -> Response:
    visit = replace(visit, token=visit.token or sessions.new_token())  # the login form needs a CSRF token too
    has_accounts = bool(accounts.listed(visit.store))
    response = visit.page("login.html", code, to=_local(to), problem=problem, has_accounts=has_accounts)
    visit.set_cookie(response, COOKIE, visit.token)
    return response


def _password_page(visit: Visit, problem: str = "", changed: bool = False) -> Response:
    if not (visit.user and visit.user.is_local):
        raise HTTPException(status.HTTP_404_NOT_FOUND, "Change your password at your organisation's login.")
    code = status.HTTP_422_UNPROCESSABLE_CONTENT if problem else status.HTTP_200_OK
    return visit.page("password.html", code, problem=problem, changed=changed, shortest=accounts.MIN_PASSWORD)


def _let_in(visit: Visit, to: str) -> Response:
    assert visit.user is not None
    response = go_to(to)
    visit.set_cookie(response, COOKIE, sessions.start(visit.store, visit.user, visit.actor, replaces=visit.token))
    return response


def _local(path: str) -> str:
    return path if re.fullmatch(r"(/[a-z0-9]{1,64}){1,3}", path) else "/"
