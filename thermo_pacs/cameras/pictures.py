"""A grey or false-colour picture as values that rise with heat, or as °C between the two ends of its scale."""

import cv2
import numpy as np

from thermo_pacs.cameras.flir_logo import shows_flir_logo
from thermo_pacs.cameras.options import ReadOptions, Unit
from thermo_pacs.cameras.palette_fit import fit_palette
from thermo_pacs.cameras.palettes import BLACK_HOT, WHITE_HOT, nearest
from thermo_pacs.cameras.scale_bar import find_scale_bar
from thermo_pacs.cameras.units import calibrate, to_celsius
from thermo_pacs.model.arrays import Array, Image, Mask, rim
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.thermogram import Calibration, Thermogram

_COLOURED = 24  # the least difference between a colour's channels
_OFF_PALETTE = 45
_SPREAD_FOR_CONTRAST = (
    "No temperatures were estimated: FLIR cameras spread their colours for contrast, which this picture's scale does "
    "not show, so they could be several degrees off. Use the camera's own radiometric file, or its export as CSV."
)


def read_picture(pixels: Array, options: ReadOptions, white: int | None = None) -> Thermogram:
    """`pixels` are grey levels up to `white`, by default their type's largest, or 8-bit RGB."""
    if pixels.ndim == 2:
        if options.slope:
            return calibrate(pixels, options)
        return _read_grey(pixels, options, white or (255 if pixels.dtype == np.uint8 else 65535))
    pixels = np.ascontiguousarray(pixels)
    chroma = _chroma(pixels)
    luma = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    neutral = chroma <= 6
    # Coloured markers on a grey thermogram, as against something coloured on a plain black or white ground.
    if neutral.mean() > 0.98 or (neutral.mean() > 0.85 and (neutral & (luma > 8) & (luma < 247)).mean() > 0.5):
        return _read_grey(luma, options, 255, chroma > _COLOURED)
    if (_chroma(cv2.blur(pixels, (7, 7))) <= 10).mean() > 0.98:  # grey, dithered into a few colours
        return _read_grey(luma, options, 255)
    return _read_colour(pixels, chroma, luma, options)


def _chroma(rgb: Array) -> Array:
    red, green, blue = cv2.split(rgb)
    return cv2.subtract(cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue))


def _read_grey(levels: Array, options: ReadOptions, white: int, marks: Mask | None = None) -> Thermogram:
    heat = levels.astype(np.float32)
    black_hot = options.palette == BLACK_HOT
    if black_hot:
        heat = white - heat
    marks = np.zeros(heat.shape, bool) if marks is None else marks
    if not options.scale:
        return Thermogram(_fill(heat, marks), Calibration.NONE)
    if np.ptp(levels) < white / 8:
        raise InputError(
            "The picture uses too few of its grey levels for them to span the scale. If they are counts, give --slope."
        )
    heat /= white
    grey = cv2.convertScaleAbs(heat, alpha=255)
    rgb = cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    marks = marks | _lettering(heat, (grey >= 235) | (grey <= 20), 50)
    bar, along = find_scale_bar(rgb), None
    if bar and np.ptp(bar.colours[[0, -1], 0]) > 0.8 * 255:
        along = bar.colours[:, 0] / 255
        heat = _as_on_bar(heat, along)
        marks[bar.box] = True
    if not options.palette and (_is_dark_within(grey) if along is None else along[0] > along[-1]):
        raise InputError(
            f"The picture seems dark where it is warm. Give --palette {BLACK_HOT} or --palette {WHITE_HOT}."
        )
    if _hides_its_spread(255 - rgb if black_hot else rgb, along):
        return Thermogram(_fill(heat, marks), Calibration.NONE, notes=(_SPREAD_FOR_CONTRAST,))
    return _estimate(_fill(heat, marks), options, f"the {BLACK_HOT if black_hot else WHITE_HOT} palette")


