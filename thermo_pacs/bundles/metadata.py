"""The part of a bundle's `metadata.json` that says what it takes and gives."""

from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from thermo_pacs.bundles.channels import SCORE, Channel

Extent = Annotated[int, Field(ge=1, le=2048)]
LEAST_EXTENT = 8
PROFILE_SHAPE = (16, 1)


class Form(StrEnum):
    """How a network wants its input, where that is not as the shipped ones do."""

    RANGE = "range"  # masked soles, scaled to the pair's range
    EQUALISED = "equalised"  # denoised, with a flat histogram; the only form that a segmenter may ask for
    UNMASKED = "unmasked"  # equalised, with what lies around each sole
    ABSOLUTE = "absolute"  # masked soles on a fixed scale of °C
    OUTLINE = "outline"  # the masks alone
    NO_OUTLINE = "no-outline"  # equalised, each sole stretched to a rectangle
    PROFILE = "profile"  # the features of each sole's arch profile


class Input(BaseModel):
    num_channels: int
    spatial_shape: tuple[Extent, Extent]


class Output(BaseModel):
    num_channels: int
    channel_def: dict[int, str]


class DataFormat(BaseModel):
    inputs: dict[Literal["image"], Input] = Field(min_length=1)
    outputs: dict[Literal["pred"], Output] = Field(min_length=1)


class Usage(BaseModel):
    kind: Literal["segmenter", "classifier"]
    onnx_sha256: str
    title: str
    close_ups: bool = False  # a segmenter that was also trained on upright close-ups of one foot or face
    threshold: float | None = Field(None, ge=0, le=1)
    input: Form | None = None
    photo: bool = False  # a segmenter that takes red, green and blue after the heat


class Metadata(BaseModel):
    version: str = Field(pattern=r"^[\w.+-]{1,32}$")
    data_source: str = ""
    network_data_format: DataFormat
    thermo_pacs: Usage

    @property
    def input(self) -> Input:
        return self.network_data_format.inputs["image"]

    @property
    def output(self) -> Output:
        return self.network_data_format.outputs["pred"]

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        usage, kind = self.thermo_pacs, self.thermo_pacs.kind
        inputs, needed = (1 + 3 * usage.photo, [Channel.RIGHT, Channel.LEFT]) if kind == "segmenter" else (2, [SCORE])
        if usage.photo and (kind == "classifier" or usage.close_ups):
            raise ValueError("only a segmenter without close_ups can take the photo")
        if kind == "segmenter" and usage.input not in (None, Form.EQUALISED):
            raise ValueError(f"a segmenter cannot take the input '{usage.input}'")
        if usage.input is Form.PROFILE and self.input.spatial_shape != PROFILE_SHAPE:
            raise ValueError(f"the spatial_shape of a profile is {list(PROFILE_SHAPE)}")
        if usage.input is not Form.PROFILE and min(self.input.spatial_shape) < LEAST_EXTENT:
            raise ValueError(f"the input's spatial_shape is less than {LEAST_EXTENT} pixels a side")
        if self.input.num_channels != inputs:
            raise ValueError(f"a {kind} takes {inputs} channel(s), not {self.input.num_channels}")
        if absent := [str(name) for name in needed if name not in self.output.channel_def.values()]:
            raise ValueError(f"the output's channel_def does not name {' or '.join(map(repr, absent))}")
        if not set(self.output.channel_def) <= set(range(self.output.num_channels)):
            raise ValueError("the output's channel_def numbers a channel beyond num_channels")
        return self
