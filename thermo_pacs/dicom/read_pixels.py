"""The stored values of one frame, decoded within the size that the header declares."""

import struct
from io import BytesIO
from itertools import pairwise

import numpy as np
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import get_frame
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.utils import as_pixel_options, get_expected_length

from thermo_pacs.dicom import lossless_jpeg
from thermo_pacs.dicom.limits import frame_count
from thermo_pacs.model.arrays import Array, Mask
from thermo_pacs.model.errors import InputError

_PIXEL_DATA = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_JPEG_FRAME_MARKERS = {0xC0, 0xC1, 0xC2, 0xC3, 0xF7}
_LOSSY = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
_MAYBE_LOSSY = (uid.JPEGLSNearLossless, uid.JPEG2000)


def transfer_syntax(dataset: Dataset) -> uid.UID:
    stated = getattr(dataset, "file_meta", Dataset()).get("TransferSyntaxUID")
    big_endian = dataset.original_encoding[1] is False
    return uid.UID(stated or (uid.ExplicitVRBigEndian if big_endian else uid.ExplicitVRLittleEndian))


def lossy_compression(dataset: Dataset) -> str | None:
    """What the pixels have been through, now or earlier, if it lost anything."""
    syntax, stated = transfer_syntax(dataset), dataset.get("LossyImageCompression")
    if syntax in _LOSSY or (syntax in _MAYBE_LOSSY and stated != "00"):
        return syntax.name
    return str(dataset.get("LossyImageCompressionMethod") or "method not stated")[:64] if stated == "01" else None


def stored_values(dataset: Dataset, index: int) -> Array:
    """Rows × columns, or rows × columns × RGB."""
    if not any(dataset.get(keyword) for keyword in _PIXEL_DATA):
        raise InputError("The instance holds no pixel data. It may have been cut short.")
    syntax = transfer_syntax(dataset)
    if not syntax.is_transfer_syntax or (syntax == uid.JPEGExtended12Bit and dataset.BitsStored > 8):
        raise InputError(f"Pixels in {syntax.name} cannot be read. Send the image uncompressed or lossless.")
    if dataset.SamplesPerPixel not in (1, 3) or dataset.BitsAllocated not in (8, 16, 32, 64):
        raise InputError("The pixels are neither grey nor colour of 8 to 64 bits.")
    if dataset.get("HighBit", 0) >= dataset.get("BitsStored", 1):
        raise InputError("The pixels lie in the upper bits of their words, which the standard no longer allows.")
    if not syntax.is_compressed:
        _check_length(dataset)
    else:
        frame = get_frame(dataset.PixelData, index, number_of_frames=frame_count(dataset))
        if syntax == uid.RLELossless:
            return _from_planes(dataset, _run_length_planes(dataset, frame))
        if _declared_shape(frame, syntax) != (dataset.Rows, dataset.Columns, dataset.SamplesPerPixel):
            raise InputError("The compressed frame is not of the size that the header gives.")
        if syntax in (uid.JPEGLossless, uid.JPEGLosslessSV1):
            planes = np.moveaxis(lossless_jpeg.decode(frame), 2, 0)
            return _from_planes(dataset, planes.astype(f"<u{dataset.BitsAllocated // 8}"))
    values, _ = get_decoder(syntax).as_array(dataset, index=index)
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if syntax in uid.JPEGLSTransferSyntaxes and values.dtype.kind == "i":
        # pydicom takes the sign from the stream's precision, which DCMTK sets to the whole word.
        unused = 8 * values.itemsize - dataset.BitsStored
        return np.asarray(values << unused >> unused)
    return values


def _check_length(dataset: Dataset) -> None:
    # With too few columns in the header, every row would start somewhere else.
    length = max(len(dataset.get(keyword) or b"") for keyword in _PIXEL_DATA)
    if length - get_expected_length(dataset) >= max(2, min(dataset.Rows, dataset.Columns) * dataset.BitsAllocated // 8):
        raise InputError("The instance holds more pixels than its rows, columns and frames account for.")


def _declared_shape(frame: bytes, syntax: uid.UID) -> tuple[int, ...]:
    # A decoder allocates what the stream declares, whatever the data set says.
    if syntax in uid.JPEG2000TransferSyntaxes:
        with Image.open(BytesIO(frame), formats=["JPEG2000"]) as picture:
            return picture.height, picture.width, len(picture.getbands())
    headers = (content for marker, content, _ in lossless_jpeg.segments(frame) if marker in _JPEG_FRAME_MARKERS)
    return struct.unpack_from(">x2HB", next(headers, b""))


def _run_length_planes(dataset: Dataset, frame: bytes) -> Array:
    # RLE segments are PackBits. Pillow stops at the frame's size, where pydicom inflates whatever it is given.
    count, *starts = struct.unpack_from("<16I", frame)
    size, width = dataset.Rows * dataset.Columns, dataset.BitsAllocated // 8
    if count != dataset.SamplesPerPixel * width:
        raise InputError("The compressed frame does not have the samples that the header gives.")
    parts = [
        np.asarray(Image.frombytes("L", (size, 1), frame[start:end], "packbits", "L"))
        for start, end in pairwise([*starts[:count], len(frame)])
    ]
    return np.reshape(parts, (-1, width, size))[:, ::-1].transpose(0, 2, 1)


def _from_planes(dataset: Dataset, planes: Array) -> Array:
    """Leaves signs, unused bits and colour spaces to pydicom."""
    layout = as_pixel_options(dataset, number_of_frames=1, planar_configuration=1, pixel_keyword="PixelData")
    layout.pop("extended_offsets", None)
    return get_decoder(uid.ExplicitVRLittleEndian).as_array(planes.tobytes(), **layout)[0]


def as_stored(value: float, stored: Array) -> float:
    """A header's value in the pixels' own type: writers and implicit VR mix up US and SS."""
    if stored.dtype.kind == "i" and stored.dtype.itemsize <= 2 and value > 32767:
        return value - 65536
    return value + 65536 if stored.dtype.kind == "u" and value < 0 else value


def padding(dataset: Dataset, stored: Array) -> Mask:
    for kind in ("", "Float", "DoubleFloat"):
        if (value := dataset.get(f"{kind}PixelPaddingValue")) is not None:
            limit = dataset.get(f"{kind}PixelPaddingRangeLimit")
            low, high = sorted(as_stored(end, stored) for end in (value, value if limit is None else limit))
            return (stored >= low) & (stored <= high)
    return np.zeros(stored.shape, bool)
