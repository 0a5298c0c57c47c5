"""Plantar thermography beside a PACS."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thermo_pacs.pipeline import analyze as analyze

__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    # Imported on first use, so that `thermo-pacs --help` loads no heavy library.
    if name == "analyze":
        from thermo_pacs.pipeline import analyze

        return analyze
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
