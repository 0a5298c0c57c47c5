import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from reportlab.pdfbase.pdfmetrics import getFont

from tests.support.results import pdf_text, results, source_image
from thermo_pacs.model.exam import Patient
from thermo_pacs.render.page import Page
from thermo_pacs.render.typefaces import runs


@pytest.mark.parametrize(
    ("script", "name", "from_right"),
    [
        ("Arabic", "شبح, محمد", True),
        ("Hebrew", "פנטום, שרה", True),
        ("Thai", "สมชาย", False),
        ("Devanagari", "कमल", False),
    ],
)
def test_a_name_is_set_in_its_own_font_and_direction(script, name, from_right):
    _, (font, shaped), _ = runs(f"Phantom / {name} (1)", bold=True)
    assert font == script
    assert all(ord(letter) in getFont(font).face.charToGlyph for letter in shaped)
    assert " ," in shaped if from_right else shaped == name


def test_arabic_letters_join():
    ((_, shaped),) = runs("محمد", bold=False)
    assert shaped == "\N{ARABIC LETTER DAL FINAL FORM}\ufee4\ufea4\N{ARABIC LETTER MEEM INITIAL FORM}"


def test_digits_keep_their_order():
    assert ("Arabic", "١٢٣") in runs("ID شبح ١٢٣", bold=False)


def test_the_report_shows_a_hebrew_name_and_marks_the_letters_that_it_lacks():
    patient = Patient(id="1", full_name="פנטום^שרה=ሰላም")
    text = pdf_text(results("refused", source_image("refused", patient=patient)).files()["report.pdf"])
    assert "שרה"[::-1] in text or "שרה" in text
    assert "\N{REPLACEMENT CHARACTER}" * 3 in text


@settings(max_examples=30)
@example("٢ش")
@given(st.text("a ,1٢شَבָสักि्\u200c王😀", max_size=12))
def test_any_mixture_of_scripts_makes_a_page(text):
    page = Page("title", "author")
    page.paragraph(text, 11)
    assert page.finish().startswith(b"%PDF")
