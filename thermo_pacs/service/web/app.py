"""The FastAPI application, and its server."""

import asyncio
import socket
import threading

import uvicorn
from fastapi import APIRouter, FastAPI, Request, Response, status
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST
from uvicorn.protocols.http.h11_impl import H11Protocol

from thermo_pacs.model.errors import ThermoPacsError
from thermo_pacs.service import metrics
from thermo_pacs.service.config.listeners import Http
from thermo_pacs.service.connections import HANDSHAKE_TIMEOUT_S
from thermo_pacs.service.pool import Pool
from thermo_pacs.service.store.database import Store, StoreError
from thermo_pacs.service.web import stow
from thermo_pacs.service.web.access import Caller, TheStore

operations = APIRouter()


@operations.get("/healthz")
async def alive() -> dict[str, str]:
    return {"status": "ok"}


@operations.get("/readyz")
def ready(request: Request, store: TheStore) -> JSONResponse:
    """Whether an image would be taken now. A destination that is down does not count: its results wait."""
    try:
        store.check_room()
        usable = bool(store.version()) and not request.app.state.stopping
    except StoreError:
        usable = False
    code = status.HTTP_200_OK if usable else status.HTTP_503_SERVICE_UNAVAILABLE
    return JSONResponse({"status": "ready" if usable else "not ready"}, code)


@operations.get("/metrics")
def exposition(_: Caller, store: TheStore) -> Response:
    return Response(metrics.exposition(store), media_type=CONTENT_TYPE_LATEST)


def create_app(store: Store, pool: Pool | None = None) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.store, app.state.stopping = store, False
    app.include_router(operations)
    if store.config.role != "worker":
        app.include_router(stow.router(), prefix="/dicom-web")
    if store.config.serves_console:
        from thermo_pacs.service.console.app import mount

        mount(app, store, pool)
    return app


class _Protocol(H11Protocol):
    """uvicorn would wait for ever for a connection's first request."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.loop.call_later(HANDSHAKE_TIMEOUT_S, self._end_if_silent)

    def _end_if_silent(self) -> None:
        if not self.cycle:
            self.transport.abort()


class HttpListener:
    def __init__(self, store: Store, settings: Http, pool: Pool | None) -> None:
        address = (settings.host, settings.port)
        try:
            family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
            self._socket = socket.create_server(address, family=family)
        except OSError as error:
            raise ThermoPacsError(
                f"Cannot listen on {address[0]}:{address[1]} ({error.strerror}); check http.host and http.port."
            ) from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._app = create_app(store, pool)
        # No access log: an address can hold a patient's ID. No forwarded headers: anybody can send them.
        config = uvicorn.Config(
            self._app, http=_Protocol, log_config=None, access_log=False, proxy_headers=False, lifespan="off"
        )
        config.load()
        config.ssl = settings.tls.context() if settings.tls else None
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],), name="http", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self, grace_s: float) -> None:
        self._app.state.stopping = self._server.should_exit = True
        self._thread.join(grace_s)
