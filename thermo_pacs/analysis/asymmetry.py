"""Left against right, within one frame."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from thermo_pacs.analysis.filters import blur, components, distance_to
from thermo_pacs.analysis.indices import rounded
from thermo_pacs.analysis.registration import registered
from thermo_pacs.analysis.standard_sole import ACROSS, ALONG, StandardSole, on_sole
from thermo_pacs.model.anatomy import Angiosome, Place, Side, Site
from thermo_pacs.model.arrays import Image, Mask
from thermo_pacs.model.examination import SoleMaps
from thermo_pacs.model.findings import Asymmetry, HotSpot, Limits
from thermo_pacs.model.region import Region
from thermo_pacs.model.segmentation import Sole

# In cells of the standard sole. A patch must hold a disc 10 mm wide, which a gap between toes cannot,
# and cover a square centimetre.
NARROWEST = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
SMALLEST_AREA = 24
# Two whole feet differ in outline too. Tissue counts as unmatched where it lies this far from any on the other foot.
UNMATCHED = 7


@dataclass(frozen=True, eq=False)
class Comparison:
    asymmetry: Asymmetry
    differences: SoleMaps
    hot_spots: tuple[Region, ...]


def compare(
    celsius: Image, soles: Mapping[Side, Sole], standard: Mapping[Side, StandardSole], limits: Limits
) -> Comparison:
    under = dict(zip(Side, registered(*(standard[side] for side in Side)), strict=True))
    both = {side: standard[side].inner & under[side].tissue for side in Side}
    warmer = {side: blur(standard[side].celsius - under[side].celsius, 0.5) for side in Side}
    shared = _shared_tissue(celsius, soles, standard)

    def between(regions: Mapping[Side, Region | None]) -> float | None:
        means = {}
        for side, region in regions.items():
            if region is None:
                return None
            values = region.values(shared[side])
            kept = values[np.isfinite(values)]
            if len(kept) < len(values) / 4:
                return None
            means[side] = kept.mean()
        return rounded(means[Side.LEFT] - means[Side.RIGHT])

    sole_c = between({side: soles[side].region for side in Side})
    angiosomes = {name: between({side: soles[side].angiosomes.get(name) for side in Side}) for name in Angiosome}
    sites = {name: between({side: soles[side].sites.get(name) for side in Side}) for name in Site}
    spots = [spot for side in Side for spot in _hot_spots(side, soles[side], warmer[side], both[side], limits.focal_c)]
    spots.sort(key=lambda spot: -spot[0].peak_c)

    places: list[tuple[Place, float | None]] = [*sites.items(), *angiosomes.items()]
    places += [(spot.site or spot.region, spot.peak_c * (1 if spot.side is Side.LEFT else -1)) for spot, _ in spots]
    measured = [(place, value) for place, value in places if value is not None]
    if sole_c is None or not measured:
        return Comparison(Asymmetry(limits=limits), {}, ())
    max_at, largest = max(measured, key=lambda item: abs(item[1]))
    focal, whole_sole = abs(largest) > limits.focal_c or bool(spots), abs(sole_c) > limits.sole_c
    asymmetry = Asymmetry(
        flag=focal or whole_sole,
        focal=focal,
        whole_sole=whole_sole,
        max_c=abs(largest),
        max_at=max_at,
        max_side=None if largest == 0 else Side.LEFT if largest > 0 else Side.RIGHT,
        sole_c=sole_c,
        angiosomes=angiosomes,
        sites=sites,
        hot_spots=tuple(spot for spot, _ in spots),
        limits=limits,
    )
    maps = {side: on_sole(np.where(both[side], warmer[side], np.nan), soles[side]) for side in Side}
    return Comparison(asymmetry, maps, tuple(region for _, region in spots))


def _shared_tissue(
    celsius: Image, soles: Mapping[Side, Sole], standard: Mapping[Side, StandardSole]
) -> dict[Side, Image]:
    """The frame for each side, NaN on the tissue that the other foot has lost."""
    frames = dict.fromkeys(Side, celsius)
    for side in Side:
        lost = ~standard[side.other].tissue
        unmatched = standard[side].tissue & (distance_to(~lost) > UNMATCHED)
        if soles[side.other].incomplete or np.count_nonzero(unmatched) > 2 * SMALLEST_AREA:
            frames[side] = celsius.copy()
            frames[side][soles[side].region.box][on_sole(lost, soles[side]) > 0.5] = np.nan
    return frames


def _hot_spots(side: Side, sole: Sole, warmer: Image, both: Mask, limit_c: float) -> Iterator[tuple[HotSpot, Region]]:
    over = (both & (warmer > limit_c)).astype(np.uint8)
    for patch in components(cv2.morphologyEx(over, cv2.MORPH_OPEN, NARROWEST) > 0, SMALLEST_AREA):
        if not (pixels := on_sole(patch, sole) > 0.5).any():
            continue
        region = Region.of(pixels, sole.region.top, sole.region.left)
        excess = np.zeros((sole.region.box[0].stop, sole.region.box[1].stop), np.float32)
        excess[sole.region.box][pixels] = np.maximum(on_sole(warmer, sole)[pixels] - limit_c, 1e-3)
        # Named after where it is warmest, which in a large patch need not be its middle.
        angiosome = max(sole.angiosomes, key=lambda name: sole.angiosomes[name].values(excess).sum())
        touched = {name: float(site.values(excess).mean()) for name, site in sole.sites.items()}
        rows, columns = np.nonzero(patch)
        spot = HotSpot(
            side=side,
            region=angiosome,
            site=max(touched, key=touched.__getitem__) if any(touched.values()) else None,
            peak_c=rounded(warmer[patch].max()),
            along=round(float(ALONG[rows].mean()), 3),
            across=round(float(ACROSS[columns].mean()), 3),
        )
        yield spot, region
