import base64
import json

import pytest
from fhir.resources.R4B.bundle import Bundle

from tests.support.fhir_server import FhirServer, google_faults
from tests.support.needs import ROOT
from tests.support.results import (
    KINDS,
    NOTE,
    PATIENT,
    dicom,
    fhir_numbers,
    follow_up,
    results,
    source_image,
    sr_numbers,
    usual,
)
from thermo_pacs.ehr import codings, fhir
from thermo_pacs.model import codes, wording
from thermo_pacs.model.exam import Patient

OF_THE_PATIENT = ("Observation", "DiagnosticReport", "ImagingStudy")


@pytest.fixture(scope="module")
def ehr():
    with FhirServer() as server:
        yield server


@pytest.fixture
def chart(ehr, request):
    """A patient of this test's own, and a way to file results under them."""

    class Chart:
        patient = PATIENT.model_copy(update={"id": request.node.name[-60:]})
        reference = ehr.add_patient(patient.id, "urn:oid:2.25.1")

        def file(self, made):
            transaction = fhir.for_patient(made.files()["fhir.json"], self.reference)
            ehr.transact(transaction)
            return transaction

        def holds(self, kind):
            return ehr.search(kind, subject=self.reference)

    return Chart()


def resources(made, kind):
    entries = json.loads(made.files()["fhir.json"])["entry"]
    return [entry["resource"] for entry in entries if entry["resource"]["resourceType"] == kind]


def alerts(observations):
    return [each["code"]["coding"][0]["code"] for each in observations if "interpretation" in each]


def test_three_validators_accept_every_kind_of_transaction(ehr):
    nameless = source_image("quiet", patient=Patient(id=""))
    for keyword in ("StudyDate", "SeriesDate", "ContentDate", "AcquisitionDate", "AccessionNumber"):
        nameless.pop(keyword, None)
    made = [*map(usual, KINDS), follow_up("flagged", "flagged"), results("refused", revision=1)]
    bundles = [each.files()["fhir.json"] for each in (*made, results("quiet", nameless))]
    bundles += [fhir.for_patient(bundles[0], "Patient/1"), fhir.withdrawal(bundles[0], last_of_study=True)]
    for bundle in bundles:
        Bundle.model_validate_json(bundle)
        assert ehr.faults(bundle) == []
    assert google_faults(*bundles) == []


def test_the_validators_can_fail(ehr):
    bundle = usual("quiet").files()["fhir.json"]
    assert google_faults(bundle.replace(b'"preliminary"', b'"nearly"'))
    assert ehr.faults(bundle.replace(b'"status":"preliminary",', b""))


def test_the_server_holds_the_numbers_of_the_sr_once_however_often_they_are_sent(ehr, chart):
    made = results("flagged", source_image(patient=chart.patient))
    chart.file(made)
    chart.file(made)
    assert [len(chart.holds(kind)) for kind in OF_THE_PATIENT] == [5, 1, 1]
    expected = sr_numbers(dicom(made)["sr"])
    expected["Both soles"] |= expected.pop("Test pattern") | expected.pop("Hot spot 1, left first metatarsal head")
    observations, (report,) = chart.holds("Observation"), chart.holds("DiagnosticReport")
    assert fhir_numbers(observations) == expected
    assert {each["reference"] for each in report["result"]} == {f"Observation/{each['id']}" for each in observations}
    assert base64.b64decode(report["presentedForm"][0]["data"]) == made.files()["report.pdf"]
    assert report["basedOn"][0]["identifier"]["value"] == "A10"
    assert ehr.search("ImagingStudy", identifier=f"urn:dicom:uid|urn:oid:{made.exam.study_uid}")
    device = ehr.request("GET", observations[0]["device"]["reference"])
    assert {"type": {"text": "segmenter"}, "value": "1.2"} in device["version"]
    assert len(ehr.search("Device", identifier=device["identifier"][0]["value"])) == 1


@pytest.mark.parametrize(("kind", "standing"), [("quiet", 4), ("lone foot", 2), ("refused", 1)])
def test_a_re_run_supersedes_all_that_the_first_run_said(chart, kind, standing):
    source = source_image(patient=chart.patient)
    chart.file(results("flagged", source))
    again = results(kind, source, revision=1)
    chart.file(again)
    observations, (report,) = chart.holds("Observation"), chart.holds("DiagnosticReport")
    assert (len(observations), len(report["result"])) == (5, standing)
    assert sum(each["status"] == "preliminary" for each in observations) == standing
    assert fhir_numbers(observations) == fhir_numbers(resources(results(kind, source), "Observation"))
    assert alerts(observations) == []


