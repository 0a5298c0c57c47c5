"""Which palette a false-colour picture was drawn with, if any: a photo's colours lie on no such line."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from thermo_pacs.cameras.palettes import BLACK_HOT, LEVELS, WHITE_HOT, nearest, palettes, resample
from thermo_pacs.cameras.scale_bar import ScaleBar
from thermo_pacs.model.arrays import Array, Mask, rim
from thermo_pacs.model.errors import InputError

# Distances in RGB within which most colours lie: beyond doubt, enough for temperatures, and for masks alone.
_EXACT, _CLOSE, _LOOSE = 8, 22, 34
_MOST = 80  # per cent; the rest may be text, boxes and markers
_VIVID = 90
_EDGE = 40
_SAMPLES = 1500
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
    on_bar: Array | None = None  # the place of each step of the bar, if that shows the whole palette in order
    doubt: str | None = None  # why temperatures cannot be read off it


def fit_palette(rgb: Array, coloured: Mask, bar: ScaleBar | None, name: str | None) -> Fit:
    if name and name not in palettes():
        raise InputError(f"The palette must be one of {', '.join([WHITE_HOT, BLACK_HOT, *palettes()])}.")
    colours = _sample(rgb, coloured)
    fits = [
        replace(_fit(f"the {known} palette", palette, colours), on_bar=_along(bar, palette))
        for known, forms in palettes().items()
        for palette in forms
        if name in (None, known)
    ]
    # Palettes share stretches, some in reverse. The bar shows what the scene lacks, and a room is colder than feet.
    room = rim(rgb)[:: max(1, sum(rgb.shape) // 100)]
    ranks = [fit.miss + _EXACT * ((fit.on_bar is None) + _is_warm(room, fit)) for fit in fits]
    best = fits[int(np.argmin(ranks))]
    rivals = [fit for fit, rank in zip(fits, ranks, strict=True) if rank <= min(ranks) + best.miss / 4 + 3]
    if name and best.miss > _LOOSE:
        raise InputError(f"The picture's colours do not follow the {name} palette. Leave out --palette.")
    # A photo of one colour can lie along a stretch of a palette, but it is paler and it stays on that stretch.
    vivid = np.percentile(np.ptp(colours, axis=1), 90) >= _VIVID
    if bar and not name and np.median(np.ptp(bar.colours, axis=1)) >= _VIVID:
        own = _fit("its own colour scale", resample(bar.colours, np.linspace(0, 1, len(bar.colours))), colours)
        if own.miss <= min(_CLOSE, 0.6 * best.miss) and _is_spread(own.places):
            return own
    if name:
        return best
    if best.miss <= _EXACT or (vivid and best.miss <= _CLOSE and _is_spread(best.places)):
        return replace(best, doubt=_doubt(best, rivals))
    if vivid and (by_brightness := _fit_by_brightness(colours)):
        return by_brightness
    if vivid and best.miss <= _LOOSE and _is_spread(best.places, 8):
        return replace(best, doubt="its palette is only like one that we know")
    raise InputError(_PHOTO)


def _sample(rgb: Array, coloured: Mask) -> Array:
    """Colours away from edges and letters. A plain wall counts for no more than each shade of the feet."""
    luma = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    calm = coloured & (cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) < _EDGE)
    spots = np.flatnonzero(calm if np.count_nonzero(calm) > np.count_nonzero(coloured) / 4 else coloured)
    if len(spots) < 16:
        raise InputError(_PHOTO)
    rng = np.random.default_rng(0)
    colours: Array = rgb.reshape(-1, 3)[rng.choice(spots, 10 * _SAMPLES)]
    shades = (colours >> 4) @ np.array([256, 16, 1])
    weights = np.minimum(1, len(shades) / 50 / np.bincount(shades)[shades])
    return colours[rng.choice(len(colours), _SAMPLES, p=weights / weights.sum())]


def _along(bar: ScaleBar | None, palette: Array) -> Array | None:
    if bar is None:
        return None
    places, distances = nearest(bar.colours, palette)
    whole = np.ptp(places) > 0.85 and np.percentile(distances, _MOST) < 2 * _CLOSE
    return places if whole and abs(np.corrcoef(places, np.arange(len(places)))[0, 1]) > 0.85 else None


def _fit(name: str, palette: Array, colours: Array) -> Fit:
    places, distances = nearest(colours, palette)
    return Fit(name, palette, places, float(np.percentile(distances, _MOST)))


def _is_spread(places: Array, sixteenths: int = 4) -> bool:
    return bool((np.histogram(places, 16, (0, 1))[0] > 0.004 * len(places)).sum() >= sixteenths)


def _is_warm(colours: Array, fit: Fit) -> bool:
    return bool(np.median(nearest(colours, fit.palette)[0]) > np.median(fit.places))


def _doubt(best: Fit, rivals: list[Fit]) -> str | None:
    for fit in rivals:
        if np.percentile(np.abs(fit.places - best.places), 90) > 0.04:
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
    if len(np.unique(vivid // 20)) < 4 or fit.miss > _EXACT:
        return None
    return replace(fit, doubt="its palette is none that we know")
