import subprocess
from dataclasses import replace
from datetime import date, datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pydicom import uid

from tests.support import needs
from tests.support.camera_files import encoded, scene
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.dicom.identity import is_ours
from thermo_pacs.dicom.read import is_thermogram, read_bytes, read_exam, read_thermogram
from thermo_pacs.dicom.wrap import Order, wrap
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.exam import Patient
from thermo_pacs.model.thermogram import Calibration, Thermogram

PATIENT = Patient(
    id="PH-1", issuer="LAB", family_name="Фантом", full_name="Фантом", birth_date=date(1960, 1, 2), sex="O"
)
PLAIN = Thermogram(scene().astype(np.float32), Calibration.MEASURED)
ZONES = st.none() | st.integers(-48, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))


@given(
    pixels=arrays(
        np.float32,
        st.tuples(st.integers(1, 9), st.integers(1, 9)),
        elements=st.floats(5, 45, width=32) | st.just(np.nan),
    ).filter(lambda pixels: np.isfinite(pixels).any()),
    calibration=st.sampled_from([Calibration.MEASURED, Calibration.ESTIMATED]),
    side=st.none() | st.sampled_from(Side),
    taken=st.none() | st.datetimes(datetime(2005, 1, 1), datetime(2040, 1, 1), timezones=ZONES),
    notes=st.sampled_from([(), ("One at 20 °C.", "Two.")]),
    syntax=st.sampled_from([uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]),
)
def test_the_round_trip_keeps_everything(pixels, calibration, side, taken, notes, syntax):
    taken = taken and taken.replace(microsecond=0)
    written = wrap(Thermogram(pixels, calibration, side, taken, "Phantom 1", notes), PATIENT, Order("A1"))
    written.file_meta.TransferSyntaxUID = syntax
    dataset = read_bytes(encoded(written))
    back = read_thermogram(dataset)
    np.testing.assert_allclose(back.pixels, pixels, atol=0.00051)
    assert (back.calibration, back.laterality, back.taken, back.camera, back.notes) == (
        calibration,
        side,
        taken,
        "Phantom 1",
        notes,
    )
    assert (read_exam(dataset).patient, read_exam(dataset).accession_number) == (PATIENT, "A1")
    assert is_thermogram(dataset)
    assert not is_ours(dataset)


@given(st.floats(-60, 20), st.floats(1, 2000))
def test_a_wide_range_is_kept_at_a_coarser_step(low, span):
    pixels = np.linspace(low, low + span, 2000, dtype=np.float32).reshape(40, 50)
    back = read_thermogram(wrap(replace(PLAIN, pixels=pixels), PATIENT))
    assert np.abs(back.pixels - pixels).max() <= max(0.00051, span / 25000)


@given(st.sampled_from([1e-6, 1, 255, 65535, 1e9]), st.sampled_from([0, -5, 1]))
def test_uncalibrated_values_keep_their_shape_at_any_size(span, offset):
    pixels = ((scene() - 21) / 9 + offset).astype(np.float32) * np.float32(span)
    pixels[0] = np.nan
    back = read_thermogram(wrap(Thermogram(pixels, Calibration.NONE), PATIENT), ReadOptions(scale=(20, 30), slope=1))
    assert back.calibration is Calibration.NONE
    assert np.isnan(back.pixels[0]).all()
    assert np.corrcoef(back.pixels[1:].ravel(), pixels[1:].ravel().astype(float))[0, 1] > 0.9999


def test_the_camera_files_options_are_not_applied_twice():
    back = read_thermogram(wrap(PLAIN, PATIENT), ReadOptions(unit="F", slope=0.01, frame=2))
    np.testing.assert_allclose(back.pixels, PLAIN.pixels, atol=0.001)


def test_an_estimate_never_turns_into_a_measurement():
    dataset = wrap(replace(PLAIN, calibration=Calibration.ESTIMATED), PATIENT)
    del dataset.RealWorldValueMappingSequence
    assert read_thermogram(dataset).calibration is Calibration.NONE


def test_uids_follow_from_the_content():
    first = wrap(PLAIN, PATIENT)
    assert encoded(wrap(PLAIN, PATIENT)) == encoded(first)
    others = [
        wrap(PLAIN, Patient(id="PH-2")),
        wrap(PLAIN, PATIENT, Order("A1")),
        wrap(replace(PLAIN, pixels=PLAIN.pixels + 1), PATIENT),
        wrap(replace(PLAIN, taken=datetime(2026, 1, 2)), PATIENT),
    ]
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"):
        assert len({dataset[keyword].value for dataset in [first, *others]}) == 5


@pytest.mark.parametrize("calibration", Calibration)
@pytest.mark.parametrize("bare", [False, True])
def test_dciodvfy_finds_no_error(calibration, bare, tmp_path):
    holed = np.where(PLAIN.pixels < 23, np.nan, PLAIN.pixels)[:59, :79]
    full = Thermogram(
        holed, calibration, Side.LEFT, datetime(2026, 3, 1).astimezone(), "Phantom", ("At 20 °C.", "Two.")
    )
    dataset = (
        wrap(replace(PLAIN, calibration=calibration), Patient(id="")) if bare else wrap(full, PATIENT, Order("A1"))
    )
    (tmp_path / "a.dcm").write_bytes(encoded(dataset))
    report = subprocess.run([needs.program("dciodvfy"), tmp_path / "a.dcm"], capture_output=True).stderr
    assert b"MultiframeGrayscaleWordSCImage" in report
    assert b"Error" not in report, report
