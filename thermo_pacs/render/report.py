"""The one-page PDF."""

from collections.abc import Mapping, Sequence

from reportlab.lib.pagesizes import A4

from thermo_pacs.model import codes, quantities, wording
from thermo_pacs.model.anatomy import PLACE_NAMES, Side
from thermo_pacs.model.arrays import Array
from thermo_pacs.model.exam import Exam
from thermo_pacs.model.findings import Findings
from thermo_pacs.model.quantities import Panel, Quantity
from thermo_pacs.render.page import MARGIN, WIDTH, Page, leading, lines
from thermo_pacs.render.summary import PANEL_ROWS

BODY, SMALL = 9, 7.5
PICTURE_HEIGHT = 256
TABLE_WIDTH, GAP = 318, 16
# The right edges of the columns of numbers.
COLUMNS = (156, 190, 232, 282, TABLE_WIDTH)
ABSENT = "–"
HEADINGS = ("Right", "Left", "L − R", "Right", "Left")

Block = tuple[str, Sequence[str]]


def report(exam: Exam, findings: Findings, picture: Array, revision: int = 0) -> bytes:
    page = Page(codes.REPORT.meaning, codes.PRODUCT)
    _heading(page, exam, revision)
    page.paragraph(wording.headline(findings), 12, bold=True)
    page.y += 6
    footer = " ".join(wording.provenance(findings))
    bottom = A4[1] - MARGIN - len(lines(footer, SMALL)) * leading(SMALL)
    if findings.status == "refused":
        _blocks(page, [("How to retake the picture", [findings.advice] if findings.advice else [])], 11, bottom)
    else:
        page.picture(picture[PANEL_ROWS], PICTURE_HEIGHT)
        top = page.y = page.y + 8
        panels = quantities.panels(findings)
        if any(panel.readings for panel in panels):
            _table(page, {panel.key: panel for panel in panels}, findings)
        table_end, page.y = page.y, top
        x = TABLE_WIDTH + GAP if table_end > top else 0
        _blocks(page, _beside_table(panels, findings), 8.5, bottom - 70, x)
        page.y = max(page.y, table_end) + 4
    _blocks(page, [("Notes", wording.notes(findings))], 8.5, bottom)
    page.y = bottom
    page.rule()
    page.y += 3
    page.paragraph(footer, SMALL)
    return page.finish()


def _heading(page: Page, exam: Exam, revision: int) -> None:
    page.put(codes.REPORT.meaning, 0, 15, bold=True)
    page.y += 5
    page.put(f"Preliminary, revision {revision}" if revision else "Preliminary", WIDTH, 10, bold=True, align=1)
    page.y += 18
    patient = exam.patient
    page.paragraph(wording.person(patient) or "Unnamed patient", 11, bold=True)
    facts = {
        "ID": f"{patient.id} ({patient.issuer})" if patient.id and patient.issuer else patient.id,
        "Born": patient.birth_date,
        "Sex": patient.sex,
        "Taken": f"{exam.taken:%Y-%m-%d %H:%M}" if exam.taken else "at an unknown time",
        "Accession": exam.accession_number,
    }
    page.paragraph(" · ".join(f"{name} {value}" for name, value in facts.items() if value), BODY)
    page.y += 4
    page.rule()
    page.y += 6


def _table(page: Page, panels: Mapping[str, Panel], findings: Findings) -> None:
    limits = findings.asymmetry.limits

    def row(name: str, cells: Sequence[str], bold: bool = False) -> None:
        page.put(name, 0, BODY, bold)
        for x, cell in zip(COLUMNS, cells, strict=False):
            page.put(cell, x, BODY, bold, align=1)
        page.y += leading(BODY)

    def both(key: str, quantity: Quantity) -> list[str]:
        values = (dict(panels[f"{side}-{key}"].readings).get(quantity) for side in Side)
        return [ABSENT if value is None else f"{value:.{min(quantity.digits, 1)}f}" for value in values]

    def region(name: str, key: str, limit: float) -> None:
        panel = panels[f"{key}-difference"]
        difference = wording.signed(panel.readings[0].value, limit) if panel.readings else ABSENT
        cells = [*both(key, quantities.MEAN), difference, *both(key, quantities.CORRECTED)]
        row(f"{name} *" if panel.flagged else name, cells, panel.flagged)

    page.put("Estimated mean, °C" if findings.estimated else "Mean, °C", COLUMNS[2], SMALL, align=1)
    page.put("Forehead-corrected", COLUMNS[4], SMALL, align=1)
    page.y += leading(SMALL)
    row("", HEADINGS, bold=True)
    page.rule(0, TABLE_WIDTH)
    page.y += 1
    for place in quantities.PLACES:
        region(PLACE_NAMES[place].capitalize(), place, limits.focal_c)
    region("Whole sole", "sole", limits.sole_c)
    page.y += 1
    page.rule(0, TABLE_WIDTH)
    page.y += 1
    for quantity in (quantities.MINIMUM, quantities.MAXIMUM, quantities.SPREAD):
        row(quantity.code.meaning, both("sole", quantity))
    row("Thermal change index (TCI)", both("tci", quantities.TCI))
    row("TCI grade, 1 to 5", both("tci", quantities.TCI_GRADE))
    forehead = f"the forehead's {findings.forehead_c:.1f} °C" if findings.forehead_c else "the forehead (none here)"
    key = (
        f"* Over its limit. {ABSENT} Not measured. Corrected is {forehead} minus the mean. "
        "TCI inherits the camera's absolute error and raises no flag."
    )
    page.y += 2
    page.paragraph(key, SMALL, room=TABLE_WIDTH)


def _beside_table(panels: Sequence[Panel], findings: Findings) -> list[Block]:
    limits = findings.asymmetry.limits
    spots = [
        f"{panel.subject.title}: peak {wording.size(panel.readings[0].value, limits.focal_c)} °C warmer."
        for panel in panels
        if panel.subject.hot_spot is not None
    ]
    visits = findings.change.visits if findings.change else ()
    trend = [
        f"{visit.day}: sole {wording.signed(visit.sole_c, limits.sole_c)}"
        + ("" if visit.max_c is None else f", focal {wording.size(visit.max_c, limits.focal_c)}")
        + f", {codes.FLAGS[visit.flag].meaning.lower()}"
        for visit in reversed(visits)
    ]
    scores = [
        f"{each.title}: {each.score:.2f}" + (f" (threshold {each.threshold:.2f})." if each.threshold else ".")
        for each in findings.classifications.values()
        if each.score is not None
    ]
    return [
        ("Over time", wording.changes(findings)),
        ("Hot spots", spots),
        ("Earlier differences, °C", trend),
        ("Research score", scores),
    ]


def _blocks(page: Page, blocks: Sequence[Block], size: float, bottom: float, x: float = 0) -> None:
    """Titled lists, set smaller and then cut short where they would run past `bottom`."""
    room = WIDTH - x
    shown = [(title, list(sentences)) for title, sentences in blocks if sentences]

    def height() -> float:
        count = sum(1.5 + sum(len(lines(text, size, room=room)) for text in texts) for _, texts in shown)
        return count * leading(size)

    while height() > bottom - page.y:
        longest = max((texts for _, texts in shown), key=lambda texts: sum(map(len, texts)))
        if size > 6:
            size -= 0.5
        elif len(longest) > 1:
            longest[-2:] = ["More is in the structured report."]
        else:
            break
    for title, texts in shown:
        page.paragraph(title, size, True, x, room)
        for text in texts:
            page.paragraph(text, size, False, x, room)
        page.y += leading(size) / 2
