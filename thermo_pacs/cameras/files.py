"""A camera file as a thermogram."""

from pathlib import Path

import numpy as np
from PIL import Image

from thermo_pacs.cameras.limits import check_bytes
from thermo_pacs.cameras.options import DEFAULTS, ReadOptions
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.thermogram import Calibration, Thermogram


def read_camera_file(path: str | Path, options: ReadOptions = DEFAULTS) -> Thermogram:
    path = Path(path)
    try:
        check_bytes(path.stat().st_size)
        if path.suffix.lower() == ".csv":
            celsius = np.loadtxt(path, delimiter=",", dtype=np.float32, ndmin=2)
            return Thermogram(np.where(celsius == 0, np.float32("nan"), celsius), Calibration.MEASURED)
        with Image.open(path) as picture:
            return Thermogram(np.asarray(picture.convert("L"), np.float32), Calibration.NONE)
    except (OSError, ValueError) as error:
        raise InputError("The file is neither a matrix of °C values nor a grey picture.") from error
