"""What may be a foot in a sight, and how two of them lie."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from thermo_pacs.analysis.filters import components, distance_to, outline_of
from thermo_pacs.analysis.foot_frame import long_axis, towards_left_foot
from thermo_pacs.analysis.outline import snapped
from thermo_pacs.bundles.channels import Channel
from thermo_pacs.bundles.sight import Sight
from thermo_pacs.bundles.views import View
from thermo_pacs.model.arrays import Array, Image, Mask
from thermo_pacs.model.region import Region

MOST_CANDIDATES = 4
REACH = 3  # how far an outline may still move outwards, in a view's pixels
LEAST_OVERLAP = 0.7  # of two networks' outlines of one foot, as IoU
WIDEST = 0.55  # of a single foot, in lengths
# Within NEAR_EDGE lengths of its tip, a whole heel or row of toes has at most half of the foot's width.
NEAR_EDGE, BROADEST_END = 0.012, 0.56
# Shares of the sole's area.
LEAST_AMPUTATION, MOST_BEYOND_FRAME = 0.02, 0.03


@dataclass(frozen=True, eq=False)
class Candidate:
    """What may be a foot, as one sight shows it."""

    sight: Sight
    mask: Mask
    missing: Mask
    points: Array  # of the whole foot, in the frame
    forward: Array

    @classmethod
    def of(cls, sight: Sight, mask: Mask) -> "Candidate":
        lost = (sight[Channel.MISSING] > 0.5) & (sight.sole < 0.5)
        missing = np.zeros_like(mask)
        for part in components(lost, 0.01 * np.count_nonzero(mask)):
            missing |= part & (distance_to(part)[mask].min() < 4)
        own = sight.view.points(mask, 3)
        centred = own - own.mean(axis=0)
        if Channel.ALONG in sight.maps:
            along = sight[Channel.ALONG][mask][::3]
            roughly = centred.T @ (along - along.mean())
        else:  # a sole tapers towards the heel
            roughly = -centred.T @ (centred**2).sum(axis=1)
        points = sight.view.points(mask | missing, 3) if missing.any() else own
        return cls(sight, mask, missing, points, long_axis(points, roughly + 1e-9))

    @cached_property
    def centre(self) -> Array:
        return np.asarray(self.points.mean(axis=0))

    @cached_property
    def length(self) -> float:
        return float(np.ptp(self.points @ self.forward))

    @cached_property
    def width(self) -> float:
        return float(np.ptp(self.points @ towards_left_foot(self.forward)))

    @cached_property
    def leftness(self) -> float:
        """How much it is shaped like a left sole, from 0 to 1."""
        return float(self.sight[Channel.LEFT][self.mask].sum() / self.sight.sole[self.mask].sum())

    @cached_property
    def certainty(self) -> float:
        return float(self.sight.sole[self.mask].mean())

    @cached_property
    def topness(self) -> float:
        return float(self.sight[Channel.TOP][self.mask].mean())

    @property
    def outgrows_view(self) -> bool:
        return bool(self.mask[[0, -1]].any())

    def seen_in(self, view: View) -> Mask:
        return view.within(self.sight.view).sample(self.mask.astype(np.uint8), cv2.INTER_NEAREST) > 0

    @cached_property
    def chance(self) -> Image:
        """Of being this sole and no other, for each pixel of the view."""
        near = cv2.dilate(self.mask.astype(np.uint8), np.ones((2 * REACH + 1,) * 2, np.uint8)) > 0
        others = cv2.dilate(((self.sight.sole > 0.5) & ~self.mask).astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
        return np.asarray(self.sight.sole * (self.mask | (near & ~others)), np.float32)

    def region(self, pixels: Image, readable: Mask, odds: Image | float = 1) -> Region | None:
        """The sole in the frame's own pixels. `odds` weigh in with what is known from elsewhere."""
        view = self.sight.view
        box = view.box(pixels.shape, Region.of(self.mask).box, margin=REACH + 2)
        chance = self.chance * odds / (self.chance * (odds - 1) + 1)
        mask = snapped(view.onto(chance, box), pixels[box], view.scale) & readable[box]
        return Region.of(mask, box[0].start, box[1].start) if mask.any() else None

    def amputated(self, shape: tuple[int, ...], least_chance: float = 0) -> Region | None:
        view, chances = self.sight.view, self.sight[Channel.MISSING][self.missing]
        if chances.sum() < least_chance * chances.size:
            return None
        if np.count_nonzero(self.missing & view.inside(shape)) < LEAST_AMPUTATION * np.count_nonzero(self.mask):
            return None
        box = view.box(shape)
        mask = view.onto(self.missing.astype(np.float32), box) > 0.5
        return Region.of(mask, box[0].start, box[1].start) if mask.any() else None

    def is_cut_off(self, region: Region, shape: tuple[int, ...]) -> bool:
        if self._breadth_at_edge(region, shape) > BROADEST_END * self.width:
            return True
        contact = region.along_edge(shape)
        if Channel.MISSING not in self.sight.maps:
            return bool(contact > 0.2 * self.length)
        beyond = self.missing & ~self.sight.view.inside(shape)
        return bool(contact and np.count_nonzero(beyond) > MOST_BEYOND_FRAME * np.count_nonzero(self.mask))

    def _breadth_at_edge(self, region: Region, shape: tuple[int, ...]) -> float:
        outline = outline_of(region.mask) + np.array([region.left, region.top])
        across = outline @ towards_left_foot(self.forward)
        at_each_edge = NEAR_EDGE * self.length >= np.hstack([outline, np.array(shape[::-1]) - 1 - outline]).T
        return max((float(np.ptp(across[near])) for near in at_each_edge if near.any()), default=0)


