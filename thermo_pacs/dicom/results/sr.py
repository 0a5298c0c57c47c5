"""The findings as a TID 1500 measurement report. OHIF shows none of it unless every group has coordinates."""

from collections.abc import Iterator

import cv2
import numpy as np

from thermo_pacs.dicom.results import sr_items as items
from thermo_pacs.dicom.results.encoded import Item, item
from thermo_pacs.dicom.results.references import evidence
from thermo_pacs.dicom.results.source import Kind, Source
from thermo_pacs.model import codes, quantities, wording
from thermo_pacs.model.anatomy import Site
from thermo_pacs.model.arrays import Array
from thermo_pacs.model.codes import Code
from thermo_pacs.model.examination import Examination
from thermo_pacs.model.findings import Findings
from thermo_pacs.model.quantities import BOTH_SOLES, Panel, Quantity, Subject
from thermo_pacs.model.region import Region

TITLE = Code("126000", "DCM", "Imaging Measurement Report")
# For a refusal. Under this title OHIF shows a report's text, and under the other only its numbers.
PLAIN_TITLE = Code("18748-4", "LN", "Diagnostic Imaging Report")
MEASUREMENTS = Code("126010", "DCM", "Imaging Measurements")
GROUP = Code("125007", "DCM", "Measurement Group")
EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
FINDING = Code("121071", "DCM", "Finding")
METHOD = Code("370129005", "SCT", "Measurement Method")


def report(source: Source) -> bytes:
    findings = source.examination.findings
    analysed = findings.status == "analysed"
    content, references = items.preamble(), [source.image]
    if analysed:
        content.append(items.container(MEASUREMENTS, [*items.algorithm(findings.models[0]), *_groups(source)]))
        references.append(source.result(Kind.REGIONS))
    content.append(items.container(EVALUATIONS, _evaluations(findings)))
    root = items.container(TITLE if analysed else PLAIN_TITLE, content, template="1500", relationship=None)
    status = item(
        CompletionFlag="COMPLETE",
        VerificationFlag="UNVERIFIED",
        PreliminaryFlag="PRELIMINARY",
        PerformedProcedureCodeSequence=[],
    )
    return source.file(Kind.MEASUREMENTS, root | status | evidence(source.exam.study_uid, references))


def _groups(source: Source) -> Iterator[Item]:
    examination, image = source.examination, source.analysed_frame
    for subject, panels in _by_group(examination).items():
        content = items.tracking(subject.title, source.uid("tracking", subject.title))
        content += _about(subject, examination.findings)
        region = _region(subject, examination)
        # Numbers of both feet have no outline. They hang on the image's left edge, away from either foot.
        height = 0 if subject.bundle is None else 0.8 * len(examination.thermogram.pixels)
        anchor = [] if region else [items.point(np.array([0.0, height]), image)]
        for panel in panels:
            place = panel.subject != subject
            detail = [items.finding_site(panel.subject.site, panel.subject.laterality)] if place else []
            if place and (part := _region(panel.subject, examination)):
                detail.append(items.outline(_contour(part), image, of_number=True))
            for quantity, value in panel.readings:
                content.append(items.number(_named(quantity, panel), value, [*detail, *anchor]))
                detail, anchor = detail[:1], []
        if region:
            content.append(items.outline(_contour(region), image))
        yield items.container(GROUP, content, template="1410" if region else "1501")


def _by_group(examination: Examination) -> dict[Subject, list[Panel]]:
    """Places join their sole's group: OHIF labels each group on the image, and 20 more labels would hide the rest."""
    groups: dict[Subject, list[Panel]] = {quantities.SOLES[side]: [] for side in examination.segmentation.soles}
    for panel in quantities.panels(examination.findings):
        subject = panel.subject
        if subject.place and subject.hot_spot is None:
            subject = quantities.SOLES[subject.side] if subject.side else BOTH_SOLES
        if panel.readings:
            groups.setdefault(subject, []).append(panel)
    return groups


def _named(quantity: Quantity, panel: Panel) -> Quantity:
    """OHIF labels a number by its concept's meaning alone, and may print a sole's label across the other sole."""
    code = panel.code(quantity)
    if code == quantities.MEAN.code:
        code = code._replace(meaning=f"{panel.subject.title} mean temperature")
    return quantity._replace(code=code)


def _about(subject: Subject, findings: Findings) -> Iterator[Item]:
    if subject.hot_spot is not None:
        yield items.coded(FINDING, codes.HOT_SPOT)
    if findings.estimated:
        yield items.coded(METHOD, codes.ESTIMATED, items.MODIFIER)
    yield items.finding_site(subject.site, subject.laterality)
    for model in findings.models:
        if model.name == subject.bundle:
            yield from items.algorithm(model)


def _evaluations(findings: Findings) -> Iterator[Item]:
    yield items.text(codes.CONCLUSION, wording.headline(findings))
    yield items.coded(codes.FLAG, wording.outcome(findings))
    if findings.advice:
        yield items.text(codes.RECOMMENDATION, findings.advice)
    for sentence in wording.changes(findings):
        yield items.text(codes.CHANGE, sentence)
    for sentence in wording.remarks(findings):
        yield items.text(codes.COMMENT, sentence)


def _region(subject: Subject, examination: Examination) -> Region | None:
    segmentation = examination.segmentation
    if subject.hot_spot is not None:
        return examination.hot_spots[subject.hot_spot]
    if subject.side is None:
        return segmentation.forehead if subject == quantities.FOREHEAD_SUBJECT else None
    sole, place = segmentation.soles[subject.side], subject.place
    if place is None:
        return sole.region
    return sole.sites.get(place) if isinstance(place, Site) else sole.angiosomes.get(place)


def _contour(region: Region) -> Array:
    """Of the largest piece, through the centres of its edge pixels, to within a pixel in a frame of usual size."""
    pieces, _ = cv2.findContours(region.mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = max(pieces, key=cv2.contourArea)
    points = cv2.approxPolyDP(largest, max(0.75, cv2.arcLength(largest, closed=True) / 1500), closed=True)
    return np.asarray(points[:, 0] + (region.left + 0.5, region.top + 0.5))
