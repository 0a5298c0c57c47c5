"""What `wrap` and `analyze` share: the options for reading a source, start-up and messages."""

from __future__ import annotations

import gc
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from thermo_pacs.model.errors import InputError

if TYPE_CHECKING:
    from thermo_pacs.cameras.options import ReadOptions


def _option(text: str, metavar: str) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Reading", show_default=False)


def options(
    emissivity: Annotated[
        str | None, _option("For FLIR JPEG: 0.98 by default, or 'file' for the camera's.", "E|file")
    ] = None,
    unit: Annotated[
        str | None, _option("The unit, where the file names none; 'none' for masks alone.", "C|F|K|none")
    ] = None,
    slope: Annotated[float | None, _option("Degrees for each count, where the file holds counts.", "STEP")] = None,
    intercept: Annotated[float | None, _option("The temperature of count 0.", "DEGREES")] = None,
    scale: Annotated[tuple[float, float] | None, _option("The ends of a picture's colour scale.", "COLD WARM")] = None,
    palette: Annotated[str | None, _option("A picture's palette, such as iron, rainbow or black-hot.", "NAME")] = None,
    frame: Annotated[int | None, _option("Which frame, page or sheet to read, from 1.", "N")] = None,
) -> None:
    """Those of every command that reads a source."""


def read_options(context: typer.Context) -> ReadOptions:
    """From the command's parameters of the same names."""
    from pydantic import ValidationError

    from thermo_pacs.cameras.options import ReadOptions

    given = {name: value for name in ReadOptions.model_fields if (value := context.params[name]) not in (None, ())}
    try:
        return ReadOptions(**given)
    except ValidationError as error:
        first = error.errors()[0]
        flag = f"--{first['loc'][0]}: " if first["loc"] else ""
        raise InputError(f"{flag}{first['msg'].removeprefix('Value error, ')}.") from None


@contextmanager
def importing() -> Iterator[None]:
    """Around the imports of a short command, which are most of its time."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and no matrix of ours is large
    # Imports leave no garbage worth a search, now or when the process ends.
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def quieten_libraries() -> None:
    """Their warnings about flaws that we tolerate would bury our own messages, and may quote a patient's name."""
    import logging

    warnings.simplefilter("ignore")
    logging.getLogger().addHandler(logging.NullHandler())


def tell(message: str) -> None:
    print("".join(c if c.isprintable() else "?" for c in message), file=sys.stderr)


def tell_skipped(others: list[Path]) -> None:
    if others:
        more = f" and {len(others) - 3} more" if len(others) > 3 else ""
        tell(f"Skipped, as of no known format: {', '.join(path.name for path in others[:3])}{more}.")
