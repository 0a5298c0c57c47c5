"""The whole way through, between DCMTK, Orthanc and an R4 server."""

import json
import subprocess
from collections import Counter
from dataclasses import replace
from datetime import date

import cv2
import highdicom as hd
import numpy as np
import pytest
from dicomweb_client.web import DICOMwebClient
from hl7apy.parser import parse_message

from tests.support import inaoe, needs
from tests.support.fhir_server import FhirServer
from tests.support.orthanc import Orthanc
from tests.support.processes import wait_for
from tests.support.results import fhir_numbers, sr_numbers, sr_texts
from tests.support.scripted import KINDS, ScriptedMllp, kinds
from tests.support.service import BORN, SYSTEM, Service, as_file, dicom, fhir, progress, reasons, thermogram
from thermo_pacs.dicom.read import read_bytes
from thermo_pacs.dicom.rejection import rejected_uids, rejection_note
from thermo_pacs.dicom.wrap import wrap
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.exam import Patient
from thermo_pacs.model.thermogram import Calibration, Thermogram

ALL_FIVE = ["pdf", "seg", "source", "sr", "summary"]
OTHER_SYSTEM = "urn:oid:2.25.2"
MEAN = "364537001"


@pytest.fixture(scope="module")
def ehr():
    with FhirServer() as server:
        yield server


@pytest.fixture(scope="module")
def engine():
    with ScriptedMllp() as server:
        yield server


@pytest.fixture(scope="module")
def unstarted(tmp_path_factory):
    return Service(tmp_path_factory.mktemp("service"))


@pytest.fixture(scope="module")
def pacs(tmp_path_factory, unstarted):
    settings = {"DicomModalities": {"thermo": ["THERMO_PACS", "127.0.0.1", unstarted.port]}}
    with Orthanc(tmp_path_factory.mktemp("pacs"), dicomweb=True, settings=settings, reaches=[unstarted.port]) as server:
        yield server


@pytest.fixture(scope="module")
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


def register(ehr, patient_id, system=SYSTEM, **differences):
    ehr.add_patient(patient_id, system, birth_date=str(BORN))
    return Patient(id=patient_id, family_name="Phantom", birth_date=BORN).model_copy(update=differences)


def charted(ehr, patient, kind="Observation", system=SYSTEM):
    (record,) = ehr.search("Patient", identifier=f"{system}|{patient.id}")
    return ehr.search(kind, subject=f"Patient/{record['id']}")


def study(pacs, source):
    return {KINDS[each.SOPClassUID]: each for each in pacs.datasets(source.StudyInstanceUID)}


def storescu(service, dataset, folder, *options):
    (folder / "sent.dcm").write_bytes(as_file(dataset))
    address = ["-aec", "THERMO_PACS", "127.0.0.1", str(service.port)]
    subprocess.run([needs.program("storescu"), "--required", *options, *address, folder / "sent.dcm"], check=True)
    return service.settled(dataset)


@pytest.mark.parametrize("index", [0, 20, 60, 120])
def test_real_subjects_reach_the_pacs_and_the_ehr_with_the_workbooks_numbers(
    service, pacs, ehr, patient, tmp_path, index
):
    subject = inaoe.subjects()[index]
    source = thermogram(patient, celsius=inaoe.frame(subject))
    job = storescu(service, source, tmp_path)
    assert (job["status"], job["stage"]) == ("done", "analysed"), reasons(job)
    found = study(pacs, source)
    assert sorted(found) == ALL_FIVE
    assert {each.PatientID for each in found.values()} == {patient.id}
    assert len(charted(ehr, patient, "DiagnosticReport")) == len(charted(ehr, patient, "ImagingStudy")) == 1
    for numbers in (sr_numbers(found["sr"]), fhir_numbers(charted(ehr, patient))):
        for side, workbook in subject.workbook.items():
            sole = numbers[f"{side.capitalize()} sole"]
            assert sole[MEAN] == pytest.approx(workbook["mean_c"], abs=0.1)
            assert sole["tci"] == pytest.approx(workbook["tci"], abs=0.3)
            for angiosome in ("mpa", "lpa", "mca", "lca"):
                assert sole[f"mean-{angiosome}"] == pytest.approx(workbook[angiosome], abs=0.5)


