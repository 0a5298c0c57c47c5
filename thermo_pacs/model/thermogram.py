"""One thermal frame, whatever file it came in."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Image


class Calibration(StrEnum):
    MEASURED = "measured"
    ESTIMATED = "estimated"  # read off a palette between two stated ends
    NONE = "none"


@dataclass(frozen=True, eq=False)
class Thermogram:
    """`pixels` are °C, or without calibration any values that rise with heat. NaN is a pixel with no reading."""

    pixels: Image
    calibration: Calibration
    laterality: Side | None = None  # set only where the source claims to show one foot
    taken: datetime | None = None
    camera: str | None = None
    notes: tuple[str, ...] = ()  # whole sentences for the report, such as the emissivity used
