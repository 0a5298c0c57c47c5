"""C-STORE: one association for a job's instances."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from pydicom import uid
from pynetdicom.association import Association

from thermo_pacs.dicom.association import (
    Instance,
    NotOfferedError,
    Peer,
    RefusedError,
    associate,
    send,
    storage_contexts,
)
from thermo_pacs.service.config.destinations import DicomDestination, Kind
from thermo_pacs.service.destinations.parcel import Parcel, Send, Transport

SOP_CLASSES = {
    Kind.SOURCE: uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,  # as `wrap` writes it
    Kind.SEG: uid.SegmentationStorage,
    Kind.SR: uid.Comprehensive3DSRStorage,
    Kind.SUMMARY: uid.SecondaryCaptureImageStorage,
    Kind.PDF: uid.EncapsulatedPDFStorage,
    Kind.WITHDRAWAL: uid.KeyObjectSelectionDocumentStorage,
}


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

    @contextmanager
    def session(self, parcels: Sequence[Parcel]) -> Iterator[Send]:
        instances = {parcel.kind: Instance.of(parcel.content) for parcel in parcels}
        contexts = storage_contexts((each.sop_class, each.syntax) for each in instances.values())
        association: Association | None = None

        def send_parcel(parcel: Parcel) -> None:
            nonlocal association
            if association is None or (association.accepted_contexts and not association.is_established):
                association = associations.enter_context(associate(self._peer, contexts))
            try:
                send(association, instances[parcel.kind])
            except NotOfferedError:
                if not instances[parcel.kind].syntax.is_compressed:
                    raise
                send(association, Instance.of(self._uncompressed(parcel.content)))

        with ExitStack() as associations:
            yield send_parcel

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
