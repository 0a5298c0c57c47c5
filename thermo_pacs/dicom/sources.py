"""Any input file as a data set."""

from pathlib import Path

from pydicom import Dataset
from pydicom.misc import is_dicom

from thermo_pacs.cameras.files import read_camera_file
from thermo_pacs.cameras.options import DEFAULTS, ReadOptions
from thermo_pacs.dicom.read import read_file
from thermo_pacs.dicom.wrap import wrap
from thermo_pacs.model.exam import Patient


def load(path: str | Path, options: ReadOptions = DEFAULTS) -> Dataset:
    """A DICOM file as it is, or a camera file wrapped for an unnamed patient."""
    if Path(path).is_file() and is_dicom(path):
        return read_file(path)
    return wrap(read_camera_file(path, options), Patient(id=""))
