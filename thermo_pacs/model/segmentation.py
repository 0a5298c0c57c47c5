"""Where the soles and the forehead are in a frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from thermo_pacs.model.anatomy import Angiosome, Side, Site
from thermo_pacs.model.arrays import Image, Mask
from thermo_pacs.model.region import Region

Point = tuple[float, float]  # x, y in pixels of the frame


@dataclass(frozen=True)
class FootFrame:
    """The upright box of a whole foot, which reaches past the stump after an amputation."""

    heel: Point  # the corner of the box at the medial side of the heel
    forward: Point  # unit vector from heel to toes
    lateral: Point  # unit vector from the medial to the lateral edge
    length: float
    width: float


@dataclass(frozen=True, eq=False)
class Sole:
    region: Region
    inner: Mask  # the mask of the region without its rim, where pixels blend with the background
    frame: FootFrame
    angiosomes: Mapping[Angiosome, Region]
    sites: Mapping[Site, Region]  # an amputated site is absent
    # Where each pixel of the region's box lies on a standard sole: along (heel 0, toe tip 1), across (medial 0 to 1).
    along: Image
    across: Image
    # The medial and the lateral edge at even steps from heel to toe tip, in pixels from the box's medial side.
    edges: Image
    incomplete: bool  # part of the foot is missing


@dataclass(frozen=True, eq=False)
class Segmentation:
    soles: Mapping[Side, Sole] = field(default_factory=dict)
    forehead: Region | None = None
    notes: tuple[str, ...] = ()
