"""A table of temperatures as a thermogram, and CSV or TSV text as such a table."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from io import StringIO

import charset_normalizer

from thermo_pacs.cameras.frames import choose_frame
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.cameras.table_grid import Table, find_table
from thermo_pacs.cameras.table_header import units_in
from thermo_pacs.cameras.table_rows import MAX_ROW_BYTES, ROW_TOO_LONG
from thermo_pacs.cameras.units import calibrate
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.thermogram import Thermogram

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "latin_1"]
_COMMENT = re.compile(r" *(//|%|#(?!N/A|[A-Z/0]+[!?]))")  # but not a spreadsheet's #VALUE!


def read_text_table(data: bytes, options: ReadOptions) -> Thermogram:
    text = str(charset_normalizer.from_bytes(data, threshold=float("inf"), cp_isolation=_ENCODINGS).best())
    if "\0" in text.rstrip("\0"):
        raise InputError("The file is of no format that can be read: DICOM, JPEG, PNG, BMP, TIFF, CSV, XLSX or NumPy.")
    return read_table(find_table(_split(text.rstrip("\0\x1a"))), options)


def read_table(table: Table, options: ReadOptions) -> Thermogram:
    if len(table.frames) > 1 and not options.frame and table.unclear_break:
        raise InputError(
            f"The numbers break off before line {table.unclear_break}, so the file may hold {len(table.frames)} "
            "images. Choose one with --frame, or remove what divides them."
        )
    index, notes = choose_frame(len(table.frames), options)
    thermogram = calibrate(table.frames[index], options, *units_in(table.text))
    return replace(thermogram, notes=notes + thermogram.notes)


def _split(text: str) -> Iterator[list[str]]:
    separator = _separator(text)
    for line in StringIO(text, newline=None):
        if len(line) > MAX_ROW_BYTES:
            raise InputError(ROW_TOO_LONG)
        if _COMMENT.match(line):
            yield [f"#{line}"]
        elif separator is None:
            yield line.replace('"', " ").split()
        elif '"' in line:  # line by line, so that a stray quote in a title swallows nothing
            yield next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        else:
            yield line.rstrip("\n").split(separator)


def _separator(text: str) -> str | None:
    """Judged by the line with the most digits near the middle, since a header may use another. None is white space."""
    middle = len(text) // 2
    lines = text[max(0, middle - 200_000) : middle + 200_000].splitlines()
    line = max(lines, key=lambda line: sum(map(line.count, "0123456789")), default="").strip(" ")
    separator = max("\t;|", key=line.count)
    if separator in line.strip("\t;|"):
        return separator
    return None if len(re.findall(r'\d"? +"?-?\d', line)) > line.count(",") / 2 else ","
