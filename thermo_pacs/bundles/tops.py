"""Refuses the top of the feet. Read as soles, they would swap the sides."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thermo_pacs.analysis.filters import components
from thermo_pacs.bundles.channels import Channel
from thermo_pacs.bundles.feet import Candidate
from thermo_pacs.bundles.refusals import Refusal
from thermo_pacs.bundles.sight import Sight

MOST_TOP = 0.35  # a chance, over the foot; in a survey, a share of the soles' area
# Clinics picture soles with the toes up, so in any other turn a faint sign is enough. Set on simulated scenes.
FAINT_CLOSE_UP, FAINT_IN_SURVEY = 0.02, 0.1
LEAST_TOP = 0.01  # of the survey; a wrist can pass for less
STEEP = 0.5  # the cosine between the vertical and a foot that points up or down
WITH_HEEL = 1.5  # a whole foot's length at most, in lengths of its top


def shows_tops(survey: Sight) -> bool:
    tops, soles = np.count_nonzero(survey[Channel.TOP] > 0.5), np.count_nonzero(survey.sole > 0.5)
    return bool(tops > max(MOST_TOP * soles, LEAST_TOP * survey.sole.size))


def sole_without_heel(survey: Sight, shape: tuple[int, ...]) -> Candidate | None:
    """What a survey that shows a top may show instead: a lone sole that runs out of the frame."""
    parts = components(np.maximum(survey[Channel.TOP], survey.sole) > 0.3)
    foot = Candidate.of(survey, parts[0])
    toes = foot.points[np.argmax(foot.points @ foot.forward)]
    whole = replace(foot, points=toes + (foot.points - toes) * WITH_HEEL)
    alone = all(part.sum() < 0.1 * parts[0].sum() for part in parts[1:])
    return whole if alone and loses_heel(whole, shape) else None


def refuse_tops(survey: Sight, known: Sequence[Candidate]) -> None:
    """Feet that are `known` as soles from close up outweigh a survey, if their toes point up."""
    if known and all(map(_toes_up, known)):
        return
    if shows_tops(survey) or (known and survey[Channel.TOP].sum() > FAINT_IN_SURVEY * survey.sole.sum()):
        raise Refusal.TOP.error()


def is_sole(foot: Candidate, shape: tuple[int, ...], last_look: bool = False) -> bool:
    """Of a foot seen closely. A top is refused, unless it may as well be a sole that has lost its heel."""
    if foot.topness <= (FAINT_CLOSE_UP if last_look and not _toes_up(foot) else MOST_TOP):
        return True
    if loses_heel(foot, shape):
        return False
    # Tops are taken with the toes down. On its side, a foot that runs out of the frame is more likely a sole.
    raise (Refusal.CUT_OFF if foot.forward[1] < STEEP and _heel_at_edge(foot, shape) else Refusal.TOP).error()


def loses_heel(foot: Candidate, shape: tuple[int, ...]) -> bool:
    """Whether an upright foot reaches the bottom of the frame, where a heel passes for the start of a shin."""
    return _toes_up(foot) and _heel_at_edge(foot, shape)


def _heel_at_edge(foot: Candidate, shape: tuple[int, ...]) -> bool:
    axis = 0 if abs(foot.forward[1]) <= STEEP else 1
    places = foot.points[:, axis]
    room = places.min() if foot.forward[axis] > 0 else shape[1 - axis] - places.max()
    return bool(room < 0.04 * foot.length)


def _toes_up(foot: Candidate) -> bool:
    return bool(foot.forward[1] < -STEEP)
