from datetime import datetime
from io import BytesIO

import cv2
import numpy as np
import pytest
import tifffile

from tests.support import needs
from tests.support.camera_files import IN_UNIT, scene
from thermo_pacs.cameras.files import read_camera_bytes, read_camera_file
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.thermogram import Calibration

C = scene()
CENTIKELVIN = np.rint(C * 100 + 27315).astype(np.uint16)


def saved(write, *arrays, **settings):
    write(file := BytesIO(), *arrays, **settings)
    return file.getvalue()


def read(data, **options):
    return read_camera_bytes(data, "", ReadOptions(**options))


def preview_first(file):
    with tifffile.TiffWriter(file) as tiff:
        tiff.write(np.zeros((30, 40, 3), np.uint8))
        tiff.write(C.astype(np.float32))


XMP = b'<rdf:Description FLIR:TlinearGain="0.01"/>'
READABLE = {
    "float": saved(tifffile.imwrite, C.astype(np.float32)),
    "double, big-endian": saved(tifffile.imwrite, C, byteorder=">"),
    "tiled, deflated BigTIFF": saved(tifffile.imwrite, C, bigtiff=True, tile=(32, 32), compression="zlib"),
    "LZW": cv2.imencode(".tiff", C.astype(np.float32), [cv2.IMWRITE_TIFF_COMPRESSION, 5])[1].tobytes(),
    "kelvin": saved(tifffile.imwrite, IN_UNIT["K"](C)),
    "described °F": saved(tifffile.imwrite, IN_UNIT["F"](C), description="unit=degF"),
    "gain in XMP": saved(tifffile.imwrite, CENTIKELVIN, extratags=[(700, "B", len(XMP), XMP)]),
    "mirrored": saved(tifffile.imwrite, C[:, ::-1], extratags=[(274, "H", 1, 2)]),
    "preview first": saved(preview_first),
    "npy": saved(np.save, C),
    "npy by columns, big-endian": saved(np.save, np.asfortranarray(C.astype(">f4"))),
    "npy of one channel": saved(np.save, C[..., None]),
    "npy of frames": saved(np.save, np.stack([C, C + 1])),
    "npz": saved(np.savez_compressed, C),
}


@pytest.mark.parametrize("form", READABLE)
def test_every_form_gives_the_same_temperatures(form):
    thermogram = read(READABLE[form])
    assert thermogram.calibration is Calibration.MEASURED
    np.testing.assert_allclose(thermogram.pixels, C, atol=0.002)


@pytest.mark.parametrize("write", [tifffile.imwrite, np.save])
def test_counts_need_their_step(write):
    data = saved(write, CENTIKELVIN)
    with pytest.raises(InputError, match=r"--slope 0\.01 --unit K"):
        read(data)
    np.testing.assert_allclose(read(data, slope=0.01, unit="K").pixels, C, atol=0.002)
    np.testing.assert_allclose(read(data, slope=0.01, intercept=-273.15, unit="C").pixels, C, atol=0.002)
    assert read(data, unit="none").calibration is Calibration.NONE


def test_eight_bits_are_a_picture_even_with_a_unit():
    assert read(saved(tifffile.imwrite, C.astype(np.uint8)), unit="C").calibration is Calibration.NONE


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (saved(np.save, np.array([{"a": 1}], object)), "plain numbers"),
        (saved(np.save, C.ravel()), "rows × columns"),
        (saved(np.save, np.stack([C, C], axis=2)), "which axis"),
        (saved(np.save, C)[:-8], "cut short"),
        (saved(np.savez, C, C), "--frame"),
        (saved(tifffile.imwrite, C)[:-2000], "damaged"),
    ],
    ids=range(6),
)
def test_what_is_no_single_matrix_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        read(data)


def test_a_real_radiometric_tiff():
    thermogram = read_camera_file(needs.data("cameras/example_radiometric.tiff"))
    assert np.median(thermogram.pixels) == pytest.approx(6994 * 0.04 - 273.15, abs=0.001)
    assert (thermogram.taken, thermogram.camera) == (datetime(2019, 10, 24, 13, 56, 8), "Duo Pro R")
