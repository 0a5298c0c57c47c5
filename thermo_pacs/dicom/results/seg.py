"""The soles, the forehead and the hot spots as a DICOM Segmentation that OHIF draws exactly."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from pydicom import Dataset
from pydicom.tag import Tag

from thermo_pacs.dicom.read_calibration import levels
from thermo_pacs.dicom.read_exam import text
from thermo_pacs.dicom.results.encoded import Item, Value, concept, item, item_of
from thermo_pacs.dicom.results.source import Kind, Source
from thermo_pacs.model import codes, quantities, wording
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Mask
from thermo_pacs.model.codes import Code
from thermo_pacs.model.examination import Examination
from thermo_pacs.model.quantities import Subject
from thermo_pacs.model.region import Region

ANATOMY = Code("91723000", "SCT", "Anatomical Structure")
SPATIAL_CONCEPT = Code("309825002", "SCT", "Spatial and Relational Concept")
ARTIFICIAL_INTELLIGENCE = Code("123110", "DCM", "Artificial Intelligence")
SEGMENTATION = Code("113076", "DCM", "Segmentation")
SOURCE_IMAGE = Code("121322", "DCM", "Source image for image processing operation")

Colour = tuple[int, int, int]  # CIELab, scaled as DICOM stores it
# Sky blue, green, yellow and vermilion from the palette of Okabe and Ito, which colour-blind readers can tell apart.
SOLE_COLOURS = {Side.RIGHT: (45761, 29808, 23959), Side.LEFT: (37842, 21141, 36174)}
FOREHEAD_COLOUR = (58401, 29471, 52288)
HOT_SPOT_COLOUR = (35512, 44018, 49160)
# What OHIF assumes of an image without patient coordinates. The spacing is nominal.
NOMINAL: dict[str, dict[str, Value]] = {
    "PlaneOrientationSequence": {"ImageOrientationPatient": (1, 0, 0, 0, 1, 0)},
    "PlanePositionSequence": {"ImagePositionPatient": (0, 0, 0)},
    "PixelMeasuresSequence": {"PixelSpacing": (1, 1), "SliceThickness": 1},
}
_LONG_STRING = 64


class _Segment(NamedTuple):
    subject: Subject
    region: Region
    colour: Colour
    peak: str | None = None
    description: str | None = None


def segmentation(source: Source) -> bytes:
    segments = dict(enumerate(_segments(source.examination), 1))
    masks = np.zeros((len(segments), *source.examination.thermogram.pixels.shape), bool)
    for mask, segment in zip(masks, segments.values(), strict=True):
        mask[segment.region.box] = segment.region.mask
    overlap = np.count_nonzero(masks.any(axis=0)) < sum(segment.region.area for segment in segments.values())
    series = item(SeriesInstanceUID=source.exam.series_uid, ReferencedInstanceSequence=[source.image.item])
    content = item(
        ImageType=("DERIVED", "PRIMARY"),
        ContentLabel="SOLES",
        ContentDescription="Preliminary and machine-made",
        SourceImageSequence=[source.analysed_frame],
        ReferencedSeriesSequence=[series],
        SegmentSequence=[_description(number, segment, source) for number, segment in segments.items()],
        SegmentsOverlap="YES" if overlap else "NO",
    )
    return source.file(Kind.REGIONS, content | _frames(len(masks), source) | _geometry(source) | _pixels(masks))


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


def _description(number: int, segment: _Segment, source: Source) -> Item:
    subject, model = segment.subject, source.examination.findings.models[0]
    hot = subject.hot_spot is not None
    kind = codes.HOT_SPOT if hot else codes.FOOT_SKIN if subject.side else codes.FOREHEAD
    side = [concept(codes.SIDES[subject.side])] if subject.side else None
    algorithm = item(
        AlgorithmFamilyCodeSequence=[concept(ARTIFICIAL_INTELLIGENCE)],
        AlgorithmName=model.name[:_LONG_STRING],
        AlgorithmVersion=model.version[:_LONG_STRING],
    )
    return item(
        SegmentNumber=number,
        SegmentLabel=", ".join(filter(None, (subject.title, segment.peak))),
        SegmentDescription=segment.description,
        SegmentedPropertyCategoryCodeSequence=[concept(SPATIAL_CONCEPT if hot else ANATOMY)],
        SegmentedPropertyTypeCodeSequence=[concept(kind) | item(SegmentedPropertyTypeModifierCodeSequence=side)],
        AnatomicRegionSequence=[concept(subject.site) | item(AnatomicRegionModifierSequence=side)] if hot else None,
        SegmentAlgorithmType="AUTOMATIC",
        SegmentAlgorithmName=model.name[:_LONG_STRING],
        SegmentationAlgorithmIdentificationSequence=[algorithm],
        RecommendedDisplayCIELabValue=segment.colour,
        TrackingID=subject.title,
        TrackingUID=source.uid("tracking", subject.title),
    )


def _frames(count: int, source: Source) -> Item:
    """One for each segment, in the order of their numbers."""
    purpose = item(SpatialLocationsPreserved="YES", PurposeOfReferenceCodeSequence=[concept(SOURCE_IMAGE)])
    derived = item(
        SourceImageSequence=[source.analysed_frame | purpose], DerivationCodeSequence=[concept(SEGMENTATION)]
    )
    frames = [
        item(
            DerivationImageSequence=[derived],
            FrameContentSequence=[item(DimensionIndexValues=number)],
            SegmentIdentificationSequence=[item(ReferencedSegmentNumber=number)],
        )
        for number in range(1, count + 1)
    ]
    organization = item(DimensionOrganizationUID=source.uid("dimensions"))
    by_segment = item(
        DimensionIndexPointer=Tag("ReferencedSegmentNumber"),
        FunctionalGroupPointer=Tag("SegmentIdentificationSequence"),
        DimensionDescriptionLabel="Referenced Segment Number",
    )
    return item(
        NumberOfFrames=count,
        PerFrameFunctionalGroupsSequence=frames,
        DimensionOrganizationSequence=[organization],
        DimensionIndexSequence=[organization | by_segment],
    )


def _geometry(source: Source) -> Item:
    """The source's geometry where it has one, else a nominal one: without any, OHIF's whole viewer goes black."""
    image = source.dataset
    groups = list(levels(image, source.frame - 1))
    shared: Item = {}
    for sequence, nominal in NOMINAL.items():
        holders = [*(each for group in groups for each in group.get(sequence) or []), image]
        # The nearest holder comes last, and so wins.
        stated = Dataset({each[key].tag: each[key] for each in holders[::-1] for key in nominal if each.get(key)})
        shared |= item(**{sequence: [item(**nominal) | item_of(stated)]})
    return item(
        SharedFunctionalGroupsSequence=[shared],
        FrameOfReferenceUID=text(image, "FrameOfReferenceUID") or source.uid("frame of reference"),
        PositionReferenceIndicator="",
    )


def _pixels(masks: Mask) -> Item:
    if masks[0].size % 8 == 0:
        bits, data = 1, np.packbits(masks, bitorder="little")
        kind = item(SegmentationType="BINARY")
    else:  # OHIF garbles bit-packed frames that do not start on a byte
        bits, data = 8, masks * np.uint8(255)
        kind = item(SegmentationType="FRACTIONAL", SegmentationFractionalType="OCCUPANCY", MaximumFractionalValue=255)
    return kind | item(
        Rows=masks.shape[1],
        Columns=masks.shape[2],
        SamplesPerPixel=1,
        PhotometricInterpretation="MONOCHROME2",
        PresentationLUTShape="IDENTITY",
        BitsAllocated=bits,
        BitsStored=bits,
        HighBit=bits - 1,
        PixelRepresentation=0,
        LossyImageCompression="00",
        PixelData=data.tobytes(),
    )
