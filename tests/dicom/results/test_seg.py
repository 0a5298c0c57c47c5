import highdicom as hd
import numpy as np
import pytest

from tests.support.results import dicom, usual
from thermo_pacs.model.anatomy import Side


def segments(kind):
    return {segment.SegmentLabel: segment for segment in dicom(usual(kind))["seg"].SegmentSequence}


@pytest.mark.parametrize(("kind", "encoding"), [("flagged", "BINARY"), ("odd size", "FRACTIONAL")])
def test_each_segment_holds_exactly_its_region(kind, encoding):
    made = usual(kind)
    seg, examination = dicom(made)["seg"], made.examination
    soles, forehead = examination.segmentation.soles, examination.segmentation.forehead
    regions = [*(soles[side].region for side in Side), *filter(None, [forehead]), *examination.hot_spots]
    assert examination.hot_spots
    assert seg.SegmentationType == encoding
    frames = seg.pixel_array > 0
    assert len(frames) == len(regions)
    for frame, groups in zip(frames, seg.PerFrameFunctionalGroupsSequence, strict=True):
        region = regions[groups.SegmentIdentificationSequence[0].ReferencedSegmentNumber - 1]
        assert np.array_equal(frame, region.full(frame.shape))


def test_highdicom_finds_the_mask_by_the_source_frame():
    made = usual("lone foot")
    seg = hd.seg.Segmentation.from_dataset(dicom(made)["seg"])
    mask = seg.get_pixels_by_source_frame(made.exam.instance_uid, [1])[0, ..., 0]
    assert np.array_equal(mask, made.examination.segmentation.soles[Side.LEFT].region.full(mask.shape))


def test_a_hot_spot_names_its_side_region_and_peak():
    (spot,) = usual("flagged").findings.asymmetry.hot_spots
    label = f"Hot spot 1, left first metatarsal head, +{spot.peak_c:.1f} °C"
    assert list(segments("flagged")) == ["Right sole", "Left sole", "Forehead", label]
    assert segments("flagged")[label].SegmentDescription.startswith("Left medial plantar angiosome")
    region = segments("flagged")[label].AnatomicRegionSequence[0]
    assert (region.CodeValue, region.AnatomicRegionModifierSequence[0].CodeValue) == ("mth1", "7771000")


def test_a_sole_keeps_its_side_and_colour_whatever_its_number():
    pair, lone = segments("flagged"), segments("lone foot")
    assert list(lone) == ["Left sole"]
    assert lone["Left sole"].RecommendedDisplayCIELabValue == pair["Left sole"].RecommendedDisplayCIELabValue
    colours = [hd.color.CIELabColor.from_dicom_value(each.RecommendedDisplayCIELabValue) for each in pair.values()]
    assert [colour.to_rgb() for colour in colours] == [(86, 180, 233), (0, 158, 115), (240, 228, 66), (213, 94, 0)]
    for label, side in (("Left sole", "7771000"), ("Right sole", "24028007")):
        kind = pair[label].SegmentedPropertyTypeCodeSequence[0]
        assert kind.SegmentedPropertyTypeModifierCodeSequence[0].CodeValue == side


def test_an_uncalibrated_picture_gets_masks_and_a_refusal_none():
    assert list(segments("uncalibrated")) == ["Right sole", "Left sole"]
    assert "seg.dcm" not in usual("refused").files()
