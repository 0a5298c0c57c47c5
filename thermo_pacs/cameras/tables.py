"""CSV, TSV and XLSX files as rows of cells."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from zipfile import ZipFile

import charset_normalizer

from thermo_pacs.cameras.frames import choose_frame
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.cameras.table_grid import NoMatrixError, Table, find_table
from thermo_pacs.cameras.table_header import units_in
from thermo_pacs.cameras.units import calibrate
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.thermogram import Thermogram

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "latin_1"]
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_COMMENT = re.compile(r" *(//|%|#(?!N/A|[A-Z/0]+[!?]))")  # but not a spreadsheet's #VALUE!
_MAX_ROW_BYTES = 2**20
_MAX_PART_BYTES = 8 * 2**20  # of a workbook's styles or strings
_ROW_TOO_LONG = "A row of the table is longer than the limit of 1 MiB."


def read_text_table(data: bytes, options: ReadOptions) -> Thermogram:
    text = str(charset_normalizer.from_bytes(data, threshold=float("inf"), cp_isolation=_ENCODINGS).best())
    if "\0" in text.rstrip("\0"):
        raise InputError("The file is of no format that can be read: DICOM, JPEG, PNG, BMP, TIFF, CSV, XLSX or NumPy.")
    return _thermogram(find_table(_split(text.rstrip("\0\x1a"))), options)


def read_workbook(data: bytes, options: ReadOptions) -> Thermogram:
    import openpyxl  # a tenth of a second that other formats need not pay

    _check_parts(data)
    tables: dict[str, Table] = {}
    failure = NoMatrixError()
    for sheet in openpyxl.load_workbook(BytesIO(data), read_only=True, data_only=True, keep_links=False).worksheets:
        sheet.reset_dimensions()  # exporters often state them wrongly
        rows = (["" if cell is None else str(cell) for cell in row] for row in sheet.iter_rows(values_only=True))
        try:
            tables[sheet.title] = find_table(rows, ragged=True)
        except NoMatrixError as error:
            failure = error
    if not tables:
        raise failure
    # A small block of numbers beside the image is a sheet of settings or statistics.
    largest = max(table.frames[0].size for table in tables.values())
    images = [(title, table) for title, table in tables.items() if table.frames[0].size > min(1000, largest // 10)]
    if len(images) > 1 and not options.frame:
        raise InputError(f"The workbook has {len(images)} sheets of temperatures. Choose one by number, with --frame.")
    index, notes = choose_frame(len(images), options)
    title, table = images[index]
    if len(images) > 1:
        options = options.model_copy(update={"frame": None})
    thermogram = _thermogram(replace(table, text=[title, *table.text]), options)
    return replace(thermogram, notes=notes + thermogram.notes)


def _check_parts(data: bytes) -> None:
    """openpyxl holds a whole row, and the whole of any other part, as objects of many times their size."""
    with ZipFile(BytesIO(data)) as archive:
        for part in archive.infolist():
            if part.file_size <= _MAX_PART_BYTES or not part.filename.endswith((".xml", ".rels")):
                continue
            if "/worksheets/" not in part.filename:
                raise InputError("The workbook's styles or texts pass the limit of 8 MiB. Save the sheet as CSV.")
            with archive.open(part) as sheet:
                while len(chunk := sheet.read(_MAX_ROW_BYTES)) == _MAX_ROW_BYTES:
                    if b"row>" not in chunk:
                        raise InputError(_ROW_TOO_LONG)


def _thermogram(table: Table, options: ReadOptions) -> Thermogram:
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
    for found in _LINE.finditer(text):
        if len(line := found[1]) > _MAX_ROW_BYTES:
            raise InputError(_ROW_TOO_LONG)
        if _COMMENT.match(line):
            yield [f"#{line}"]
        elif separator is None:
            yield line.replace('"', " ").split()
        elif '"' in line:  # line by line, so that a stray quote in a title swallows nothing
            yield next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        else:
            yield line.split(separator)


def _separator(text: str) -> str | None:
    """Judged by the line with the most digits near the middle, since a header may use another. None is white space."""
    middle = len(text) // 2
    lines = text[max(0, middle - 200_000) : middle + 200_000].splitlines()
    line = max(lines, key=lambda line: sum(map(line.count, "0123456789")), default="").strip(" ")
    separator = max("\t;|", key=line.count)
    if separator in line.strip("\t;|"):
        return separator
    return None if len(re.findall(r'\d"? +"?-?\d', line)) > line.count(",") / 2 else ","
