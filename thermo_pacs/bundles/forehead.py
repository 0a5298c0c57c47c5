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
from thermo_pacs.model.arrays import Image
from thermo_pacs.model.region import Region

# In foot lengths from the middle of the pair: how far towards the toes the patient's face can be, and how large.
HEIGHT, DIAMETER = (-0.15, 1.7), (0.07, 0.85)
LEAST_SWAY = 0.4
LEAST_FACE, LEAST_FOREHEAD = 0.05, 0.06


def patients_forehead(bundle: Bundle, pixels: Image, survey: Sight, pair: Sequence[Candidate]) -> Region | None:
    """A patient's head lies on the line between the feet. With two faces there, neither is taken."""
    length = max(foot.length for foot in pair)
    middle, up = (pair[0].centre + pair[1].centre) / 2, pair[0].forward + pair[1].forward
    up = up / np.linalg.norm(up)
    sway = max(LEAST_SWAY * length, float(np.linalg.norm(pair[0].centre - middle)))
    foreheads = []
    for face in components(np.maximum(survey[Channel.FACE], survey[Channel.FOREHEAD]) > 0.3, 12)[:4]:
        points = survey.view.points(face)
        centre, diameter = points.mean(axis=0), 1.15 * survey.view.scale * len(points) ** 0.5
        if (
            abs((centre - middle) @ towards_left_foot(up)) > sway
            or not HEIGHT[0] < (centre - middle) @ up / length < HEIGHT[1]
            or not DIAMETER[0] < diameter / length < DIAMETER[1]
        ):
            continue
        sight = survey
        if bundle.metadata.thermo_pacs.close_ups:
            sight = Sight.of(bundle, pixels, View.of_face(centre, diameter, up, bundle.size))
            # A warm toe passes for a head from afar, but does not fill the close-up as a face does.
            face_share, forehead_share = (np.mean(sight[part] > 0.6) for part in (Channel.FACE, Channel.FOREHEAD))
            if face_share < LEAST_FACE or forehead_share < LEAST_FOREHEAD * face_share:
                continue
        box = sight.view.box(pixels.shape)
        for forehead in components(sight.view.onto(sight[Channel.FOREHEAD], box) > 0.5, 4)[:1]:
            region = Region.of(forehead, box[0].start, box[1].start)
            if np.linalg.norm(region.points().mean(axis=0) - centre) < 0.7 * diameter:
                foreheads.append(region)
    return foreheads[0] if len(foreheads) == 1 else None
