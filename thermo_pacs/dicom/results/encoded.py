"""Data sets that hold their elements encoded, so that what recurs is encoded once.

The results of one exam have some 3,500 elements, of which 500 differ. Building and writing them as
pydicom's or highdicom's objects takes longer than both networks. The tests hold these bytes to pydicom's own.
"""

import struct
from functools import cache, lru_cache

from pydicom import DataElement, Dataset, uid
from pydicom.datadict import dictionary_VR
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element
from pydicom.tag import ItemTag, Tag
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32

from thermo_pacs.model.codes import Code

UTF_8 = "ISO_IR 192"
_ITEM_TAG = struct.pack("<HH", ItemTag.group, ItemTag.element)
# A data set or an item of a sequence: its elements by tag, in explicit VR little endian and UTF-8.
Item = dict[int, bytes]
# A list is a sequence and a tuple several values. Bytes are taken as they are, and None is left out.
Value = str | float | tuple[float | str, ...] | list[Item] | bytes | memoryview | None


def item(**values: Value) -> Item:
    return dict(_element(keyword, value) for keyword, value in values.items() if value is not None)


def item_of(dataset: Dataset) -> Item:
    return {int(element.tag): _encode(element) for element in dataset}


@cache
def concept(code: Code) -> Item:
    return item(CodeValue=code.value, CodingSchemeDesignator=code.scheme, CodeMeaning=code.meaning)


def file(sop_class_uid: str, sop_instance_uid: str, content: Item) -> bytes:
    meta = item(
        FileMetaInformationVersion=b"\0\1",
        MediaStorageSOPClassUID=sop_class_uid,
        MediaStorageSOPInstanceUID=sop_instance_uid,
        TransferSyntaxUID=uid.ExplicitVRLittleEndian,
        ImplementationClassUID=uid.PYDICOM_IMPLEMENTATION_UID,
    )
    meta |= item(FileMetaInformationGroupLength=len(_join(meta)))
    identity = item(SpecificCharacterSet=UTF_8, SOPClassUID=sop_class_uid, SOPInstanceUID=sop_instance_uid)
    return _join(meta | identity | content, bytes(128) + b"DICM")


def _element(keyword: str, value: Value) -> tuple[int, bytes]:
    if isinstance(value, str):
        return _framed(keyword, value.encode())
    if isinstance(value, list):
        return _framed(keyword, b"".join(map(_in_sequence, value)))
    return _framed(keyword, value) if isinstance(value, bytes | memoryview) else _by_pydicom(keyword, value)


@lru_cache(256)
def _by_pydicom(keyword: str, value: Value) -> tuple[int, bytes]:
    element = DataElement(keyword, dictionary_VR(keyword), list(value) if isinstance(value, tuple) else value)
    return int(element.tag), _encode(element)


def _encode(element: DataElement) -> bytes:
    buffer = DicomBytesIO()
    buffer.is_little_endian, buffer.is_implicit_VR = True, False
    write_data_element(buffer, element, UTF_8)
    return buffer.getvalue()


def _framed(keyword: str, value: bytes | memoryview) -> tuple[int, bytes]:
    tag, start, length, pad = _layout(keyword)
    padding = pad * (len(value) % 2)
    return tag, b"".join((start, length.pack(len(value) + len(padding)), value, padding))


@cache
def _layout(keyword: str) -> tuple[int, bytes, struct.Struct, bytes]:
    """An element's tag, its bytes up to its length, the form of that length, and what pads its value (PS3.5, 7.1.2)."""
    tag, vr = Tag(keyword), dictionary_VR(keyword)[:2]  # Pixel Data is "OB or OW", and no result has over 8 bits
    start = struct.pack("<HH2s", tag.group, tag.element, vr.encode())
    length = struct.Struct("<2xI" if vr in EXPLICIT_VR_LENGTH_32 else "<H")
    return int(tag), start, length, b"\0" if vr in ("UI", "OB") else b" "


def _in_sequence(content: Item) -> bytes:
    body = _join(content)
    return _ITEM_TAG + struct.pack("<I", len(body)) + body


def _join(content: Item, start: bytes = b"") -> bytes:
    return b"".join([start, *map(content.__getitem__, sorted(content))])
