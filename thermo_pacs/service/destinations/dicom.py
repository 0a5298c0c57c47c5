"""C-STORE: one association for instances that follow one another closely."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack

from pydicom import uid
from pynetdicom.association import Association

from thermo_pacs.dicom.association import (
    Instance,
    NotOfferedError,
    Peer,
    associate,
    is_open,
    send,
    storage_contexts,
)
from thermo_pacs.model.errors import RefusedError
from thermo_pacs.service.config.destinations import DicomDestination, Kind
from thermo_pacs.service.destinations.parcel import Parcel, Transport

SOP_CLASSES = {
    Kind.SOURCE: uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,  # as `wrap` writes it
    Kind.SEG: uid.SegmentationStorage,
    Kind.SR: uid.Comprehensive3DSRStorage,
    Kind.SUMMARY: uid.SecondaryCaptureImageStorage,
    Kind.PDF: uid.EncapsulatedPDFStorage,
    Kind.WITHDRAWAL: uid.KeyObjectSelectionDocumentStorage,
}
# An association outlasts the analysis between a source and its results. It is renewed under load, because some
# archives act on what they were sent only at the release.
_LINGER_S, _LIFE_S = 0.4, 5


class DicomTransport(Transport):
    def __init__(self, destination: DicomDestination, our_ae: str, uncompressed: Callable[[bytes], bytes]) -> None:
        self._kinds, self._uncompressed = destination.kinds, uncompressed
        self._peer = Peer(
            destination.ae_title,
            destination.host,
            destination.port,
            destination.calling_ae or our_ae,
            destination.tls.context() if destination.tls else None,
            destination.timeout_s,
        )
        self._open, self._opened, self._used = ExitStack(), 0.0, 0.0
        self._association: Association | None = None
        self._usual = [(SOP_CLASSES[kind], uid.ExplicitVRLittleEndian) for kind in self._kinds]
        self._lately = deque[tuple[uid.UID, uid.UID]](maxlen=8)  # other classes and syntaxes, such as a camera's own

    def prepare(self, parcel: Parcel) -> None:
        _ = parcel.instance.request

    def send(self, parcel: Parcel) -> None:
        instance = parcel.instance
        association = self._association_for(instance)
        try:
            send(association, instance)
        except NotOfferedError:
            if not instance.syntax.is_compressed:
                raise
            send(association, Instance.of(self._uncompressed(parcel.content)))
        finally:
            self._used = time.monotonic()

    def _association_for(self, instance: Instance) -> Association:
        wanted = (instance.sop_class, instance.syntax)
        if wanted not in (*self._usual, *self._lately):
            self._lately.append(wanted)
            self.close()
        if not (self._association and is_open(self._association)):
            self.close()
            contexts = storage_contexts((*self._usual, *self._lately))
            self._association = self._open.enter_context(associate(self._peer, contexts))
            self._opened = time.monotonic()
        return self._association

    def tidy(self) -> None:
        now = time.monotonic()
        if now - self._used > _LINGER_S or now - self._opened > _LIFE_S:
            self.close()

    def close(self) -> None:
        self._association = None
        self._open.close()

    def check(self) -> str:
        wanted = {kind: SOP_CLASSES[kind] for kind in (*self._kinds, Kind.WITHDRAWAL)}
        contexts = storage_contexts((sop_class, uid.ExplicitVRLittleEndian) for sop_class in wanted.values())
        with associate(self._peer, contexts) as association:
            accepted = {context.abstract_syntax for context in association.accepted_contexts}
        if refused := [kind for kind in self._kinds if wanted[kind] not in accepted]:
            classes = ", ".join(f"{kind} ({wanted[kind].name})" for kind in refused)
            raise RefusedError(
                f"{self._peer.ae_title} does not accept {classes}. Allow that there, or leave it out of `results`"
            )
        notes = "" if wanted[Kind.WITHDRAWAL] in accepted else ", but no rejection notes: withdraw by hand there"
        return f"{self._peer.ae_title} accepts {', '.join(self._kinds)}{notes}"
