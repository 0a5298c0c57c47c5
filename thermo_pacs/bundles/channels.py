"""The names that a segmenter's `channel_def` may give its outputs. Each is a map from 0 to 1."""

from enum import StrEnum


class Channel(StrEnum):
    RIGHT = "right sole"
    LEFT = "left sole"
    # The rest are optional.
    FOREHEAD = "forehead"
    FACE = "face"
    TOP = "top of foot"
    CORE = "core of sole"  # well inside the outline, so that touching soles stay apart
    MISSING = "missing part"  # amputated, or beyond the frame
    ALONG = "heel to toe"
