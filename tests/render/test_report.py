import re
import subprocess

import pytest

from tests.support import needs
from tests.support.results import KINDS, NOTE, follow_up, pdf_text, results, source_image, usual
from thermo_pacs.model import wording
from thermo_pacs.model.anatomy import PLACE_NAMES, Side
from thermo_pacs.model.exam import Patient


def prose(made):
    return " ".join(pdf_text(made.files()["report.pdf"]).split())


def poppler(program, *arguments, made):
    command = [needs.program(program), *arguments]
    return subprocess.run(command, input=made.files()["report.pdf"], capture_output=True, check=True).stdout.decode()


@pytest.mark.parametrize("kind", KINDS)
def test_one_page_of_real_text_says_whose_exam_it_is_and_what_was_found(kind):
    made = usual(kind)
    assert pdf_text(made.files()["report.pdf"]).count("\f") == 1
    facts = ("Phantom, One", "PH-1 (CLINIC)", "1960-01-02", "2026-03-10 09:30", "A10", NOTE, wording.PRELIMINARY)
    assert [fact for fact in (*facts, wording.headline(made.findings)) if fact not in prose(made)] == []
    pictures = poppler("pdfimages", "-list", "-", made=made).count(" image ")
    assert pictures == (kind != "refused")


def test_the_table_sets_right_against_left():
    made = usual("flagged")
    text, feet, asymmetry = prose(made).replace("−", "-"), made.findings.feet, made.findings.asymmetry

    def row(name):
        return [float(cell) for cell in re.search(rf"{re.escape(name)} (?:\* )?((?:[-+\d.]+ )+)", text)[1].split()]

    assert "Right Left L - R Right Left" in text
    for place, name in PLACE_NAMES.items():
        right, left = ((feet[side].sites | feet[side].angiosomes)[place] for side in Side)
        difference = (asymmetry.sites | asymmetry.angiosomes)[place]
        expected = [right.mean_c, left.mean_c, difference, right.corrected_c, left.corrected_c]
        assert row(name.capitalize()) == pytest.approx(expected, abs=0.056)
    assert row("(TCI)") == pytest.approx([feet[side].tci for side in Side], abs=0.056)
    assert re.findall(r"(\w+ \w+) \* \d", text) == ["metatarsal head"]
    assert "Research score Test pattern: 0.31" in text
    assert "segmenter 1.2, pattern 3.4" in text


def test_what_was_not_measured_is_a_dash():
    assert re.search(r"Heel – \d\d\.\d – – –", prose(usual("lone foot")))
    assert "Heel" not in prose(usual("uncalibrated"))
    assert "Estimated mean" in prose(usual("estimated"))


def test_a_refusal_says_how_to_retake_the_picture():
    assert f"How to retake the picture {usual('refused').findings.advice}" in prose(usual("refused"))


def test_the_trend_shows_the_earlier_date():
    text = prose(follow_up("flagged", "flagged"))
    assert "Persistent since 2026-03-03: left first metatarsal head" in text
    assert re.search(r"whole-sole difference \(left minus right\) went from \S+ °C on 2026-03-03 to", text)
    assert re.search(r"2026-03-03: sole \S+, focal 3\.\d, flagged", text)


def test_markup_in_a_name_stays_text():
    name = r"<b>(Phantom) Tj ET &amp;"
    assert name in prose(results("refused", source_image("refused", patient=Patient(id="1", family_name=name))))


def test_too_much_to_say_stays_on_the_page_with_the_small_print():
    notes = tuple(f"Note {number} is a rather long one, as notes go. " * 4 for number in range(60))
    made = results("flagged", notes=(*notes, "x" * 400))
    assert "More is in the structured report." in prose(made)
    assert wording.PRELIMINARY in prose(made)
    boxes = re.findall(r'xMax="([\d.]+)" yMax="([\d.]+)"', poppler("pdftotext", "-bbox", "-", "-", made=made))
    assert max(float(x) for x, _ in boxes) < 570
    assert max(float(y) for _, y in boxes) < 815
