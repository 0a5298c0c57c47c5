"""Each reader at the usual size and at ten times its pixels, on simulated frames. Needs DCMTK and the test extra.

python -m benchmarks.readers [--rows 480] [--repeats 3] [--only CSV]
"""

import argparse
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from openpyxl.utils import get_column_letter
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

from tests.support.camera_files import calibrated, encoded, flir_jpeg, painted, table, workbook_of
from thermo_pacs.cameras.files import read_camera_file
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.cameras.palettes import palettes
from thermo_pacs.dicom.read import read_file, read_thermogram
from thermo_pacs.model.arrays import Array
from thermo_pacs.phantom.clinic import phantom

Writer = Callable[[Array, Path], object]
OPTIONS = ReadOptions(scale=(20, 34))


def dcmtk(*command: str) -> Writer:
    def write(celsius: Array, path: Path) -> None:
        path.with_name("plain").write_bytes(encoded(calibrated(celsius)))
        subprocess.run([*command, path.with_name("plain"), path], check=True)

    return write


def jpeg_2000(celsius: Array, path: Path) -> None:
    dataset = calibrated(celsius)
    Image.fromarray(dataset.pixel_array).save(stream := BytesIO(), "JPEG2000", no_jp2=True)
    dataset.PixelData = encapsulate([stream.getvalue()])
    dataset.file_meta.TransferSyntaxUID = uid.JPEG2000Lossless
    path.write_bytes(encoded(dataset))


def workbook(celsius: Array, path: Path) -> None:
    """openpyxl would take a minute over the large sheet."""
    columns = [get_column_letter(number + 1) for number in range(celsius.shape[1])]
    rows = (
        f'<row r="{n}">'
        + "".join(f'<c r="{c}{n}"><v>{v}</v></c>' for c, v in zip(columns, row, strict=True))
        + "</row>"
        for n, row in enumerate(celsius.tolist(), 1)
    )
    path.write_bytes(workbook_of("".join(rows).encode()))


def picture(palette: Array) -> Writer:
    return lambda celsius, path: Image.fromarray(painted(celsius, palette)).save(path)


FORMS: dict[str, tuple[str, Writer]] = {
    "DICOM": ("dcm", dcmtk("dcmconv")),
    "DICOM, deflated": ("dcm", dcmtk("dcmconv", "+td")),
    "DICOM, RLE": ("dcm", dcmtk("dcmcrle")),
    "DICOM, JPEG-LS": ("dcm", dcmtk("dcmcjpls")),
    "DICOM, lossless JPEG": ("dcm", dcmtk("dcmcjpeg")),
    "DICOM, JPEG 2000": ("dcm", jpeg_2000),
    "FLIR JPEG": ("jpg", lambda celsius, path: path.write_bytes(flir_jpeg(celsius, png=True))),
    "CSV": ("csv", lambda celsius, path: path.write_text(table(celsius, ";", ","))),
    "XLSX": ("xlsx", workbook),
    "TIFF": ("tiff", lambda celsius, path: cv2.imwrite(str(path), celsius.astype(np.float32))),
    "NumPy": ("npy", lambda celsius, path: np.save(path, celsius)),
    "Grey PNG": ("png", picture(np.arange(256).repeat(3).reshape(-1, 3))),
    "Iron JPEG": ("jpg", picture(palettes()["iron"][0])),
}


def read(path: Path) -> object:
    return read_thermogram(read_file(path)) if path.suffix == ".dcm" else read_camera_file(path, OPTIONS)


def measure(path: Path, repeats: int) -> tuple[float, float]:
    """The least CPU time in ms, and the peak of Python's and NumPy's memory in MB."""
    tracemalloc.start()
    read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    times = []
    for _ in range(repeats):
        start = time.process_time()
        read(path)
        times.append(time.process_time() - start)
    return min(times) * 1e3, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=480)
    parser.add_argument("--repeats", type=int, default=3, help="at the usual size; the large frame is read once")
    parser.add_argument("--only", default="", help="a part of the forms' names")
    arguments = parser.parse_args()
    shapes = [(rows, rows * 4 // 3) for rows in (arguments.rows, round(arguments.rows * 10**0.5))]
    frames = [phantom(2000, shape).celsius.astype(np.float64).round(3) for shape in shapes]
    print(f"| Reader | ms at {shapes[0][1]} × {shapes[0][0]} | ms at ten times | Ratio | Peak MB | At ten times |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, (suffix, write) in FORMS.items():
            if arguments.only in name:
                figures = []
                for frame, repeats in zip(frames, (arguments.repeats, 1), strict=True):
                    write(frame, path := Path(folder, f"frame.{suffix}"))
                    figures.append(measure(path, repeats))
                (usual, peak), (large, large_peak) = figures
                print(f"| {name} | {usual:.1f} | {large:.0f} | {large / usual:.1f} | {peak:.0f} | {large_peak:.0f} |")


if __name__ == "__main__":
    main()
