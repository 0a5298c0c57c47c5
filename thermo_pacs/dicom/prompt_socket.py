"""The socket under each association, in and out."""

import queue
import socket
import ssl
from collections.abc import Iterable
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any

from pynetdicom.association import Association
from pynetdicom.transport import T_CONNECT, AddressInformation, AssociationSocket

MAX_PDU_BYTES = 1 << 20
_WRITE_BYTES = 1 << 18


class _Outgoing(queue.Queue[Any]):
    """What an association has to send. It rings a bell that a wait for sockets can hear."""

    def __init__(self) -> None:
        super().__init__()
        self.bell, self._clapper = socket.socketpair()
        self._clapper.setblocking(False)

    def put(self, item: Any, block: bool = True, timeout: float | None = None) -> None:
        super().put(item, block, timeout)
        self.ring()

    def ring(self) -> None:
        with suppress(OSError):
            self._clapper.send(b".")

    def close(self) -> None:
        self.bell.close()
        self._clapper.close()


class PromptSocket(AssociationSocket):
    """Sleeps until there is something to read or send, where pynetdicom would poll a thousand times a second."""

    def __init__(self, association: Association, link: socket.socket) -> None:
        self._link, self._outgoing = link, _Outgoing()
        self._stream: Iterable[bytes] | None = None
        association.dul.to_provider_queue, association.dul._run_loop_delay = self._outgoing, 0.00005
        association.dul.daemon = True
        if association.is_acceptor:
            super().__init__(association, link)
        else:
            super().__init__(association, address=AddressInformation.from_tuple(link.getsockname()))

    def _create_socket(self, address: AddressInformation) -> socket.socket:
        return self._link  # open already, since pynetdicom would not say why it could not open one

    def connect(self, primitive: T_CONNECT) -> None:
        self._is_connected = True
        primitive.result = "Evt2"
        self.provider_queue.put(primitive)
        self._ready.set()

    def stream(self, pdus: Iterable[bytes]) -> None:
        """Sends data past the state machine, which costs more for each 16 kB PDU than the archive does to take it."""
        self._stream = pdus  # TLS allows only the socket's own thread to write
        self._outgoing.ring()

    def _flush(self, pdus: Iterable[bytes]) -> None:
        self._stream = None
        try:
            with self._link.makefile("wb", _WRITE_BYTES) as wire:
                wire.writelines(pdus)
        except (OSError, ValueError):
            self.event_queue.put("Evt17")  # the connection is closed

    @property
    def ready(self) -> bool:
        if self._stream:
            self._flush(self._stream)
        link, bell = [self._link] if self._is_connected else [], self._outgoing.bell
        if link and isinstance(self._link, ssl.SSLSocket) and self._link.pending():
            return True
        try:
            readable = wait([bell, *link], 0 if not self.event_queue.empty() else 0.5 if link else 0.001)
            if bell in readable:
                bell.recv(4096)
        except (OSError, ValueError):  # it was closed beneath us, which the read that follows reports
            return bool(link)
        return self._link in readable

    def recv(self, nr_bytes: int) -> bytearray:
        """In few calls, and never a longer PDU than we offered to take."""
        if nr_bytes > MAX_PDU_BYTES:
            raise ConnectionAbortedError
        received = bytearray()
        while len(received) < nr_bytes:
            # DCMTK writes a PDU in pieces and waits for each to be acknowledged, which Linux delays by 40 ms.
            if hasattr(socket, "TCP_QUICKACK"):
                self._link.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            if not (piece := self._link.recv(nr_bytes - len(received))):
                break
            received += piece
        return received

    def dispose(self) -> None:
        self.assoc.dul.kill_dul()
        self._outgoing.close()
