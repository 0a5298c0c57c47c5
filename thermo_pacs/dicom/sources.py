"""Any input file as a data set."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pydicom import Dataset

from thermo_pacs.cameras.clock import clock_fault
from thermo_pacs.cameras.files import SUFFIXES, read_camera_bytes
from thermo_pacs.cameras.limits import file_bytes
from thermo_pacs.cameras.options import DEFAULTS, ReadOptions
from thermo_pacs.dicom.read_file import looks_like_dicom, read_bytes
from thermo_pacs.dicom.wrap import wrap
from thermo_pacs.model.exam import Patient


def load(path: str | Path, options: ReadOptions = DEFAULTS) -> Dataset:
    """A DICOM file as it is, or a camera file wrapped for an unnamed patient."""
    data = file_bytes(path)
    if looks_like_dicom(data) or Path(path).suffix.lower() == ".dcm":
        return read_bytes(data)
    thermogram = read_camera_bytes(data, Path(path).stem, options)
    if thermogram.taken and (fault := clock_fault(thermogram.taken)):
        thermogram = replace(thermogram, taken=None, notes=(*thermogram.notes, f"{fault}, so the exam has no date."))
    return wrap(thermogram, Patient(id=""))


def find_files(inputs: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """The named files and what may be a thermogram below the named folders, each once; and the other files there."""
    found: dict[bool, dict[Path, Path]] = {True: {}, False: {}}
    for named in inputs:
        if not named.is_dir():
            found[True].setdefault(named.absolute(), named)
        for path in sorted(named.rglob("*")):
            if path.is_file() and not any(part.startswith((".", "~$")) for part in path.relative_to(named).parts):
                found[_may_be_thermogram(path)].setdefault(path.absolute(), path)
    return list(found[True].values()), list(found[False].values())


def _may_be_thermogram(path: Path) -> bool:
    if path.suffix.lower() in {".dcm", *SUFFIXES}:
        return True
    try:
        with path.open("rb") as file:
            return looks_like_dicom(file.read(132)) and path.name.upper() != "DICOMDIR"
    except OSError:
        return True  # reading it will say why
