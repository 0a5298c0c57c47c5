"""Any input file as a data set."""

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


def files_in(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files in a folder and below it that may be thermograms, and the others. Hidden ones are in neither."""
    found: dict[bool, list[Path]] = {True: [], False: []}
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts):
            found[_may_be_thermogram(path)].append(path)
    return found[True], found[False]


def _may_be_thermogram(path: Path) -> bool:
    if path.suffix.lower() in {".dcm", *SUFFIXES}:
        return True
    try:
        with path.open("rb") as file:
            return looks_like_dicom(file.read(132)) and path.name.upper() != "DICOMDIR"
    except OSError:
        return True  # reading it will say why
