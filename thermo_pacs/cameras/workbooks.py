"""An XLSX workbook as rows of cells."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from io import BytesIO
from zipfile import ZipFile

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum

from thermo_pacs.cameras.frames import choose_frame
from thermo_pacs.cameras.limits import MAX_BYTES, MAX_PIXELS
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.cameras.table_grid import Table, find_table
from thermo_pacs.cameras.table_rows import MAX_LINES, MAX_ROW_BYTES, ROW_TOO_LONG, NoMatrixError
from thermo_pacs.cameras.tables import read_table
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.thermogram import Thermogram

_MAX_PART_BYTES = 8 * 2**20  # of styles or texts
_COLUMN = re.compile(rb"""r\s*=\s*["']\$?([A-Za-z]+)""")
_ROW = re.compile(rb"""r\s*=\s*["'][$A-Za-z]*(\d+)""")
_UNPLACED_CELL = re.compile(rb"""c(?<=[<:]c)(?! r=")[\s/>]""")
_TOO_WIDE = (
    f"A sheet passes the limit of {MAX_PIXELS:,} cells or {MAX_LINES:,} rows, or has cells far from all the others. "
    "Save its matrix alone, as CSV."
)


def read_workbook(data: bytes, options: ReadOptions) -> Thermogram:
    _check_parts(data)
    book = CalamineWorkbook.from_filelike(BytesIO(data))
    tables: dict[str, Table] = {}
    for title in (each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet):
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        with suppress(NoMatrixError):
            tables[title] = find_table(
                ([c if type(c) is float else _text(c) for c in row] for row in rows), ragged=True
            )
    if not tables:
        raise NoMatrixError
    # A small block of numbers beside the image is a sheet of settings or statistics.
    largest = max(table.frames[0].size for table in tables.values())
    images = [(title, table) for title, table in tables.items() if table.frames[0].size > min(1000, largest // 10)]
    if len(images) > 1 and not options.frame:
        raise InputError(f"The workbook has {len(images)} sheets of temperatures. Choose one by number, with --frame.")
    index, notes = choose_frame(len(images), options)
    title, table = images[index]
    if len(images) > 1:
        options = options.model_copy(update={"frame": None})
    thermogram = read_table(replace(table, text=[title, *table.text]), options)
    return replace(thermogram, notes=notes + thermogram.notes)


def _text(cell: object) -> str:
    return cell.value if isinstance(cell, CellError) else str(cell)


def _check_parts(data: bytes) -> None:
    """calamine ends the process if it runs out of memory. It fills a sheet's whole box, and copies each shared text."""
    longest_text = texts = 0
    with ZipFile(BytesIO(data)) as archive:
        for part in archive.infolist():
            xml = archive.read(part)
            if b"sheetData" in xml:
                _check_sheet(xml)
                texts += xml.count(b'"s"') + xml.count(b"'s'")
            elif len(xml) > _MAX_PART_BYTES and part.filename.endswith((".xml", ".rels")):
                raise InputError("The workbook's styles or texts pass the limit of 8 MiB. Save the sheet as CSV.")
            if "sharedstrings" in part.filename.lower():
                longest_text = max(longest_text, *map(len, xml.split(b"si>")))
    if longest_text * texts > 4 * MAX_BYTES:
        raise InputError("The workbook repeats a long text too often. Save the sheet as CSV.")


def _check_sheet(xml: bytes) -> None:
    if xml.count(b"row>") > MAX_LINES:
        raise InputError(_TOO_WIDE)
    height = width = 0
    for row in xml.split(b"row>"):
        if len(row) > MAX_ROW_BYTES:
            raise InputError(ROW_TOO_LONG)
        # A row or a cell that states no place follows the one before it.
        height = max(height + 1, max(map(int, set(_ROW.findall(row))), default=0))
        last = max(map(_column_number, _COLUMN.findall(row)), default=0)
        width = max(width, last + len(_UNPLACED_CELL.findall(row)))
    if height > MAX_LINES or height * width > min(1.1 * MAX_PIXELS, max(2**21, len(xml) / 4)):
        raise InputError(_TOO_WIDE)


@lru_cache(2**14)
def _column_number(letters: bytes) -> int:
    return sum((letter & 31) * 26**place for place, letter in enumerate(letters[::-1][:8]))
