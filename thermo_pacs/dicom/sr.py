"""The findings as a TID 1500 measurement report. OHIF shows none of it unless every group has an outline."""

from collections.abc import Iterator, Sequence

import cv2
import highdicom as hd
import numpy as np
from pydicom import Dataset

from thermo_pacs.dicom import sr_items as items
from thermo_pacs.dicom.encoded import Item, sequence
from thermo_pacs.dicom.source import Source, concept
from thermo_pacs.model import codes, quantities, wording
from thermo_pacs.model.anatomy import Site
from thermo_pacs.model.arrays import Array
from thermo_pacs.model.codes import Code
from thermo_pacs.model.examination import Examination
from thermo_pacs.model.findings import Findings
from thermo_pacs.model.quantities import BOTH_SOLES, Reading, Subject
from thermo_pacs.model.region import Region

TITLE = Code("126000", "DCM", "Imaging Measurement Report")
MEASUREMENTS = Code("126010", "DCM", "Imaging Measurements")
GROUP = Code("125007", "DCM", "Measurement Group")
EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
FINDING = Code("121071", "DCM", "Finding")
METHOD = Code("370129005", "SCT", "Measurement Method")


def report(source: Source, seg: Dataset | None) -> Dataset:
    root = hd.sr.ContainerContentItem(concept(TITLE), is_content_continuous=False, template_id="1500")
    root.ContentSequence = []
    evidence = [source.header] if seg is None else [source.header, seg]
    document = hd.sr.Comprehensive3DSR(evidence, root, is_complete=True, **source.series("Measurements"))
    source.stamp(document)
    findings = source.examination.findings
    segmenter = items.algorithm(findings.models[0]) if findings.models else ()
    content = [
        *items.preamble(),
        items.container(MEASUREMENTS, [*segmenter, *_groups(source)]),
        items.container(EVALUATIONS, _evaluations(findings)),
    ]
    document[items.CONTENT] = sequence(items.CONTENT, content)
    return document


def _groups(source: Source) -> Iterator[Item]:
    examination = source.examination
    findings = examination.findings
    image = items.image(source.image_reference())

    def group(title: str, outline: Array, *content: Item) -> Item:
        tracking = items.tracking(title, source.uid("tracking", title))
        return items.container(GROUP, [*tracking, *content, items.outline(outline, image)], template="1410")

    if findings.status == "refused":
        rows, columns = (int(source.dataset.get(keyword) or 1) for keyword in ("Rows", "Columns"))
        yield group(wording.headline(findings), _box(0, 0, columns, rows), items.coded(FINDING, codes.NOT_ANALYSED))
    for subject, readings in _by_subject(examination).items():
        content = [*_about(subject, findings, measured=bool(readings)), *map(items.number, readings)]
        yield group(subject.title, _outline(subject, examination), *content)


def _by_subject(examination: Examination) -> dict[Subject, list[Reading]]:
    """The differences between the feet share one group. Soles without temperatures keep their outlines."""
    groups: dict[Subject, list[Reading]] = {}
    for panel in quantities.panels(examination.findings):
        subject = BOTH_SOLES if panel.subject.place and not panel.subject.side else panel.subject
        outlined = subject.side in examination.segmentation.soles and subject.place is None
        if panel.readings or outlined:
            groups.setdefault(subject, []).extend(panel.readings)
    return groups


def _about(subject: Subject, findings: Findings, measured: bool) -> Iterator[Item]:
    if subject.hot_spot is not None:
        yield items.coded(FINDING, codes.HOT_SPOT)
    if findings.estimated and measured:
        yield items.coded(METHOD, codes.ESTIMATED, "HAS CONCEPT MOD")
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


def _outline(subject: Subject, examination: Examination) -> Array:
    segmentation = examination.segmentation
    if subject.hot_spot is not None:
        return _contour(examination.hot_spots[subject.hot_spot])
    if subject.side is not None:
        sole, place = segmentation.soles[subject.side], subject.place
        if place is None:
            return _contour(sole.region)
        return _contour(sole.sites[place] if isinstance(place, Site) else sole.angiosomes[place])
    if subject == quantities.FOREHEAD_SUBJECT and segmentation.forehead is not None:
        return _contour(segmentation.forehead)
    return _box_around([sole.region for sole in segmentation.soles.values()])


def _contour(region: Region) -> Array:
    """Of the largest piece, through the centres of its edge pixels, to within a pixel in a frame of usual size."""
    pieces, _ = cv2.findContours(region.mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = max(pieces, key=cv2.contourArea)
    points = cv2.approxPolyDP(largest, max(0.75, cv2.arcLength(largest, closed=True) / 1500), closed=True)
    return np.asarray(points[:, 0] + (region.left + 0.5, region.top + 0.5))


def _box_around(regions: Sequence[Region]) -> Array:
    rows, columns = zip(*(region.box for region in regions), strict=True)
    left, top = min(span.start for span in columns), min(span.start for span in rows)
    return _box(left, top, max(span.stop for span in columns), max(span.stop for span in rows))


def _box(left: int, top: int, right: int, bottom: int) -> Array:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)
