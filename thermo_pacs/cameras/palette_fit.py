"""Which palette a false-colour picture was drawn with, if any: a photo's colours lie on no such line."""

from dataclasses import dataclass

import cv2
import numpy as np

from thermo_pacs.cameras.palettes import BLACK_HOT, LEVELS, WHITE_HOT, nearest, palettes, resample
from thermo_pacs.cameras.scale_bar import ScaleBar
from thermo_pacs.model.arrays import Array
from thermo_pacs.model.errors import InputError

_CLOSE, _LOOSE = 22, 34  # distances in RGB within which most colours lie, for temperatures and for masks alone
_MOST = 75  # per cent; the rest may be text, boxes and markers
_VIVID = 90
_PHOTO = (
    "The picture's colours follow no thermal palette, so it looks like an ordinary photo. "
    "If it is a thermogram, export it in grey, iron or rainbow, or with its colour scale shown."
)


@dataclass(frozen=True, eq=False)
class Fit:
    name: str
    palette: Array
    places: Array  # of the sampled colours
    miss: float
    doubt: str | None = None  # why temperatures cannot be read off it


def fit_palette(colours: Array, bar: ScaleBar | None, name: str | None) -> Fit:
    """`colours` are a sample of the picture's, without the grey ones."""
    if name and name not in palettes():
        raise InputError(f"The palette must be one of {', '.join([WHITE_HOT, BLACK_HOT, *palettes()])}.")
    if len(colours) < 16:
        raise InputError(_PHOTO)
    fits = [
        _fit(f"the {known} palette", palette, colours)
        for known, forms in palettes().items()
        for palette in forms
        if name in (None, known)
    ]
    best = min(fits, key=lambda fit: fit.miss)
    if name and best.miss > _LOOSE:
        raise InputError(f"The picture's colours do not follow the {name} palette. Leave out --palette.")
    if bar and not name:
        own = _fit("its own colour scale", resample(bar.colours, np.linspace(0, 1, len(bar.colours))), colours)
        if own.miss <= _CLOSE and own.miss < 0.6 * best.miss and np.ptp(np.percentile(own.places, [1, 99])) > 0.2:
            return own
    # A photo of one colour can lie along a stretch of a palette, but it is paler and it stays on that stretch.
    vivid = np.percentile(np.ptp(colours, axis=1), 90) >= _VIVID
    if best.miss <= _LOOSE and (name or (vivid and _is_spread(best.places) and best.miss <= _CLOSE) or best.miss < 8):
        return Fit(best.name, best.palette, best.places, best.miss, None if name else _doubt(best, fits))
    if vivid and (by_brightness := _fit_by_brightness(colours)):
        return by_brightness
    if vivid and best.miss <= _LOOSE and _is_spread(best.places, 8):
        return Fit(best.name, best.palette, best.places, best.miss, "its palette is only like one that we know")
    raise InputError(_PHOTO)


def _fit(name: str, palette: Array, colours: Array) -> Fit:
    places, distances = nearest(colours, palette)
    return Fit(name, palette, places, float(np.percentile(distances, _MOST)))


def _is_spread(places: Array, sixteenths: int = 4) -> bool:
    return bool((np.histogram(places, 16, (0, 1))[0] > 0.004 * len(places)).sum() >= sixteenths)


def _doubt(best: Fit, fits: list[Fit]) -> str | None:
    for fit in fits:
        if fit.miss <= 1.25 * best.miss + 1 and np.percentile(np.abs(fit.places - best.places), 90) > 0.04:
            return f"its colours fit both {best.name} and {fit.name}"
    return None


def _fit_by_brightness(colours: Array) -> Fit | None:
    """Lava, arctic and their kin grow brighter with heat, through a wide turn of hue, with one colour a brightness."""
    luma = cv2.cvtColor(colours[None], cv2.COLOR_RGB2GRAY)[0] // 8
    levels = [level for level in np.unique(luma) if np.count_nonzero(luma == level) >= 2]
    if len(levels) < 12:
        return None
    line = np.array([np.median(colours[luma == level], axis=0) for level in levels], np.float32)
    hues = cv2.cvtColor(line[None] / 255, cv2.COLOR_RGB2HSV)[0, :, 0]
    vivid = hues[np.ptp(line, axis=1) >= _VIVID]
    fit = _fit("its brightness", resample(line, (np.array(levels) + 0.5) * 8 / LEVELS), colours)
    if len(np.unique(vivid // 20)) < 5 or fit.miss > 8:
        return None
    return Fit(fit.name, fit.palette, fit.places, fit.miss, "its palette is none that we know")
