"""The findings of one thermogram, with the masks and maps that results draw."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Image
from thermo_pacs.model.findings import Findings
from thermo_pacs.model.region import Region
from thermo_pacs.model.segmentation import Segmentation
from thermo_pacs.model.thermogram import Thermogram

# One image a side, of the size of that sole's `region.mask`, NaN where it says nothing.
SoleMaps = Mapping[Side, Image]


@dataclass(frozen=True, eq=False)
class Examination:
    thermogram: Thermogram
    findings: Findings
    segmentation: Segmentation = field(default_factory=Segmentation)  # empty after a refusal
    differences: SoleMaps = field(default_factory=dict)  # this foot minus the same place on the other, in °C
    hot_spots: tuple[Region, ...] = ()  # in the order of `findings.asymmetry.hot_spots`
    # By bundle name: what each part added to the score (up to 1) or took from it (down to −1).
    evidence: Mapping[str, SoleMaps] = field(default_factory=dict)
