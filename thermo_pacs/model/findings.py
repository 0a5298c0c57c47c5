"""What was measured in one thermogram: the content of `findings.json`. What was not measured is None."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from thermo_pacs.model.anatomy import Angiosome, Place, Side, Site
from thermo_pacs.model.change import Change


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Limits(Frozen):
    """The left-right differences above which the flag is raised."""

    focal_c: PositiveFloat = Field(
        default=2.2, description="The difference at a site, an angiosome or a hot spot, in °C."
    )
    sole_c: PositiveFloat = Field(default=1.35, description="The difference of the soles' means, in °C.")


class RegionHeat(Frozen):
    mean_c: float | None = None
    corrected_c: float | None = None  # forehead reference minus the mean


class Foot(RegionHeat):
    min_c: float | None = None
    max_c: float | None = None
    sd_c: float | None = None
    tci: float | None = None
    tci_grade: int | None = None
    angiosomes: dict[Angiosome, RegionHeat] = Field(default_factory=lambda: dict.fromkeys(Angiosome, RegionHeat()))
    sites: dict[Site, RegionHeat] = Field(default_factory=lambda: dict.fromkeys(Site, RegionHeat()))
    arch_profile: dict[str, float] | None = None


class HotSpot(Frozen):
    """A connected patch that is warmer than the same place on the other foot."""

    side: Side
    region: Angiosome
    site: Site | None  # the site that it touches, if any
    peak_c: float  # how much warmer; always positive
    along: float  # its centre on the standard sole, as in `Sole`
    across: float


class Asymmetry(Frozen):
    """Differences are left minus right."""

    flag: bool | None = None
    focal: bool | None = None
    whole_sole: bool | None = None
    max_c: float | None = None  # the size of the largest difference at a site, an angiosome or a hot spot
    max_at: Place | None = None
    max_side: Side | None = None  # the warmer side there
    sole_c: float | None = None
    angiosomes: dict[Angiosome, float | None] = Field(default_factory=lambda: dict.fromkeys(Angiosome))
    sites: dict[Site, float | None] = Field(default_factory=lambda: dict.fromkeys(Site))
    hot_spots: tuple[HotSpot, ...] = ()
    limits: Limits = Limits()


class Classification(Frozen):
    title: str
    score: float | None = None
    threshold: float | None = None
    reason: str | None = None  # why there is no score


class ModelVersion(Frozen):
    name: str
    version: str


class Findings(Frozen):
    status: Literal["analysed", "refused"]
    reason: str | None = None
    advice: str | None = None  # how to retake a refused picture
    calibrated: bool = False
    estimated: bool = False  # the temperatures were read off a palette
    forehead_c: float | None = None
    feet: dict[Side, Foot | None] = Field(default_factory=lambda: dict.fromkeys(Side))
    asymmetry: Asymmetry = Asymmetry()
    classifications: dict[str, Classification] = Field(default_factory=dict)  # by bundle name
    change: Change | None = None  # None after a refusal
    notes: tuple[str, ...] = ()
    models: tuple[ModelVersion, ...] = ()  # the segmenter first
