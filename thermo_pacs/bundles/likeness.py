"""Whether a frame that is refused anyway shows feet at all, so that it gets the right reason."""

import numpy as np

from thermo_pacs.analysis.filters import components
from thermo_pacs.bundles.bundle import Bundle
from thermo_pacs.bundles.channels import Channel
from thermo_pacs.bundles.feet import Candidate
from thermo_pacs.bundles.refusals import Refusal
from thermo_pacs.bundles.sight import Sight
from thermo_pacs.bundles.views import View
from thermo_pacs.model.arrays import Image

FAINT, SURE = 0.1, 0.95  # chances
LEAST_FILLED = 0.08  # the share of a close-up that even a half-hidden foot fills


def top_or_no_feet(bundle: Bundle, pixels: Image, survey: Sight, suspected: bool) -> Refusal:
    """A survey overlooks small tops and sees tops in clutter, so close-ups decide. Where a top is `suspected`, a faint
    sign of any foot is enough."""
    survey = survey.with_mirror(bundle, pixels, survey.view.half_turned())
    for part in components(np.maximum(survey[Channel.TOP], survey.sole) > FAINT, 20)[:2]:
        foot = Candidate.of(survey, part)
        view = View.of_foot(foot.points, foot.forward, bundle.size)
        sight = Sight.of(bundle, pixels, view).with_mirror(bundle, pixels, view)
        chances = np.sort(sight[Channel.TOP] + suspected * sight.sole, axis=None)
        if chances[-round(LEAST_FILLED * chances.size) :].mean() > (FAINT if suspected else SURE):
            return Refusal.TOP
    return Refusal.NO_FEET
