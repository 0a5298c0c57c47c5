"""`summary.csv`: a row for each analysed file."""

import csv
import re
from collections.abc import Sequence
from io import StringIO

from thermo_pacs.model.anatomy import Angiosome, Side
from thermo_pacs.model.exam import Exam
from thermo_pacs.model.findings import Findings, Foot

# What a spreadsheet would run: at the start of a cell, or after a separator that another locale splits at.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")

Row = dict[str, str | float | bool | None]


def row_of(findings: Findings, exam: Exam | None) -> Row:
    asymmetry = findings.asymmetry
    row: Row = {
        "status": findings.status,
        "reason": findings.reason,
        "patient_id": exam.patient.id if exam else None,
        "taken": exam.taken.isoformat() if exam and exam.taken else None,
        "calibrated": findings.calibrated,
        "estimated": findings.estimated,
        "flag": asymmetry.flag,
        "max_difference_c": asymmetry.max_c,
        "max_at": asymmetry.max_at,
        "warmer_side": asymmetry.max_side,
        "sole_difference_c": asymmetry.sole_c,
        "forehead_c": findings.forehead_c,
    }
    for side in (Side.LEFT, Side.RIGHT):
        foot = findings.feet[side] or Foot()
        row |= {f"{side}_{name}": getattr(foot, name) for name in ("mean_c", "min_c", "max_c", "corrected_c", "tci")}
        row |= {f"{side}_{angiosome}_c": foot.angiosomes[angiosome].mean_c for angiosome in Angiosome}
    row["notes"] = " ".join(findings.notes)
    return row | {f"{name}_score": result.score for name, result in findings.classifications.items()}


def table(rows: Sequence[Row]) -> bytes:
    writer = csv.DictWriter(text := StringIO(), list(dict.fromkeys(column for row in rows for column in row)))
    writer.writeheader()
    writer.writerows({column: cell(value) for column, value in row.items()} for row in rows)
    # Without the byte-order mark, Excel garbles every letter beyond ASCII.
    return text.getvalue().encode("utf-8-sig", errors="replace")


def cell(value: str | float | bool | None) -> str:
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", value)
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else f"{value:.3f}"
