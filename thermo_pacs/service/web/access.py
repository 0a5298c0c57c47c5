"""Which machine is calling."""

import hmac
from typing import Annotated

from fastapi import Depends, HTTPException, Request, status

from thermo_pacs.service.config.values import is_loopback
from thermo_pacs.service.store.database import Store

# The calling AE title that routes see for whoever has no token of their own.
ANONYMOUS_AE = "HTTP"


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


TheStore = Annotated[Store, Depends(_store)]


async def _caller(request: Request, store: TheStore) -> str:
    settings = store.config.http
    assert settings is not None
    tokens = {name: sender.token for name, sender in settings.senders.items()}
    tokens |= {ANONYMOUS_AE: settings.token} if settings.token else {}
    if not tokens:
        # A web page can point its own host name at loopback, but cannot make the browser send ours.
        if (settings.tls and settings.tls.ca_file) or is_loopback(request.url.hostname or ""):
            return ANONYMOUS_AE
        raise HTTPException(status.HTTP_403_FORBIDDEN, "Without a token, call this service by a loopback address.")
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    for name, token in tokens.items():
        if scheme.lower() == "bearer" and hmac.compare_digest(given.encode(), token.get_secret_value().encode()):
            return name
    raise HTTPException(status.HTTP_401_UNAUTHORIZED, "A valid bearer token is needed.", {"WWW-Authenticate": "Bearer"})


Caller = Annotated[str, Depends(_caller)]
