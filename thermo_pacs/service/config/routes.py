"""Which images are analysed, how, and for whom. A pattern knows `*` and `?`, and is never run as code."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.model.findings import Limits
from thermo_pacs.service.config.values import OneOrMore, Section, beside_config

if TYPE_CHECKING:
    from pydicom import Dataset


def _bundle(name: str, info: ValidationInfo) -> str | Path:
    folder = beside_config(Path(name), info)
    return folder if folder.is_dir() or Path(name).name != name else name


Bundles = Annotated[OneOrMore[Annotated[str | Path, AfterValidator(_bundle)]], Field(min_length=1)]
Patterns = Annotated[OneOrMore[str], Field(min_length=1)]


def _fits(value: object, patterns: tuple[str, ...] | None) -> bool:
    text = str("" if value is None else value).strip().casefold()
    return patterns is None or any(fnmatchcase(text, pattern.casefold().replace("[", "[[]")) for pattern in patterns)


class Route(Section):
    name: str = Field(default="", description="Shown in `jobs`; by default its number.")
    calling_ae: Patterns | None = Field(default=None, description="Patterns for the sender's AE title.")
    called_ae: Patterns | None = Field(default=None, description="Patterns for the AE title that it called.")
    attributes: dict[str, Patterns] = Field(
        default={}, description="Patterns for top-level DICOM attributes, by keyword."
    )
    thermal_camera: bool = Field(
        default=False, description="Every image that matches is a thermogram. It needs a condition."
    )
    mirrored: bool = Field(default=False, description="The camera swaps left and right.")
    photo: bool = Field(default=False, description="A bundle may see the visible photo, which may show a face.")
    reading: ReadOptions = Field(default=ReadOptions(), description="How to read the pixels.")
    bundles: Bundles | None = Field(default=None, description="In place of the top level's.")
    thresholds: Limits | None = Field(default=None, description="Each that is given replaces the top level's.")
    destinations: OneOrMore[str] | None = Field(default=None, description="Their names; by default all.")

    @field_validator("attributes")
    @classmethod
    def _are_keywords(cls, attributes: dict[str, Patterns]) -> dict[str, Patterns]:
        from pydicom.datadict import keyword_dict

        if unknown := attributes.keys() - keyword_dict.keys():
            raise ValueError(f"{', '.join(sorted(unknown))} is no DICOM keyword (such as StationName)")
        return attributes

    @property
    def _conditions(self) -> dict[str, tuple[str, ...]]:
        given = {"calling_ae": self.calling_ae, "called_ae": self.called_ae, **self.attributes}
        return {key: each for key, each in given.items() if each and all(pattern.strip("*") for pattern in each)}

    @model_validator(mode="after")
    def _names_its_camera(self) -> Self:
        if self.thermal_camera and not self._conditions:
            raise ValueError("thermal_camera needs calling_ae, called_ae or attributes, or any image would count")
        return self

    def covers(self, other: "Route") -> bool:
        """Whether its patterns plainly take all that the other's take."""
        theirs = other._conditions
        return all(
            key in theirs and all(_fits(pattern, ours) for pattern in theirs[key])
            for key, ours in self._conditions.items()
        )

    def matches(self, dataset: "Dataset", calling_ae: str, called_ae: str) -> bool:
        return (
            _fits(calling_ae, self.calling_ae)
            and _fits(called_ae, self.called_ae)
            and all(
                any(_fits(value, patterns) for value in _values(dataset, keyword))
                for keyword, patterns in self.attributes.items()
            )
        )


def _values(dataset: "Dataset", keyword: str) -> list[object]:
    return list(dataset[keyword].value) if keyword in dataset and dataset[keyword].VM > 1 else [dataset.get(keyword)]
