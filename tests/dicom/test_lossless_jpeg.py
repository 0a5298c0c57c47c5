import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pydicom.encaps import get_frame

from tests.support import needs
from tests.support.camera_files import encoded, image
from thermo_pacs.dicom.lossless_jpeg import decode

SIZES = st.tuples(st.integers(1, 12), st.integers(1, 12).map(lambda n: 2 * n))
NOISE = np.random.default_rng(0).integers(0, 65536, (300, 200), np.uint16)


def by_dcmtk(stored, *flags):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in").write_bytes(encoded(image(stored)))
        subprocess.run([needs.program("dcmcjpeg"), *flags, "in", "out"], cwd=folder, check=True)
        return get_frame(pydicom.dcmread(Path(folder, "out")).PixelData, 0, number_of_frames=1)


@given(
    arrays(np.uint16, SIZES, elements=st.sampled_from([0, 32768, 65535]) | st.integers(0, 65535))
    | arrays(np.uint8, SIZES)
    | arrays(np.uint8, SIZES.map(lambda size: (*size, 3))),
    st.integers(1, 7),
    st.sampled_from([0, 2]),
)
def test_every_predictor_and_point_transform_of_dcmtk(stored, predictor, shift):
    stream = by_dcmtk(stored, "+el", "+sv", str(predictor), "+pt", str(shift))
    np.testing.assert_array_equal(decode(stream).reshape(stored.shape), stored >> shift << shift)


@pytest.mark.parametrize("stored", [NOISE, (NOISE[:, :198] >> 8).astype(np.uint8).repeat(2, 0).reshape(-1, 66, 3)])
def test_a_stream_longer_than_one_chunk(stored):
    np.testing.assert_array_equal(decode(by_dcmtk(stored)).reshape(stored.shape), stored)


def test_restart_markers():
    strip = by_dcmtk(NOISE[:4, :6], "+el", "+sv", "4")
    scan = strip.index(b"\xff\xda")
    coded = strip[scan + 10 : strip.rindex(b"\xff\xd9")]
    head = strip[:scan].replace(struct.pack(">B2H", 16, 4, 6), struct.pack(">B2H", 16, 8, 6))
    stream = head + struct.pack(">3H", 0xFFDD, 4, 24) + strip[scan : scan + 10] + coded + b"\xff\xd0" + coded
    np.testing.assert_array_equal(decode(stream + b"\xff\xd9")[..., 0], np.tile(NOISE[:4, :6], (2, 1)))


def test_a_stream_that_is_cut_short_is_not_filled_up():
    with pytest.raises(ValueError, match="end early"):
        decode(by_dcmtk(NOISE[:20])[:-100] + b"\xff\xd9")
