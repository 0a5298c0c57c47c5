"""What a user can say about a source that the source does not say itself."""

from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from thermo_pacs.model.findings import Frozen

SKIN_EMISSIVITY = 0.98


class Unit(StrEnum):
    CELSIUS = "C"
    FAHRENHEIT = "F"
    KELVIN = "K"
    NONE = "none"  # the values are not temperatures


class ReadOptions(Frozen):
    """How to read a source. Each setting applies only to the formats that need it."""

    emissivity: Annotated[float, Field(gt=0, le=1)] | Literal["file"] = Field(
        default=SKIN_EMISSIVITY, description="For FLIR radiometric JPEG; 'file' keeps the camera's setting."
    )
    unit: Unit | None = Field(default=None, description="The unit of values whose file names none.")
    slope: PositiveFloat | None = Field(default=None, description="Degrees for each count, where a file holds counts.")
    intercept: float = Field(default=0, description="The temperature of count 0, in the same unit.")
    scale: tuple[float, float] | None = Field(
        default=None, description="The cold and the warm end of a picture's colour scale, in °C or the given unit."
    )
    palette: str | None = Field(default=None, description="A picture's palette, where it cannot be recognised.")
    frame: PositiveInt | None = Field(default=None, description="Which frame, page or sheet to read, counted from 1.")

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.scale and self.scale[0] >= self.scale[1]:
            raise ValueError("the scale's cold end must come first, and lie below its warm end")
        if self.intercept and not self.slope:
            raise ValueError("an intercept needs a slope")
        return self


DEFAULTS = ReadOptions()
