"""Which machine is calling."""

import hmac
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request, status

from thermo_pacs.service.config.console import Console
from thermo_pacs.service.config.values import is_loopback
from thermo_pacs.service.store.database import Store

# The calling AE title that routes see for whoever has no token of their own.
ANONYMOUS_AE = "HTTP"


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


TheStore = Annotated[Store, Depends(_store)]


def _is_local(request: Request, console: Console | None) -> bool:
    """Behind a proxy, everybody calls from loopback. A public `console.url` gives away one that adds no header."""
    public = console and console.url and not is_loopback(urlsplit(console.url).hostname or "")
    proxied = public or any(header in request.headers for header in ("Forwarded", "X-Forwarded-For", "X-Real-IP"))
    # A web page can point its own host name at loopback, but cannot make the browser send ours.
    return not proxied and is_loopback(request.url.hostname or "")


async def _caller(request: Request, store: TheStore) -> str:
    settings = store.config.http
    assert settings is not None
    tokens = {name: sender.token for name, sender in settings.senders.items()}
    tokens |= {ANONYMOUS_AE: settings.token} if settings.token else {}
    if not tokens:
        if (settings.tls and settings.tls.ca_file) or _is_local(request, store.config.console):
            return ANONYMOUS_AE
        advice = "Set http.token_env: without a token, only loopback is served, and only if no proxy is in front."
        raise HTTPException(status.HTTP_403_FORBIDDEN, advice)
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    for name, token in tokens.items():
        if scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), token.get_secret_value().encode()):
            return name
    raise HTTPException(status.HTTP_401_UNAUTHORIZED, "A valid bearer token is needed.", {"WWW-Authenticate": "Bearer"})


Caller = Annotated[str, Depends(_caller)]
