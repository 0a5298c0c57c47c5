"""Small files that ask for gigabytes, read in a process whose memory is capped."""

import json
import os
import struct
import subprocess
import sys
import zlib
from io import BytesIO

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from tests.support.camera_files import calibrated, encoded, flir_jpeg, item, painted, scene, workbook_of
from thermo_pacs.cameras.files import read_camera_bytes
from thermo_pacs.cameras.limits import MAX_BYTES
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.cameras.palettes import palettes
from thermo_pacs.dicom.limits import MAX_NESTING, check_header
from thermo_pacs.dicom.read import is_thermogram, read_bytes, read_exam, read_thermogram
from thermo_pacs.model.errors import InputError

C = scene()
CAPPED_READER = """
import json, resource, sys
from pathlib import Path
from thermo_pacs.dicom.read import read_thermogram
from thermo_pacs.dicom.sources import load
from thermo_pacs.model.errors import InputError
used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 400 * 2**20,) * 2)
outcomes = {}
for path in Path(sys.argv[1]).iterdir():
    try:
        outcomes[path.name] = f"read {read_thermogram(load(path)).pixels.shape}"
    except InputError as error:
        outcomes[path.name] = str(error)
print(json.dumps(outcomes))
"""
OPEN = struct.pack("<2H2s2xI2HI", 0x7FE1, 0x1001, b"SQ", 0xFFFFFFFF, 0xFFFE, 0xE000, 0xFFFFFFFF)
CLOSE = struct.pack("<2HI2HI", 0xFFFE, 0xE00D, 0, 0xFFFE, 0xE0DD, 0)
EMPTY_ITEM = struct.pack("<2HI", 0xFFFE, 0xE000, 0)


def deflated(*parts):
    dataset = calibrated(C)
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    file = encoded(dataset)
    packer = zlib.compressobj(wbits=-15)
    # After a full flush a block stands alone, so it can be repeated without packing it again.
    blocks = [(packer.compress(part) + packer.flush(zlib.Z_FULL_FLUSH)) * times for part, times in parts]
    return file[: 144 + struct.unpack_from("<I", file, 140)[0]] + b"".join(blocks) + packer.flush()


def compressed(syntax, frame):
    dataset = calibrated(C, PixelData=encapsulate([frame]))
    dataset.file_meta.TransferSyntaxUID = syntax
    return encoded(dataset)


def picture(kind, pixels=None, **options):
    Image.fromarray(np.zeros((60, 80), np.uint8) if pixels is None else pixels).save(file := BytesIO(), kind, **options)
    return file.getvalue()


def png_of(columns, rows):
    header = b"IHDR" + struct.pack(">2I5B", columns, rows, 8, 0, 0, 0, 0)
    return picture("PNG")[:12] + header + struct.pack(">I", zlib.crc32(header)) + picture("PNG")[33:]


def huge_tiff():
    tifffile.imwrite(file := BytesIO(), C.astype(np.float32), compression="zlib", metadata=None)
    file.seek(0)
    with tifffile.TiffFile(file, mode="r+") as tiff:
        for name in ("ImageWidth", "ImageLength"):
            tiff.pages[0].tags[name].overwrite(30000)
    return file.getvalue()


