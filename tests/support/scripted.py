"""Peers on real sockets that misbehave on request. Each keeps what it was sent, repeats included."""

import contextlib
import json
import socket
import socketserver
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

from pydicom.uid import ExplicitVRLittleEndian
from pynetdicom import AE, evt

from tests.support.processes import free_port
from tests.support.service import BORN
from thermo_pacs.service.destinations.dicom import SOP_CLASSES

KINDS = {sop_class: str(kind) for kind, sop_class in SOP_CLASSES.items()}


def kinds(datasets):
    return [KINDS[dataset.SOPClassUID] for dataset in datasets]


class _Peer:
    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class ScriptedPacs(_Peer):
    """`script(kind, event)` gives the status of each C-STORE; None is success."""

    def __init__(self, ae_title="PACS", refuses=(), syntaxes=(ExplicitVRLittleEndian,), tls=None):
        self.ae_title, self.dicom_port, self.stored = ae_title, free_port(), []
        self.script, self._tls, self._server = lambda kind, event: None, tls, None
        self.entity = AE(ae_title)
        self.entity.maximum_pdu_size = 0
        for sop_class, kind in KINDS.items():
            if kind not in refuses:
                self.entity.add_supported_context(sop_class, list(syntaxes))

    def start(self):
        address, handlers = ("127.0.0.1", self.dicom_port), [(evt.EVT_C_STORE, self._store)]
        self._server = self.entity.start_server(address, block=False, ssl_context=self._tls, evt_handlers=handlers)
        return self

    def stop(self):
        self.entity.shutdown()

    def _store(self, event):
        status = self.script(KINDS[event.request.AffectedSOPClassUID], event)
        if status is None:
            event.dataset.file_meta = event.file_meta
            self.stored.append(event.dataset)
        return status or 0

    def study(self, source):
        return [dataset for dataset in self.stored if dataset.StudyInstanceUID == source.StudyInstanceUID]


class _Tcp(_Peer):
    handler = None

    def __init__(self, tls=None):
        self.port, self._tls, self._server = free_port(), tls, None

    def start(self):
        class Server(socketserver.ThreadingTCPServer):
            daemon_threads = allow_reuse_address = True
            peer = self

            def handle_error(self, *_):
                pass  # the service was killed, or gave up on us

        self._server = Server(("127.0.0.1", self.port), self.handler)
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()


@dataclass
class Call:
    method: str
    path: str
    headers: dict
    body: bytes
    time: float


class _HttpHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        peer, body = self.server.peer, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        peer.calls.append(call := Call(self.command, self.path, dict(self.headers), body, time.time()))
        status, answer, *headers = peer.script(call) or peer.answer(call)
        if status:
            content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
            self.send_response(status)
            for header in {
                "Content-Type": "application/json",
                "Content-Length": len(content),
                **dict(*headers),
            }.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


class ScriptedEhr(_Tcp):
    """Knows every patient. `script(call)` may give (status, body[, headers]) in its place; status 0 hangs up."""

    handler = _HttpHandler

    def __init__(self, tls=None):
        super().__init__(tls)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.calls, self.transactions, self.script = [], [], lambda call: None

    def answer(self, call):
        if call.method == "POST":
            self.transactions.append(bundle := json.loads(call.body))
            entries = [{"response": {"status": "201 Created"}} for _ in bundle["entry"]]
            return 200, {"resourceType": "Bundle", "type": "transaction-response", "entry": entries}
        system, _, value = parse_qs(urlsplit(call.path).query)["identifier"][0].partition("|")
        patient = {"resourceType": "Patient", "id": "1", "identifier": [{"system": system, "value": value}]}
        return 200, {"resourceType": "Bundle", "entry": [{"resource": patient | {"birthDate": str(BORN)}}]}


class _MllpHandler(socketserver.BaseRequestHandler):
    def handle(self):
        received = b""
        while not received.endswith(b"\x1c\r"):
            if not (piece := self.request.recv(1 << 16)):
                return
            received += piece
        self.server.peer.messages.append(message := received[1:-2].decode())
        if answer := self.server.peer.script(message.split("|")[9]):
            self.request.sendall(f"\x0bMSH|^~\\&|||||20260101||ACK|1|P|2.5.1\r{answer}\r\x1c\r".encode())


class ScriptedMllp(_Tcp):
    """`script(control_id)` gives the MSA segment, or None to hang up."""

    handler = _MllpHandler

    def __init__(self, tls=None):
        super().__init__(tls)
        self.messages, self.script = [], lambda control_id: f"MSA|AA|{control_id}"

    def destination(self, **settings):
        return {"type": "hl7", "host": "127.0.0.1", "port": self.port, "max_retry_s": 0.3, **settings}


@contextlib.contextmanager
def silent(port):
    """Takes connections, and never says a word."""
    with socket.create_server(("127.0.0.1", port)):
        yield


def in_turn(*answers):
    """A script that gives these answers, and then behaves."""
    remaining = list(answers)
    return lambda *_: remaining.pop(0) if remaining else None


def stalling_at(kind):
    """A PACS's script that stalls at this kind, an event that says it has, and one that lets it go on."""
    entered, release = threading.Event(), threading.Event()

    def script(arrived, _):
        if arrived == kind:
            entered.set()
            release.wait()

    return script, entered, release
