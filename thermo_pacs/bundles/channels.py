"""The names that a bundle's `channel_def` may give its outputs. Each runs from 0 to 1."""

from enum import StrEnum

# A classifier's numbers. The second is optional: above a half, it abstains.
SCORE, UNFAMILIAR = "score", "unfamiliar"


class Channel(StrEnum):
    """A segmenter's maps."""

    RIGHT = "right sole"
    LEFT = "left sole"
    # The rest are optional.
    FOREHEAD = "forehead"
    FACE = "face"
    TOP = "top of foot"
    CORE = "core of sole"  # well inside the outline, so that touching soles stay apart
    MISSING = "missing part"  # amputated, or beyond the frame
    ALONG = "heel to toe"
