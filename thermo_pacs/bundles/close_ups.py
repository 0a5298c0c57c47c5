"""Looks at a foot upright and close, until it is known well."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thermo_pacs.analysis.filters import components, distance_to
from thermo_pacs.bundles.bundle import Bundle
from thermo_pacs.bundles.channels import Channel
from thermo_pacs.bundles.feet import Candidate, candidates, parted, same_foot
from thermo_pacs.bundles.refusals import Refusal
from thermo_pacs.bundles.sight import Sight
from thermo_pacs.bundles.tops import is_sole, shows_tops, sole_without_heel
from thermo_pacs.bundles.views import View
from thermo_pacs.model.arrays import Image

USUAL_LOOKS, MOST_LOOKS = 3, 5
STEP_BACK = 1.6
LEAST_DOUBT = 0.02  # below it, a second look gains nothing on simulated scenes


def glimpses_in(bundle: Bundle, pixels: Image, survey: Sight) -> list[Candidate]:
    """What may be soles in a survey, unless it shows the top of the feet."""
    if not shows_tops(survey):
        return candidates(survey)
    foot = sole_without_heel(survey, pixels.shape)
    if foot and bundle.metadata.thermo_pacs.close_ups and (sole := close_up(bundle, pixels, foot, [])):
        return [sole]
    raise Refusal.TOP.error()


def seen_closely(bundle: Bundle, pixels: Image, glimpse: Candidate, others: Sequence[Candidate]) -> list[Candidate]:
    """A glimpse turns out to be no foot, one, or two that touch."""
    if (foot := close_up(bundle, pixels, glimpse, others)) is None:
        return []
    halves = parted(foot)
    if len(halves) == 2:
        halves = [seen for half in halves if (seen := close_up(bundle, pixels, half, halves))]
    return [each for each in halves if not each.outgrows_view]


def close_up(bundle: Bundle, pixels: Image, foot: Candidate, others: Sequence[Candidate]) -> Candidate | None:
    """The same sole seen better, or None if it is none. Looks again while it turns out to lie otherwise."""
    for look in range(1, MOST_LOOKS + 1):
        # Shown only part of a foot, the network makes up an end for it.
        sight = _look(bundle, pixels, foot, STEP_BACK if look > 1 and foot.outgrows_view else 1)
        if sight.doubt > LEAST_DOUBT:
            sight = sight.with_mirror(bundle, pixels, _second_view(foot, sight, others))
        expected = foot.seen_in(sight.view)
        # Asked at every look: a scrap of the top of a foot, seen closer, would pass for a sole.
        if not expected.any() or not is_sole(replace(foot, sight=sight, mask=expected), pixels.shape):
            return None
        if (found := _found_again(foot, sight, others)) is None:
            return None
        before, foot = foot, found
        if not foot.outgrows_view and (_steady(before, foot) or look >= USUAL_LOOKS):
            break
    return foot if is_sole(foot, pixels.shape, last_look=True) else None


def keeps_its_side(bundle: Bundle, pixels: Image, foot: Candidate) -> bool:
    """When seen from further off. Part of a sole, bounded by a dressing or a crease, can pass for the other foot."""
    sight = _look(bundle, pixels, foot, STEP_BACK)
    leaning = (sight[Channel.LEFT] - sight[Channel.RIGHT])[foot.seen_in(sight.view)].sum()
    return bool(leaning * (foot.leftness - 0.5) > 0)


def _look(bundle: Bundle, pixels: Image, foot: Candidate, distance: float) -> Sight:
    reach = foot.centre + (foot.points - foot.centre) * distance
    return Sight.of(bundle, pixels, View.of_foot(reach, foot.forward, bundle.size))


def _second_view(foot: Candidate, sight: Sight, others: Sequence[Candidate]) -> View:
    """Closer still, if the first look has found the foot where it was thought to be."""
    found = _found_again(foot, sight, others)
    if found and _steady(foot, found):
        return View.of_foot(found.points, found.forward, sight.view.size, snug=True)
    return sight.view


def _found_again(foot: Candidate, sight: Sight, others: Sequence[Candidate]) -> Candidate | None:
    expected, sole = foot.seen_in(sight.view), sight.sole > 0.5
    if not (sole & expected).any():
        return None
    leaning = sight[Channel.LEFT] - sight[Channel.RIGHT]
    leaning = leaning * np.sign(leaning[expected].sum())
    for other in others:
        # Where soles touch, the survey says roughly whose a pixel is, and the side channels say exactly.
        if (theirs := other.seen_in(sight.view)).any() and not same_foot(foot, other):
            sole &= leaning + (distance_to(theirs) - distance_to(expected)) / 6 > 0
    parts = [part for part in components(sole, 0.002 * sole.size) if (part & expected).any()]
    return Candidate.of(sight, parts[0]) if parts else None


def _steady(before: Candidate, after: Candidate) -> bool:
    moved = np.linalg.norm(after.centre - before.centre) / before.length
    return bool(after.forward @ before.forward > 0.97 and moved < 0.06 and 0.87 < after.length / before.length < 1.12)
