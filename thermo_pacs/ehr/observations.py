"""The five FHIR Observations of an exam, apart from whose they are and when.

Regions are components, because Medplum refuses a conditional transaction of more than eight entries.
"""

from collections.abc import Iterator, Sequence

from thermo_pacs.ehr.codings import Json, coding, concept, hl7_concept, quantity
from thermo_pacs.model import codes, quantities, wording
from thermo_pacs.model.codes import Code
from thermo_pacs.model.findings import Findings
from thermo_pacs.model.quantities import BOTH_SOLES, Panel, Subject

ABNORMAL = {"interpretation": [hl7_concept("v3-ObservationInterpretation", "A", "Abnormal")]}
# Replaces what an earlier run may have sent, and this one did not measure.
RETRACTED = {
    "status": "cancelled",
    "dataAbsentReason": hl7_concept("data-absent-reason", "not-performed", "Not Performed"),
}


def observations(findings: Findings) -> Iterator[tuple[str, Json]]:
    """The same keys for all findings, so that a re-run can replace each."""
    panels = [panel for panel in quantities.panels(findings) if panel.readings]
    yield "asymmetry", _asymmetry(findings, [panel for panel in panels if panel.compares_feet])
    for side, sole in quantities.SOLES.items():
        of_foot = [panel for panel in panels if panel.subject.side is side and not panel.compares_feet]
        yield side, _temperature(quantities.MEAN.code, sole, of_foot, findings.estimated)
    forehead = [panel for panel in panels if panel.subject == quantities.FOREHEAD_SUBJECT]
    yield "forehead", _temperature(quantities.FOREHEAD.code, quantities.FOREHEAD_SUBJECT, forehead, findings.estimated)
    scores = _components([panel for panel in panels if panel.subject.bundle])
    scored = {"component": scores, "note": [{"text": wording.RESEARCH_SCORE}]}
    yield "scores", _blank(quantities.SCORE.code, BOTH_SOLES) | (scored if scores else RETRACTED)


def _blank(code: Code, subject: Subject) -> Json:
    site = (codes.FOOT_SKIN, subject.site, subject.laterality) if subject.laterality else (subject.site,)
    return {
        "resourceType": "Observation",
        "status": "preliminary",
        "category": [hl7_concept("observation-category", "imaging", "Imaging")],
        "code": concept(code, quantities.label(subject, code)),
        "bodySite": {"coding": [coding(part) for part in site], "text": subject.title},
    }


def _temperature(code: Code, subject: Subject, panels: Sequence[Panel], estimated: bool) -> Json:
    if not panels:
        return _blank(code, subject) | RETRACTED
    first, *others = _components(panels, estimated)
    method = {"method": concept(codes.ESTIMATED)} if estimated else {}
    return _blank(code, subject) | first | method | ({"component": others} if others else {})


def _asymmetry(findings: Findings, panels: Sequence[Panel]) -> Json:
    components = [*_components(panels, findings.estimated), *_changes(findings)]
    said = {
        "valueCodeableConcept": concept(wording.outcome(findings)),
        "note": [{"text": sentence} for sentence in (wording.headline(findings), *wording.changes(findings))],
    }
    flagged = ABNORMAL if findings.asymmetry.flag else {}
    return _blank(codes.FLAG, BOTH_SOLES) | said | flagged | ({"component": components} if components else {})


def _components(panels: Sequence[Panel], estimated: bool = False) -> list[Json]:
    components = []
    for panel in panels:
        for reading in panel.readings:
            name = concept(
                panel.code(reading.quantity), quantities.label(panel.subject, reading.quantity.code, estimated)
            )
            if panel.subject.hot_spot is not None:
                name = _located(name, panel.subject)
            flagged = ABNORMAL if panel.flagged and reading.quantity is panel.lead else {}
            components.append({"code": name, "valueQuantity": quantity(reading)} | flagged)
    return components


def _changes(findings: Findings) -> Iterator[Json]:
    for change in findings.change.places if findings.change else ():
        subject = quantities.region(change.side, change.place)
        sentence = wording.place_change(change, findings.asymmetry.limits.focal_c)
        yield {
            "code": _located(concept(codes.CHANGE, quantities.label(subject, codes.CHANGE)), subject),
            "valueCodeableConcept": concept(codes.COURSES[change.course], sentence),
        }


def _located(name: Json, subject: Subject) -> Json:
    """A component has no body site of its own, so its code also names the place and the side."""
    return name | {"coding": [*name["coding"], *(coding(part) for part in (subject.site, subject.laterality) if part)]}
