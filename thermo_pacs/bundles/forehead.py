"""Finds the patient's forehead, and nobody else's."""

from collections.abc import Sequence

import numpy as np

from thermo_pacs.analysis.filters import components
from thermo_pacs.analysis.foot_frame import towards_left_foot
from thermo_pacs.bundles.bundle import Bundle
from thermo_pacs.bundles.channels import Channel
from thermo_pacs.bundles.feet import Candidate
from thermo_pacs.bundles.sight import Sight
from thermo_pacs.bundles.views import View
from thermo_pacs.model.arrays import Array, Image
from thermo_pacs.model.region import Region

# In foot lengths from the middle of the pair: how far towards the toes the patient's face can be, and how large.
HEIGHT, DIAMETER = (-0.15, 1.7), (0.07, 0.85)
# Foot lengths from the midline, which starts between the heels. Fewer, where the survey saw no forehead.
MOST_ASIDE, MOST_ASIDE_UNMARKED = 0.35, 0.22
LEAST_FACE = 0.03  # of a close-up
# A throat and chin seen from below are a face only faintly. It takes more where the survey saw no forehead.
LEAST_CERTAINTY, LEAST_CERTAINTY_UNMARKED = 0.87, 0.89
# A forehead has no edge to be sure of, so it is drawn around its likeliest point.
LEAST_PEAK = 0.4


def patients_forehead(bundle: Bundle, pixels: Image, survey: Sight, pair: Sequence[Candidate]) -> Region | None:
    """A patient's head lies on the line between the feet. With two faces there, neither is taken."""
    length = max(foot.length for foot in pair)
    middle, (heels, up) = (pair[0].centre + pair[1].centre) / 2, _midline(pair, length)
    foreheads = []
    for face in components(np.maximum(survey[Channel.FACE], survey[Channel.FOREHEAD]) > 0.3, 12)[:4]:
        points = survey.view.points(face)
        centre, diameter = points.mean(axis=0), 1.15 * survey.view.scale * len(points) ** 0.5
        room = min(points.min(), (np.array(pixels.shape[::-1]) - 1 - points).min())
        aside = abs((centre - heels) @ towards_left_foot(up)) / length
        marked = survey[Channel.FOREHEAD][face].max()
        if (
            room < survey.view.scale  # where the frame cuts a head, what is left may be the eyes or the throat
            # The survey marks the patient's forehead alone. The further off the line, the surer it must be.
            or aside > min(MOST_ASIDE if marked > 0.5 else MOST_ASIDE_UNMARKED, marked)
            or not HEIGHT[0] < (centre - middle) @ up / length < HEIGHT[1]
            or not DIAMETER[0] < diameter / length < DIAMETER[1]
        ):
            continue
        sight = survey
        if bundle.metadata.thermo_pacs.close_ups:
            sight = Sight.of(bundle, pixels, View.of_face(centre, diameter, up, bundle.size))
            # A warm toe passes for a head from afar, but does not fill the close-up as a face does.
            chances = sight[Channel.FACE][sight[Channel.FACE] > 0.5]
            least = LEAST_CERTAINTY if marked > 0.5 else LEAST_CERTAINTY_UNMARKED
            if chances.size < LEAST_FACE * sight[Channel.FACE].size or chances.mean() < least:
                continue
        if (peak := sight[Channel.FOREHEAD].max()) < LEAST_PEAK:
            continue
        box = sight.view.box(pixels.shape)
        rows, columns = np.ogrid[box]
        upper_half = (columns - centre[0]) * up[0] + (rows - centre[1]) * up[1] > 0
        for forehead in components(upper_half & (sight.view.onto(sight[Channel.FOREHEAD], box) > 0.55 * peak), 4)[:1]:
            region = Region.of(forehead, box[0].start, box[1].start)
            on_this_face = np.linalg.norm(region.points().mean(axis=0) - centre) < 0.7 * diameter
            if on_this_face and not region.along_edge(pixels.shape):
                foreheads.append(region)
    return foreheads[0] if len(foreheads) == 1 else None


def _midline(pair: Sequence[Candidate], length: float) -> tuple[Array, Array]:
    """The point between the heels, and the way up from it. One splayed foot would tilt the toes' direction towards a
    bystander, so the further apart the heels rest, the more their own line counts."""
    one, other = (foot.centre - 0.43 * foot.length * foot.forward for foot in pair)
    toes = pair[0].forward + pair[1].forward
    square = towards_left_foot(other - one) / length
    up = toes / np.linalg.norm(toes) + 3 * square * np.sign(square @ toes)
    return (one + other) / 2, up / np.linalg.norm(up)
