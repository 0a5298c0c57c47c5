"""A user's CSV file of names, as spreadsheets save it."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

import charset_normalizer

from thermo_pacs.cameras.limits import file_bytes
from thermo_pacs.model.errors import InputError

MOST_ROWS = 100_000


def read_rows(path: Path, required: Sequence[str]) -> dict[int, dict[str, str]]:
    """The rows below the header by line number, with lower-case column names. An empty cell is left out."""
    try:
        text = str(charset_normalizer.from_bytes(file_bytes(path), cp_isolation=["utf_8", "utf_16", "cp1252"]).best())
        for separator in ",;\t":
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
            lines = ([cell.strip() for cell in line] for line in reader)
            titles = ([cell.casefold() for cell in line] for line in lines)
            if header := next((line for line in titles if set(required) <= set(line)), None):
                break
        else:
            raise InputError(f"It has no header row with the columns {', '.join(required)}. Is it saved as CSV?")
        if twice := sorted({name for name in header if name and header.count(name) > 1}):
            raise InputError(f"It has more than one column named {some(twice)}.")
        rows: dict[int, dict[str, str]] = {}
        for line in filter(any, lines):
            row = rows[reader.line_num] = {name: cell for name, cell in zip(header, line, strict=False) if cell}
            if empty := [name for name in required if name not in row]:
                raise InputError(f"Line {reader.line_num} has no {empty[0]}.")
            if any(line[len(header) :]):
                raise InputError(f"Line {reader.line_num} has more cells than the header.")
            if len(rows) > MOST_ROWS:
                raise InputError(f"It has more rows than the limit of {MOST_ROWS:,}.")
        if not rows:
            raise InputError("It has no rows below its header.")
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error
    return rows


def spellings(names: Iterable[str]) -> dict[str, str]:
    """Each name as it is first spelled, since "Control" and "control" are one."""
    first: dict[str, str] = {}
    return {name: first.setdefault(name.casefold(), name) for name in names}


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
