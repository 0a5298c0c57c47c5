import json
import subprocess
import sys
from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np
import pytest

import thermo_pacs
from tests.support.results import dciodvfy_errors, dicom, examination, source_image
from thermo_pacs import pipeline
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.findings import Findings, Limits

NAMES = {"findings.json", "seg.dcm", "sr.dcm", "summary.dcm", "summary.png", "report.dcm", "report.pdf", "fhir.json"}


def test_a_data_set_a_dicom_file_and_a_camera_file_give_the_same_numbers(tmp_path):
    source = source_image()
    source.save_as(tmp_path / "feet.dcm")
    np.savetxt(tmp_path / "feet.csv", examination("flagged").thermogram.pixels, delimiter=",", fmt="%.3f")
    made = [thermo_pacs.analyze(each) for each in (source, tmp_path / "feet.dcm", str(tmp_path / "feet.csv"))]
    for each in made:
        assert each.files().keys() == NAMES
        assert Findings.model_validate_json(each.files()["findings.json"]) == each.findings
        assert (each.findings.asymmetry.max_side, each.findings.asymmetry.flag) == ("left", True)
        assert each.findings.asymmetry.max_c == pytest.approx(made[0].findings.asymmetry.max_c, abs=0.02)
    written = json.loads(made[0].files()["findings.json"])
    assert len(written["feet"]["left"]["arch_profile"]) == 16


def test_another_process_makes_the_same_bytes(tmp_path):
    source_image().save_as(tmp_path / "feet.dcm")
    script = (
        "import pathlib, thermo_pacs\n"
        "for name, content in thermo_pacs.analyze('feet.dcm').files().items(): pathlib.Path(name).write_bytes(content)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    pipeline.warm_up()
    files = thermo_pacs.analyze(tmp_path / "feet.dcm").files()
    assert [name for name in NAMES if (tmp_path / name).read_bytes() != files[name]] == []


def test_options_reach_the_findings():
    source = source_image()
    del source.TimezoneOffsetFromUTC
    options = pipeline.Options(limits=Limits(focal_c=6), mirrored=True, timezone=ZoneInfo("Asia/Tokyo"))
    made = pipeline.process(source, options)
    assert (made.findings.asymmetry.flag, made.findings.asymmetry.max_side) == (False, "right")
    assert b'"effectiveDateTime":"2026-03-10T09:30:00+09:00"' in made.files()["fhir.json"]


def test_earlier_exams_give_the_change():
    first = pipeline.process(source_image(day=3))
    second = pipeline.process(source_image("quiet"), earlier=[(first.exam, first.findings)])
    assert {(each.side, each.course) for each in second.findings.change.places} == {("left", "resolved")}


def test_the_results_point_at_the_frame_that_was_read():
    source = source_image()
    source.NumberOfFrames, source.PixelData = 3, source.PixelData * 3
    del source.SecondaryCaptureDeviceManufacturerModelName
    made = pipeline.process(source, replace(pipeline.Options(), reading=ReadOptions(frame=2)))
    assert dicom(made)["seg"].SourceImageSequence[0].ReferencedFrameNumber == 2


@pytest.mark.parametrize("lost", ["PixelData", "Rows"])
def test_unreadable_pixels_give_a_refusal_for_the_pacs_and_the_ehr(lost, tmp_path):
    source = source_image()
    del source[lost]
    made = pipeline.process(source)
    assert made.findings.status == "refused"
    assert made.files().keys() == NAMES - {"seg.dcm"}
    assert b"Not analysed" in made.files()["fhir.json"]
    assert dciodvfy_errors(made.files()["sr.dcm"], tmp_path) == []


def test_without_a_study_nothing_can_be_filed():
    source = source_image()
    del source.StudyInstanceUID
    with pytest.raises(InputError, match="StudyInstanceUID"):
        pipeline.process(source)