def _is_dark_within(grey: Array) -> bool:
    """Feet are warmer than the room around them."""
    rows, columns = grey.shape
    middle = grey[rows // 4 : rows - rows // 4, columns // 4 : columns - columns // 4]
    return bool(np.median(rim(grey)) - middle.mean() > 0.05 * 255)


def _hides_its_spread(rgb: Array, along: Array | None) -> bool:
    """FLIR's cameras equalise the histogram. Some draw the bar to match, and the others as if they did not."""
    uneven = along is not None and np.abs(along - np.linspace(along[0], along[-1], len(along))).max() > 0.1
    return not uneven and shows_flir_logo(rgb)


def _read_colour(rgb: Array, chroma: Array, luma: Array, options: ReadOptions) -> Thermogram:
    bar = find_scale_bar(rgb)
    marks = np.zeros(chroma.shape, bool)
    if bar:
        marks[bar.box] = True
    name = None if options.palette in (WHITE_HOT, BLACK_HOT) else options.palette
    fit = fit_palette(rgb, (chroma > _COLOURED) & ~marks, bar, name)
    heat, distance = _look_up(rgb, fit.palette)
    off = distance > _OFF_PALETTE
    # JPEG tints a white stroke with what lies around it, now and then into one of the palette's own colours.
    pale = chroma < np.where(luma > 200, 5 * _COLOURED, 2 * _COLOURED)
    marks |= off | _lettering(heat, pale | _grown(off), 20)
    if fit.on_bar is not None:
        heat = _as_on_bar(heat, fit.on_bar)
    heat = _fill(heat, marks)
    heat[_margin(luma, chroma)] = np.nan
    if not options.scale:
        return Thermogram(heat, Calibration.NONE, notes=(f"The picture's colours were read by {fit.name}.",))
    if _hides_its_spread(rgb, fit.on_bar):
        return Thermogram(heat, Calibration.NONE, notes=(_SPREAD_FOR_CONTRAST,))
    if fit.doubt and fit.on_bar is None:
        raise InputError(
            f"No temperatures can be read off this picture, because {fit.doubt} and no colour scale was found in it. "
            "Name the palette with --palette, or leave out --scale for masks alone."
        )
    return _estimate(heat, options, fit.name)


def _look_up(rgb: Array, palette: Array) -> tuple[Image, Image]:
    """Each colour that occurs is matched once, at six bits a channel."""
    red, green, blue = (channel.astype(np.int32) >> 2 for channel in cv2.split(rgb))
    codes = red << 12 | green << 6 | blue
    used = np.flatnonzero(np.bincount(codes.ravel()))
    table = np.zeros((2, 2**18), np.float32)
    table[:, used] = nearest(np.stack([used >> 12, used >> 6 & 63, used & 63], axis=1) * 4 + 1.5, palette)
    return table[0][codes], table[1][codes]


def _as_on_bar(heat: Image, along: Array) -> Image:
    """For a camera that spreads its colours unevenly, and draws the bar to match."""
    even = np.linspace(0, 1, len(along))
    along = np.sort(along)
    if np.abs(along - even).max() < 0.025:  # an even palette's own ends are more exact than a bar's
        return heat
    return np.interp(heat, along + even * 1e-6, even).astype(np.float32)


def _lettering(heat: Image, plain: Mask, contrast: int) -> Mask:
    """Thin black or white strokes, which would pass for the ends of the scale."""
    levels = cv2.convertScaleAbs(heat, alpha=255)
    around = cv2.medianBlur(levels, min(max(5, max(heat.shape) // 40 | 1), 31))
    return _grown(plain & (cv2.absdiff(levels, around) > contrast))


def _grown(mask: Mask) -> Mask:
    return np.asarray(cv2.dilate(mask.view(np.uint8), np.ones((3, 3), np.uint8)), bool)


def _margin(luma: Array, chroma: Array) -> Mask:
    """White paper around the picture, which many palettes would read as their warmest."""
    white = ((luma >= 245) & (chroma <= _COLOURED)).view(np.uint8)
    if rim(white).mean() < 0.3:
        return np.zeros(luma.shape, bool)
    framed = cv2.copyMakeBorder(white, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=[1])
    cv2.floodFill(framed, None, (0, 0), [2])
    return np.asarray(framed[1:-1, 1:-1] == 2)


def _fill(heat: Image, marks: Mask) -> Image:
    """What text and markers hide takes its nearest neighbour's value, and far from any, no reading."""
    if not marks.any() or marks.all():
        return heat
    distance, nearest_clear = cv2.distanceTransformWithLabels(
        marks.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    filled = heat[~marks][nearest_clear.astype(np.int32, copy=False) - 1]
    return np.where(distance > max(heat.shape) / 30, np.float32("nan"), filled)


def _estimate(heat: Image, options: ReadOptions, source: str) -> Thermogram:
    assert options.scale
    if options.unit is Unit.NONE:
        return Thermogram(heat, Calibration.NONE)
    if options.unit is None and options.scale[0] > 45:
        raise InputError("The scale's cold end is too warm for °C. Give its unit, with --unit F or --unit K.")
    cold, warm = to_celsius(np.array(options.scale), options.unit or Unit.CELSIUS).tolist()
    note = f"Temperatures are estimated from the picture by {source}, between {cold:.1f} and {warm:.1f} °C."
    return Thermogram(cold + heat * (warm - cold), Calibration.ESTIMATED, notes=(note,))
