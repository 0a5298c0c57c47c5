"""False-colour palettes, each as 256 RGB colours from cold to warm."""

from collections.abc import Mapping
from functools import cache

import cv2
import numpy as np

from thermo_pacs.model.arrays import Array

LEVELS = 256
WHITE_HOT, BLACK_HOT = "white-hot", "black-hot"

# Per cent of the scale, and the colour there. Those of FLIR and UNI-T were measured in their cameras' files.
_FLIR = {
    "iron": "0:001f25 3.1:031749 12.1:460b8d 19.7:730aa2 25.6:9112a1 35.9:bc2886 54.3:e86632 63.2:f18811 "
    "72.6:f4ac08 80.3:f3c61b 87.4:efda49 95.1:e7e99e 100:e1efef",
    "rainbow": "0:111350 4:101358 9.4:103a84 19.3:0e5ec1 26.5:0e75d1 30.9:1385b7 34.5:1d9281 37.7:48a342 "
    "44.4:91bd12 50.2:c7c90e 53.8:d9c612 61.9:e8b119 68.6:ed8428 75.3:eb2b42 80.3:e8234e 85.2:e74665 100:ecd6bf",
    "rainbow-hc": "0:101010 12.1:d90ed9 24.2:101096 36.3:0cd6d6 48.4:0f550f 61.4:d5d707 74.4:790f0f "
    "86.1:c63435 100:e9e5e4",
}
_OTHERS = {
    "uni-t-rainbow": "0:000000 6.3:183078 9.4:1844a0 27.8:008090 34.1:008480 42.4:782c70 59.2:d01420 "
    "67.8:f83820 75.3:f86000 91.8:f8d400 100:f8fcf8",
    "hot": "0:0b0000 36.5:ff0000 74.6:ffff00 100:ffffff",
    "hue": "0:0000ff 25:00ffff 50:00ff00 75:ffff00 100:ff0000",
    "medical": "0:000000 16.7:0000ff 33.3:00ffff 50:00ff00 66.7:ffff00 83.3:ff0000 100:ffffff",
    "amber": "0:000000 25:800000 50:ff8000 75:ffff80 100:ffffff",
    "spectrum": "0:8000ff 12.5:4062fa 25:00b4ec 37.5:40ecd4 50:80ffb4 62.5:bfec8e 75:ffb462 87.5:ff6232 100:ff0000",
}
_OPENCV = ("jet", "turbo", "inferno", "magma", "plasma", "viridis")


@cache
def palettes() -> Mapping[str, tuple[Array, ...]]:
    """By name, each in the forms in which it is drawn."""
    ramp = np.arange(LEVELS, dtype=np.uint8)[None]
    found: dict[str, tuple[Array, ...]] = {
        name: (_spread(stops), _full_range(_spread(stops))) for name, stops in _FLIR.items()
    }
    for name in _OPENCV:
        found[name] = (
            cv2.applyColorMap(ramp, getattr(cv2, f"COLORMAP_{name.upper()}"))[0, :, ::-1].astype(np.float32),
        )
    return found | {name: (_spread(stops),) for name, stops in _OTHERS.items()}


def _spread(stops: str) -> Array:
    places, colours = zip(*(stop.split(":") for stop in stops.split()), strict=True)
    return resample(np.array([list(bytes.fromhex(colour)) for colour in colours]), np.array(places, float) / 100)


def resample(colours: Array, places: Array) -> Array:
    """A palette through colours at rising places from 0 to 1."""
    channels = [np.interp(np.linspace(0, 1, LEVELS), places, channel) for channel in colours.T]
    return np.stack(channels, axis=1).astype(np.float32)


def _full_range(colours: Array) -> Array:
    # FLIR's cameras draw their palettes in video levels, and its desktop software stretches them.
    luma = colours @ np.array([[0.299], [0.587], [0.114]], np.float32)
    stretched: Array = ((luma - 16) * (255 / 219) + (colours - luma) * (255 / 224)).clip(0, 255)
    return stretched


def nearest(colours: Array, palette: Array) -> tuple[Array, Array]:
    """For each colour, the place from 0 to 1 of the palette's nearest, and the distance to it."""
    colours = colours.astype(np.float32)
    lengths = (palette**2).sum(axis=1)
    parts = np.array_split(colours, len(colours) // 2048 + 1)
    index = np.concatenate([(lengths - 2 * part @ palette.T).argmin(axis=1) for part in parts])
    return (index / (LEVELS - 1)).astype(np.float32), np.linalg.norm(colours - palette[index], axis=1)
