"""Says which foot is which, or refuses. A wrong side is worse than any refusal."""

from collections.abc import Sequence

import numpy as np

from thermo_pacs.analysis.foot_frame import towards_left_foot
from thermo_pacs.bundles.feet import Candidate, same_foot, side_by_side
from thermo_pacs.bundles.refusals import Refusal
from thermo_pacs.model.anatomy import Side

SHORTEST_FOOT = 20  # pixels
# In lengths. Something rounder, with no fellow, is more likely a face.
WIDEST_ALONE = 0.62
# A lone foot is sided by its shape alone, and the toes that an amputation leaves can pass for the other side's.
SURE_ALONE, SURE_ALONE_AMPUTATED = 0.97, 0.997
# A pair is sided by its places, which one shape must confirm and none contradict.
SURE, LEAST_AGREEMENT, LEAST_STUMP_AGREEMENT = 0.9, 0.25, 0.03
# Shares of a sole's area.
STUMP, MOST_SHARED = 0.1, 0.12


def is_sure(foot: Candidate, least: float = SURE) -> bool:
    return not 1 - least < foot.leftness < least


def is_pair(feet: Sequence[Candidate]) -> bool:
    return len(feet) == 2 and side_by_side(*feet)


def disputed(one: Candidate, other: Candidate) -> bool:
    """Whether two looks at one foot are sure of opposite sides, as they can be when it is deformed."""
    opposite = (one.leftness > 0.5) != (other.leftness > 0.5)
    return opposite and is_sure(one) and is_sure(other) and same_foot(one, other)


def sided(feet: Sequence[Candidate], shape: tuple[int, ...]) -> dict[Side, Candidate]:
    if not feet or (len(feet) == 1 and feet[0].width > WIDEST_ALONE * feet[0].length):
        raise Refusal.NO_FEET.error()
    if max(foot.length for foot in feet) < SHORTEST_FOOT:
        raise Refusal.TOO_SMALL.error()
    if not any(map(is_sure, feet)):
        raise Refusal.SIDE_UNSURE.error()
    if len(feet) == 1:
        return _lone(feet[0], shape)
    if not is_pair(feet):
        raise Refusal.CROWDED.error()
    return _pair(*feet)


def _lone(foot: Candidate, shape: tuple[int, ...]) -> dict[Side, Candidate]:
    if not is_sure(foot, SURE_ALONE_AMPUTATED if foot.amputated(shape) else SURE_ALONE):
        raise Refusal.SIDE_UNSURE.error()
    return {Side.LEFT if foot.leftness > 0.5 else Side.RIGHT: foot}


def _pair(one: Candidate, other: Candidate) -> dict[Side, Candidate]:
    right, left = sorted((one, other), key=lambda foot: foot.centre @ towards_left_foot(one.forward + other.forward))
    agreement = {left: left.leftness, right: 1 - right.leftness}
    # A stump has little of a side's shape left, so a whole foot beside it speaks for both.
    votes = [vote for foot, vote in agreement.items() if foot.missing.sum() < STUMP * foot.mask.sum()]
    votes = votes or list(agreement.values())
    contradicted = min(votes) < LEAST_AGREEMENT or min(agreement.values()) < LEAST_STUMP_AGREEMENT
    if max(votes) < SURE or contradicted or _overlap(one, other):
        raise Refusal.SIDE_UNSURE.error()
    return {Side.RIGHT: right, Side.LEFT: left}


def _overlap(one: Candidate, other: Candidate) -> bool:
    """Soles that claim the same skin are one broad foot, seen twice."""
    smaller, larger = sorted((one, other), key=lambda foot: len(foot.points) * foot.sight.view.scale**2)
    return bool(np.mean(larger.seen_in(smaller.sight.view)[smaller.mask]) > MOST_SHARED)
