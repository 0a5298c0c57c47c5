"""The visible photo inside a FLIR file. It may show a face, so nothing reads it unless a site asks."""

import struct
from io import BytesIO

import numpy as np
from PIL import Image, JpegImagePlugin

from thermo_pacs.cameras.flir import RAW, RECORD_HEADER, byte_order, flir_records
from thermo_pacs.cameras.limits import check_shape, decoding
from thermo_pacs.model.arrays import Array
from thermo_pacs.model.errors import InputError

_PHOTO, _ALIGNMENT = 14, 42  # record types


def embedded_photo(data: bytes) -> Array | None:
    """RGB, cut to the thermogram's field of view and size as the camera's own settings say."""
    if not data.startswith(b"\xff\xd8\xff"):
        return None
    with decoding("The photo in the FLIR file"):
        segments = JpegImagePlugin.JpegImageFile(BytesIO(data)).applist
        chunks = [segment for _, segment in segments if segment.startswith(b"FLIR\0")]
        records = flir_records(chunks, (RAW, _PHOTO, _ALIGNMENT)) if chunks else {}
        if len(records) < 3:
            return None
        order = byte_order(records[RAW])
        columns, rows = struct.unpack_from(f"{order}2H", records[RAW], 2)
        # How many times wider the photo's field is, and where the thermogram's centre lies from its centre.
        wider, right, down = struct.unpack_from(f"{order}f2h", records[_ALIGNMENT])
        if not 0.5 < wider < 20:
            raise InputError("The FLIR file does not say how its photo lies over the thermogram.")
        photo: Image.Image = Image.open(BytesIO(records[_PHOTO][RECORD_HEADER:]), formats=["JPEG", "PNG"])
        check_shape(rows, columns)
        check_shape(photo.height, photo.width)
        if photo.format == "PNG" and photo.mode == "RGB":  # older cameras put Y, Cb and Cr into its channels
            photo = Image.merge("YCbCr", photo.split())
        half = np.array([columns, rows]) * photo.width / wider / columns / 2
        centre = np.array(photo.size) / 2 + (right, down)
        left, top, end, bottom = (round(edge) for edge in (*centre - half, *centre + half))
        check_shape(bottom - top, end - left)
        return np.asarray(photo.convert("RGB").crop((left, top, end, bottom)).resize((columns, rows)))
