"""A scene written as cameras, spreadsheets and other people's DICOM libraries write it."""

import struct
import zipfile
from functools import cache
from io import BytesIO

import cv2
import numpy as np
import openpyxl
from PIL import ExifTags, Image
from pydicom import Dataset, FileMetaDataset, uid

from thermo_pacs.phantom.clinic import phantom

IN_UNIT = {"C": lambda c: c, "F": lambda c: c * 1.8 + 32, "K": lambda c: c + 273.15}


@cache
def scene(shape=(60, 80), seed=0):
    return phantom(seed, shape).celsius.astype(np.float64).round(2)


def item(**attributes):
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def mapping(unit="Cel", first=0, last=65535, **attributes):
    code = item(CodeValue=unit, CodingSchemeDesignator="UCUM", CodeMeaning="unit")
    found = item(MeasurementUnitsCodeSequence=[code], **{f"RealWorldValue{k}": v for k, v in attributes.items()})
    found.add_new("RealWorldValueFirstValueMapped", "SS" if first < 0 else "US", first)
    found.add_new("RealWorldValueLastValueMapped", "SS" if first < 0 else "US", last)
    return found


def image(stored, **attributes):
    """A Secondary Capture without its type 2 attributes."""
    colour = stored.ndim == 3 and stored.shape[2] == 3
    dataset = item(
        SOPClassUID=uid.SecondaryCaptureImageStorage,
        SOPInstanceUID=uid.generate_uid(),
        SeriesInstanceUID=uid.generate_uid(),
        StudyInstanceUID=uid.generate_uid(),
        Modality="TG",
        SamplesPerPixel=3 if colour else 1,
        PhotometricInterpretation="RGB" if colour else "MONOCHROME2",
        BitsAllocated=8 * stored.itemsize,
    )
    dataset.Rows, dataset.Columns = stored.shape[:2] if colour else stored.shape[-2:]
    if colour:
        dataset.PlanarConfiguration = 0
    elif stored.ndim == 3:
        dataset.NumberOfFrames = len(stored)
    if stored.dtype.kind == "f":
        setattr(dataset, "FloatPixelData" if stored.itemsize == 4 else "DoubleFloatPixelData", stored.tobytes())
    else:
        dataset.BitsStored, dataset.HighBit = dataset.BitsAllocated, dataset.BitsAllocated - 1
        dataset.PixelRepresentation = int(stored.dtype.kind == "i")
        dataset.PixelData = stored.tobytes()
    dataset.update(item(**attributes))
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return dataset


def calibrated(celsius, **attributes):
    attributes.setdefault("RealWorldValueMappingSequence", [mapping(Slope=0.01, Intercept=0.0)])
    return image(np.rint(celsius * 100).astype("<u2"), **attributes)


def encoded(dataset):
    file = BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def table(values, separator=",", decimal=".", digits=3):
    return "".join(separator.join(f"{v:.{digits}f}".replace(".", decimal) for v in row) + "\n" for row in values)


def workbook_of(rows):
    """Around the XML of a sheet's rows."""
    openpyxl.Workbook().save(plain := BytesIO())
    with (
        zipfile.ZipFile(plain) as source,
        zipfile.ZipFile(file := BytesIO(), "w", zipfile.ZIP_DEFLATED, True, 1) as book,
    ):
        for name in source.namelist():
            book.writestr(name, source.read(name).replace(b"<sheetData>", b"<sheetData>" + rows))
    return file.getvalue()


def exif(taken=None, **tags):
    found = Image.Exif()
    found.update({ExifTags.Base[name]: value for name, value in tags.items()})
    found.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "SECRET-PLACE"
    if taken:
        found.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    return found


def flir_jpeg(celsius, taken="2026:03:04 10:20:30", order="<", png=False, emissivity=0.98, more=None):
    """Skin of emissivity 0.98 in a room of 20 °C, seen with no air between; `emissivity` is the camera's setting."""
    r1, r2, b, offset = 14000.0, 0.012, 1400.0, -3000
    body, room = (r1 / (r2 * (np.exp(b / (c + 273.15)) - 1)) - offset for c in (celsius, 20))
    raw = np.rint(0.98 * body + 0.02 * room).astype(np.uint16)
    pixels = cv2.imencode(".png", raw.byteswap())[1].tobytes() if png else raw.astype(f"{order}u2").tobytes()
    camera = bytearray(struct.pack(f"{order}H", 2).ljust(1024, b"\0"))
    struct.pack_into(f"{order}6f4xf", camera, 32, emissivity, 0, 293.15, 293.15, 293.15, 1, 0.5)
    struct.pack_into(f"{order}3f", camera, 88, r1, b, 1)
    struct.pack_into(f"{order}if", camera, 776, offset, r2)
    records = {
        32: bytes(camera),
        14: b"SECRET-PHOTO",
        1: struct.pack(f"{order}3H26x", 2, raw.shape[1], raw.shape[0]) + pixels,
        **(more or {}),
    }
    container, start = b"FFF\0" + struct.pack(f"{order}16x3I32x", 100, 64, len(records)), 64 + 32 * len(records)
    for kind, record in records.items():
        container += struct.pack(f"{order}H10x2I12x", kind, start, len(record))
        start += len(record)
    container += b"".join(records.values())
    chunks = [container[at : at + 65000] for at in range(0, len(container), 65000)]
    file = BytesIO()
    Image.new("L", (16, 16)).save(file, "JPEG", exif=exif(taken, Make="FLIR Systems AB", Model="FLIR Phantom"))
    segments = b"".join(
        struct.pack(">2H5s3B", 0xFFE1, len(chunk) + 10, b"FLIR", 1, number, len(chunks) - 1) + chunk
        for number, chunk in enumerate(chunks)
    )
    return file.getvalue()[:2] + segments + file.getvalue()[2:]


def painted(celsius, palette, scale=(20, 34), bar=True):
    """A camera's screen: the scene in a palette of 256 colours, with text, a cross-hair and a scale bar."""
    palette = np.asarray(palette).round().astype(np.uint8)
    rgb = palette[np.rint((celsius - scale[0]) / (scale[1] - scale[0]) * 255).clip(0, 255).astype(int)]
    rows, columns = celsius.shape
    if bar:
        top, bottom, left = rows // 6, rows * 5 // 6, columns - 18
        rgb[top - 1 : bottom + 1, left - 1 : left + 11] = 128
        rgb[top:bottom, left : left + 10] = palette[np.linspace(255, 0, bottom - top).round().astype(int), None]
    cv2.putText(rgb, "Max 33.1", (5, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255))
    cv2.drawMarker(rgb, (columns // 3, rows // 2), (255, 255, 255), cv2.MARKER_CROSS, 16)
    return rgb
