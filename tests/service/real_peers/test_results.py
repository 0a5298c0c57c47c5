"""What reaches the PACS and the EHR."""

import cv2
import highdicom as hd
import numpy as np
import pytest

from tests.service.real_peers.support import ALL_FIVE, charted, storescu, study
from tests.support import inaoe, needs
from tests.support.results import fhir_numbers, sr_numbers
from tests.support.service import progress, reasons, thermogram
from thermo_pacs.dicom.wrap import wrap
from thermo_pacs.model.thermogram import Calibration, Thermogram

MEAN = "364537001"


@pytest.mark.parametrize("index", [0, 20, 60, 120])
def test_real_subjects_reach_the_pacs_and_the_ehr_with_the_workbooks_numbers(
    service, pacs, ehr, patient, tmp_path, index
):
    subject = inaoe.subjects()[index]
    source = thermogram(patient, celsius=inaoe.frame(subject))
    job = storescu(service, source, tmp_path)
    assert (job["status"], job["stage"]) == ("done", "analysed"), reasons(job)
    found = study(pacs, source)
    assert sorted(found) == ALL_FIVE
    assert {each.PatientID for each in found.values()} == {patient.id}
    assert len(charted(ehr, patient, "DiagnosticReport")) == len(charted(ehr, patient, "ImagingStudy")) == 1
    for numbers in (sr_numbers(found["sr"]), fhir_numbers(charted(ehr, patient))):
        for side, workbook in subject.workbook.items():
            sole = numbers[f"{side.capitalize()} sole"]
            assert sole[MEAN] == pytest.approx(workbook["mean_c"], abs=0.1)
            assert sole["tci"] == pytest.approx(workbook["tci"], abs=0.3)
            for angiosome in ("mpa", "lpa", "mca", "lca"):
                assert sole[f"mean-{angiosome}"] == pytest.approx(workbook[angiosome], abs=0.5)


@pytest.mark.parametrize("index", [0, 25])
def test_real_uncalibrated_scenes_get_masks_and_no_temperature(service, pacs, ehr, patient, tmp_path, index):
    truth = sorted(needs.data("scenes-iactec").glob("*_mask.png"))[index]
    grey = cv2.imread(str(truth).replace("_mask", ""), cv2.IMREAD_GRAYSCALE).astype(np.float32)
    source = wrap(Thermogram(grey, Calibration.NONE), patient)
    assert storescu(service, source, tmp_path, "--propose-implicit")["status"] == "done"
    found, labels = study(pacs, source), cv2.imread(str(truth), cv2.IMREAD_UNCHANGED)
    assert sorted(found) == ALL_FIVE
    seg = hd.seg.Segmentation.from_dataset(found["seg"])
    for name, label in (("Left sole", 1), ("Right sole", 2)):
        (number,) = seg.get_segment_numbers(segment_label=name)
        mask = seg.get_pixels_by_source_instance(
            [source.SOPInstanceUID], [number], ignore_spatial_locations=True, assert_missing_frames_are_empty=True
        )
        mask, true = mask.squeeze() > 0, labels == label
        assert 2 * (mask & true).sum() / (mask.sum() + true.sum()) > 0.9
    assert not any(sr_numbers(found["sr"]).values())
    assert not fhir_numbers(charted(ehr, patient))
    assert len(charted(ehr, patient, "DiagnosticReport")) == 1


def test_a_frame_without_feet_is_filed_as_not_analysed(service, pacs, ehr, patient):
    job = service.process(source := thermogram(patient, sides=()))
    assert (job["status"], job["stage"]) == ("done", "refused")
    assert sorted(study(pacs, source)) == ["pdf", "source", "sr", "summary"]
    (report,) = charted(ehr, patient, "DiagnosticReport")
    assert job["reason"][1:-1] in report["conclusion"]


def test_unreadable_pixels_are_refused_with_the_cause_and_the_image_is_kept(service, patient):
    job = service.process(thermogram(patient, PixelData=b"\0\0"))
    assert job["stage"] == "refused"
    assert "cut short" in job["reason"]
    assert progress(job, "pacs")["source"] == "sent"
