"""Who gets in, how much they may send, and what leaks."""

import socket
import ssl
import stat
import struct
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import psutil
import pytest
import requests
from pydicom import Dataset, config
from pydicom.uid import DeflatedExplicitVRLittleEndian
from pynetdicom import AE
from pynetdicom.sop_class import Verification

from tests.support import needs
from tests.support.certificates import Authority
from tests.support.processes import wait_for
from tests.support.scripted import ScriptedEhr, ScriptedMllp, ScriptedPacs, in_turn
from tests.support.service import BORN, Service, as_file, dicom, fhir, progress, reasons, thermogram
from thermo_pacs.model.errors import PeerError, RefusedError
from thermo_pacs.model.exam import Patient
from thermo_pacs.service.connections import MAX_HANDSHAKES

TOKEN, MARKER = "a-token-for-the-tests", "ZZMARKERZZ"
MEMORY_CAP = 1 << 30
ASSOCIATIONS = 4


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    ours, theirs = Authority(folder), Authority(folder, "stranger")
    peers = {
        "pacs": ScriptedPacs(tls=ours.server()),
        "ehr": ScriptedEhr(tls=ours.server()),
        "engine": ScriptedMllp(tls=ours.server()),
        "unsigned": ScriptedEhr(tls=theirs.server()),
        "misnamed": ScriptedPacs(tls=ours.server("misnamed", "127.0.0.9")),
    }
    site, tls = SimpleNamespace(**peers, ours=ours, theirs=theirs, client=ours.client("camera")), ours.issue("service")
    destinations = {
        "pacs": dicom(site.pacs, tls=tls),
        "ehr": fhir(site.ehr, tls=tls),
        "engine": site.engine.destination(tls=tls),
        "share": {"type": "folder", "path": "share"},
        "unsigned": fhir(site.unsigned, max_retry_s=60),
        "misnamed": dicom(site.misnamed, tls=tls, max_retry_s=60),
    }
    site.service = Service(
        folder,
        prefix=[needs.program("prlimit"), f"--data={MEMORY_CAP}", "--stack=1048576"],
        log_level="debug",
        listener={"tls": tls, "allowed_ae_titles": "CAMERA", "allowed_hosts": "127.0.0.1", "check_called_ae": True}
        | {"max_instance_mb": 8, "max_associations": ASSOCIATIONS},
        http={"tls": tls | {"ca_file": None}, "token_env": "TOKEN"},
        destinations=destinations,
        routes=[
            {"attributes": {"StudyID": "impostors"}, "destinations": ["unsigned", "misnamed"]},
            {"destinations": ["pacs", "ehr", "engine", "share"]},
        ],
    )
    site.service.url, site.service.http.verify = site.service.url.replace("http", "https"), str(ours.file)
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOKEN", TOKEN)
        site.service.environment["TOKEN"] = TOKEN
        for server in (*peers.values(), site.service):
            stack.enter_context(server)
        yield site


def process(site, source):
    return site.service.process(source, tls=site.client)


