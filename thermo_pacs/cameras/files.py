"""A camera file as a thermogram. Its content tells the format, since names are often wrong."""

import re
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import numpy as np
from PIL import Image, ImageOps, JpegImagePlugin

from thermo_pacs.cameras.exif import exif_tags, with_capture
from thermo_pacs.cameras.limits import MAX_PIXELS, check_archive, check_shape, decoding, file_bytes
from thermo_pacs.cameras.options import DEFAULTS, ReadOptions
from thermo_pacs.cameras.pictures import read_picture
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.thermogram import Thermogram

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".csv", ".tsv", ".txt", ".asc", ".xlsx", ".xls", ".npy", ".npz"}
)
_PICTURE = re.compile(rb"\xff\xd8\xff|\x89PNG|BM....\0\0\0\0", re.DOTALL)
_TIFF = re.compile(rb"II[*+]\0|MM\0[*+]")
_UNREADABLE = {
    b"\xd0\xcf\x11\xe0": "This is an old or password-protected Excel workbook. Save it as XLSX or CSV.",
    b"FFF\0": "This is a FLIR sequence. Export one frame from it, as a radiometric JPEG or as CSV.",
    b"%PDF": "This is a PDF. Export the thermogram itself from the camera's software.",
}


def read_camera_file(path: str | Path, options: ReadOptions = DEFAULTS) -> Thermogram:
    return read_camera_bytes(file_bytes(path), Path(path).stem, options)


def read_camera_bytes(data: bytes, stem: str, options: ReadOptions) -> Thermogram:
    with decoding("The file"):
        thermogram = _read(data, options)
    check_shape(*thermogram.pixels.shape)
    missing = np.isnan(thermogram.pixels)
    if missing.all():
        raise InputError("The image holds no reading.")
    # INAOE's layout: one cut-out foot a file, with its side at the end of the name.
    if missing.mean() > 0.1 and stem.upper().endswith(("_L", "_R")):
        return replace(thermogram, laterality=Side.LEFT if stem[-1] in "Ll" else Side.RIGHT)
    return thermogram


def _read(data: bytes, options: ReadOptions) -> Thermogram:
    # Each format's libraries load when it is met: the service reads DICOM alone.
    if advice := _UNREADABLE.get(data[:4]):
        raise InputError(advice)
    if _PICTURE.match(data):
        return _read_picture_file(data, options)
    if _TIFF.match(data) or data.startswith(b"\x93NUMPY"):
        from thermo_pacs.cameras.arrays import read_npy, read_tiff

        return (read_tiff if _TIFF.match(data) else read_npy)(data, options)
    if data.startswith(b"PK\3\4"):
        return _read_archive(data, options)
    from thermo_pacs.cameras.tables import read_text_table

    return read_text_table(data, options)


def _read_archive(data: bytes, options: ReadOptions) -> Thermogram:
    from thermo_pacs.cameras.arrays import read_npz
    from thermo_pacs.cameras.workbooks import read_workbook

    with ZipFile(BytesIO(data)) as archive:
        check_archive(archive)
        if all(name.endswith(".npy") for name in archive.namelist()):
            return read_npz(archive, options)
        if "xl/workbook.xml" in archive.namelist():
            return read_workbook(data, options)
    raise InputError("This archive is neither XLSX nor NumPy. Unpack it, or export the temperatures as CSV.")


def _read_picture_file(data: bytes, options: ReadOptions) -> Thermogram:
    try:
        picture = Image.open(BytesIO(data), formats=["JPEG", "PNG", "BMP"])
    except Image.DecompressionBombError as error:
        raise InputError(f"The image passes the limit of {MAX_PIXELS:,} pixels.") from error
    check_shape(picture.height, picture.width)
    tags = exif_tags(picture)
    notes: tuple[str, ...] = ()
    if isinstance(picture, JpegImagePlugin.JpegImageFile):
        if chunks := [segment for _, segment in picture.applist if segment.startswith(b"FLIR\0")]:
            from thermo_pacs.cameras.flir import read_flir

            if radiometric := read_flir(chunks, options):
                return with_capture(radiometric, tags)
        notes = ("The picture has been through lossy compression (JPEG), and holds no radiometric data that we read.",)
    upright = ImageOps.exif_transpose(picture)  # a mirrored orientation would swap the feet
    deep = upright.mode.startswith("I")  # 16-bit grey
    thermogram = read_picture(np.asarray(upright if deep or upright.mode == "L" else upright.convert("RGB")), options)
    if upright.has_transparency_data and not deep:
        hidden = np.asarray(upright.convert("RGBA").getchannel("A")) == 0
        thermogram = replace(thermogram, pixels=np.where(hidden, np.float32("nan"), thermogram.pixels))
    return with_capture(replace(thermogram, notes=notes + thermogram.notes), tags)
