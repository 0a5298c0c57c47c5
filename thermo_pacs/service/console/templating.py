"""Jinja, with everything escaped, and the wording that the reports use."""

from collections.abc import Mapping
from datetime import datetime, tzinfo
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from thermo_pacs.model import wording
from thermo_pacs.model.exam import Exam
from thermo_pacs.model.findings import Findings

ROOT = "/console"


def render(template: str, values: Mapping[str, Any]) -> str:
    return _JINJA.get_template(template).render(values)


def _clock(moment: str, timezone: tzinfo | None) -> str:
    return f"{datetime.fromisoformat(moment).astimezone(timezone):%Y-%m-%d %H:%M:%S}"


def _taken(exam: Exam) -> str:
    return f"{exam.taken:%Y-%m-%d %H:%M}" if exam.taken else "Undated"


def _unbroken(sentence: str) -> str:
    return sentence.replace(" °C", "\N{NO-BREAK SPACE}°C")


def _gist(findings: Findings) -> str:
    """The headline, for beside a badge that says its first words. It names only a difference that is flagged."""
    if not findings.asymmetry.flag:
        findings = findings.model_copy(update={"asymmetry": findings.asymmetry.model_copy(update={"max_c": None})})
    rest = wording.headline(findings).removeprefix(f"{wording.outcome(findings).meaning}: ")
    return _unbroken(rest[0].upper() + rest[1:])


def _in_viewer(exam: Exam, template: str) -> str:
    fields = {"study_uid": exam.study_uid, "accession_number": exam.accession_number, "patient_id": exam.patient.id}
    # With an empty field, a viewer may open whichever patient comes first.
    if any(not value and f"{{{name}}}" in template for name, value in fields.items()):
        return ""
    return template.format_map({name: quote(value, safe="", errors="replace") for name, value in fields.items()})


_JINJA = Environment(
    loader=PackageLoader("thermo_pacs.service.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_JINJA.globals.update(root=ROOT, wording=wording)
_JINJA.filters.update(clock=_clock, taken=_taken, gist=_gist, unbroken=_unbroken, in_viewer=_in_viewer)
