"""The part of a bundle's `metadata.json` that says what it takes and gives."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from thermo_pacs.bundles.channels import SCORE, Channel

Extent = Annotated[int, Field(ge=8, le=2048)]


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


class Metadata(BaseModel):
    version: str = Field(pattern=r"^[\w.+-]{1,32}$")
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
        kind = self.thermo_pacs.kind
        inputs, needed = (1, [Channel.RIGHT, Channel.LEFT]) if kind == "segmenter" else (2, [SCORE])
        if self.input.num_channels != inputs:
            raise ValueError(f"a {kind} takes {inputs} channel(s), not {self.input.num_channels}")
        if absent := [str(name) for name in needed if name not in self.output.channel_def.values()]:
            raise ValueError(f"the output's channel_def does not name {' or '.join(map(repr, absent))}")
        if not set(self.output.channel_def) <= set(range(self.output.num_channels)):
            raise ValueError("the output's channel_def numbers a channel beyond num_channels")
        return self