def candidates(survey: Sight, least_chance: float = 0.5) -> list[Candidate]:
    """Largest first."""
    sole, least = survey.sole > least_chance, 0.0008 * survey.sole.size
    if Channel.CORE in survey.maps:
        cores = components((survey[Channel.CORE] > 0.8 * least_chance) & sole, least)
    else:
        left = survey[Channel.LEFT] > survey[Channel.RIGHT]
        cores = [part for side in (left, ~left) for part in components(sole & side, least)[:1]]
    if not (cores := cores[:MOST_CANDIDATES]):
        return []
    distances = [distance_to(core) for core in cores]
    nearest = np.minimum.reduce(distances)
    masks = sorted((components(sole & (own == nearest))[0] for own in distances), key=np.sum, reverse=True)
    large = [mask for mask in masks if mask.sum() > max(0.15 * masks[0].sum(), least)]
    return [foot for mask in large for foot in parted(Candidate.of(survey, mask))]


def parted(foot: Candidate) -> list[Candidate]:
    """Two soles pressed together can pass for one, but it is too wide, and half left and half right."""
    if foot.width < WIDEST * foot.length:
        return [foot]
    left = foot.sight[Channel.LEFT] > foot.sight[Channel.RIGHT]
    least = 0.22 * np.count_nonzero(foot.mask)
    halves = [
        Candidate.of(foot.sight, part) for side in (left, ~left) for part in components(foot.mask & side, least)[:1]
    ]
    return halves if len(halves) == 2 and side_by_side(*halves) else [foot]


def redrawn(foot: Candidate, sight: Sight, everyone: Sequence[Candidate]) -> Candidate | None:
    """The foot as another network outlines it, unless the two disagree."""
    expected = foot.seen_in(sight.view)
    nearest = np.minimum.reduce([distance_to(each.seen_in(sight.view)) for each in everyone])
    for part in components((sight.sole > 0.5) & (distance_to(expected) == nearest)):
        if np.count_nonzero(part & expected) > LEAST_OVERLAP * np.count_nonzero(part | expected):
            return replace(Candidate.of(sight, part), forward=foot.forward)
    return None


def same_foot(one: Candidate, other: Candidate) -> bool:
    """Whether the two overlap, or lie end to end as the pieces of one foot do."""
    apart = other.centre - one.centre
    longest = max(one.length, other.length)
    ahead = abs(apart @ (one if one.length > other.length else other).forward)
    return bool(ahead < longest and np.sqrt(max(apart @ apart - ahead**2, 0)) < 0.14 * longest)


def side_by_side(one: Candidate, other: Candidate) -> bool:
    """Whether the two lie as a person's feet can."""
    if one.forward @ other.forward < -0.35 or same_foot(one, other):
        return False
    up, apart = one.forward + other.forward, other.centre - one.centre
    ahead, aside = abs(apart @ up), abs(apart @ towards_left_foot(up))
    return bool(ahead < 1.2 * aside)
