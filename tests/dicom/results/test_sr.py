import io
import subprocess

import cv2
import highdicom as hd
import numpy as np
import pytest
from pydicom.sr.codedict import codes

from tests.support import needs
from tests.support.results import KINDS, NOTE, content_items, dicom, follow_up, sr_numbers, sr_texts, usual
from thermo_pacs.model import wording
from thermo_pacs.model.anatomy import Side


def test_the_numbers_are_those_of_the_findings():
    made = usual("flagged")
    findings, asymmetry = made.findings, made.findings.asymmetry
    expected = {
        "Both soles": {"diff-largest": asymmetry.max_c, "diff-sole": asymmetry.sole_c}
        | {f"diff-{place}": value for place, value in (asymmetry.sites | asymmetry.angiosomes).items()},
        "Hot spot 1, left first metatarsal head": {"hot-spot-peak": asymmetry.hot_spots[0].peak_c},
        "Forehead": {"forehead-ref": findings.forehead_c},
        "Test pattern": {"research-score": 0.3125, "score-threshold": 0.5},
    }
    for side, foot in findings.feet.items():
        numbers = {"364537001": foot.mean_c, "min": foot.min_c, "max": foot.max_c, "sd": foot.sd_c}
        numbers |= {"corrected": foot.corrected_c, "tci": foot.tci, "tci-grade": foot.tci_grade}
        for place, heat in (foot.sites | foot.angiosomes).items():
            numbers |= {f"mean-{place}": heat.mean_c, f"corr-{place}": heat.corrected_c}
        expected[f"{side.capitalize()} sole"] = numbers
    found = sr_numbers(dicom(made)["sr"])
    assert found.keys() == expected.keys()
    for group, numbers in expected.items():
        assert found[group] == pytest.approx(numbers, abs=0.0051)


@pytest.mark.parametrize(("side", "code"), [(Side.LEFT, codes.SCT.Left), (Side.RIGHT, codes.SCT.Right)])
def test_highdicom_reads_each_sole_with_its_side_outline_and_mean(side, code):
    made = usual("flagged")
    report = hd.sr.srread(io.BytesIO(made.files()["sr.dcm"])).content
    groups = {group.tracking_identifier: group for group in report.get_planar_roi_measurement_groups()}
    group, sole = groups[f"{side.capitalize()} sole"], made.examination.segmentation.soles[side]
    assert group.finding_sites[0].laterality == code
    mean, *others = group.get_measurements()
    assert (mean.derivation, mean.unit.value) == (codes.SCT.Mean, "Cel")
    assert mean.value == pytest.approx(made.findings.feet[side].mean_c, abs=0.0051)
    assert all(site.laterality == code for measurement in others for site in measurement.finding_sites)
    regions = [sole.region, *sole.sites.values(), *sole.angiosomes.values()]
    outlines = [group.roi.value, *(each.value for number in others for each in number.referenced_coordinates)]
    for region, outline in zip(regions, outlines, strict=True):
        assert np.array_equal(outline[0], outline[-1])
        mask = region.full(made.examination.thermogram.pixels.shape)
        drawn = cv2.fillPoly(np.zeros(mask.shape, np.uint8), [outline.astype(np.int32)], 1) > 0
        assert (drawn & mask).sum() / (drawn | mask).sum() > 0.8


def test_a_segment_and_its_group_share_a_tracking_uid():
    objects = dicom(usual("flagged"))
    tracked = {item.UID for item in content_items(objects["sr"]) if item.ValueType == "UIDREF"}
    assert {segment.TrackingUID for segment in objects["seg"].SegmentSequence} < tracked


@pytest.mark.parametrize("kind", KINDS)
def test_it_is_preliminary_and_says_the_finding_and_the_notes(kind):
    made = usual(kind)
    report = dicom(made)["sr"]
    assert (report.PreliminaryFlag, report.VerificationFlag) == ("PRELIMINARY", "UNVERIFIED")
    assert report.ContentTemplateSequence[0].TemplateIdentifier == "1500"
    assert {wording.headline(made.findings), NOTE} <= set(sr_texts(report))


@pytest.mark.parametrize("kind", KINDS)
def test_dcmtk_accepts_the_tree_and_its_relationships(kind, tmp_path):
    (tmp_path / "sr.dcm").write_bytes(usual(kind).files()["sr.dcm"])
    done = subprocess.run([needs.program("dsrdump"), "+U8", tmp_path / "sr.dcm"], capture_output=True, text=True)
    assert (done.returncode, [line for line in done.stderr.splitlines() if "VR checker" not in line]) == (0, [])


def test_what_was_not_measured_is_left_out():
    assert sr_numbers(dicom(usual("uncalibrated"))["sr"]) == {"Right sole": {}, "Left sole": {}}
    assert list(sr_numbers(dicom(usual("lone foot"))["sr"])) == ["Left sole"]
    assert "corrected" not in sr_numbers(dicom(usual("quiet"))["sr"])["Left sole"]
    refused = usual("refused")
    assert sr_numbers(dicom(refused)["sr"]) == {}
    assert refused.findings.advice in sr_texts(dicom(refused)["sr"])


def test_estimates_are_marked_in_every_group():
    def methods(kind):
        items = content_items(dicom(usual(kind))["sr"])
        return sum(item.ValueType == "CODE" and item.ConceptCodeSequence[0].CodeValue == "estimated" for item in items)

    assert methods("estimated") == len(sr_numbers(dicom(usual("estimated"))["sr"])) == 3
    assert methods("flagged") == 0


def test_it_says_what_changed():
    made = follow_up("quiet", "flagged")
    report = dicom(made)["sr"]
    assert any(text.startswith("New since 2026-03-03: left first metatarsal head") for text in sr_texts(report))
    moved = made.findings.asymmetry.sole_c - usual("quiet").findings.asymmetry.sole_c
    assert sr_numbers(report)["Both soles"]["diff-sole-moved"] == pytest.approx(moved, abs=0.0051)
