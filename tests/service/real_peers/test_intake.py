"""Repeats, conflicts, routes and STOW-RS."""

import json
from dataclasses import replace

import numpy as np
from dicomweb_client.web import DICOMwebClient
from hl7apy.parser import parse_message

from tests.service.real_peers.support import ALL_FIVE, charted, newest, storescu, study
from tests.support.service import as_file, progress, thermogram
from thermo_pacs.dicom.read import read_bytes
from thermo_pacs.dicom.rejection import rejected_uids
from thermo_pacs.dicom.wrap import wrap
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.exam import Patient
from thermo_pacs.model.thermogram import Calibration, Thermogram


def test_a_pacs_that_forwards_everything_causes_one_set_of_results(service, pacs, ehr, patient):
    source = thermogram(patient)
    pacs.upload(as_file(source))
    scanned_form = thermogram(patient, Modality="DOC", StudyInstanceUID=source.StudyInstanceUID)
    pacs.upload(as_file(scanned_form))
    before = len(service.jobs())
    for _ in range(2):
        pacs.request("POST", "/modalities/thermo/store", json=pacs.instance_ids(source.StudyInstanceUID))
        job = service.settled(source)
    assert (job["revision"], progress(job, "pacs")["source"]) == (0, "present")
    skipped = service.job(scanned_form)
    assert (skipped["status"], skipped["deliveries"]) == ("skipped", [])
    assert len(service.jobs()) == before + 2
    assert len(pacs.instance_ids(source.StudyInstanceUID)) == 6
    assert len(charted(ehr, patient, "DiagnosticReport")) == 1


def test_a_repeat_changes_nothing_and_other_content_under_the_same_uid_is_held(service, pacs, patient, tmp_path):
    first = service.process(source := thermogram(patient))
    assert storescu(service, source, tmp_path, "--propose-implicit")["deliveries"] == first["deliveries"]
    uids = {keyword: source.get(keyword) for keyword in ("SOPInstanceUID", "StudyInstanceUID")}
    service.send(thermogram(patient, hot_spot=Side.LEFT, **uids))
    other = service.jobs()[0]
    assert (other["id"], other["status"], other["deliveries"]) == (first["id"] + 1, "held", [])
    assert "Withdraw it first" in service.command("jobs", "retry", other["id"]).stderr
    assert study(pacs, source)["source"].PixelData == source.PixelData
    assert len(pacs.instance_ids(source.StudyInstanceUID)) == 5


def test_routes_choose_settings_bundles_and_cameras(service, pacs):
    job = service.process(thermogram(hot_spot=Side.LEFT), ae_title="MIRROR")
    findings = json.loads(max((service.folder / "share").glob("*/findings.json"), key=newest).read_text())
    assert (job["route"], findings["asymmetry"]["max_side"], findings["classifications"]) == ("route 2", "right", {})
    plain = thermogram()
    grey = Thermogram(plain.pixel_array.squeeze().astype(np.float32), Calibration.NONE)
    for station, status in (("FOOT CLINIC", "done"), ("WARD", "skipped")):
        source = wrap(replace(grey, camera=station), Patient(id="PHANTOM"))
        source.Modality, source.StationName = "OT", station
        assert service.process(source)["status"] == status


def test_stow_in_and_dicomweb_folder_and_hl7_out_and_back(service, pacs, engine):
    source = thermogram(hot_spot=Side.LEFT)
    answer = DICOMwebClient(f"{service.url}/dicom-web", service.http, chunk_size=50_000).store_instances([source])
    assert answer.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == source.SOPInstanceUID
    assert service.settled(source)["status"] == "done"
    found = study(pacs, source)
    assert sorted(found) == ALL_FIVE
    folder = max((service.folder / "share").glob("*/sr.dcm"), key=newest).parent
    assert read_bytes((folder / "sr.dcm").read_bytes()).SOPInstanceUID == found["sr"].SOPInstanceUID
    assert len(list(folder.iterdir())) == 9
    request = parse_message(engine.messages[-1], find_groups=False).obr
    assert request.obr_18.value == source.AccessionNumber
    assert "^IM^PNG^Base64^" in engine.messages[-1]

    assert service.command("jobs", "withdraw", source.SOPInstanceUID).returncode == 0
    assert service.settled(source)["status"] == "withdrawn"
    sent = {each.SOPInstanceUID for each in found.values()}
    assert set(rejected_uids(study(pacs, source)["withdrawal"])) == sent
    assert set(rejected_uids(read_bytes((folder / "withdrawal.dcm").read_bytes()))) == sent
    assert "entered in error" in engine.messages[-1]
    assert len({message.split("|")[9] for message in engine.messages[-2:]}) == 2


def test_stow_says_which_parts_it_did_not_take(service):
    good = thermogram(Modality="CT")
    partly = service.stow(as_file(good), b"no DICOM")
    assert partly.status_code == 202
    assert partly.json()["00081199"]["Value"][0]["00081155"]["Value"] == [good.SOPInstanceUID]
    assert "not DICOM" in partly.text
    assert service.stow(as_file(good), path="/dicom-web/studies/2.25.7").status_code == 409
    assert service.stow().status_code == 400
    assert service.http.post(f"{service.url}/dicom-web/studies", as_file(good)).status_code == 415
    for headers in ({"Host": "elsewhere.example"}, {"X-Forwarded-For": "192.0.2.1"}):
        assert service.http.get(f"{service.url}/metrics", headers=headers).status_code == 403
