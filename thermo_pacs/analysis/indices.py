"""What is measured on one foot."""

import cv2
import numpy as np

from thermo_pacs.model.anatomy import Angiosome, Site
from thermo_pacs.model.arrays import Array, Image
from thermo_pacs.model.findings import Foot, RegionHeat
from thermo_pacs.model.region import Region
from thermo_pacs.model.segmentation import Sole

TCI_REFERENCE_C = {Angiosome.MPA: 25.8, Angiosome.LPA: 25.7, Angiosome.MCA: 26.4, Angiosome.LCA: 26.1}
TCI_GRADE_LIMITS = (2, 3, 4, 5)
HOTTEST_PIXELS = 20
# A living forehead, read by a camera that may be 3 °C off.
PLAUSIBLE_FOREHEAD_C = (30, 40.5)
PROFILE_STEPS = 100
PROFILE_PARTS = {"heel": slice(0, 20), "arch": slice(20, 60), "forefoot": slice(60, 100)}


def rounded(value: float | np.floating) -> float:
    """To the hundredth that every report shows, so that a limit is applied to the number that is read."""
    return round(float(value), 2) + 0.0  # the sum turns −0.0 into 0.0


def forehead_reference(celsius: Image, forehead: Region) -> float | None:
    values = forehead.values(celsius)
    if len(values) < HOTTEST_PIXELS:
        return None
    reference = rounded(np.sort(values)[-HOTTEST_PIXELS:].mean())
    return reference if PLAUSIBLE_FOREHEAD_C[0] <= reference <= PLAUSIBLE_FOREHEAD_C[1] else None


def tci_grade(tci: float) -> int:
    return 1 + sum(tci > limit for limit in TCI_GRADE_LIMITS)


def measure_foot(celsius: Image, sole: Sole, forehead_c: float | None = None) -> Foot:
    def heat(region: Region | None) -> RegionHeat:
        if region is None:
            return RegionHeat()
        mean_c = rounded(region.values(celsius).mean())
        return RegionHeat(mean_c=mean_c, corrected_c=None if forehead_c is None else rounded(forehead_c - mean_c))

    values = sole.region.values(celsius)
    changes = [abs(part.values(celsius).mean() - TCI_REFERENCE_C[name]) for name, part in sole.angiosomes.items()]
    tci = rounded(np.mean(changes)) if len(changes) == len(Angiosome) else None
    return Foot(
        **dict(heat(sole.region)),
        min_c=rounded(values.min()),
        max_c=rounded(values.max()),
        sd_c=rounded(values.std()),
        tci=tci,
        tci_grade=None if tci is None else tci_grade(tci),
        angiosomes={name: heat(sole.angiosomes.get(name)) for name in Angiosome},
        sites={name: heat(sole.sites.get(name)) for name in Site},
        arch_profile=None if sole.incomplete else profile_features(arch_profile(celsius, sole)),
    )


def arch_profile(celsius: Image, sole: Sole) -> Array:
    """The mean across the foot's box, from heel to toes. The background counts as 0, so width is part of it."""
    frame, region = sole.frame, sole.region
    size = np.ceil([frame.length, frame.width]).astype(int)
    axes = np.column_stack([frame.forward, frame.lateral]) * (frame.length, frame.width) / size
    origin = np.array(frame.heel) - (region.left, region.top) + axes.sum(axis=1) / 2
    cut_out = np.where(region.mask, celsius[region.box], 0)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    lying = cv2.warpAffine(cut_out, np.column_stack([axes, origin]), size.tolist(), flags=flags)
    return np.asarray(cv2.resize(lying.mean(axis=0)[None], (PROFILE_STEPS, 1), interpolation=cv2.INTER_AREA)[0])


def profile_features(profile: Array) -> dict[str, float]:
    parts = {name: profile[steps] for name, steps in PROFILE_PARTS.items()}
    features = {
        f"{name}_{statistic}": getattr(part, statistic)()
        for name, part in parts.items()
        for statistic in ("mean", "var", "min", "max")
    }
    for first, second in (("heel", "arch"), ("heel", "forefoot"), ("arch", "forefoot")):
        features[f"{first}_minus_{second}"] = parts[first].mean() - parts[second].mean()
    features["gradient"] = np.abs(np.diff(profile)).mean()
    return {name: round(float(value), 4) for name, value in features.items()}
