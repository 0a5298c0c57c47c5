import copy
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from tests.support.camera_files import encoded, mapping
from tests.support.dicom_forms import (
    COUNTS,
    FORMS,
    LOSSLESS,
    SIGNED,
    C,
    assert_scene,
    mapped,
    transcoded,
)
from thermo_pacs.dicom.read import read_bytes, read_thermogram
from thermo_pacs.model.errors import InputError


@pytest.mark.parametrize("command", LOSSLESS)
@pytest.mark.parametrize("form", ["table", "signed", "12 bits signed", "MONOCHROME1"])
def test_dcmtk_transcodes_losslessly(form, command, tmp_path):
    thermogram = read_thermogram(transcoded(FORMS[form], tmp_path, *command.split()))
    assert_scene(thermogram)
    assert not thermogram.notes


@pytest.mark.parametrize("command", LOSSLESS[:3])
@pytest.mark.parametrize("form", ["float", "double in K"])
def test_dcmtk_transcodes_floats(form, command, tmp_path):
    assert_scene(read_thermogram(transcoded(FORMS[form], tmp_path, *command.split())))


@pytest.mark.parametrize("signed", [False, True])
def test_jpeg_2000(signed):
    dataset = copy.deepcopy(FORMS["signed" if signed else "mapping"])
    levels = (SIGNED.astype(int) + 32768).astype("<u2") if signed else COUNTS
    stored = SIGNED.view("<u2") if signed else levels
    Image.fromarray(stored).save(stream := BytesIO(), "JPEG2000", no_jp2=True)
    dataset.PixelData = encapsulate([stream.getvalue()])
    dataset.file_meta.TransferSyntaxUID = uid.JPEG2000Lossless
    assert_scene(read_thermogram(read_bytes(encoded(dataset))))


def test_lossy_compression_is_named_even_after_it_was_undone(tmp_path):
    lossy = transcoded(FORMS["mapping"], tmp_path, "dcmcjpls", "+en")
    for dataset in (lossy, transcoded(lossy, tmp_path, "dcmdjpls")):
        thermogram = read_thermogram(dataset)
        assert_scene(thermogram, within=0.021)
        assert "lossy compression" in thermogram.notes[0]


@pytest.mark.parametrize("flags", ["+eb", "+eb +Wm", "+ee", "+ee +be"])
@pytest.mark.parametrize("kind", [None, "US", "TEMP"])
def test_a_transcoder_that_drops_bits_never_gives_wrong_temperatures(kind, flags, tmp_path):
    stored = np.rint((C - 20) / 15 * 65535).astype("<u2")
    rescale = {"RescaleSlope": f"{15 / 65535:.8g}", "RescaleIntercept": "20", "RescaleType": kind} if kind else {}
    dataset = mapped(stored, mapping(Slope=15 / 65535, Intercept=20.0), **rescale)
    try:
        thermogram = read_thermogram(transcoded(dataset, tmp_path, "dcmcjpeg", *flags.split()))
    except InputError as error:
        assert "Lossy" in str(error) or "JPEG Extended" in str(error)  # noqa: PT017 - either outcome is right
    else:
        assert np.abs(thermogram.pixels - C).mean() < 0.15
        assert "lossy compression" in thermogram.notes[0]
