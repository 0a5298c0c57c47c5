import copy

import numpy as np
import pytest
from pydicom import uid

from tests.support.camera_files import encoded, image, mapping
from tests.support.dicom_forms import (
    COUNTS,
    FORMS,
    HOLED,
    WITH_HOLES,
    C,
    assert_scene,
    mapped,
    rescaled,
    transcoded,
)
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.dicom.read import is_thermogram, read_bytes, read_thermogram
from thermo_pacs.model.thermogram import Calibration


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian], ids=lambda s: s.keyword)
@pytest.mark.parametrize("form", FORMS | WITH_HOLES)
def test_every_calibration_gives_the_same_temperatures(form, syntax):
    written = copy.deepcopy((FORMS | WITH_HOLES)[form])
    written.file_meta.TransferSyntaxUID = syntax
    dataset = read_bytes(data := encoded(written))
    assert is_thermogram(dataset)
    assert_scene(read_thermogram(dataset), C if form in FORMS else HOLED)
    assert dataset == read_bytes(data)


def test_a_table_of_every_16_bit_value(tmp_path):
    dataset = mapped(COUNTS, mapping(LUTData=list(np.arange(65536) / 100)))
    dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    assert_scene(read_thermogram(read_bytes(encoded(dataset))))
    assert_scene(read_thermogram(transcoded(dataset, tmp_path, "dcmconv", "+te")))


@pytest.mark.parametrize(
    "dataset",
    [
        image(COUNTS),
        image(65535 - COUNTS, PhotometricInterpretation="MONOCHROME1"),
        image(C.astype(np.uint8), RescaleSlope="1", RescaleIntercept="0", RescaleType="US"),
        rescaled(COUNTS, "0.5", "-1000", "US"),
        rescaled(COUNTS, "0.018", "32", "US"),
        mapped(C.astype("<f4"), mapping("%", Slope=1.0, Intercept=0.0)),
    ],
    ids=range(6),
)
def test_values_of_unknown_meaning_are_no_temperatures(dataset):
    thermogram = read_thermogram(dataset)
    assert thermogram.calibration is Calibration.NONE
    assert np.corrcoef(thermogram.pixels.ravel(), C.ravel())[0, 1] > 0.98


def test_a_device_setting_supplies_what_the_image_lacks():
    assert_scene(read_thermogram(rescaled(COUNTS, "0.018", "32", "US"), ReadOptions(unit="F")))
    assert_scene(read_thermogram(image(COUNTS), ReadOptions(slope=0.01, unit="C")))
    assert read_thermogram(image(C.astype(np.uint8)), ReadOptions(unit="C")).calibration is Calibration.NONE
