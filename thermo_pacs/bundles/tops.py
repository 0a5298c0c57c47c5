"""Refuses the top of the feet. Read as soles, they would swap the sides."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thermo_pacs.analysis.filters import components
from thermo_pacs.bundles.bundle import Bundle
from thermo_pacs.bundles.channels import Channel
from thermo_pacs.bundles.feet import MOST_TOP, Candidate, candidates, close_up
from thermo_pacs.bundles.refusals import Refusal
from thermo_pacs.bundles.sight import Sight
from thermo_pacs.model.arrays import Image

# Clinics picture the tops with the toes down, so there a fainter sign is enough.
MOST_TOP_TOES_DOWN = 0.05
LEAST_TOP = 0.01  # of the survey; a wrist can pass for less
STEEP = 0.5  # the cosine between the vertical and a foot that points up or down
WITH_HEEL = 1.5  # a whole foot's length at most, in lengths of its top


def soles_in(bundle: Bundle, pixels: Image, survey: Sight) -> list[Candidate]:
    """The survey's glimpses of soles, unless it shows the top of the feet."""
    if not _shows_tops(survey):
        return candidates(survey)
    parts = components(np.maximum(survey[Channel.TOP], survey.sole) > 0.3)
    foot = Candidate.of(survey, parts[0])
    toes = foot.points[np.argmax(foot.points @ foot.forward)]
    whole = replace(foot, points=toes + (foot.points - toes) * WITH_HEEL)
    alone = all(part.sum() < 0.1 * parts[0].sum() for part in parts[1:])
    if alone and loses_heel(whole, pixels.shape) and bundle.metadata.thermo_pacs.close_ups:
        sole = close_up(bundle, pixels, whole, [])
        if sole and sole.topness <= MOST_TOP:
            return [sole]
    raise Refusal.TOP.error()


def refuse_tops(survey: Sight, known: Sequence[Candidate]) -> None:
    """Feet that are `known` as soles from close up outweigh a survey, if their toes point up."""
    if _shows_tops(survey) and not (known and all(map(_toes_up, known))):
        raise Refusal.TOP.error()


def is_sole(foot: Candidate, shape: tuple[int, ...]) -> bool:
    """Of a foot seen closely. A top is refused, unless it may as well be a sole that has lost its heel."""
    if foot.topness <= (MOST_TOP_TOES_DOWN if foot.forward[1] > STEEP else MOST_TOP):
        return True
    if loses_heel(foot, shape):
        return False
    raise Refusal.TOP.error()


def loses_heel(foot: Candidate, shape: tuple[int, ...]) -> bool:
    """Whether an upright foot reaches the bottom of the frame, where a heel passes for the start of a shin."""
    return bool(_toes_up(foot) and foot.points[:, 1].max() > shape[0] - 0.04 * foot.length)


def _shows_tops(survey: Sight) -> bool:
    tops, soles = np.count_nonzero(survey[Channel.TOP] > 0.5), np.count_nonzero(survey.sole > 0.5)
    return bool(tops > max(MOST_TOP * soles, LEAST_TOP * survey.sole.size))


def _toes_up(foot: Candidate) -> bool:
    return bool(foot.forward[1] < -STEEP)
