"""HL7 v2 over MLLP. A message is sent only once an ACK for that very message accepts it."""

import hashlib
import socket

import hl7

from thermo_pacs.dicom.association import connect
from thermo_pacs.ehr.hl7 import message
from thermo_pacs.model.errors import NoAnswerError, PeerError, RefusedError
from thermo_pacs.model.findings import Findings
from thermo_pacs.service.config.destinations import Hl7Destination
from thermo_pacs.service.destinations.parcel import HoldError, Parcel, Transport

START, END = b"\x0b", b"\x1c\r"
_MAX_ACK_BYTES = 1 << 20
_CONTROL_ID_LENGTH = 20
_ACCEPTED = ("AA", "CA")
# These find fault with the message. AR and CE mean that the receiver cannot take it now.
_FAULTY = ("AE", "CR")


class MllpTransport(Transport):
    def __init__(self, destination: Hl7Destination) -> None:
        self._destination = destination
        self._tls = destination.tls.context() if destination.tls else None

    def _connect(self) -> socket.socket:
        return connect(self._destination.host, self._destination.port, self._tls, self._destination.timeout_s)

    def send(self, parcel: Parcel) -> None:
        exam, parties = parcel.exam, self._destination
        if not exam.patient.id:
            raise HoldError("The image has no patient ID")
        identity = repr((parcel.digest, parcel.revision, parcel.withdrawn))
        control_id = hashlib.sha256(identity.encode()).hexdigest()[:_CONTROL_ID_LENGTH]
        text = message(
            exam,
            Findings.model_validate_json(parcel.files["findings.json"]),
            parcel.files.get("summary.png", b""),
            parcel.files.get("report.pdf", b""),
            control_id=control_id,
            revision=parcel.revision,
            withdrawn=parcel.withdrawn,
            sending_application=parties.sending_application,
            sending_facility=parties.sending_facility,
            receiving_application=parties.receiving_application,
            receiving_facility=parties.receiving_facility,
        )
        with self._connect() as link:
            _check_ack(_exchange(link, text.encode()), control_id)

    def check(self) -> str:
        self._connect().close()
        return "the port is open; no message was sent"


def _exchange(link: socket.socket, content: bytes) -> str:
    answer = bytearray()
    try:
        link.sendall(START + content + END)
        while END[:1] not in answer:
            if len(answer) > _MAX_ACK_BYTES or not (piece := link.recv(65536)):
                raise ConnectionAbortedError
            answer += piece
    except OSError:
        raise NoAnswerError("The receiver dropped the link or sent no ACK in time") from None
    return answer.partition(END[:1])[0].lstrip(START).decode(errors="replace")


def _check_ack(answer: str, control_id: str) -> None:
    try:
        ack = hl7.parse("\r".join(filter(None, answer.splitlines())))
        code, answered = ack["MSA.F1"], ack["MSA.F2"]
    except (hl7.HL7Exception, LookupError, AssertionError, ValueError):
        raise NoAnswerError("The receiver's answer is no HL7 acknowledgement") from None
    if answered != control_id:
        raise NoAnswerError("The receiver acknowledged another message")
    if code not in _ACCEPTED:
        said = " ".join(line for line in answer.splitlines() if line.startswith(("MSA", "ERR")))
        raise (RefusedError if code in _FAULTY else PeerError)(f"The receiver answered {code[:2]}", said)