RUNS = b"\x81\x09" * 4_000_000
HUGE_FRAME = struct.pack(">HB2HB3B", 11, 16, 60000, 60000, 1, 1, 0x11, 0)
SEQUENCE = struct.pack("<2H2s2xI", 0x0040, 0x0555, b"SQ", 8 * 10**7)
BOMBS = {
    "pixels": (lambda: encoded(calibrated(C, Rows=60000, Columns=60000)), "limit of 12,582,912 pixels"),
    "frames": (lambda: encoded(calibrated(C, NumberOfFrames=10**8)), "limit of 2,000"),
    "nesting": (lambda: encoded(calibrated(C)) + OPEN * 5000 + CLOSE * 5000, "nested deeper"),
    "deflate": (lambda: deflated((bytes(2**20), 4000)), "Once inflated"),
    "items": (lambda: deflated((OPEN[:12], 1), (EMPTY_ITEM * 10**5, 100)), "limit of 100,000 attributes"),
    "items of known length": (lambda: deflated((SEQUENCE, 1), (EMPTY_ITEM * 10**5, 100)), "1 MiB in one sequence"),
    "run lengths": (
        lambda: compressed(uid.RLELossless, struct.pack("<3I52x", 2, 64, 64 + len(RUNS)) + 2 * RUNS),
        "read (60, 80)",
    ),
    "lossless JPEG": (lambda: compressed(uid.JPEGLosslessSV1, b"\xff\xd8\xff\xc3" + HUGE_FRAME), "not of the size"),
    "JPEG-LS": (lambda: compressed(uid.JPEGLSLossless, b"\xff\xd8\xff\xf7" + HUGE_FRAME), "not of the size"),
    "JPEG 2000": (
        lambda: compressed(
            uid.JPEG2000Lossless,
            picture("JPEG2000", no_jp2=True).replace(struct.pack(">2I", 80, 60), struct.pack(">2I", 9000, 9000)),
        ),
        "not of the size",
    ),
    "PNG": (lambda: png_of(9000, 9000), "limit of 12,582,912 pixels"),
    "larger PNG": (lambda: png_of(90000, 90000), "limit of 12,582,912 pixels"),
    "TIFF": (huge_tiff, "limit of 12,582,912 pixels"),
    "FLIR": (
        lambda: flir_jpeg(C).replace(struct.pack("<3H", 2, 80, 60), struct.pack("<3H", 2, 60000, 60000)),
        "limit of 12,582,912 pixels",
    ),
    "one long line": (lambda: b"25.5," * 4_000_000, "limit of 1 MiB"),
    "many lines": (lambda: b"25.5,25.6\n" * 2_000_000, "limit of"),
    "workbook": (lambda: workbook_of(b" " * (MAX_BYTES + 1)), "Once inflated"),
    "workbook row": (lambda: workbook_of(b"<row>" + b"<c/>" * 10**7 + b"</row>"), "limit of 1 MiB"),
    "workbook box": (
        lambda: workbook_of(b'<row><c><v>1</v></c></row><row><c r="DZZ3000"><v>1</v></c></row>'),
        "far from",
    ),
    "workbook without places": (lambda: workbook_of(b"<row>" + b"<c/>" * 10**5 + b"</row>" * 10**4), "limit of"),
    "workbook corner": (lambda: workbook_of(b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>'), "limit of"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
def test_each_limit_holds_under_a_cap_on_memory(tmp_path):
    for name, (make, _) in BOMBS.items():
        (tmp_path / name).write_bytes(make())
    with (tmp_path / "size").open("wb") as sparse:
        sparse.truncate(2**32)
    done = subprocess.run(
        [sys.executable, "-c", CAPPED_READER, tmp_path],
        capture_output=True,
        check=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    outcomes = json.loads(done.stdout)
    expected = {name: message for name, (_, message) in BOMBS.items()} | {"size": "limit of 128 MiB"}
    assert {name: outcomes[name] for name in expected if expected[name] not in outcomes[name]} == {}


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
def test_nesting_is_allowed_up_to_its_limit(syntax):
    def nested(depth):
        inner = item(CodeMeaning="core")
        for _ in range(depth - 1):
            inner = item(ContentSequence=[inner])
        dataset = calibrated(C, ContentSequence=[inner])
        dataset.file_meta.TransferSyntaxUID = syntax
        return dataset

    assert is_thermogram(read_bytes(encoded(nested(MAX_NESTING))))
    for check in (check_header, lambda dataset: read_bytes(encoded(dataset))):
        with pytest.raises(InputError, match="nested deeper"):
            check(nested(MAX_NESTING + 1))


def damaged(data, changes, header):
    data = bytearray(data)
    for place, value in changes:
        data[place % min(header, len(data))] = value
    return bytes(data)


CHANGES = st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 255)), min_size=1, max_size=4)
UIDS = {"SOPInstanceUID": "1.2", "SeriesInstanceUID": "1.3", "StudyInstanceUID": "1.4"}
SOURCE = encoded(calibrated(C, PatientName="Phantom^A", StudyDate="20260301", **UIDS))
FILES = [flir_jpeg(C, png=True), picture("PNG", painted(C, palettes()["iron"][0])), picture("TIFF", C.astype("f4"))]


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=200)
@given(CHANGES)
def test_a_damaged_header_gives_a_thermogram_or_a_message(changes):
    try:
        dataset = read_bytes(damaged(SOURCE, changes, len(SOURCE) - 9600))
        is_thermogram(dataset)
        read_exam(dataset)
        assert read_thermogram(dataset).pixels.ndim == 2
    except InputError as error:
        assert "Phantom" not in str(error)  # noqa: PT017 - either outcome is right


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=100)
@given(st.integers(0, len(FILES) - 1), CHANGES)
def test_a_damaged_camera_file_gives_a_thermogram_or_a_message(which, changes):
    try:
        assert read_camera_bytes(damaged(FILES[which], changes, 1300), "", ReadOptions()).pixels.ndim == 2
    except InputError as error:
        assert str(error).endswith(".")  # noqa: PT017 - either outcome is right
