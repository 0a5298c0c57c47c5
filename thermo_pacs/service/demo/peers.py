"""A PACS and a FHIR receiver that keep in memory what they are sent."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, AllStoragePresentationContexts, evt

from thermo_pacs.dicom.prompt_socket import MAX_PDU_BYTES
from thermo_pacs.model.exam import Patient

LOOPBACK = "127.0.0.1"


class SmallPacs:
    ae_title = "DEMO_PACS"

    def __init__(self) -> None:
        self.instances: dict[str, bytes] = {}  # by SOP Instance UID, in the order of arrival
        entity = AE(self.ae_title)
        entity.maximum_pdu_size = MAX_PDU_BYTES
        for context in AllStoragePresentationContexts:
            entity.add_supported_context(str(context.abstract_syntax), ALL_TRANSFER_SYNTAXES)
        server = entity.start_server((LOOPBACK, 0), block=False, evt_handlers=[(evt.EVT_C_STORE, self._keep)])
        assert server is not None
        self.port, self.close = server.server_address[1], server.shutdown

    def _keep(self, event: evt.Event) -> int:
        self.instances[str(event.file_meta.MediaStorageSOPInstanceUID)] = event.encoded_dataset()
        return 0


class SmallEhr(ThreadingHTTPServer):
    identifier_system = "urn:example:demo-patients"

    def __init__(self) -> None:
        super().__init__((LOOPBACK, 0), _EhrHandler)
        self.url = f"http://{LOOPBACK}:{self.server_port}"
        self.patients: dict[str, dict[str, Any]] = {}
        self.resources: dict[str, dict[str, Any]] = {}  # by the transaction's name for each
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def register(self, patient: Patient) -> None:
        record = {
            "resourceType": "Patient",
            "id": str(len(self.patients) + 1),
            "identifier": [{"system": self.identifier_system, "value": patient.id}],
            "name": [{"family": patient.family_name}],
        }
        born = {"birthDate": patient.birth_date.isoformat()} if patient.birth_date else {}
        self.patients.setdefault(patient.id, record | born)

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _EhrHandler(BaseHTTPRequestHandler):
    server: SmallEhr

    def do_GET(self) -> None:
        token = parse_qs(urlsplit(self.path).query).get("identifier", [""])[0]
        found = self.server.patients.get(token.partition("|")[2].replace("\\", ""))
        self._answer("searchset", [{"resource": found}] if found else [])

    def do_POST(self) -> None:
        entries = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["entry"]
        self.server.resources |= {entry["fullUrl"]: entry["resource"] for entry in entries}
        self._answer("transaction-response", [{"response": {"status": "201 Created"}} for _ in entries])

    def _answer(self, kind: str, entries: list[dict[str, Any]]) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/fhir+json")
        self.end_headers()
        self.wfile.write(json.dumps({"resourceType": "Bundle", "type": kind, "entry": entries}).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass
