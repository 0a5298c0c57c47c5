"""Outbound associations: no Nagle delay, a deadline on every wait, and failures that name their cause."""

import queue
import socket
import ssl
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pydicom import Dataset
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom.ae import ApplicationEntity
from pynetdicom.association import Association
from pynetdicom.presentation import PresentationContext, build_context
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, STORAGE_SERVICE_CLASS_STATUS, code_to_category
from pynetdicom.transport import T_CONNECT, AddressInformation, AssociationSocket

from thermo_pacs.model.errors import ThermoPacsError

AE_TITLE = "THERMO_PACS"
MAX_PDU_BYTES = 1 << 20

_ALREADY_STORED = 0x0111
# Processing failure, resource limitation, and the range "out of resources".
_PASSING_STATUSES = {0x0110, 0x0213, *range(0xA700, 0xA800)}
_REJECTED_FOR_GOOD = 1


class PeerError(ThermoPacsError):
    """A peer did not confirm what we sent. As it stands, the failure may pass and nothing arrived."""

    may_have_arrived = False
    retry_after_s = 0.0

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(f"{cause}: {detail}" if detail else cause)
        self.cause = cause  # fit for a log, unlike `detail`: the peer's own words may name the patient


class UnreachableError(PeerError):
    """The peer takes nothing at all for now."""


class NoAnswerError(PeerError):
    may_have_arrived = True


class RefusedError(PeerError):
    """The peer would refuse the same again."""


class NotOfferedError(RefusedError):
    """The peer takes no objects of this SOP class in this transfer syntax."""


@dataclass(frozen=True)
class Peer:
    ae_title: str
    host: str
    port: int
    calling_ae: str = AE_TITLE
    tls: ssl.SSLContext | None = None
    timeout_s: float = 30


class PromptSocket(AssociationSocket):
    """Reads a PDU in few calls, and none that is longer than we offered to take."""

    def recv(self, nr_bytes: int) -> bytearray:
        if self.socket is None or nr_bytes > MAX_PDU_BYTES:
            raise ConnectionAbortedError
        received = bytearray()
        while len(received) < nr_bytes:
            # DCMTK writes a PDU in pieces and waits for each to be acknowledged, which Linux delays by 40 ms.
            if hasattr(socket, "TCP_QUICKACK"):
                self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            if not (piece := self.socket.recv(nr_bytes - len(received))):
                break
            received += piece
        return received


def connect(host: str, port: int, tls: ssl.SSLContext | None, timeout_s: float) -> socket.socket:
    try:
        link = socket.create_connection((host, port), timeout_s)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return tls.wrap_socket(link, server_hostname=host) if tls else link
    except ssl.SSLError as error:
        raise UnreachableError(f"TLS with {host}:{port} failed ({error}); check the certificates") from None
    except OSError as error:
        raise UnreachableError(
            f"Cannot connect to {host}:{port} ({error.strerror or error}); check host and port"
        ) from None


class _ConnectedSocket(PromptSocket):
    """Takes a link that is open already, since pynetdicom does not say why its own could not be opened."""

    def __init__(self, association: Association, link: socket.socket) -> None:
        self._link = link
        super().__init__(association, address=AddressInformation.from_tuple(link.getsockname()))

    def _create_socket(self, address: AddressInformation) -> socket.socket:
        return self._link

    def connect(self, primitive: T_CONNECT) -> None:
        self._is_connected = True
        primitive.result = "Evt2"
        self.provider_queue.put(primitive)
        self._ready.set()


class _Replies(queue.Queue[Any]):
    """Keeps replies for the caller that waits: under load, pynetdicom's polling thread can take and drop one."""

    def get(self, block: bool = True, timeout: float | None = None) -> Any:
        if not block:
            raise queue.Empty
        return super().get(block, timeout)


class _Requestor(ApplicationEntity):
    def __init__(self, peer: Peer, link: socket.socket) -> None:
        super().__init__(peer.calling_ae)
        self.acse_timeout = self.dimse_timeout = self.network_timeout = peer.timeout_s
        self._link = link

    def _create_socket(self, assoc: Association, *_: Any, **__: Any) -> AssociationSocket:
        assoc.dimse.msg_queue = _Replies()
        return _ConnectedSocket(assoc, self._link)


@contextmanager
def associate(peer: Peer, contexts: Sequence[PresentationContext]) -> Iterator[Association]:
    """An association, released afterwards. It is not established if the peer accepts none of the contexts."""
    with connect(peer.host, peer.port, peer.tls, peer.timeout_s) as link:
        association = _Requestor(peer, link).associate(
            link.getpeername()[0], peer.port, list(contexts), peer.ae_title, MAX_PDU_BYTES
        )
        if association.is_rejected and (answer := association.acceptor.primitive):
            failure = RefusedError if answer.result == _REJECTED_FOR_GOOD else UnreachableError
            raise failure(
                f"{peer.ae_title} rejected the association ({answer.reason_str}); "
                f"check its AE title, and that it knows {peer.calling_ae}"
            )
        if not association.is_established and not association.rejected_contexts:
            raise UnreachableError(
                f"{peer.host}:{peer.port} did not answer the association request; "
                "check that it is a DICOM port, and whether it needs TLS or a client certificate"
            )
        try:
            yield association
        finally:
            association.release()


def storage_contexts(kinds: Iterable[tuple[UID, UID]]) -> list[PresentationContext]:
    """For each SOP class and transfer syntax: that syntax, and the two that every archive should take."""
    wanted = dict.fromkeys(
        (sop_class, syntax)
        for sop_class, own in kinds
        for syntax in (own, ExplicitVRLittleEndian, ImplicitVRLittleEndian)
    )
    return [build_context(sop_class, syntax) for sop_class, syntax in wanted]


def contexts_for(datasets: Iterable[Dataset]) -> list[PresentationContext]:
    return storage_contexts((dataset.SOPClassUID, dataset.file_meta.TransferSyntaxUID) for dataset in datasets)


def check_status(status: int, comment: str = "") -> None:
    """Raises unless a C-STORE status, or a STOW-RS failure reason, says that the peer has the instance."""
    if status == _ALREADY_STORED or code_to_category(status) in (STATUS_SUCCESS, STATUS_WARNING):
        return
    meaning = STORAGE_SERVICE_CLASS_STATUS.get(status, ("", "unknown status"))[1]
    failure = PeerError if status in _PASSING_STATUSES else RefusedError
    raise failure(f"The archive answered 0x{status:04X} ({meaning})", comment)


def send(association: Association, dataset: Dataset) -> None:
    sop_class, syntax = dataset.SOPClassUID, dataset.file_meta.TransferSyntaxUID
    not_offered = NotOfferedError(f"The archive does not accept {sop_class.name} in {syntax.name}")
    if not association.accepted_contexts:
        raise not_offered
    try:
        answer = association.send_c_store(dataset)
    except ValueError:
        raise not_offered from None
    except RuntimeError:
        raise PeerError("The archive closed the association early") from None
    if "Status" not in answer:
        raise NoAnswerError("The archive dropped the link or did not answer in time")
    check_status(answer.Status, answer.get("ErrorComment", ""))


def store(datasets: Sequence[Dataset], **peer: Any) -> None:
    """Sends the datasets in order to the `Peer` that the keywords describe. Raises PeerError at the first failure."""
    with associate(Peer(**peer), contexts_for(datasets)) as association:
        for dataset in datasets:
            send(association, dataset)
