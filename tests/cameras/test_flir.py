from datetime import datetime

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import needs
from tests.support.camera_files import flir_jpeg, scene
from thermo_pacs.cameras.files import read_camera_bytes, read_camera_file
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.thermogram import Calibration


@given(st.sampled_from("<>"), st.booleans(), st.sampled_from([(60, 80), (240, 320)]), st.floats(0.5, 1))
def test_skin_is_read_at_its_own_emissivity_whatever_the_camera_was_set_to(order, png, shape, setting):
    thermogram = read_camera_bytes(flir_jpeg(scene(shape), order=order, png=png, emissivity=setting), "", ReadOptions())
    np.testing.assert_allclose(thermogram.pixels, scene(shape), atol=0.01)
    assert "emissivity of 0.98" in thermogram.notes[0]
    assert (thermogram.taken, thermogram.camera) == (datetime(2026, 3, 4, 10, 20, 30), "FLIR Phantom")


@given(st.integers(1, 9000))
def test_a_file_that_is_cut_short_is_refused(length):
    with pytest.raises(InputError):
        read_camera_bytes(flir_jpeg(scene())[:length], "", ReadOptions())


def test_a_missing_segment_is_named():
    data = flir_jpeg(scene((240, 320)))
    with pytest.raises(InputError, match="thermal data is missing"):
        read_camera_bytes(data[:2] + data[2 + 65012 :], "", ReadOptions())


def test_real_files_match_flir_tools():
    pictures = sorted(needs.data("flir").glob("*.jpg"))
    assert len(pictures) >= 12
    for picture in pictures:
        ours = read_camera_file(picture, ReadOptions(emissivity="file")).pixels
        theirs = read_camera_file(picture.with_suffix(".csv")).pixels
        if enlarged := ours.shape != theirs.shape:  # by FLIR Tools, which also turned it upside down
            ours = cv2.resize(np.rot90(ours, 2), theirs.shape[::-1])
        assert np.median(np.abs(ours - theirs)) < (0.02 if enlarged else 0.001), picture.name


@pytest.mark.parametrize(
    ("name", "shape"), [("ax8.jpg", (60, 80)), ("flir_example.jpg", (320, 240)), ("zenmuse_xtr.jpg", (512, 640))]
)
def test_real_files_of_other_cameras(name, shape):
    thermogram = read_camera_file(needs.data(f"cameras/{name}"))
    assert (thermogram.calibration, thermogram.pixels.shape) == (Calibration.MEASURED, shape)
    assert 20 < np.median(thermogram.pixels) < 30
