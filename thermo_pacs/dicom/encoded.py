"""Sequence items that are encoded once and then reused, with a few values replaced.

A report holds some 300 content items of a dozen kinds. Building and encoding each anew costs ten times this.
"""

import struct
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from pydicom import DataElement, Dataset
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element
from pydicom.tag import Tag
from pydicom.valuerep import EXPLICIT_VR_LENGTH_32

from thermo_pacs.dicom.filing import UTF_8


@dataclass(frozen=True)
class Item:
    """An item's elements in explicit VR little endian and UTF-8, by tag."""

    elements: dict[int, bytes]

    @classmethod
    def of(cls, dataset: Dataset) -> "Item":
        return cls({int(element.tag): _encode(element) for element in dataset})

    def with_text(self, keyword: str, text: str) -> "Item":
        value = text.encode()
        padding = b"\0" if _element(keyword)[1] == "UI" else b" "
        return self.with_bytes(keyword, value + padding * (len(value) % 2))

    def with_items(self, keyword: str, items: Iterable["Item"]) -> "Item":
        return self.with_bytes(keyword, _join(items))

    def with_bytes(self, keyword: str, value: bytes) -> "Item":
        tag, vr = _element(keyword)
        layout = "<HH2s2xI" if vr in EXPLICIT_VR_LENGTH_32 else "<HH2sH"
        header = struct.pack(layout, tag >> 16, tag & 0xFFFF, vr.encode(), len(value))
        return Item(self.elements | {tag: header + value})


def sequence(keyword: str, items: Iterable[Item]) -> RawDataElement:
    """An element that pydicom writes as it is, and parses only if asked for its value."""
    value = _join(items)
    return RawDataElement(Tag(keyword), "SQ", len(value), value, 0, is_implicit_VR=False, is_little_endian=True)


@cache
def _element(keyword: str) -> tuple[int, str]:
    return int(Tag(keyword)), dictionary_VR(keyword)


def _encode(element: DataElement) -> bytes:
    buffer = DicomBytesIO()
    buffer.is_little_endian, buffer.is_implicit_VR = True, False
    write_data_element(buffer, element, UTF_8)
    return buffer.getvalue()


def _join(items: Iterable[Item]) -> bytes:
    bodies = (b"".join(item.elements[tag] for tag in sorted(item.elements)) for item in items)
    return b"".join(struct.pack("<HHI", 0xFFFE, 0xE000, len(body)) + body for body in bodies)
