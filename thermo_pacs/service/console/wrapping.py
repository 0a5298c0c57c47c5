"""An uploaded camera file as a DICOM thermogram. `wrap_upload` runs in a worker process."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from io import BytesIO
from pathlib import PurePath
from typing import Any

from pydantic import AwareDatetime, Field, NaiveDatetime, ValidationError

from thermo_pacs.cameras.clock import clock_fault, in_future
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.dicom.wrap import Order, wrap
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.exam import Patient
from thermo_pacs.model.findings import Frozen

DATED_BY_UPLOAD = "The file holds no time of capture, so the exam is dated by its upload."
_LABELS = {"barefoot": "Minutes barefoot", "room": "Room temperature, in °C", "taken": "Taken at", "side": "Lone foot"}


class Conditions(Frozen):
    """What the nurse says about the picture."""

    barefoot: int | None = Field(default=None, ge=0, le=240)
    room: float | None = Field(default=None, ge=5, le=45)
    taken: NaiveDatetime | None = None
    side: Side | None = None
    saved: AwareDatetime | None = None  # the file's time on the nurse's device, as the browser tells it
    reading: ReadOptions = ReadOptions()

    @classmethod
    def of(cls, form: Mapping[str, str], usual: ReadOptions) -> "Conditions":
        given = {key: value for key, value in form.items() if value.strip()}
        reading: dict[str, Any] = {key: given[key] for key in ReadOptions.model_fields if key in given}
        if "cold" in given or "warm" in given:
            reading["scale"] = (given.get("cold"), given.get("warm"))
        try:
            own = {key: given[key] for key in (*_LABELS, "saved") if key in given}
            return cls.model_validate(own | {"reading": usual.model_dump() | reading})
        except ValidationError as error:
            first = error.errors()[0]
            field = next((str(key) for key in first["loc"] if key != "reading"), "reading the file")
            problem = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
            raise InputError(f"{_LABELS.get(field, field.capitalize())}: {problem}.") from None

    def notes(self) -> list[str]:
        barefoot = f"The patient had been barefoot for {self.barefoot} minute{'s' * (self.barefoot != 1)}."
        room = f"The room was at {self.room or 0:g} °C."
        return [note for note, value in ((barefoot, self.barefoot), (room, self.room)) if value is not None]


@dataclass(frozen=True)
class Wrapped:
    source: bytes
    pixels_hash: str
    made: datetime  # when the picture was made, as far as anything tells


def wrap_upload(
    content: bytes, file_name: str, patient: Patient, order: Order, conditions: Conditions, timezone: tzinfo | None
) -> Wrapped:
    from thermo_pacs.cameras.files import read_camera_bytes
    from thermo_pacs.dicom.read_file import looks_like_dicom

    if looks_like_dicom(content):
        raise InputError("This is a DICOM file, which names a patient of its own. Send it from the camera or the PACS.")
    shot = read_camera_bytes(content, PurePath(file_name).stem, conditions.reading)
    if conditions.side and shot.laterality not in (None, conditions.side):
        raise InputError(f"The file's name says that this is the {shot.laterality} foot, but the form does not.")
    stated = conditions.taken or shot.taken
    taken = stated or datetime.now(timezone).replace(microsecond=0)
    if not taken.tzinfo:
        taken = taken.replace(tzinfo=timezone) if timezone else taken.astimezone()
    if conditions.taken and in_future(taken):
        raise InputError("Taken at: this time lies in the future.")
    if stated and not conditions.taken and (fault := clock_fault(taken)):
        raise InputError(f"{fault}. Give the real time under “Taken at”.")
    notes = (*conditions.notes(), *([] if stated else [DATED_BY_UPLOAD]), *shot.notes)
    shot = replace(shot, taken=taken, notes=notes, laterality=conditions.side or shot.laterality)
    wrap(shot, patient, order).save_as(file := BytesIO(), enforce_file_format=True)
    made = conditions.saved.astimezone(timezone) if conditions.saved and not stated else taken
    return Wrapped(file.getvalue(), hashlib.sha256(shot.pixels.tobytes()).hexdigest(), made)
