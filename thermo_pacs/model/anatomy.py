"""The sides and the named parts of a sole."""

from enum import StrEnum


class Side(StrEnum):
    """The patient's side, in the order in which the soles are seen with toes up."""

    RIGHT = "right"
    LEFT = "left"

    @property
    def other(self) -> "Side":
        return Side.LEFT if self is Side.RIGHT else Side.RIGHT


class Angiosome(StrEnum):
    MPA = "mpa"
    LPA = "lpa"
    MCA = "mca"
    LCA = "lca"


class Site(StrEnum):
    HALLUX = "hallux"
    MTH1 = "mth1"
    MTH3 = "mth3"
    MTH5 = "mth5"
    MIDFOOT = "midfoot"
    HEEL = "heel"


Place = Angiosome | Site

PLACE_NAMES: dict[Place, str] = {
    Angiosome.MPA: "medial plantar angiosome",
    Angiosome.LPA: "lateral plantar angiosome",
    Angiosome.MCA: "medial calcaneal angiosome",
    Angiosome.LCA: "lateral calcaneal angiosome",
    Site.HALLUX: "hallux",
    Site.MTH1: "first metatarsal head",
    Site.MTH3: "third metatarsal head",
    Site.MTH5: "fifth metatarsal head",
    Site.MIDFOOT: "midfoot",
    Site.HEEL: "heel",
}
