"""The listener's connections: who gets in, how much they may send, and that none of them can block another."""

import contextlib
import ipaddress
import queue
import socket
import ssl
import struct
import threading
import time
from dataclasses import dataclass, field
from typing import Any, cast

from pynetdicom.association import Association
from pynetdicom.transport import RequestHandler, ThreadedAssociationServer

from thermo_pacs.dicom.prompt_socket import PromptSocket
from thermo_pacs.service import logs, metrics
from thermo_pacs.service.config.listeners import Listener

HANDSHAKE_TIMEOUT_S = 10
# Past this many connections that have not yet asked for an association, the oldest is closed.
MAX_HANDSHAKES = 256
# At the limit of associations, one that has been silent for this long makes room for a new one.
IDLE_S = 5
# All associations together hold at most this many instances of the largest size in memory.
INSTANCES_IN_MEMORY = 4


@dataclass(eq=False)
class Link:
    connection: socket.socket
    address: str
    admitted: bool = False
    storing: bool = False
    last_active: float = field(default_factory=time.monotonic)
    received: int = 0  # bytes since its last instance
    discarding: bool = False  # the instance on its way is past a limit

    @property
    def poll_s(self) -> float:
        """pynetdicom looks for a message every millisecond. We wait for one, a tenth as long as the link has idled."""
        return min(0.1, (time.monotonic() - self.last_active) / 10)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            # Ends in a reset: a sender that waits for room to send would not notice a polite close.
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            socket.socket.shutdown(self.connection, socket.SHUT_RDWR)  # beneath TLS, which another thread is using


class _WatchedSocket(PromptSocket):
    def __init__(self, association: Association, link: Link) -> None:
        self.link = link
        super().__init__(association, link.connection)

    def recv(self, nr_bytes: int) -> bytearray:
        self.link.last_active = time.monotonic()
        return super().recv(nr_bytes)


class _SlowingQueue(queue.Queue[Any]):
    def __init__(self, link: Link) -> None:
        super().__init__()
        self._link = link

    def get(self, block: bool = True, timeout: float | None = None) -> Any:
        return super().get(True, timeout if block else self._link.poll_s)


def link_of(association: Association) -> Link:
    return cast(_WatchedSocket, association.dul.socket).link


class Gate:
    def __init__(self, settings: Listener) -> None:
        self.settings = settings
        self.tls = settings.tls.context() if settings.tls else None
        self._links: list[Link] = []  # oldest first
        self._lock = threading.Lock()

    def allows(self, address: str) -> bool:
        host = ipaddress.ip_address(address)
        host = getattr(host, "ipv4_mapped", None) or host
        return not self.settings.allowed_hosts or any(host in network for network in self.settings.allowed_hosts)

    def enter(self, link: Link) -> None:
        with self._lock:
            waiting = [other for other in self._links if not other.admitted]
            if len(waiting) >= MAX_HANDSHAKES:
                self._drop(waiting[0])
            self._links.append(link)

    def admit(self, link: Link) -> bool:
        with self._lock:
            admitted = [other for other in self._links if other.admitted]
            if len(admitted) >= self.settings.max_associations:
                long_ago = time.monotonic() - IDLE_S
                idle = [other for other in admitted if other.last_active < long_ago and not other.storing]
                if not idle:
                    return False
                self._drop(min(idle, key=lambda other: other.last_active))
            link.admitted = True
            return True

    def leave(self, link: Link) -> None:
        with self._lock, contextlib.suppress(ValueError):
            self._links.remove(link)

    def _drop(self, link: Link) -> None:
        link.close()
        self._links.remove(link)

    def has_room(self) -> bool:
        with self._lock:
            held = sum(link.received for link in self._links if not link.discarding)
        return held <= INSTANCES_IN_MEMORY * self.settings.max_instance_bytes

    def is_busy(self) -> bool:
        with self._lock:
            return any(link.admitted and (link.storing or link.poll_s < 0.1) for link in self._links)


def turned_away(cause: str, **fields: object) -> None:
    metrics.REJECTED.labels(cause).inc()
    logs.warning("connection rejected", cause=cause, **fields)


class _Handler(RequestHandler):
    """Runs in a thread of its own for as long as the connection lasts."""

    server: "Server"

    def handle(self) -> None:
        gate = self.server.gate
        link = Link(self.request, self.client_address[0])
        gate.enter(link)
        try:
            if self._opens(link):
                self._serve(link)
        finally:
            gate.leave(link)
            link.connection.close()

    def _opens(self, link: Link) -> bool:
        """pynetdicom would shake hands in the one thread that accepts connections, and without a deadline."""
        try:
            link.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            link.connection.settimeout(HANDSHAKE_TIMEOUT_S)
            if not link.connection.recv(1, socket.MSG_PEEK):
                return False
            if tls := self.server.gate.tls:
                link.connection = tls.wrap_socket(link.connection, server_side=True, do_handshake_on_connect=False)
                link.connection.do_handshake()
        except OSError as error:
            turned_away(
                "handshake",
                address=link.address,
                reason=error.reason if isinstance(error, ssl.SSLError) else str(error),
            )
            return False
        link.last_active = time.monotonic()
        return True

    def _serve(self, link: Link) -> None:
        self.request = link.connection
        association = self._create_association()
        association.dul.event_queue = queue.Queue()  # pynetdicom has no hook for its socket, so we start anew with ours
        association.dul.socket = transport = _WatchedSocket(association, link)
        association.dimse.msg_queue = _SlowingQueue(link)
        association.start()
        association.join()
        transport.dispose()


class Server(ThreadedAssociationServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, *arguments: Any, gate: Gate, **keywords: Any) -> None:
        self.gate = gate
        super().__init__(*arguments, **keywords)
        self.RequestHandlerClass = _Handler

    def verify_request(self, request: Any, client_address: Any) -> bool:
        if not (allowed := self.gate.allows(client_address[0])):
            turned_away("address", address=client_address[0], reason="not in listener.allowed_hosts")
        return allowed

    def handle_error(self, request: Any, client_address: Any) -> None:
        logs.fault("a connection raised", address=client_address[0])

    def service_actions(self) -> None:
        pass  # pynetdicom would collect all garbage at every 60th connection, which stalls every thread
