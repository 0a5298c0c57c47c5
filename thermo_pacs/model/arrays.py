"""The arrays that pass between layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.float32]
Mask = NDArray[np.bool_]
# OpenCV's stubs do not keep the element type.
Array = NDArray[Any]


def rim(frame: Array) -> Array:
    """The pixels along its four edges."""
    return np.concatenate([frame[0], frame[-1], frame[:, 0], frame[:, -1]])
