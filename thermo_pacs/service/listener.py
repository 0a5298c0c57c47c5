"""The DICOM SCP: C-ECHO, and C-STORE of any storage class."""

import socketserver
import threading
import time
from typing import Any, cast

from pydicom import Dataset, uid
from pynetdicom import AE, AllStoragePresentationContexts, _config, build_context, evt
from pynetdicom.pdu import P_DATA_TF
from pynetdicom.pdu_primitives import A_ASSOCIATE
from pynetdicom.presentation import PresentationContext
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]

from thermo_pacs.dicom.limits import TRANSFER_SYNTAXES
from thermo_pacs.dicom.prompt_socket import MAX_PDU_BYTES
from thermo_pacs.model.errors import InputError, ThermoPacsError
from thermo_pacs.service import intake, logs
from thermo_pacs.service.config.listeners import MIB
from thermo_pacs.service.connections import HANDSHAKE_TIMEOUT_S, Gate, Server, link_of, turned_away
from thermo_pacs.service.store.database import Store, StoreError

SUCCESS, OUT_OF_RESOURCES, CANNOT_UNDERSTAND, PROCESSING_FAILURE = 0x0000, 0xA700, 0xC000, 0x0110
# A PACS that forwards everything must not get stuck on what is no thermogram.
SOP_CLASSES = frozenset({Verification, *(context.abstract_syntax for context in AllStoragePresentationContexts)})
SYNTAXES = tuple(dict.fromkeys((*TRANSFER_SYNTAXES, *uid.AllTransferSyntaxes)))
# An A-ASSOCIATE-RJ's result, source and reason.
_UNKNOWN_CALLER, _UNKNOWN_CALLED, _TOO_MANY = (1, 1, 3), (1, 1, 7), (2, 3, 2)
# We read on past the size limit, keeping nothing, so that the sender gets a status. Past this multiple we hang up.
_READ_ON = 4
_ALWAYS_ROOM = 2 * MIB  # so that large instances never crowd out a thermogram of the usual size
_COMMENT_LENGTH = 64


class DicomListener:
    def __init__(self, store: Store) -> None:
        self._store, self._settings = store, store.config.listener
        self._gate = Gate(self._settings)
        _config.LOG_HANDLER_LEVEL = "none"  # those handlers describe every PDU, whether anybody listens or not
        entity = AE(self._settings.ae_title)
        entity.maximum_pdu_size = MAX_PDU_BYTES
        entity.maximum_associations = 1 << 16  # the gate counts them, since pynetdicom counts stalled ones too
        entity.acse_timeout = HANDSHAKE_TIMEOUT_S
        entity.network_timeout = None
        handlers: list[Any] = [
            (evt.EVT_REQUESTED, self._requested),
            (evt.EVT_PDU_RECV, self._count),
            (evt.EVT_C_STORE, self._stored),
        ]
        address = (self._settings.host, self._settings.port)
        try:
            self._server = entity.make_server(
                address,
                contexts=[build_context(Verification)],
                evt_handlers=handlers,
                server_class=Server,
                gate=self._gate,
            )
        except OSError as error:
            raise ThermoPacsError(
                f"Cannot listen on {address[0]}:{address[1]} ({error.strerror}); check listener.host and listener.port."
            ) from None

    def start(self) -> None:
        threading.Thread(target=self._server.serve_forever, name="listener", daemon=True).start()

    def stop(self, grace_s: float) -> None:
        socketserver.BaseServer.shutdown(self._server)
        self._server.socket.close()  # type: ignore[union-attr]
        deadline = time.monotonic() + grace_s
        while self._gate.is_busy() and time.monotonic() < deadline:
            time.sleep(0.05)

    def _requested(self, event: evt.Event) -> None:
        association, settings = event.assoc, self._settings
        request, link = cast(A_ASSOCIATE, association.requestor.primitive), link_of(association)
        if settings.allowed_ae_titles and request.calling_ae_title not in settings.allowed_ae_titles:
            rejection, cause, reason = _UNKNOWN_CALLER, "calling_ae", "not in listener.allowed_ae_titles"
        elif settings.check_called_ae and request.called_ae_title != settings.ae_title:
            rejection, cause, reason = _UNKNOWN_CALLED, "called_ae", "it called another AE title than listener.ae_title"
        elif not self._gate.admit(link):
            rejection, cause, reason = _TOO_MANY, "limit", "listener.max_associations are in use"
        else:
            association.network_timeout = settings.timeout_s
            link.connection.settimeout(settings.timeout_s)
            association.acceptor.supported_contexts = _supported(request.presentation_context_definition_list)
            return
        turned_away(cause, address=link.address, calling_ae=request.calling_ae_title, reason=reason)
        association.acse.send_reject(*rejection)
        association.kill()

    def _count(self, event: evt.Event) -> None:
        if not isinstance(event.pdu, P_DATA_TF):
            return
        link, limit = link_of(event.assoc), self._settings.max_instance_bytes
        link.received += event.pdu.pdu_length
        link.discarding |= link.received > limit or (link.received > _ALWAYS_ROOM and not self._gate.has_room())
        if not link.discarding:
            return
        message = event.assoc.dimse.message
        if message and message.data_set and message.command_set and link.received <= _READ_ON * limit:
            message.data_set.seek(0)
            message.data_set.truncate()
        elif link.received > limit:
            turned_away("size", address=link.address, reason=self._too_large)
            link.close()

    @property
    def _too_large(self) -> str:
        return f"The instance is larger than the limit of {self._settings.max_instance_mb} MiB."

    def _stored(self, event: evt.Event) -> Dataset:
        association, link = event.assoc, link_of(event.assoc)
        request = cast(A_ASSOCIATE, association.requestor.primitive)
        origin = intake.Origin(request.calling_ae_title, request.called_ae_title, link.address)
        link.storing = True
        try:
            if link.received > self._settings.max_instance_bytes:
                intake.refuse(self._store, origin, self._too_large)
                return _status(CANNOT_UNDERSTAND, self._too_large)
            if link.discarding:
                return _status(OUT_OF_RESOURCES, "Too much is arriving at once. Send it again.")
            intake.accept(self._store, event.encoded_dataset(), origin)
            return _status(SUCCESS)
        except InputError as error:
            return _status(CANNOT_UNDERSTAND, str(error))
        except StoreError as error:
            return _status(OUT_OF_RESOURCES, str(error))
        except Exception:
            logs.fault("not stored", sender=str(origin))
            return _status(PROCESSING_FAILURE, "An internal error occurred.")
        finally:
            event.request.DataSet.close()  # type: ignore[union-attr]
            link.received, link.discarding, link.storing = 0, False, False
            link.last_active = time.monotonic()


def _supported(requested: list[PresentationContext]) -> list[PresentationContext]:
    """Only those that were asked for: pynetdicom copies its whole list for each association."""
    offered: dict[uid.UID, set[uid.UID]] = {}
    for context in requested:
        if context.abstract_syntax and context.abstract_syntax in SOP_CLASSES:
            offered.setdefault(context.abstract_syntax, set()).update(context.transfer_syntax)
    return [
        build_context(sop_class, [syntax for syntax in SYNTAXES if syntax in syntaxes] or SYNTAXES[0])
        for sop_class, syntaxes in offered.items()
    ]


def _status(code: int, comment: str = "") -> Dataset:
    status = Dataset()
    status.Status = code
    if comment:
        status.ErrorComment = comment.encode("ascii", "replace").decode().replace("\\", "/")[:_COMMENT_LENGTH]
    return status