@pytest.mark.parametrize("index", [0, 25])
def test_real_uncalibrated_scenes_get_masks_and_no_temperature(service, pacs, ehr, patient, tmp_path, index):
    truth = sorted(needs.data("scenes-iactec").glob("*_mask.png"))[index]
    grey = cv2.imread(str(truth).replace("_mask", ""), cv2.IMREAD_GRAYSCALE).astype(np.float32)
    source = wrap(Thermogram(grey, Calibration.NONE), patient)
    assert storescu(service, source, tmp_path, "--propose-implicit")["status"] == "done"
    found, labels = study(pacs, source), cv2.imread(str(truth), cv2.IMREAD_UNCHANGED)
    assert sorted(found) == ALL_FIVE
    seg = hd.seg.Segmentation.from_dataset(found["seg"])
    for name, label in (("Left sole", 1), ("Right sole", 2)):
        (number,) = seg.get_segment_numbers(segment_label=name)
        mask = seg.get_pixels_by_source_instance(
            [source.SOPInstanceUID], [number], ignore_spatial_locations=True, assert_missing_frames_are_empty=True
        )
        mask, true = mask.squeeze() > 0, labels == label
        assert 2 * (mask & true).sum() / (mask.sum() + true.sum()) > 0.9
    assert not any(sr_numbers(found["sr"]).values())
    assert not fhir_numbers(charted(ehr, patient))
    assert len(charted(ehr, patient, "DiagnosticReport")) == 1


def test_echo_and_check_reach_everything(service):
    subprocess.run([needs.program("echoscu"), "127.0.0.1", str(service.port)], check=True)
    done = service.command("check")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "PACS accepts source, seg, sr, summary, pdf\n" in done.stdout
    assert done.stdout.count("ok    destinations.") == 5


def test_a_frame_without_feet_is_filed_as_not_analysed(service, pacs, ehr, patient):
    job = service.process(source := thermogram(patient, sides=()))
    assert (job["status"], job["stage"]) == ("done", "refused")
    assert sorted(study(pacs, source)) == ["pdf", "source", "sr", "summary"]
    (report,) = charted(ehr, patient, "DiagnosticReport")
    assert job["reason"][1:-1] in report["conclusion"]


def test_unreadable_pixels_are_refused_with_the_cause_and_the_image_is_kept(service, patient):
    job = service.process(thermogram(patient, PixelData=b"\0\0"))
    assert job["stage"] == "refused"
    assert "cut short" in job["reason"]
    assert progress(job, "pacs")["source"] == "sent"


@pytest.mark.parametrize(
    ("differences", "reason"),
    [
        ({"id": "NOBODY"}, "No patient has this ID"),
        ({"id": ""}, "no patient ID"),
        ({"birth_date": date(1960, 1, 2)}, "birth date differs"),
        ({"birth_date": None, "family_name": "Dummy"}, "family name differs"),
        ({"birth_date": None, "family_name": ""}, "neither a birth date nor a family name"),
        ({"issuer": "SOUTH"}, "not listed in issuers"),
        ({"issuer": "NORTH"}, f"No patient has this ID in {OTHER_SYSTEM}"),
    ],
)
def test_a_doubtful_patient_is_held_with_the_reason(service, ehr, patient, differences, reason):
    before = len(ehr.search("Patient"))
    job = service.process(thermogram(patient.model_copy(update=differences)))
    assert (job["status"], progress(job, "ehr"), progress(job, "pacs")["seg"]) == ("held", {"fhir": "held"}, "sent")
    assert reason in reasons(job)
    assert not charted(ehr, patient)
    assert len(ehr.search("Patient")) == before


def test_two_patients_with_one_id_are_held_and_an_id_is_never_a_query(service, ehr, patient):
    listed = patient.model_copy(update={"id": f"NOBODY,{SYSTEM}|{patient.id}"[:64]})
    assert "No patient" in reasons(service.process(thermogram(listed)))
    assert "Several patients" in reasons(service.process(thermogram(register(ehr, patient.id))))


def test_an_issuer_picks_its_system_and_a_family_name_stands_in_for_a_birth_date(service, ehr):
    patient = register(ehr, "NORTH-1", OTHER_SYSTEM, issuer="NORTH", birth_date=None, family_name="PHÄNTOM")
    assert service.process(thermogram(patient))["status"] == "done"
    assert charted(ehr, patient, system=OTHER_SYSTEM)


def test_a_held_delivery_goes_once_the_patient_is_registered_and_it_is_retried(service, ehr):
    source = thermogram()
    job = service.process(source)
    patient = register(ehr, source.PatientID)
    assert service.command("jobs", "retry", job["id"]).returncode == 0
    assert service.settled(source)["status"] == "done"
    assert len(charted(ehr, patient, "DiagnosticReport")) == 1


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


