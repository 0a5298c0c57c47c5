"""The INAOE Plantar Thermogram Database, read from its zip file."""

import io
import re
import zipfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import openpyxl

from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Image, Mask
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.region import Region

CREDIT = (
    "Plantar Thermogram Database: Hernandez-Contreras, Peregrina-Barreto, Rangel-Magdaleno and Renero-Carrillo, "
    "2019, doi:10.21227/tm4t-9n15"
)
SOLE_FILE = re.compile(r"((?:CG|DM)\d+)_[MF]_([LR])\.csv$")
WORKBOOK_COLUMNS = ("mean_c", "lca", "lpa", "mca", "mpa", "tci")
FIRST_COLUMN = {Side.RIGHT: 6, Side.LEFT: 12}


@dataclass(frozen=True, eq=False)
class Subject:
    name: str
    age: float
    feet: dict[Side, Image]  # tightly cropped, toes up, NaN around the sole
    workbook: dict[Side, dict[str, float]]

    @property
    def diabetic(self) -> bool:
        return self.name.startswith("DM")

    def as_left(self, side: Side) -> Image:
        return self.feet[side] if side is Side.LEFT else self.feet[side][:, ::-1].copy()

    def in_a_room(self, room_c: float = 20, shape: tuple[int, int] = (240, 320)) -> tuple[Image, dict[Side, Mask]]:
        """Both soles, pixel for pixel, before an even wall; and the database's masks."""
        celsius, masks = np.full(shape, room_c, np.float32), {}
        for side, across in ((Side.RIGHT, 0.3), (Side.LEFT, 0.7)):
            rows, columns = self.feet[side].shape
            sole = Region((shape[0] - rows) // 2, int(across * shape[1]) - columns // 2, np.isfinite(self.feet[side]))
            celsius[sole.box][sole.mask] = self.feet[side][sole.mask]
            masks[side] = sole.full(shape)
        return celsius, masks


@cache
def read_subjects(path: Path) -> tuple[Subject, ...]:
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is not the zip file of the INAOE Plantar Thermogram Database.")
    feet: dict[str, dict[Side, Image]] = {}
    rows = {}
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if match := SOLE_FILE.search(name):
                matrix = np.loadtxt(io.BytesIO(archive.read(name)), np.float32, delimiter=",")
                matrix = np.where(matrix > 0, matrix, np.nan)[Region.of(matrix > 0).box]
                feet.setdefault(match[1], {})[Side.LEFT if match[2] == "L" else Side.RIGHT] = matrix
            elif name.endswith(".xlsx"):
                book = openpyxl.load_workbook(io.BytesIO(archive.read(name)), data_only=True)
                rows = {row[0]: row for sheet in book for row in sheet.values}
    if not feet or not feet.keys() <= rows.keys():
        raise InputError(f"{path} lacks INAOE's temperature matrices, or the workbook that lists their subjects.")
    return tuple(
        Subject(
            name,
            rows[name][2],
            feet[name],
            {
                side: dict(zip(WORKBOOK_COLUMNS, rows[name][first:], strict=False))
                for side, first in FIRST_COLUMN.items()
            },
        )
        for name in sorted(feet)
    )
