"""Plantar thermography beside a PACS."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from thermo_pacs.pipeline import analyze as analyze

__version__ = "0.1.0"

# onnxruntime reports its use to its makers unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def __getattr__(name: str) -> object:
    # Imported on first use, so that `thermo-pacs --help` loads no heavy library.
    if name == "analyze":
        from thermo_pacs.pipeline import analyze

        return analyze
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
