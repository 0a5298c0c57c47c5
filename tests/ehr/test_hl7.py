import base64

import hl7 as python_hl7
import pytest
from hl7apy.parser import parse_message
from hypothesis import given
from hypothesis import strategies as st

from tests.support.results import KINDS, NOTE, dicom, follow_up, sr_numbers, usual
from thermo_pacs.ehr import hl7
from thermo_pacs.model import wording
from thermo_pacs.model.exam import Patient


def message(made, exam=None, png=b"\x89PNG", pdf=b"%PDF", **options):
    return hl7.message(exam or made.exam, made.findings, png, pdf, control_id="42", **options)


def rows(text):
    """Each OBX by its first code."""
    return {str(row[3][0][0]): row for row in python_hl7.parse(text).segments("OBX")}


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("flagged", {"receiving_facility": "H^1.2.3^ISO"}),
        ("refused", {"revision": 1}),
        ("lone foot", {"withdrawn": True}),
    ],
)
def test_a_strict_parser_validates_the_message(kind, options):
    made = usual(kind)
    parsed = parse_message(message(made, **options), validation_level=1)
    assert parsed.validate()
    assert parsed.name == "ORU_R01"
    result = parsed.oru_r01_patient_result
    patient, order = result.oru_r01_patient.pid, result.oru_r01_order_observation.obr
    assert (patient.pid_3.value, patient.pid_5.value) == ("PH-1^^^CLINIC^MR", "Phantom^One")
    assert (order.obr_2.value, order.obr_18.value, order.obr_7.value) == ("A10", "A10", "20260310093000+0000")


def test_the_second_parser_reads_attachments_of_full_size():
    made = usual("refused")
    png, pdf = made.files()["summary.png"], made.files()["report.pdf"]
    parsed = parse_message(message(made, png=png, pdf=pdf))
    assert parsed.validate()
    observations = list(parsed.oru_r01_patient_result.oru_r01_order_observation.oru_r01_observation)
    assert [base64.b64decode(each.obx.obx_5.value.split("^")[4]) for each in observations[-2:]] == [png, pdf]


def test_it_carries_the_numbers_of_the_sr_each_under_a_code_of_its_own():
    made = usual("flagged")
    text = message(made)
    expected = {
        {"L": "L-", "R": "R-", "H": "L-"}.get(group[0], "") + code: value
        for group, numbers in sr_numbers(dicom(made)["sr"]).items()
        for code, value in numbers.items()
    }
    assert {code: float(str(row[5])) for code, row in rows(text).items() if str(row[2]) == "NM"} == expected
    assert text.count("|NM|") == len(expected)
    alerting = {code for code, row in rows(text).items() if str(row[8]) == "A"}
    assert alerting == {"121077", "flag", "diff-largest", "diff-mth1", "L-hot-spot-peak"}


@pytest.mark.parametrize("kind", KINDS)
def test_it_carries_the_sentence_the_notes_the_picture_and_the_pdf(kind):
    made = usual(kind)
    png, pdf = made.files()["summary.png"], made.files()["report.pdf"]
    text = message(made, png=png, pdf=pdf)
    found = rows(text)
    assert str(found["121077"][5]) == wording.headline(made.findings)
    assert NOTE in text
    assert [base64.b64decode(str(found[code][5][0][4])) for code in ("summary", "report")] == [png, pdf]
    assert ("|A|" in text) == bool(made.findings.asymmetry.flag)


def test_an_estimate_is_never_charted_as_a_measurement():
    numbers = {code: row for code, row in rows(message(usual("estimated"))).items() if str(row[2]) == "NM"}
    assert numbers
    assert all(code.endswith("-est") and str(row[17]).startswith("estimated") for code, row in numbers.items())


def test_it_says_what_changed():
    assert "Resolved since 2026-03-03: left first metatarsal head" in message(follow_up("flagged", "quiet"))


def test_a_re_run_and_a_withdrawal_replace_the_same_order():
    made = usual("flagged")
    first, again, withdrawn = (message(made, **options) for options in ({}, {"revision": 1}, {"withdrawn": True}))
    orders = [python_hl7.parse(text).segment("OBR") for text in (first, again, withdrawn, message(usual("quiet")))]
    assert orders[0][3] == orders[1][3] == orders[2][3] != orders[3][3]
    assert [str(order[25]) for order in orders[:3]] == ["P", "P", "C"]
    assert {str(row[11]) for row in rows(withdrawn).values()} == {"W"}
    assert "|A|" not in withdrawn
    assert "Base64" not in withdrawn


def test_a_name_keeps_each_of_its_scripts():
    made = usual("refused")
    patient = Patient(id="1", full_name="Фантом^Ли^Middle^Dr^Jr=山田^太郎")
    text = message(made, made.exam.model_copy(update={"patient": patient}))
    assert str(python_hl7.parse(text).segment("PID")[5]) == "Фантом^Ли^Middle^Jr^Dr^^^A~山田^太郎^^^^^^I"
    assert str(python_hl7.parse(text).segment("MSH")[18]) == "UNICODE UTF-8"


@given(st.text('|^~\\&\r\n\x0b\x1c"aé山 X0', min_size=1))
def test_text_stays_text(hostile):
    made = usual("refused")
    exam = made.exam.model_copy(update={"patient": Patient(id=hostile), "accession_number": hostile})
    text = message(made, exam)
    parsed = python_hl7.parse(text)
    assert len(parsed) == len(python_hl7.parse(message(made)))
    assert parsed["PID.F3.R1.C1"] == parsed["OBR.F18"] == hostile
    assert not set(text) & set("\n\x0b\x1c")
