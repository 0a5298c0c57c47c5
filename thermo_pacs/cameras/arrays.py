"""Radiometric TIFF and NumPy arrays."""

import re
from dataclasses import replace
from io import BytesIO
from zipfile import ZipFile

import cv2
import numpy as np
import tifffile

from thermo_pacs.cameras.exif import with_capture
from thermo_pacs.cameras.frames import choose_frame
from thermo_pacs.cameras.limits import MAX_FRAMES, check_bytes, check_shape
from thermo_pacs.cameras.options import ReadOptions, Unit
from thermo_pacs.cameras.pictures import read_picture
from thermo_pacs.cameras.table_header import units_in
from thermo_pacs.cameras.units import calibrate
from thermo_pacs.model.arrays import Array
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.thermogram import Thermogram

# FLIR's radiometric drone cameras count 0.04 K in the high-gain mode that skin needs.
_LINEAR_CAMERAS = re.compile(r"(duo|vue) pro r\b", re.IGNORECASE)
_HIGH_GAIN = 0.04


def read_npy(data: bytes, options: ReadOptions) -> Thermogram:
    stream = BytesIO(data)
    first_version = np.lib.format.read_magic(stream) == (1, 0)
    header = np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
    shape, fortran, dtype = header(stream)
    if dtype.kind not in "uif":
        raise InputError("The array does not hold plain numbers.")
    # A view of the file's own bytes: a header cannot claim memory that the file does not fill.
    array = np.frombuffer(data, dtype, offset=stream.tell()).reshape(shape, order="F" if fortran else "C").squeeze()
    if array.ndim not in (2, 3):
        raise InputError(f"The array has the shape {shape}, where rows × columns is needed.")
    colour = array.ndim == 3 and array.shape[2] in (3, 4)
    if colour and array.dtype != np.uint8:
        raise InputError(f"The array has the shape {shape}. Save one channel, as rows × columns.")
    frames = array if array.ndim == 3 and not colour else array[None]
    if not colour and len(frames) > min(frames.shape[1:]) and len(frames) > frames.shape[2]:
        raise InputError(f"It is unclear which axis of the shape {shape} counts frames. Save one, as rows × columns.")
    check_shape(frames.shape[1], frames.shape[2], len(frames))
    index, notes = choose_frame(len(frames), options)
    return _read_plane(frames[index], options, notes)


def read_npz(archive: ZipFile, options: ReadOptions) -> Thermogram:
    names = archive.namelist()
    if len(names) > 1 and not options.frame:
        raise InputError(f"The file holds {len(names)} arrays. Choose one by its number, with --frame.")
    index, _ = choose_frame(len(names), options)
    with archive.open(names[index]) as member:
        data = member.read(archive.getinfo(names[index]).file_size)
    return read_npy(data, options if len(names) == 1 else options.model_copy(update={"frame": None}))


def read_tiff(data: bytes, options: ReadOptions) -> Thermogram:
    with tifffile.TiffFile(BytesIO(data)) as tiff:
        pages = [page.aspage() for _, page in zip(range(MAX_FRAMES + 1), tiff.pages, strict=False)]
        # Some cameras put a colour preview or the photo before the temperatures.
        first = next((n for n, page in enumerate(pages, 1) if page.samplesperpixel == 1 and page.bitspersample > 8), 1)
        index, notes = choose_frame(len(pages), options, first)
        page = pages[index]
        check_shape(page.imagelength, page.imagewidth, len(pages))
        check_bytes(max(page.nbytes, page.tilewidth * page.tilelength * 8), "Once inflated, the image")
        tags = {tag.name: tag.value for tag in (*pages[0].tags.values(), *page.tags.values())}
    tags |= tags.get("ExifTag", {})
    xmp = str(tags.get("XMP", ""))
    tags.setdefault("Model", _xmp_value(xmp, "cameraModel"))
    # tifffile would need a further 80 MB of codecs for LZW, which OpenCV already has.
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    decoded, planes = cv2.imdecodemulti(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED, range=(index, index + 1))
    if not decoded:
        raise InputError("The TIFF's pixels are damaged, or compressed in a way that cannot be read.")
    plane: Array = planes[0]
    if plane.ndim == 3:
        if plane.dtype != np.uint8:
            raise InputError("The TIFF has several channels of more than 8 bits. Export the temperatures alone.")
        plane = plane[..., 2::-1]
    elif "GDAL_NODATA" in tags and plane.dtype != np.uint8:
        plane = np.where(plane == float(tags["GDAL_NODATA"]), np.nan, plane)
    gain = float(_xmp_value(xmp, "TlinearGain") or 0) or (_HIGH_GAIN * bool(_LINEAR_CAMERAS.search(tags["Model"])))
    if gain and page.dtype == np.uint16 and not options.slope and options.unit is not Unit.NONE:
        options = options.model_copy(update={"slope": gain, "intercept": 0, "unit": Unit.KELVIN})
    stated, hint = units_in([page.description]) if plane.dtype.kind == "f" else (None, None)
    return with_capture(_read_plane(plane, options, notes, stated, hint), tags)


def _xmp_value(xmp: str, name: str) -> str:
    found = re.search(rf""":{name}(?:>|=\\?["'])([\w .]+)""", xmp)
    return found[1] if found else ""


def _read_plane(
    plane: Array, options: ReadOptions, notes: tuple[str, ...], stated: Unit | None = None, hint: Unit | None = None
) -> Thermogram:
    if plane.dtype == np.uint8 or (plane.dtype == np.uint16 and options.scale):
        thermogram = read_picture(plane if plane.ndim == 2 else plane[..., :3], options)
    else:
        thermogram = calibrate(plane, options, stated, hint)
    return replace(thermogram, notes=notes + thermogram.notes)
