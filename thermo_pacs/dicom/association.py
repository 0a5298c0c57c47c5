"""Outbound associations: no Nagle delay, a deadline on every wait, and failures that name their cause."""

import socket
import ssl
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from typing import Any, cast

from pydicom import Dataset, dcmread
from pydicom.filereader import read_dataset, read_partial, read_preamble
from pydicom.uid import UID, ExplicitVRLittleEndian, ImplicitVRLittleEndian
from pynetdicom.ae import ApplicationEntity
from pynetdicom.association import Association
from pynetdicom.dimse_messages import C_STORE_RQ
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.pdu import P_DATA_TF
from pynetdicom.pdu_primitives import A_ASSOCIATE
from pynetdicom.presentation import PresentationContext, build_context
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, STORAGE_SERVICE_CLASS_STATUS, code_to_category
from pynetdicom.transport import AssociationSocket

from thermo_pacs.dicom.prompt_socket import MAX_PDU_BYTES, PromptSocket
from thermo_pacs.model.errors import NoAnswerError, PeerError, RefusedError, UnreachableError

AE_TITLE = "THERMO_PACS"

_ALREADY_STORED = 0x0111
# Processing failure, resource limitation, and the range "out of resources".
_PASSING_STATUSES = {0x0110, 0x0213, *range(0xA700, 0xA800)}
_REJECTED_FOR_GOOD = 1
_DATA_TRANSFER = "Sta6"
_SOP_INSTANCE_UID = 0x00080018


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


class _Requestor(ApplicationEntity):
    def __init__(self, peer: Peer, link: socket.socket) -> None:
        super().__init__(peer.calling_ae)
        self.acse_timeout = self.dimse_timeout = self.network_timeout = peer.timeout_s
        self._link = link

    def _create_socket(self, assoc: Association, *_: Any, **__: Any) -> AssociationSocket:
        # We serve no requests, so the association's own thread need not poll. Under load it can even drop a reply.
        assoc.start, assoc._is_paused = lambda: None, True  # type: ignore[method-assign]
        return PromptSocket(assoc, self._link)


@contextmanager
def associate(peer: Peer, contexts: Sequence[PresentationContext]) -> Iterator[Association]:
    """An association, released afterwards. It is not established if the peer accepts none of the contexts."""
    with connect(peer.host, peer.port, peer.tls, peer.timeout_s) as link:
        try:
            address = link.getpeername()[0]
            association = _Requestor(peer, link).associate(
                address, peer.port, [*contexts], peer.ae_title, MAX_PDU_BYTES
            )
        except OSError:
            raise UnreachableError(f"{peer.host}:{peer.port} closed the connection at once") from None
        try:
            _check_answer(association, peer)
            yield association
        finally:
            if is_open(association):
                association.release()
            cast(PromptSocket, association.dul.socket).dispose()


def is_open(association: Association) -> bool:
    """No thread of ours watches for the peer's abort or release, so `is_established` does not tell."""
    return association.dul.is_alive() and association.dul.state_machine.current_state == _DATA_TRANSFER


def _check_answer(association: Association, peer: Peer) -> None:
    # pynetdicom overlooks a rejection that comes, and ends the link, before it begins to wait for one.
    answer = association.acceptor.primitive or association.dul.peek_next_pdu()
    if isinstance(answer, A_ASSOCIATE) and answer.result:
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


def storage_contexts(kinds: Iterable[tuple[UID, UID]]) -> list[PresentationContext]:
    """For each SOP class and transfer syntax: that syntax, and the two that every archive should take."""
    wanted = dict.fromkeys(
        (sop_class, syntax)
        for sop_class, own in kinds
        for syntax in (own, ExplicitVRLittleEndian, ImplicitVRLittleEndian)
    )
    return [build_context(sop_class, syntax) for sop_class, syntax in wanted]


def check_status(status: int, comment: str = "") -> None:
    """Raises unless a C-STORE status, or a STOW-RS failure reason, says that the peer has the instance."""
    if status == _ALREADY_STORED or code_to_category(status) in (STATUS_SUCCESS, STATUS_WARNING):
        return
    meaning = STORAGE_SERVICE_CLASS_STATUS.get(status, ("", "unknown status"))[1]
    failure = PeerError if status in _PASSING_STATUSES else RefusedError
    raise failure(f"The archive answered 0x{status:04X} ({meaning})", comment)


def read_meta(file: BytesIO) -> Dataset:
    """The file meta information. The data set is what remains in the file."""
    read_preamble(file, force=True)
    return read_dataset(file, False, True, stop_when=lambda tag, *_: tag >> 16 != 2)


@dataclass(frozen=True)
class Instance:
    """A DICOM file within the limits. It is sent as it is, unless the peer needs another syntax."""

    content: bytes
    sop_class: UID
    uid: UID
    syntax: UID

    @classmethod
    def of(cls, content: bytes) -> "Instance":
        head = read_partial(BytesIO(content), lambda tag, *_: tag > _SOP_INSTANCE_UID, force=True)
        return cls(content, head.SOPClassUID, head.SOPInstanceUID, head.file_meta.TransferSyntaxUID)

    def dataset(self) -> Dataset:
        return dcmread(BytesIO(self.content), force=True)

    @cached_property
    def request(self) -> C_STORE_RQ:
        read_meta(file := BytesIO(self.content))
        request = C_STORE()
        request.MessageID, request.AffectedSOPClassUID, request.AffectedSOPInstanceUID = 1, self.sop_class, self.uid
        request.DataSet = BytesIO(file.read())
        (message := C_STORE_RQ()).primitive_to_message(request)
        return message


def send(association: Association, instance: Instance) -> None:
    accepted = {(each.abstract_syntax, each.transfer_syntax[0]): each for each in association.accepted_contexts}
    if context := accepted.get((instance.sop_class, instance.syntax)):
        pieces = instance.request.encode_msg(cast(int, context.context_id), association.dimse.maximum_pdu_size)
        cast(PromptSocket, association.dul.socket).stream(P_DATA_TF(piece).encode() for piece in pieces)
        _, reply = association.dimse.get_msg(block=True)
        _check_reply(association, reply)
    else:
        _convert_and_send(association, instance.dataset())


def _convert_and_send(association: Association, dataset: Dataset) -> None:
    sop_class, syntax = dataset.SOPClassUID, dataset.file_meta.TransferSyntaxUID
    not_offered = NotOfferedError(f"The archive does not accept {sop_class.name} in {syntax.name}")
    if not association.accepted_contexts:
        raise not_offered
    try:
        reply = association.send_c_store(dataset)
    except ValueError:
        raise not_offered from None
    _check_reply(association, reply)


def _check_reply(association: Association, reply: object) -> None:
    if (status := getattr(reply, "Status", None)) is None:
        association.abort()
        raise NoAnswerError("The archive dropped the link or did not answer in time")
    check_status(status, getattr(reply, "ErrorComment", None) or "")


def store(datasets: Sequence[Dataset], **peer: Any) -> None:
    """Sends the datasets in order to the `Peer` that the keywords describe. Raises PeerError at the first failure."""
    contexts = storage_contexts((dataset.SOPClassUID, dataset.file_meta.TransferSyntaxUID) for dataset in datasets)
    with associate(Peer(**peer), contexts) as association:
        for dataset in datasets:
            _convert_and_send(association, dataset)