def test_a_withdrawal_leaves_a_study_that_has_other_images(ehr, chart):
    wrong = chart.file(results("flagged", source_image(patient=chart.patient)))
    ehr.transact(fhir.withdrawal(wrong, last_of_study=False))
    statuses = [{each["status"] for each in chart.holds(kind)} for kind in OF_THE_PATIENT]
    assert statuses == [{"entered-in-error"}, {"entered-in-error"}, {"available"}]


def test_a_withdrawal_marks_everything_and_touches_no_other_exam(ehr, chart):
    wrong = chart.file(results("flagged", source_image(patient=chart.patient)))
    chart.file(results("quiet", source_image("quiet", day=11, patient=chart.patient)))
    for _ in range(2):
        ehr.transact(fhir.withdrawal(wrong, last_of_study=True))
    marked = [[each["status"] == "entered-in-error" for each in chart.holds(kind)] for kind in OF_THE_PATIENT]
    assert [(sum(marks), len(marks)) for marks in marked] == [(5, 9), (1, 2), (1, 2)]
    assert alerts(chart.holds("Observation")) == []


def test_an_image_filed_anew_under_another_patient_overwrites_nothing():
    source = source_image("quiet")
    source.PatientID = "PH-2"
    first, second = (json.loads(made.files()["fhir.json"]) for made in (usual("quiet"), results("quiet", source)))
    shared = [
        a["resource"]["resourceType"] for a in first["entry"] for b in second["entry"] if a["request"] == b["request"]
    ]
    assert shared == ["Device"]


@pytest.mark.parametrize("kind", KINDS)
def test_only_a_flag_raises_an_alert_and_the_report_says_the_finding(kind):
    made = usual(kind)
    observations, (report,) = resources(made, "Observation"), resources(made, "DiagnosticReport")
    assert alerts(observations) == (["flag"] if kind in ("flagged", "odd size") else [])
    assert {each["status"] for each in (*observations, report)} == {"preliminary"}
    assert report["conclusion"].startswith(wording.headline(made.findings))
    assert NOTE in report["conclusion"]


def test_each_sole_has_its_side_and_a_hot_spot_its_place():
    flag, right, left, *_ = resources(usual("flagged"), "Observation")
    assert flag["interpretation"][0]["coding"][0]["code"] == "A"
    assert [each["bodySite"]["coding"][-1]["code"] for each in (right, left)] == ["24028007", "7771000"]
    over = [[code["code"] for code in each["code"]["coding"]] for each in flag["component"] if "interpretation" in each]
    assert over == [["diff-largest"], ["diff-mth1"], ["hot-spot-peak", "mth1", "7771000"]]


def test_an_offset_that_fhir_does_not_allow_becomes_utc():
    source = source_image("refused")
    source.TimezoneOffsetFromUTC = "+2300"
    (report,) = resources(results("refused", source), "DiagnosticReport")
    assert report["effectiveDateTime"] == "2026-03-09T10:30:00Z"


def test_estimates_are_marked():
    flag, *soles = resources(usual("estimated"), "Observation")
    assert flag["valueCodeableConcept"]["coding"][0]["code"] == "not-compared"
    assert [each["method"]["coding"][0]["code"] for each in soles] == ["estimated"] * 2
    assert all(each["code"]["text"].endswith("(estimated)") for each in (*soles, *flag["component"]))


@pytest.mark.parametrize(
    ("earlier", "now", "course"),
    [
        ("quiet", "flagged", "new"),
        ("flagged", "flagged", "persistent"),
        ("flagged", "quiet", "resolved"),
        ("flagged", "lone foot", "not-comparable"),
    ],
)
def test_a_change_is_coded(earlier, now, course):
    flag = resources(follow_up(earlier, now), "Observation")[0]
    (change,) = [each for each in flag["component"] if "valueCodeableConcept" in each]
    assert [code["code"] for code in change["code"]["coding"]] == ["change", "mth1", "7771000"]
    assert change["valueCodeableConcept"]["coding"][0]["code"] == course
    assert "2026-03-03" in change["valueCodeableConcept"]["text"]


def test_the_published_code_system_is_valid_and_current(ehr):
    published = (ROOT / "docs/code-system.json").read_text(encoding="utf-8")
    assert published == codings.code_system(), "docs/development.md says how to remake it"
    assert ehr.faults(published.encode()) == []
    values = [code.value for code in codes.DEFINITIONS]
    assert len(set(values)) == len(values)
    assert all(len(code.value) <= 16 and len(code.meaning) <= 64 for code in codes.DEFINITIONS)