def metrics(site):
    return site.service.http.get(f"{site.service.url}/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text


def test_mutual_tls_in_from_dcmtk_and_out_to_every_destination(site, tmp_path):
    files, source = site.ours.issue("dcmtk"), thermogram()
    (tmp_path / "sent.dcm").write_bytes(as_file(source))
    tls = ["+tls", files["key_file"], files["cert_file"], "+cf", files["ca_file"]]
    address = ["-aet", "CAMERA", "-aec", "THERMO_PACS", "127.0.0.1", str(site.service.port)]
    subprocess.run([needs.program("storescu"), "--required", *tls, *address, tmp_path / "sent.dcm"], check=True)
    assert site.service.settled(source)["status"] == "done"
    assert len(site.pacs.study(source)) == 5


def test_nobody_unlisted_gets_in(site):
    before, service = len(site.service.jobs()), site.service
    no_certificate = ssl.create_default_context(cafile=site.ours.file)
    for tls in (None, no_certificate, site.theirs.client(ca_file=site.ours.file)):
        with pytest.raises(PeerError):
            service.send(thermogram(), tls=tls)
    with pytest.raises(RefusedError, match="Calling AE title not recognised"):
        service.send(thermogram(), tls=site.client, calling_ae="STRANGER")
    with pytest.raises(RefusedError, match="Called AE title not recognised"):
        service.send(thermogram(), tls=site.client, ae_title="ANOTHER")
    with socket.create_connection(("127.0.0.1", service.port), 60, ("127.0.0.2", 0)) as unlisted:
        assert unlisted.recv(1) == b""
    assert 'thermo_pacs_rejected_connections_total{cause="address"} 1.0' in metrics(site)
    assert [service.stow(as_file(thermogram()), token=token).status_code for token in (None, "wrong")] == [401, 401]
    assert service.http.get(f"{service.url}/metrics").status_code == 401
    with pytest.raises(requests.ConnectionError):
        service.http.get(f"{service.url.replace('https', 'http')}/healthz")
    assert len(service.jobs()) == before


def test_nothing_goes_to_a_server_whose_certificate_does_not_verify(site):
    site.service.send(source := thermogram(StudyID="impostors"), tls=site.client)
    job = site.service.wait(source, lambda job: job["deliveries"] and all(row["reason"] for row in job["deliveries"]))
    assert all("check the certificates" in row["reason"] for row in job["deliveries"]), reasons(job)
    assert not site.unsigned.calls
    assert not site.misnamed.stored


def associate(site):
    entity = AE("CAMERA")
    entity.add_requested_context(Verification)
    return entity.associate("127.0.0.1", site.service.port, ae_title="THERMO_PACS", tls_args=(site.client, "127.0.0.1"))


def test_stalled_handshakes_block_nobody(site):
    with ExitStack() as stack:
        for number in range(MAX_HANDSHAKES + 20):
            port = site.service.port if number > 10 else site.service.http_port
            stack.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(b"\x16\x03"[: number % 3])
        assert process(site, thermogram())["status"] == "done"
        assert site.service.http.get(f"{site.service.url}/healthz").ok


def test_past_the_limit_of_associations_the_busy_are_kept_and_an_idle_one_makes_room(site):
    held = []
    try:
        wait_for(lambda: held.append(associate(site)) or held[-1].is_rejected)
        assert held[-1].acceptor.primitive.reason_str == "Local limit exceeded"
        assert sum(each.is_established for each in held) == ASSOCIATIONS

        def gets_in():
            with suppress(PeerError):
                return process(site, thermogram())

        assert wait_for(gets_in)["status"] == "done"
    finally:
        for each in held:
            each.abort(block=False)


def nested(depth):
    item = Dataset()
    item.ContentSequence = [nested(depth - 1)] if depth else []
    return item


@pytest.mark.parametrize(
    ("attributes", "reason"),
    [
        ({"PixelData": bytes(9 << 20)}, "larger than the limit of 8 MiB"),
        ({"Rows": 60000, "Columns": 60000}, "60000"),
        ({"NumberOfFrames": 10**9}, "frames"),
        ({"ContentSequence": [nested(30)]}, "nested"),
        ({"StudyInstanceUID": ""}, "no StudyInstanceUID"),
    ],
    ids=["bytes", "pixels", "frames", "nesting", "no study"],
)
def test_an_instance_past_a_limit_is_refused_with_the_cause(site, attributes, reason):
    source = thermogram(**attributes)
    with pytest.raises(RefusedError, match=reason):
        site.service.send(source, tls=site.client)
    answer = site.service.stow(as_file(source), token=TOKEN)
    assert answer.status_code == (413 if "PixelData" in attributes else 409)


def test_floods_and_bombs_are_refused_under_a_memory_cap(site):
    service = site.service
    with pytest.raises(PeerError):
        service.send(thermogram(PixelData=bytes(100 << 20)), tls=site.client)
    with site.client.wrap_socket(socket.socket(), server_hostname="127.0.0.1") as link:
        link.connect(("127.0.0.1", service.port))
        link.sendall(struct.pack(">BBL", 1, 0, 2**32 - 1))
        assert link.recv(1) == b""
    source = thermogram()
    source.file_meta.TransferSyntaxUID = DeflatedExplicitVRLittleEndian
    content = as_file(source)
    head = content[: 144 + struct.unpack_from("<L", content, 140)[0]]
    packer = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    megabyte = packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    with ThreadPoolExecutor(8) as senders:
        for answer in senders.map(lambda bomb: service.stow(bomb, token=TOKEN), [head + megabyte * 1100] * 8):
            assert "Once inflated" in answer.text
    assert process(site, thermogram())["status"] == "done"
    assert psutil.Process(service.child.pid).memory_info().rss < MEMORY_CAP / 2


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_no_uid_or_name_becomes_a_path_and_files_are_the_services_alone(site, monkeypatch):
    monkeypatch.setattr(config.settings, "writing_validation_mode", config.WARN)
    source = thermogram(Patient(id="../../escape", family_name="../../escape", birth_date=BORN))
    source.SOPInstanceUID = source.file_meta.MediaStorageSOPInstanceUID = "../../escape"
    assert progress(process(site, source), "share")["source"] == "sent"
    assert not list(site.service.folder.parent.rglob("*escape*"))
    for top in (site.service.folder / "var", site.service.folder / "share"):
        for path in (top, *top.rglob("*")):
            assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_patients_name_and_id_are_in_no_log_and_no_metric(site):
    patient, service = Patient(id=f"{MARKER}-ID", family_name=MARKER, birth_date=BORN), site.service
    complaint = Dataset()
    complaint.Status, complaint.ErrorComment = 0xA900, MARKER
    site.pacs.script, site.ehr.script = in_turn(complaint), in_turn((0, None), (400, {"issue": MARKER}))
    site.engine.script, accept = lambda control_id: f"MSA|AE|{control_id}|{MARKER}", site.engine.script
    assert reasons(process(site, thermogram(patient))).count(MARKER) == 3
    site.engine.script = accept
    invalid = {"PatientName": MARKER * 9, "PatientBirthDate": MARKER, "PhotometricInterpretation": MARKER}
    for attributes in (invalid, {"SpecificCharacterSet": MARKER}, {"Modality": MARKER}):
        process(site, thermogram(patient, **attributes))
    content = as_file(thermogram(patient, NumberOfFrames=1234567890))
    for damaged in (content.replace(b"1234567890", MARKER.encode()), content.replace(b"PN", b"FD"), content[:700]):
        assert service.stow(damaged, token=TOKEN, path=f"/dicom-web/studies/{MARKER}").status_code == 409
    log = service.log_path.read_text()
    assert "reported a problem" in log, "no library had anything to say"
    assert len(service.events()) == log.count("\n"), "a line is no JSON"
    assert MARKER.lower() not in (log + metrics(site)).lower()
    assert TOKEN not in log
