"""What is typed into a search, sealed for one login: addresses go into a browser's history and a proxy's log."""

from base64 import urlsafe_b64encode
from dataclasses import dataclass
from typing import Annotated, Literal

from cryptography.fernet import Fernet, InvalidToken
from fastapi import APIRouter, Depends, Response

from thermo_pacs.service.console import sessions
from thermo_pacs.service.console.visits import Clinician, Form, go_to

MAX_LENGTH = 200

router = APIRouter()


@dataclass(frozen=True)
class Search:
    text: str = ""
    sealed: str = ""  # for the `q` of links to further pages


def seal(text: str, token: str) -> str:
    return _cipher(token).encrypt(text.strip()[:MAX_LENGTH].encode(errors="replace")).decode()


@router.post("/search")
def search(visit: Clinician, form: Form, to: Literal["/", "/upload", "/audit"]) -> Response:
    return go_to(f"{to}?q={seal(form.get('text', ''), visit.token)}")


async def _opened(visit: Clinician, q: str = "") -> Search:
    try:
        return Search(_cipher(visit.token).decrypt(q.encode(errors="replace")).decode(), q)
    except InvalidToken:  # there is none, or it is an earlier login's
        return Search()


Searched = Annotated[Search, Depends(_opened)]


def _cipher(token: str) -> Fernet:
    return Fernet(urlsafe_b64encode(bytes.fromhex(sessions.derived(token, "search"))))
