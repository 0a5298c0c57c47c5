"""Peers and data that a test needs. A missing one skips the test, with the reason."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def program(name):
    # The system's folders come first: pynetdicom installs a `storescu` of its own beside Python.
    found = shutil.which(name, path=os.pathsep.join(["/usr/bin", "/usr/sbin", os.environ["PATH"]]))
    return found or pytest.skip(f"{name} is not installed")


def data(name=""):
    folder = os.environ.get("THERMO_PACS_DATA") or pytest.skip("THERMO_PACS_DATA is not set")
    path = Path(folder, name).resolve()
    return path if path.exists() else pytest.skip(f"{name} is not in THERMO_PACS_DATA")


def peer(name):
    path = ROOT / ".peers" / name
    return path if path.exists() else pytest.skip(f".peers/{name} is missing: run the scripts in tests/peers")
