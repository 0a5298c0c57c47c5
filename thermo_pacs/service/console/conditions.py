"""What the nurse says about an uploaded picture."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import AwareDatetime, Field, NaiveDatetime, ValidationError

from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.findings import Frozen

_LABELS = {"barefoot": "Minutes barefoot", "room": "Room temperature, in °C", "taken": "Taken at", "side": "Lone foot"}


class Conditions(Frozen):
    barefoot: int | None = Field(default=None, ge=0, le=240)
    room: float | None = Field(default=None, ge=5, le=45)
    taken: NaiveDatetime | None = None
    side: Side | None = None
    saved: AwareDatetime | None = None  # the file's time on the nurse's device, as the browser tells it
    reading: ReadOptions = ReadOptions()
    filled: tuple[str, ...] = ()  # the labels of the fields that were filled in

    @classmethod
    def of(cls, form: Mapping[str, str], usual: ReadOptions) -> Self:
        given = {key: value for key, value in form.items() if value.strip()}
        own = {key: given[key] for key in _LABELS if key in given}
        reading: dict[str, Any] = {key: given[key] for key in ReadOptions.model_fields if key in given}
        if "cold" in given or "warm" in given:
            reading["scale"] = (given.get("cold"), given.get("warm"))
        rest = {"saved": given.get("saved"), "filled": [*map(_label, own | reading)]}
        try:
            return cls.model_validate(own | rest | {"reading": usual.model_dump() | reading})
        except ValidationError as error:
            first = error.errors()[0]
            field = next((str(key) for key in first["loc"] if key != "reading"), "reading the file")
            problem = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
            raise InputError(f"{_label(field)}: {problem}.") from None

    def notes(self) -> list[str]:
        barefoot = f"The patient had been barefoot for {self.barefoot} minute{'s' * (self.barefoot != 1)}."
        room = f"The room was at {self.room or 0:g} °C."
        return [note for note, value in ((barefoot, self.barefoot), (room, self.room)) if value is not None]


def _label(field: str) -> str:
    return _LABELS.get(field, field.capitalize())
