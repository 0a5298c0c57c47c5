from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from tests.console.support import MARKUP, SCRIPT, User, account
from tests.support.fhir_server import FhirServer
from tests.support.processes import free_port
from tests.support.scripted import ScriptedPacs
from tests.support.service import BORN, SYSTEM, Service, dicom, fhir
from tests.support.worklist import worklist

ORDERS = [
    ("W1", "LISTED-1", "Phäntom^Listed", "TG", None),
    ("W2", "TWIN-1", "Phantom^Twin", "TG", None),
    ("W3", "TWIN-2", "PHANTOM^TWIN", "TG", None),
    ("W4", "SCANNED", "Phantom^Scanned", "CT", None),
    ("W5", "EARLIER", "Phantom^Earlier", "TG", "20200101"),
    ("<u>W6", "<s>MARKED", f"{MARKUP}^{SCRIPT}", "TG", None),
]


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    """A service between a PACS, Medplum's FHIR server and DCMTK's worklist. Its OpenID provider is not started."""
    folder = tmp_path_factory.mktemp("console")
    with ExitStack() as stack:
        pacs, service = stack.enter_context(ScriptedPacs()), Service(folder, environment={"SECRET": "client-secret"})
        ehr, provider_port = stack.enter_context(FhirServer()), free_port()
        oidc = {"issuer": f"http://127.0.0.1:{provider_port}", "client_id": "console", "client_secret_env": "SECRET"}
        console = {
            "url": service.url,
            "viewer_url": "https://viewer.example/open?study={study_uid}&patient={patient_id}",
            "worklist": stack.enter_context(worklist(folder / "worklist", ORDERS)),
            "oidc": oidc | {"roles_claim": "realm_access.roles", "clinicians": "podiatry", "admins": "it"},
        }
        destinations = {"pacs": dicom(pacs), "ehr": fhir(ehr)}
        service.configure(listener={"max_instance_mb": 1}, http={}, console=console, destinations=destinations)
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("SECRET", "client-secret")
        stack.enter_context(service)

        def register(patient_id, family="Phantom"):
            ehr.add_patient(patient_id, SYSTEM, family, str(BORN))
            return patient_id

        nurse, admin = User(service, account(service, "nurse")), User(service, account(service, "it", "admin"))
        yield SimpleNamespace(
            service=service,
            pacs=pacs,
            ehr=ehr,
            register=register,
            nurse=nurse,
            admin=admin,
            provider_port=provider_port,
        )
