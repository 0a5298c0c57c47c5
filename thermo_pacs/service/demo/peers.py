"""A PACS with a worklist, and a FHIR receiver, that keep in memory what they are sent."""

import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, urlsplit

from pydicom import Dataset
from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, AllStoragePresentationContexts, evt

from thermo_pacs.dicom.prompt_socket import MAX_PDU_BYTES
from thermo_pacs.dicom.worklist import WORKLIST_FIND
from thermo_pacs.dicom.wrap import add_patient
from thermo_pacs.model.exam import Patient

LOOPBACK = "127.0.0.1"
_PENDING = 0xFF00


class SmallPacs:
    ae_title = "DEMO_PACS"

    def __init__(self) -> None:
        self.instances: dict[str, bytes] = {}  # by SOP Instance UID, in the order of arrival
        self.orders: dict[str, Patient] = {}  # by accession number
        entity = AE(self.ae_title)
        entity.add_supported_context(WORKLIST_FIND)
        entity.maximum_pdu_size = MAX_PDU_BYTES
        for context in AllStoragePresentationContexts:
            entity.add_supported_context(str(context.abstract_syntax), ALL_TRANSFER_SYNTAXES)
        handlers: list[Any] = [(evt.EVT_C_STORE, self._keep), (evt.EVT_C_FIND, self._list_orders)]
        server = entity.start_server((LOOPBACK, 0), block=False, evt_handlers=handlers)
        assert server is not None
        self.port, self.close = server.server_address[1], server.shutdown

    def _keep(self, event: evt.Event) -> int:
        self.instances[str(event.file_meta.MediaStorageSOPInstanceUID)] = event.encoded_dataset()
        return 0

    def _list_orders(self, _: evt.Event) -> Iterator[tuple[int, Dataset]]:
        for accession_number, patient in self.orders.items():
            order = Dataset()
            order.SpecificCharacterSet, order.AccessionNumber = "ISO_IR 192", accession_number
            add_patient(order, patient)
            yield _PENDING, order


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
            "name": [{"family": patient.family_name, "given": patient.given_name.split()}],
        }
        born = {"birthDate": patient.birth_date.isoformat()} if patient.birth_date else {}
        self.patients.setdefault(patient.id, record | born)

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _EhrHandler(BaseHTTPRequestHandler):
    server: SmallEhr

    def do_GET(self) -> None:
        query = {key: values[0].replace("\\", "") for key, values in parse_qs(urlsplit(self.path).query).items()}
        found = [
            record
            for patient_id, record in self.server.patients.items()
            if patient_id == query.get("identifier", "").partition("|")[2]
            or ("family" in query and record["name"][0]["family"].casefold().startswith(query["family"].casefold()))
        ]
        self._answer("searchset", [{"resource": record} for record in found])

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
