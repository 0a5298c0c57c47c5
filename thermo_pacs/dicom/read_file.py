"""A DICOM file as a data set, within the limits."""

import zlib
from io import BytesIO
from pathlib import Path

from pydicom import Dataset, FileDataset, FileMetaDataset, dcmread, uid
from pydicom.filereader import read_dataset, read_preamble

from thermo_pacs.cameras.limits import MAX_BYTES, check_bytes, decoding, file_bytes
from thermo_pacs.dicom.limits import MAX_ELEMENTS, TOO_DEEP, TOO_MANY, check_header
from thermo_pacs.model.errors import InputError


class _Metered(BytesIO):
    """pydicom builds an object for each eight bytes of a header, so a small file could fill the memory."""

    reads = 0

    def read(self, size: int | None = -1, /) -> bytes:
        self.reads += 1
        if self.reads > 3 * MAX_ELEMENTS:
            raise InputError(TOO_MANY)
        return super().read(size)


def looks_like_dicom(head: bytes) -> bool:
    """By a file's first 132 bytes. Old archives leave out the preamble."""
    return head[128:132] == b"DICM" or (head[:2] in (b"\2\0", b"\x08\0") and head[3:4] == b"\0")


def read_file(path: str | Path) -> Dataset:
    return read_bytes(file_bytes(path))


def read_bytes(data: bytes) -> Dataset:
    check_bytes(len(data))
    if not looks_like_dicom(data):
        raise InputError("The file is not DICOM.")
    with decoding("The DICOM file"):
        try:
            dataset = _parse(_Metered(data))
        except RecursionError as error:
            raise InputError(TOO_DEEP) from error
        except OSError as error:  # how pydicom passes on a failed read within a sequence
            raise error.__context__ if isinstance(error.__context__, InputError) else error from None
    check_header(dataset)
    return dataset


def _parse(stream: _Metered) -> Dataset:
    preamble = read_preamble(stream, force=True)
    meta = FileMetaDataset(read_dataset(stream, False, True, stop_when=lambda tag, *_: tag >> 16 != 2))
    if meta.get("TransferSyntaxUID") != uid.DeflatedExplicitVRLittleEndian:
        stream.seek(0)
        dataset = dcmread(stream, force=True)
    else:  # pydicom would inflate without a bound
        inflated = _Metered(_inflate(stream))
        dataset = FileDataset(inflated, read_dataset(inflated, False, True), preamble, meta, False, True)
        dataset.set_original_encoding(False, True, dataset._character_set)
    dataset.buffer = None  # or the file would be held twice
    return dataset


def _inflate(stream: _Metered) -> bytes:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    inflated = inflater.decompress(stream.getbuffer()[stream.tell() :], MAX_BYTES + 1)
    check_bytes(len(inflated), "Once inflated, the file")
    return inflated
