"""Finds the matrix among a table's titles, index rows, labels and totals."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from thermo_pacs.cameras.limits import check_shape
from thermo_pacs.cameras.table_rows import BLANK, Cells, NoMatrixError, Row, parse_rows
from thermo_pacs.model.arrays import Array
from thermo_pacs.model.errors import InputError

_FRAME_LABEL = re.compile(r"(frame|image|bild)\W*\d+\W*", re.IGNORECASE)
_TOTAL_LABEL = re.compile(r"(mean|average|avg|min|max|median|sum|total|sd|std)", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    frames: list[Array]
    text: list[str]  # all that is not a number
    unclear_break: int | None  # the line of a second block of numbers that no frame label explains


def find_table(lines: Iterable[Cells], ragged: bool = False) -> Table:
    """With `ragged`, a row may end at its last value, as in a workbook."""
    rows, units = parse_rows(lines)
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


def _blocks(rows: list[Row], body: list[Row]) -> tuple[list[list[Row]], int | None]:
    """Runs of rows of numbers, divided by frame labels, by text, or by blank lines where the image repeats."""
    inside = {row.line for row in body}
    blocks: list[list[Row]] = []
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


def _repeats(block: list[Row]) -> list[list[Row]]:
    starts = [0, *(n for n, (above, row) in enumerate(pairwise(block), 1) if row.line > above.line + 1), len(block)]
    parts = [block[start:end] for start, end in pairwise(starts)]
    if len(parts) < 2 or len({len(part) for part in parts}) > 1 or len(parts[0]) < 30:
        return [block]
    first, second = (np.nan_to_num([row.cells[-1:0:-1].clip(0, 1e6).sum() for row in part]) for part in parts[:2])
    return parts if np.abs(first - second - np.mean(first - second)).mean() < 0.25 * first.std() else [block]


def _matrix(block: list[Row], ragged: bool, dense: bool) -> Array | None:
    block = _without_labelled_ends(block)
    while dense and block and not np.isfinite(block[0].cells).any():  # dashes or "n/a" under a header
        block = block[1:]
    if len(block) < 2:
        return None
    longest = max(len(row.cells) for row in block)
    check_shape(len(block), max(1, longest - 2))  # less a label and a trailing separator
    matrix = np.full((len(block), longest), BLANK)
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


def _without_labelled_ends(block: list[Row]) -> list[Row]:
    """Drops a row of column numbers or of totals, which a label sets apart from the others."""
    all_labelled = 2 * sum(bool(row.words) for row in block) > len(block)

    def apart(row: Row) -> bool:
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


def _check_rows(block: list[Row], left: int, right: int, ragged: bool, dense: bool) -> None:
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
