"""The way from a camera file into the right patient's record."""

import re
from datetime import datetime, timedelta

import pytest

from tests.console.support import csv, picture
from tests.console.test_access import age
from tests.support.camera_files import flir_jpeg, table
from tests.support.processes import wait_for
from tests.support.scripted import kinds
from tests.support.service import SYSTEM, as_file, thermogram
from thermo_pacs.dicom.identity import RESULTS_MODEL
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.exam import Patient
from thermo_pacs.service import actions
from thermo_pacs.service.config import Config
from thermo_pacs.service.console import app, drafts
from thermo_pacs.service.store import exams, reports, tables


def settled(site, filed):
    job_id = int(re.search(r"stored as job (\d+)", filed.text)[1])
    wait_for(lambda: reports.show_job(site.service.store, job_id)["status"] not in ("queued", "sending"))
    with site.service.store.reading() as db:
        return exams.get(db, job_id)


def test_an_upload_joins_the_worklists_order_and_its_notes_reach_every_report(site):
    site.register("LISTED-1")
    jobs, nurse = len(site.service.jobs()), site.nurse
    preview = nurse.preview(nurse.choose("LISTED-1"), csv(), barefoot="15", room="22.5")
    for words in ("Phäntom, Listed", "Born 1960-01-01", "Not filed yet", "Flagged: the left foot", "15 minutes"):
        assert words in preview.text
    assert "tick each check" in nurse.file(preview, checked="").text
    assert len(site.service.jobs()) == jobs

    stored = settled(site, nurse.file(preview))
    assert settled(site, nurse.file(preview)) == stored  # a second click
    assert len(site.service.jobs()) == jobs + 1
    arrived = [each for each in site.pacs.stored if each.StudyInstanceUID == "2.25.1"]
    assert kinds(arrived) == ["source", "seg", "sr", "summary", "pdf"]
    assert {(each.PatientID, str(each.PatientName), each.AccessionNumber) for each in arrived} == {
        ("LISTED-1", "Phäntom^Listed", "W1")
    }
    (patient,) = site.ehr.search("Patient", identifier=f"{SYSTEM}|LISTED-1")
    in_ehr = [site.ehr.search(kind, subject=f"Patient/{patient['id']}") for kind in ("DiagnosticReport", "Observation")]
    texts = [element.value for element in arrived[2].iterall() if element.keyword == "TextValue"]
    for note in ("The patient had been barefoot for 15 minutes.", "The room was at 22.5 °C."):
        assert note in stored.findings.notes
        assert note in " ".join(texts)
        assert note in str(in_ehr)


def test_the_list_holds_todays_orders_for_the_camera_and_warns_of_namesakes(site):
    page = site.nurse.get("/upload")
    assert ("Listed" in page.text, "Scanned" in page.text, "Earlier" in page.text) == (True, False, False)
    assert page.text.count("Another patient has this name") == 2
    assert "Twin" not in site.nurse.search("/upload", "phantom lis").text


def test_the_ehr_is_searched_by_id_or_name_and_a_doubtful_patient_cannot_be_chosen(site):
    site.register("EHR-1", "Findable")
    link = [{"type": "replaced-by", "other": {"reference": "Patient/1"}}]
    merged = {"identifier": [{"system": SYSTEM, "value": "EHR-2"}], "name": [{"family": "Findable"}], "link": link}
    site.ehr.request("POST", "Patient", json={"resourceType": "Patient", **merged})
    page = site.nurse.search("/upload", "Findable")
    assert ("EHR-1" in page.text, "EHR-2" in page.text) == (True, False)
    assert "Findable ID EHR-1 Born 1960-01-01" in site.nurse.submit(page, "EHR-1").text

    site.register("EHR-3")
    assert "changed or gone" in site.nurse.submit(page, "EHR-1", patient_id="EHR-3").text
    site.register("EHR-1", "Other")
    assert "Several patients have this ID" in site.nurse.submit(page, "EHR-1").text


def test_a_picture_is_filed_under_one_patient_until_it_is_withdrawn(site):
    nurse, content = site.nurse, csv()
    first, second = (nurse.preview(nurse.choose(site.register(each)), content) for each in ("ONCE-1", "ONCE-2"))
    stored = settled(site, nurse.file(first))
    assert "already filed under another patient" in nurse.file(second).text
    again = nurse.preview(second, content, "renamed.csv")
    assert ("under another patient" in again.text, "File under" in again.text) == (True, False)
    assert "in this patient's record already" in nurse.preview(nurse.choose("ONCE-1"), content).text
    actions.withdraw(site.service.store, stored.job_id, "test")
    assert settled(site, nurse.file(nurse.preview(second, content))).exam.patient.id == "ONCE-2"


def test_only_the_picture_that_was_shown_is_filed_and_only_by_whoever_saw_it(site):
    nurse, jobs = site.nurse, len(site.service.jobs())
    start = nurse.choose(site.register("WINDOWS"))
    first, second = nurse.preview(start, csv()), nurse.preview(start, csv(hot_spot=None))
    assert "replaced in another window" in nurse.file(first).text
    assert site.admin.get(second.url).status == 404
    nurse.preview(start, b"no table")
    assert "was not filed" in nurse.file(second).text
    third = nurse.preview(start, csv())
    age(site.service, tables.drafts, drafts.LIFE_S + 1, "updated")
    assert "expired" in nurse.file(third).text
    app.tidy(site.service.store)
    with site.service.store.reading() as db:
        assert not db.execute(tables.drafts.select()).all()
    assert len(site.service.jobs()) == jobs


