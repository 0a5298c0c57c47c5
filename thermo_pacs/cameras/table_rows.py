"""Rows of cells as numbers, blanks and words."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from math import isfinite
from unicodedata import normalize

import numpy as np

from thermo_pacs.cameras.limits import MAX_PIXELS, MAX_SIDE
from thermo_pacs.model.arrays import Array
from thermo_pacs.model.errors import InputError

Cells = Sequence[str | float]

# A row is one array. NaN is a cell that says "no reading"; these two mark the other cells without a number.
BLANK, _TEXT = -np.inf, np.inf
_NO_READING = re.compile(r"[+-]?(nan|inf(inity)?)|#?n/?a|#[a-z/0]+[!?]|null|none|-+|[<>]\s*-?[\d.,]+", re.IGNORECASE)
_WITH_UNIT = re.compile(r"(-?\d[\d.]*)\s*(°?\s?[CFK])")
_MAX_WORDS = 100_000
MAX_LINES, MAX_ROW_BYTES = 2**17, 2**20
ROW_TOO_LONG = "A row of the table is longer than the limit of 1 MiB."


class NoMatrixError(InputError):
    def __init__(self) -> None:
        super().__init__("The file holds no matrix of temperatures, with a row of numbers for each row of pixels.")


@dataclass(frozen=True, eq=False)
class Row:
    line: int
    cells: Array
    words: dict[int, str]  # by column
    numbers: int  # cells with a number or with "no reading"

    @property
    def label(self) -> str:
        return " ".join(self.words.values())

    def as_text(self) -> str:
        """With a 0 for a number just before a word, which tells "20.0, °C" from "Unit, °C"."""
        return " ".join(f"0 {w}" if n and np.isfinite(self.cells[n - 1]) else w for n, w in self.words.items())


def parse_rows(lines: Iterable[Cells]) -> tuple[list[Row], set[str]]:
    """The rows that are not empty, and the units that follow numbers."""
    rows: list[Row] = []
    units: set[str] = set()
    value_of = lru_cache(2**16)(partial(_value, units))  # a frame has few distinct readings, and parsing one is slow
    total = wordy = 0
    for line, cells in enumerate(lines, 1):
        total += len(cells)
        if total > 1.1 * MAX_PIXELS or len(cells) > 2 * MAX_SIDE or line > MAX_LINES:
            raise InputError(
                f"The table passes the limit of {MAX_PIXELS:,} cells, {MAX_SIDE:,} columns or {MAX_LINES:,} lines."
            )
        row = _parse_row(line, cells, value_of)
        wordy += len(row.words)
        if wordy > _MAX_WORDS:
            raise NoMatrixError
        if row.numbers or row.words:
            rows.append(row)
    return rows, units


def _parse_row(line: int, cells: Cells, value_of: Callable[[str | float], float]) -> Row:
    values = np.fromiter(map(value_of, cells), np.float64, len(cells))
    words = {column: str(cells[column]).strip() for column in np.flatnonzero(values == _TEXT).tolist()}
    return Row(line, values, words, len(values) - int(np.count_nonzero(np.isinf(values))))


def _value(units: set[str], cell: str | float) -> float:
    try:
        value = float(cell.replace(",", ".") if isinstance(cell, str) else cell)
    except ValueError:
        return _odd_cell(str(cell), units)
    return value if isfinite(value) else np.nan


def _odd_cell(cell: str, units: set[str]) -> float:
    cell = normalize("NFKC", cell.replace("º", "°")).strip().lstrip("'").replace("−", "-").replace(",", ".")
    if not cell:
        return BLANK
    if _NO_READING.fullmatch(cell):
        return np.nan
    suffixed = _WITH_UNIT.fullmatch(cell)
    try:
        value = float(suffixed[1] if suffixed else cell)
    except ValueError:
        return _TEXT
    if suffixed:
        units.add(suffixed[2])
    return value
