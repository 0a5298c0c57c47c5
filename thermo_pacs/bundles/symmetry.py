"""A person's feet are nearly mirror images, so where heat does not show one's outline, the other's is a good guess."""

from collections.abc import Sequence

import cv2
import numpy as np

from thermo_pacs.analysis.filters import blur
from thermo_pacs.analysis.registration import shift_between, shifted
from thermo_pacs.bundles.close_ups import LEAST_DOUBT
from thermo_pacs.bundles.feet import Candidate
from thermo_pacs.model.arrays import Image

# The most log-odds that the other foot adds, so it only moves chances between 0.27 and 0.73. Set on simulated scenes.
SWAY = 1.0
SURE_TRUST = 10  # an outline's slopes are gentler than those of heat, for which the registration is set


def odds_by_symmetry(feet: Sequence[Candidate]) -> Sequence[Image | float]:
    """For each foot, a factor on the odds that a pixel of its view is sole."""
    # Close-ups lay the two feet alike. Where a part is amputated or beyond the frame, they are no mirror images.
    comparable = len({foot.sight for foot in feet}) == 2 and not any(foot.missing.any() for foot in feet)
    if not comparable or max(foot.sight.doubt for foot in feet) < LEAST_DOUBT:
        return [1] * len(feet)
    one, other = (np.asarray(cv2.resize(foot.chance, None, fx=0.5, fy=0.5), np.float32) for foot in feet)
    other = other[:, ::-1].copy()
    doubt = blur(4 * (one * (1 - one) + other * (1 - other)), 1)
    shift = shift_between(one, other, SURE_TRUST * np.exp(-2 * doubt))
    guesses = shifted(other, shift), shifted(one, -shift)[:, ::-1]
    return [
        np.asarray(np.exp(SWAY * (2 * cv2.resize(guess, foot.mask.shape[::-1]) - 1)), np.float32)
        for foot, guess in zip(feet, guesses, strict=True)
    ]
