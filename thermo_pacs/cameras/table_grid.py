"""Finds the matrix among a table's titles, index rows, labels and totals."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from unicodedata import normalize

import numpy as np

from thermo_pacs.cameras.limits import MAX_PIXELS, MAX_SIDE, check_shape
from thermo_pacs.model.arrays import Array
from thermo_pacs.model.errors import InputError

# A row is one array. NaN is a cell that says "no reading"; these two mark the other cells without a number.
_BLANK, _TEXT = -np.inf, np.inf
_NO_READING = re.compile(r"[+-]?(nan|inf(inity)?)|#?n/?a|#[a-z/0]+[!?]|null|none|-+|[<>]\s*-?[\d.,]+", re.IGNORECASE)
_WITH_UNIT = re.compile(r"(-?\d[\d.]*)\s*(°?\s?[CFK])")
_FRAME_LABEL = re.compile(r"(frame|image|bild)\W*\d+\W*", re.IGNORECASE)
_TOTAL_LABEL = re.compile(r"(mean|average|avg|min|max|median|sum|total|sd|std)", re.IGNORECASE)
_MAX_WORDS = 100_000
_MAX_LINES = 2**17


class NoMatrixError(InputError):
    def __init__(self) -> None:
        super().__init__("The file holds no matrix of temperatures, with a row of numbers for each row of pixels.")


@dataclass(frozen=True)
class Table:
    frames: list[Array]
    text: list[str]  # all that is not a number
    unclear_break: int | None  # the line of a second block of numbers that no frame label explains


@dataclass(frozen=True, eq=False)
class _Row:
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


def find_table(lines: Iterable[Sequence[str]], ragged: bool = False) -> Table:
    """With `ragged`, a row may end at its last value, as in a workbook."""
    rows, units = _parse(lines)
    widths = Counter[int]()
    for row in rows:
        widths[row.numbers] += row.numbers
    width = max(widths, key=widths.__getitem__, default=0)
    if width < 2:
        raise NoMatrixError
    # Where the background is left blank, a row with few numbers is a tip of a toe and not a line of the header.
    dense = widths[width] > 0.8 * widths.total()
    start = next(row.line for row in rows if 2 * row.numbers > width) if dense else 0
    body = [row for row in rows if 2 * row.numbers > width or (not row.words and row.line > start)]
    blocks, unclear_break = _blocks(rows, body)
    frames = [frame for block in blocks if (frame := _matrix(block, ragged, dense)) is not None]
    if not frames:
        raise NoMatrixError
    frames = [frame for frame in frames if len(frame) > 2] or frames
    text = [row.as_text() for row in rows if row.words]
    return Table(frames, text + [f"[{unit[-1]}]" if unit.isascii() else unit for unit in units], unclear_break)


def _parse(lines: Iterable[Sequence[str]]) -> tuple[list[_Row], set[str]]:
    rows: list[_Row] = []
    units: set[str] = set()
    total = wordy = 0
    for line, cells in enumerate(lines, 1):
        total += len(cells)
        if total > 1.1 * MAX_PIXELS or len(cells) > 2 * MAX_SIDE or line > _MAX_LINES:
            raise InputError(
                f"The table passes the limit of {MAX_PIXELS:,} cells, {MAX_SIDE:,} columns or {_MAX_LINES:,} lines."
            )
        row = _parse_row(line, cells, units)
        wordy += len(row.words)
        if wordy > _MAX_WORDS:
            raise NoMatrixError
        if row.numbers or row.words:
            rows.append(row)
    return rows, units


def _parse_row(line: int, cells: Sequence[str], units: set[str]) -> _Row:
    values, words = [], {}
    for column, cell in enumerate(cells):
        try:
            value = float(cell.replace(",", "."))
            values.append(value if value - value == 0 else np.nan)
        except ValueError:
            values.append(value := _odd_cell(cell, units))
            if value == _TEXT:
                words[column] = cell.strip()
    array = np.array(values, np.float64)
    return _Row(line, array, words, len(array) - int(np.isinf(array).sum()))


def _odd_cell(cell: str, units: set[str]) -> float:
    cell = normalize("NFKC", cell.replace("º", "°")).strip().lstrip("'").replace("−", "-").replace(",", ".")
    if not cell:
        return _BLANK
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


def _blocks(rows: list[_Row], body: list[_Row]) -> tuple[list[list[_Row]], int | None]:
    """Runs of rows of numbers, divided by frame labels, by text, or by blank lines where the image repeats."""
    inside = {row.line for row in body}
    blocks: list[list[_Row]] = []
    unclear = None
    divided = labelled = False
    for row in rows:
        labelled |= bool(_FRAME_LABEL.fullmatch(row.label))
        if row.line not in inside:
            divided |= not row.label.startswith("#")
            continue
        if not blocks or labelled or divided:
            if blocks and not labelled:
                unclear = unclear or row.line
            blocks.append([])
        blocks[-1].append(row)
        divided = labelled = False
    if len(blocks) == 1 and len(repeats := _repeats(blocks[0])) > 1:
        return repeats, repeats[1][0].line
    return blocks, unclear


def _repeats(block: list[_Row]) -> list[list[_Row]]:
    starts = [0, *(n for n, (above, row) in enumerate(pairwise(block), 1) if row.line > above.line + 1), len(block)]
    parts = [block[start:end] for start, end in pairwise(starts)]
    if len(parts) < 2 or len({len(part) for part in parts}) > 1 or len(parts[0]) < 30:
        return [block]
    first, second = (np.nan_to_num([row.cells[-1:0:-1].clip(0, 1e6).sum() for row in part]) for part in parts[:2])
    return parts if np.abs(first - second - np.mean(first - second)).mean() < 0.25 * first.std() else [block]


def _matrix(block: list[_Row], ragged: bool, dense: bool) -> Array | None:
    block = _without_labelled_ends(block)
    while dense and block and not np.isfinite(block[0].cells).any():  # dashes or "n/a" under a header
        block = block[1:]
    if len(block) < 2:
        return None
    longest = max(len(row.cells) for row in block)
    check_shape(len(block), max(1, longest - 2))  # less a label and a trailing separator
    matrix = np.full((len(block), longest), _BLANK)
    for values, row in zip(matrix, block, strict=True):
        values[: len(row.cells)] = row.cells
    while len(matrix) > 2 and _is_index(matrix[0], matrix[1]):
        matrix, block = matrix[1:], block[1:]
    filled = np.flatnonzero((~np.isinf(matrix)).any(axis=0))
    left, right = int(filled[0]), int(filled[-1]) + 1
    while right - left > 2 and _is_index(matrix[:, left], matrix[:, left + 1]):
        left += 1
    right -= right - left > 2 and _is_index(matrix[:, right - 1], matrix[:, right - 2])
    _check_rows(block, left, right, ragged, dense)
    matrix = matrix[:, left:right]
    if matrix.shape[1] < 2 or (matrix.shape[1] <= 4 and len(matrix) > 50):  # a list, such as x, y, temperature
        return None
    return np.where(np.isinf(matrix), np.nan, matrix)


def _without_labelled_ends(block: list[_Row]) -> list[_Row]:
    """Drops a row of column numbers or of totals, which a label sets apart from the others."""
    all_labelled = 2 * sum(bool(row.words) for row in block) > len(block)

    def apart(row: _Row) -> bool:
        if _TOTAL_LABEL.match(row.label):
            return True
        return list(row.words) == [0] and not all_labelled and not re.search(r"\d", row.label)

    kept = [n for n, row in enumerate(block) if not apart(row)]
    return block[kept[0] : kept[-1] + 1] if kept else []


def _is_index(cells: Array, neighbour: Array) -> bool:
    """Even steps, which no sensor gives, beside a row or column that lacks them."""
    return _even_steps(cells) and not (_counts(neighbour) if _counts(cells) else _even_steps(neighbour))


def _steps(cells: Array) -> Array:
    known = cells[np.isfinite(cells)]
    return np.diff(known[1:] if len(known) > 3 else known)  # the corner cell may hold anything


def _even_steps(cells: Array) -> bool:
    steps = _steps(cells)
    if len(steps) < 8:  # so few could be chance
        return _counts(cells) and cells[np.isfinite(cells)][0] in (0, 1)
    return bool(steps[0] != 0 and np.ptp(steps) < 1e-6)


def _counts(cells: Array) -> bool:
    steps = _steps(cells)
    return bool(len(steps) and (np.abs(steps) == 1).all())


def _check_rows(block: list[_Row], left: int, right: int, ragged: bool, dense: bool) -> None:
    for row in block:
        for column, word in row.words.items():
            if left <= column < right:
                raise InputError(f"Line {row.line}, column {column + 1} holds {word[:20]!r}, which is not a number.")
    ends = [min(right, int(np.flatnonzero(~np.isinf(row.cells))[-1]) + 1) for row in block]
    usual = Counter(ends).most_common(1)[0][0] if dense else right
    for row, end in zip(block, ends, strict=True):
        # A value too many or too few shifts the rest of its row.
        if end > usual or (len(row.cells) < usual and not ragged):
            raise InputError(f"Line {row.line} has {end - left} values, where the other lines have {usual - left}.")