def test_a_picture_from_before_this_visit_needs_a_check_of_its_own(site):
    nurse, earlier = site.nurse, datetime.now().astimezone().replace(microsecond=0) - timedelta(days=400)
    start = nurse.choose(site.register("OLD"))
    warning = f"dates from {earlier:%Y-%m-%d %H:%M}"
    undated = nurse.preview(start, csv(), saved=earlier.isoformat()).text
    assert (warning in undated, f"Taken {earlier:%Y-%m-%d %H:%M}" in undated) == (True, True)
    assert "dated by its upload" in nurse.preview(start, csv(), saved="1970-01-01T00:00:00Z").text
    assert "clock was not set" in nurse.preview(start, flir_jpeg(picture(), "2000:01:01 00:05:00")).text
    preview = nurse.preview(start, flir_jpeg(picture(), f"{earlier:%Y:%m:%d %H:%M:%S}"), "IR_1.jpg")
    assert warning in preview.text
    assert "tick each check" in nurse.file(preview).text
    assert settled(site, nurse.file(preview, checked_time="on")).exam.taken == earlier


def test_a_dicom_file_of_the_chosen_patient_is_filed_as_it_is(site):
    source = thermogram(celsius=picture(), PatientID=site.register("OWN-DICOM"), PatientName="Maiden^Name")
    preview = site.nurse.preview(site.nurse.choose("OWN-DICOM"), as_file(source), "feet.dcm")
    for words in ("Flagged: the left foot", f"Accession {source.AccessionNumber}", "dates from 2026-03-01"):
        assert words in preview.text
    settled(site, site.nurse.file(preview, checked_time="on"))
    assert site.pacs.study(source)[0] == source
    assert "record already" in site.nurse.preview(site.nurse.choose("OWN-DICOM"), as_file(source)).text


def test_a_dicom_file_that_names_nobody_joins_the_order_as_a_new_instance(site):
    source = thermogram(Patient(id=""), celsius=picture(), SpecificCharacterSet="ISO_IR 100", StationName="Süd")
    preview = site.nurse.preview(site.nurse.choose("TWIN-2"), as_file(source))
    exam = settled(site, site.nurse.file(preview, checked_time="on")).exam
    (filed,) = (each for each in site.pacs.stored if each.SOPInstanceUID == exam.instance_uid)
    assert (filed.PatientID, filed.AccessionNumber, filed.StudyInstanceUID) == ("TWIN-2", "W3", "2.25.3")
    assert (filed.StationName, filed.PixelData) == ("Süd", source.PixelData)
    assert filed.SOPInstanceUID != source.SOPInstanceUID
    assert "under another patient" in site.nurse.preview(site.nurse.choose("TWIN-1"), as_file(source)).text


def test_where_a_camera_mirrors_a_route_must_say_whether_uploads_do():
    def mirrored(*routes, **attributes):
        return drafts.route_for(Config(data_dir=".", routes=[*routes, {}]), thermogram(**attributes)).mirrored

    camera = {"attributes": {"StationName": "PHONE"}, "mirrored": True}
    assert mirrored(camera, StationName="PHONE")
    assert not mirrored(camera, {"calling_ae": "CONSOLE"})
    for route in (camera, {"calling_ae": "PHONE", "mirrored": True}):
        with pytest.raises(InputError, match="whether uploads come from it"):
            mirrored(route)


def twin(**attributes):
    return as_file(thermogram(**{"PatientID": "TWIN-1"} | attributes))


@pytest.mark.parametrize(
    ("content", "fields", "message"),
    [
        (lambda: csv(sides=()), {}, "To retake it: Take the picture again"),
        (lambda: b"", {}, "Choose the camera's file"),
        (lambda: flir_jpeg(picture())[:900], {}, "cut short"),
        (lambda: twin(PatientID="TWIN-2"), {}, "another patient's: it states another patient ID"),
        (lambda: twin(PatientBirthDate="19700101"), {}, "another birth date"),
        (lambda: twin(PatientID="", PatientName="Dummy"), {}, "another family name"),
        (lambda: twin(Modality="CT"), {}, "It is no thermogram"),
        (lambda: twin(ManufacturerModelName=RESULTS_MODEL), {}, "one of the results"),
        (lambda: twin(SeriesInstanceUID=""), {}, "has no SeriesInstanceUID"),
        (lambda: twin()[:-1000], {}, "Not analysed"),
        (twin, {"room": "22", "unit": "F"}, "Leave “Room temperature, in °C” and “Unit” empty"),
        (lambda: b"0" * 2**21, {}, "larger than the limit of 1 MiB"),
        (lambda: table((picture() + 273.15) * 100, digits=0).encode(), {}, "“Slope”"),
        (csv, {"room": "72"}, "Room temperature, in °C: should be less than or equal to 45"),
        (csv, {"cold": "20"}, "Scale: should be a valid number"),
        (csv, {"taken": "2999-01-01T12:00"}, "lies in the future"),
    ],
)
def test_what_cannot_be_analysed_says_why_and_cannot_be_filed(site, content, fields, message):
    page = site.nurse.preview(site.nurse.choose("TWIN-1"), content(), **fields)
    assert message in page.text
    assert "File under" not in page.text
