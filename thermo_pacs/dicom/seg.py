"""The soles, the forehead and the hot spots as a DICOM Segmentation that OHIF draws exactly."""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.codedict import codes as standard

from thermo_pacs.dicom.filing import concept, plain_image
from thermo_pacs.dicom.identity import EQUIPMENT
from thermo_pacs.dicom.source import Source
from thermo_pacs.model import codes, quantities, wording
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.codes import Code
from thermo_pacs.model.examination import Examination
from thermo_pacs.model.findings import ModelVersion
from thermo_pacs.model.quantities import Subject
from thermo_pacs.model.region import Region

Colour = tuple[int, int, int]
# From the palette of Okabe and Ito, which colour-blind readers can tell apart.
SOLE_COLOURS = {Side.RIGHT: (86, 180, 233), Side.LEFT: (0, 158, 115)}
FOREHEAD_COLOUR = (240, 228, 66)
HOT_SPOT_COLOUR = (213, 94, 0)
# What OHIF assumes of an image without patient coordinates. The spacing is nominal.
NOMINAL: dict[str, dict[str, Any]] = {
    "PlaneOrientationSequence": {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0]},
    "PlanePositionSequence": {"ImagePositionPatient": [0, 0, 0]},
    "PixelMeasuresSequence": {"PixelSpacing": [1, 1], "SliceThickness": 1},
}
_LONG_STRING = 64


class _Segment(NamedTuple):
    subject: Subject
    region: Region
    colour: Colour
    peak: str = ""
    description: str = ""


def segmentation(source: Source) -> Dataset:
    segments = list(_segments(source.examination))
    shape = source.examination.thermogram.pixels.shape
    masks = np.stack([segment.region.full(shape) for segment in segments])
    model = source.examination.findings.models[0]
    algorithm = _algorithm(model)
    # OHIF garbles bit-packed frames that do not start on a byte.
    binary = masks[0].size % 8 == 0
    seg = hd.seg.Segmentation(
        [plain_image(source.dataset, shape)],
        np.moveaxis(masks, 0, -1)[None],
        "BINARY" if binary else "FRACTIONAL",
        [_description(number, segment, algorithm, source) for number, segment in enumerate(segments, 1)],
        manufacturer=EQUIPMENT["Manufacturer"],
        manufacturer_model_name=EQUIPMENT["ManufacturerModelName"],
        software_versions=EQUIPMENT["SoftwareVersions"],
        device_serial_number=EQUIPMENT["DeviceSerialNumber"],
        fractional_type="OCCUPANCY",
        content_label="SOLES",
        content_description="Preliminary and machine-made",
        omit_empty_frames=False,
        **source.series("Regions"),
    )
    source.stamp(seg)
    _point_at_source(seg, source)
    _add_geometry(seg, source)
    return seg


def _segments(examination: Examination) -> Iterator[_Segment]:
    soles, forehead = examination.segmentation.soles, examination.segmentation.forehead
    for side in Side:
        if side in soles:
            yield _Segment(quantities.SOLES[side], soles[side].region, SOLE_COLOURS[side])
    if forehead is not None:
        yield _Segment(quantities.FOREHEAD_SUBJECT, forehead, FOREHEAD_COLOUR)
    asymmetry = examination.findings.asymmetry
    for index, (spot, region) in enumerate(zip(asymmetry.hot_spots, examination.hot_spots, strict=True)):
        peak = f"{wording.size(spot.peak_c, asymmetry.limits.focal_c)} °C"
        description = f"{quantities.region(spot.side, spot.region).title}: up to {peak} warmer than on the other foot."
        yield _Segment(quantities.hot_spot(index, spot), region, HOT_SPOT_COLOUR, f"+{peak}", description)


def _description(
    number: int, segment: _Segment, algorithm: hd.AlgorithmIdentificationSequence, source: Source
) -> hd.seg.SegmentDescription:
    subject = segment.subject
    hot = subject.hot_spot is not None
    kind = codes.HOT_SPOT if hot else codes.FOOT_SKIN if subject.side else codes.FOREHEAD
    description = hd.seg.SegmentDescription(
        number,
        ", ".join(filter(None, (subject.title, segment.peak))),
        standard.SCT.SpatialAndRelationalConcept if hot else standard.SCT.AnatomicalStructure,
        _sided(kind, "SegmentedPropertyTypeModifierCodeSequence", subject.side),
        "AUTOMATIC",
        algorithm,
        tracking_uid=source.uid("tracking", subject.title),
        tracking_id=subject.title,
        anatomic_regions=[_sided(subject.site, "AnatomicRegionModifierSequence", subject.side)] if hot else None,
        display_color=_lab(segment.colour),
    )
    if segment.description:
        description.SegmentDescription = segment.description
    return description


@lru_cache(16)
def _algorithm(model: ModelVersion) -> hd.AlgorithmIdentificationSequence:
    name, version = model.name[:_LONG_STRING], model.version[:_LONG_STRING]
    return hd.AlgorithmIdentificationSequence(name, standard.DCM.ArtificialIntelligence, version)


@cache
def _sided(code: Code, modifier: str, side: Side | None) -> hd.sr.CodedConcept:
    item = concept(code)
    if side:
        setattr(item, modifier, [concept(codes.SIDES[side])])
    return item


@cache
def _lab(colour: Colour) -> hd.color.CIELabColor:
    return hd.color.CIELabColor.from_rgb(*colour)


def _point_at_source(seg: Dataset, source: Source) -> None:
    """Turns references to the stand-in into references to the real class of image and its frame."""
    reference = source.image_reference()
    # highdicom shares one item between two sequences, and only this one may name a frame.
    seg.SourceImageSequence = [reference]
    for frame in seg.PerFrameFunctionalGroupsSequence:
        frame.DerivationImageSequence[0].SourceImageSequence[0].update(reference)
    seg.ReferencedSeriesSequence[0].ReferencedInstanceSequence[0].ReferencedSOPClassUID = source.exam.sop_class_uid
    organization = source.uid("dimensions")
    for item in (*seg.DimensionOrganizationSequence, *seg.DimensionIndexSequence):
        item.DimensionOrganizationUID = organization


def _add_geometry(seg: Dataset, source: Source) -> None:
    """The source's geometry where it has one, else a nominal one: without any, OHIF's whole viewer goes black."""
    image = source.dataset
    per_frame = image.get("PerFrameFunctionalGroupsSequence") or []
    groups = [*per_frame[source.frame - 1 : source.frame], *(image.get("SharedFunctionalGroupsSequence") or [])]
    for sequence, nominal in NOMINAL.items():
        holders = [*(item for group in groups for item in group.get(sequence) or []), image]
        item = Dataset()
        for keyword, default in nominal.items():
            setattr(item, keyword, next((holder.get(keyword) for holder in holders if holder.get(keyword)), default))
        setattr(seg.SharedFunctionalGroupsSequence[0], sequence, [item])
    seg.FrameOfReferenceUID = image.get("FrameOfReferenceUID") or source.uid("frame of reference")
    seg.PositionReferenceIndicator = ""
    seg.pop("PatientOrientation", None)
