"""One service between DCMTK, Orthanc and an R4 server. It starts once for each test process."""

import pytest

from tests.service.real_peers.support import OTHER_SYSTEM, register
from tests.support.fhir_server import FhirServer
from tests.support.orthanc import Orthanc
from tests.support.scripted import ScriptedMllp
from tests.support.service import Service, dicom, fhir


@pytest.fixture(scope="session")
def ehr():
    with FhirServer() as server:
        yield server


@pytest.fixture(scope="session")
def engine():
    with ScriptedMllp() as server:
        yield server


@pytest.fixture(scope="session")
def unstarted(tmp_path_factory):
    return Service(tmp_path_factory.mktemp("service"))


@pytest.fixture(scope="session")
def pacs(tmp_path_factory, unstarted):
    settings = {"DicomModalities": {"thermo": ["THERMO_PACS", "127.0.0.1", unstarted.port]}}
    with Orthanc(tmp_path_factory.mktemp("pacs"), dicomweb=True, settings=settings, reaches=[unstarted.port]) as server:
        yield server


@pytest.fixture(scope="session")
def service(unstarted, pacs, ehr, engine):
    unstarted.configure(
        http={},
        destinations={
            "pacs": dicom(pacs),
            "ehr": fhir(ehr, issuers={"NORTH": OTHER_SYSTEM}),
            "web": {"type": "dicomweb", "url": pacs.dicomweb_url},
            "share": {"type": "folder", "path": "share"},
            "engine": engine.destination(),
        },
        routes=[
            {"calling_ae": "HTTP", "destinations": ["web", "share", "engine"]},
            {"called_ae": "MIRROR", "mirrored": True, "bundles": ["sole_segmenter"], "destinations": "share"},
            {"attributes": {"StationName": "foot*"}, "thermal_camera": True, "destinations": "pacs"},
            {"destinations": ["pacs", "ehr"]},
        ],
    )
    with unstarted as running:
        yield running


@pytest.fixture
def patient(request, ehr):
    return register(ehr, request.node.name[-60:])