def newest(path):
    return path.stat().st_mtime_ns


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


def test_a_withdrawal_takes_everything_back_and_is_audited(service, pacs, ehr, patient):
    job = service.process(source := thermogram(patient, hot_spot=Side.LEFT))
    sent, count = pacs.instance_ids(source.StudyInstanceUID), len(charted(ehr, patient))
    assert service.command("jobs", "withdraw", job["id"], "--reason", "Wrong patient").returncode == 0
    job = service.settled(source)
    assert job["status"] == "withdrawn"
    assert len(rejected_uids(study(pacs, source)["withdrawal"])) == len(sent) == 5
    assert [each["status"] for each in charted(ehr, patient)] == ["entered-in-error"] * count
    assert [each["status"] for each in charted(ehr, patient, "DiagnosticReport")] == ["entered-in-error"]
    assert ("withdrawn", "Wrong patient") in [(entry["action"], entry["detail"]) for entry in job["audit"]]
    assert service.process(source)["status"] == "withdrawn"
    assert "was withdrawn" in service.command("jobs", "rerun", job["id"]).stderr


def test_a_rejection_note_withdraws_its_source_even_if_it_comes_first(service, pacs, ehr, patient):
    source, late = thermogram(patient), thermogram(patient)
    service.process(source, calling_ae="PACS")
    for named in (source, late):
        note = read_bytes(rejection_note([named]))
        note.ManufacturerModelName = "Another PACS"
        service.send(note, calling_ae="PACS")
    assert service.settled(source)["status"] == service.process(late)["status"] == "withdrawn"
    assert source.SOPInstanceUID not in rejected_uids(study(pacs, source)["withdrawal"])
    assert not study(pacs, late)
    assert {each["status"] for each in charted(ehr, patient)} == {"entered-in-error"}


def test_comparisons_follow_exams_that_come_late_or_are_withdrawn(service, pacs, ehr, patient):
    def course(revision):
        service.settled(latest, revision)
        (report,) = (each for each in charted(ehr, patient, "DiagnosticReport") if "03-20" in each["effectiveDateTime"])
        stored = pacs.datasets(latest.StudyInstanceUID)
        rejected = {uid for each in stored for uid in rejected_uids(each)}
        standing = [each for each in stored if each.SOPInstanceUID not in rejected]
        assert Counter(kinds(standing)) == Counter(ALL_FIVE + ["withdrawal"] * revision)
        (sr,) = (each for each in standing if each.Modality == "SR")
        assert set(report["conclusion"].splitlines()) <= set(sr_texts(sr))
        return report["conclusion"].lower()

    service.process(thermogram(patient, day=1))
    service.send(latest := thermogram(patient, day=20, hot_spot=Side.LEFT))
    assert "new" in course(0)
    service.process(late := thermogram(patient, day=10, hot_spot=Side.LEFT))
    assert "persistent" in course(1)
    for unrelated in (thermogram(patient, day=21), thermogram(patient.model_copy(update={"issuer": "NORTH"}), day=15)):
        service.process(unrelated)
    assert service.job(latest)["revision"] == 1
    service.command("jobs", "withdraw", late.SOPInstanceUID)
    assert "persistent" not in course(2)


def test_jobs_lists_shows_and_reruns(service, ehr, patient):
    job = service.process(source := thermogram(patient))
    (listed,) = json.loads(service.command("jobs", "--json", "--limit", 1).stdout)
    assert listed == {key: value for key, value in job.items() if key != "audit"}
    assert "pacs:sent ehr:sent" in service.command("jobs", "list", "--status", "done").stdout.splitlines()[1]
    shown = service.command("jobs", "show", job["id"]).stdout
    assert "CAMERA at 127.0.0.1" in shown
    assert "source, seg, sr, summary, pdf of revision 0 to pacs" in shown
    assert service.command("jobs", "rerun", job["id"]).returncode == 0
    assert service.settled(source, revision=1)["status"] == "done"
    assert len(charted(ehr, patient, "DiagnosticReport")) == 1
    assert service.command("jobs", "show", 99999).stderr == "Error: There is no job 99999.\n"


def test_health_and_metrics(service, patient):
    service.process(thermogram(patient))
    assert [service.http.get(service.url + path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
    sent = 'thermo_pacs_delivery_attempts_total{destination="pacs",kind="seg",outcome="sent"}'
    wait_for(lambda: sent in service.http.get(f"{service.url}/metrics").text)
    assert 'thermo_pacs_destination_up{destination="ehr"} 1.0' in service.http.get(f"{service.url}/metrics").text
