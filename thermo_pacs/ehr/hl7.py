"""An exam's results as an HL7 v2.5.1 ORU^R01, for EHRs that take no FHIR writes. Send it as UTF-8."""

import base64
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from thermo_pacs.ehr.identifiers import result_identifier
from thermo_pacs.model import codes, quantities, wording
from thermo_pacs.model.codes import Code
from thermo_pacs.model.exam import Exam, Patient
from thermo_pacs.model.findings import Findings
from thermo_pacs.model.quantities import Panel

# python-hl7 can escape too, but it turns every letter beyond ASCII into hexadecimal.
_ESCAPES = str.maketrans(
    {"\\": "\\E\\", "|": "\\F\\", "^": "\\S\\", "&": "\\T\\", "~": "\\R\\"}
    | {chr(control): f"\\X{control:02X}\\" for control in range(32)}
)
_STUDY_UID = Code("110180", "DCM", "Study Instance UID")
_ORDER_NUMBER_LENGTH = 20  # OBR-3 holds 22 characters in the oldest receivers


class _Result(NamedTuple):
    kind: str
    name: Code
    value: str
    local: Code | None = None
    sub_id: str = ""
    unit: Code | None = None
    flagged: bool = False
    method: Code | None = None


def message(
    exam: Exam,
    findings: Findings,
    png: bytes,
    pdf: bytes,
    *,
    control_id: str,
    revision: int = 0,
    withdrawn: bool = False,
    sending_application: str = "THERMO_PACS",
    sending_facility: str = "",
    receiving_application: str = "",
    receiving_facility: str = "",
) -> str:
    """A re-run and a withdrawal keep the filler order number, by which the receiver replaces the earlier result."""
    now, taken = _time(datetime.now().astimezone()), _time(exam.taken)
    parties = (sending_application, sending_facility, receiving_application, receiving_facility)
    header = {2: "^~\\&", 7: now, 9: "ORU^R01^ORU_R01", 10: _text(control_id), 11: "P", 12: "2.5.1"}
    header |= {18: "UNICODE UTF-8"} | {field: _text(*party.split("^")) for field, party in enumerate(parties, 3)}
    accession = _text(exam.accession_number)
    filler = _text(result_identifier(exam, "report").hex[:_ORDER_NUMBER_LENGTH])
    order = {1: "1", 2: accession, 3: filler, 4: _coded(codes.REPORT), 7: taken, 18: accession, 22: now, 24: "RAD"}
    segments = [
        _segment("MSH", header, first=2),
        _patient(exam.patient),
        _segment("ORC", {1: "RE", 2: accession, 3: filler}),
        _segment("OBR", order | {25: "C" if withdrawn else "P"}),
    ]
    if withdrawn or revision:
        remark = "Withdrawn: entered in error." if withdrawn else f"Revision {revision} replaces earlier results."
        segments.append(_segment("NTE", {1: "1", 3: remark}))
    attachments = [_attachment(codes.SUMMARY, "IM", "PNG", png), _attachment(codes.REPORT, "AP", "PDF", pdf)]
    for number, result in enumerate([*_results(exam, findings), *([] if withdrawn else attachments)], 1):
        fields = {1: str(number), 2: result.kind, 3: _coded(result.local, result.name), 4: _text(result.sub_id)}
        fields |= {5: result.value, 6: _coded(result.unit), 8: "A" if result.flagged and not withdrawn else ""}
        fields |= {11: "W" if withdrawn else "P", 14: taken, 17: _coded(result.method)}
        segments.append(_segment("OBX", fields))
    return "\r".join(segments) + "\r"


def _results(exam: Exam, findings: Findings) -> Iterator[_Result]:
    flagged = bool(findings.asymmetry.flag)
    yield _Result("TX", codes.CONCLUSION, _text(wording.headline(findings)), flagged=flagged)
    yield _Result("CWE", codes.FLAG, _coded(wording.outcome(findings)), flagged=flagged)
    if findings.advice:
        yield _Result("TX", codes.RECOMMENDATION, _text(findings.advice))
    for name, sentences in ((codes.CHANGE, wording.changes(findings)), (codes.COMMENT, wording.remarks(findings))):
        for number, sentence in enumerate(sentences, 1):
            yield _Result("TX", name, _text(sentence), sub_id=str(number))
    for panel in quantities.panels(findings):
        yield from _numbers(panel, findings.estimated)
    yield _Result("ST", _STUDY_UID, _text(exam.study_uid))


def _numbers(panel: Panel, estimated: bool) -> Iterator[_Result]:
    """Receivers chart a number by its first code alone, so that code tells the sides, and estimates, apart."""
    subject = panel.subject
    sub_id = subject.bundle or ("" if subject.hot_spot is None else str(subject.hot_spot + 1))
    for quantity, value in panel.readings:
        code = panel.code(quantity)
        parts = (subject.side and subject.side[0].upper(), code.value, "est" if estimated else None)
        local = Code("-".join(filter(None, parts)), "L", quantities.label(subject, quantity.code, estimated))
        flagged = panel.flagged and quantity is panel.lead
        method = codes.ESTIMATED if estimated else None
        yield _Result("NM", code, str(value), local, sub_id, quantity.unit, flagged, method)


def _attachment(name: Code, kind: str, subtype: str, content: bytes) -> _Result:
    return _Result("ED", name, f"^{kind}^{subtype}^Base64^{base64.b64encode(content).decode()}")


def _patient(patient: Patient) -> str:
    groups = (patient.full_name or f"{patient.family_name}^{patient.given_name}").split("=")
    names = []
    for group, representation in zip(groups, "AIP", strict=False):  # alphabetic, ideographic, phonetic
        family, given, middle, prefix, suffix = [*group.split("^"), *[""] * 4][:5]
        if family or given:
            names.append(_text(family, given, middle, suffix, prefix, "", "", representation * (len(groups) > 1)))
    fields = {1: "1", 3: _text(patient.id, "", "", patient.issuer, "MR"), 5: "~".join(names) or '""'}
    born = f"{patient.birth_date:%Y%m%d}" if patient.birth_date else ""
    return _segment("PID", fields | {7: born, 8: patient.sex if patient.sex in ("M", "F", "O") else ""})


def _segment(name: str, fields: dict[int, str], first: int = 1) -> str:
    return "|".join([name, *(fields.get(number, "") for number in range(first, max(fields) + 1))]).rstrip("|")


def _text(*components: str) -> str:
    return "^".join(component.translate(_ESCAPES) for component in components).rstrip("^")


def _coded(*names: Code | None) -> str:
    return _text(*(part for code in names if code for part in (code.value, code.meaning, code.scheme)))


def _time(moment: datetime | None) -> str:
    return f"{moment:%Y%m%d%H%M%S%z}" if moment else ""
