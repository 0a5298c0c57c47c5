"""The summary picture. Every scale rises in lightness, so it reads on a grey monitor and without colour vision."""

import math
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from thermo_pacs.model import wording
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Array
from thermo_pacs.model.examination import Examination, SoleMaps
from thermo_pacs.model.findings import Findings
from thermo_pacs.render.lettering import Style, wrapped, write
from thermo_pacs.render.upright import TILE, WHITE, UprightSole, common_scale

SHAPE = (620, 960)
BACKGROUND = 16
PANEL = SHAPE[1] // 3
# The top is left bare, because viewers lay their own controls over it.
TILE_TOP, SIDE_TOP, TITLE_TOP, BAR_TOP, SENTENCE_TOP, FOOTER_TOP = 32, 392, 428, 456, 506, 596
PANEL_ROWS = slice(TILE_TOP - 12, SENTENCE_TOP - 10)
BAR = (12, 256)
MARGIN = 20
TITLE, SIDE, BODY, SMALL = Style(17, bold=True), Style(24, bold=True), Style(17), Style(13, grey=205)
SENTENCE_STYLES = (Style(21, bold=True), Style(16, bold=True), Style(12))
# A narrower range of temperatures would make noise look like a pattern.
LEAST_RANGE_C = 6


class Scale(NamedTuple):
    low: float
    high: float
    colours: int | None  # one of OpenCV's colour maps, or None for grey
    ticks: Mapping[float, str]


def summary(examination: Examination) -> Array:
    """RGB. It shows the soles alone, and so never a face."""
    canvas = np.full((*SHAPE, 3), BACKGROUND, np.uint8)
    findings, soles = examination.findings, examination.segmentation.soles
    if findings.status == "refused":
        _refusal(canvas, findings)
    else:
        scale = common_scale(soles.values())
        upright = {side: UprightSole(side, sole, scale) for side, sole in soles.items()}
        for index, draw in enumerate((_temperature, _difference, _evidence)):
            draw(canvas[:, index * PANEL : (index + 1) * PANEL], upright, examination)
        _sentence(canvas, findings)
    write(canvas, wording.PRELIMINARY, MARGIN, FOOTER_TOP, SMALL)
    return canvas


def _temperature(panel: Array, upright: Mapping[Side, UprightSole], examination: Examination) -> None:
    findings, pixels = examination.findings, examination.thermogram.pixels
    values = np.concatenate([each.sole.region.values(pixels) for each in upright.values()])
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    if findings.calibrated or findings.estimated:
        title = "Estimated temperature, °C" if findings.estimated else "Temperature, °C"
        spare = max(0.0, LEAST_RANGE_C - (high - low)) / 2
        low, high = math.floor(low - spare), math.ceil(high + spare)
        ticks = range(low, high + 1, math.ceil((high - low) / 8))
        scale = Scale(low, high, cv2.COLORMAP_INFERNO, {tick: str(tick) for tick in ticks})
    else:
        title = "Brightness, no temperatures"
        high = max(high, np.nextafter(low, np.inf))
        scale = Scale(low, high, None, {low: "cooler", high: "warmer"})
    _soles(panel, title, upright, {side: pixels[each.sole.region.box] for side, each in upright.items()}, scale)
    for side, each in upright.items():
        each.outline_regions(_tile(panel, side))
        foot = findings.feet.get(side)
        if foot and foot.mean_c is not None:
            write(panel, f"mean {foot.mean_c:.1f}", _centre(side) + 12, SIDE_TOP + 12, SMALL)


def _difference(panel: Array, upright: Mapping[Side, UprightSole], examination: Examination) -> None:
    title, asymmetry = "Warmer than the other foot, °C", examination.findings.asymmetry
    if asymmetry.flag is None or not examination.differences:
        _absent(panel, title, "Not compared")
        return
    limit = asymmetry.limits.focal_c
    ticks = {0: "0 or cooler", limit: f"{limit:g} limit", 2 * limit: f"{2 * limit:g}+"}
    _soles(panel, title, upright, examination.differences, Scale(0, 2 * limit, cv2.COLORMAP_VIRIDIS, ticks))
    for spot, region in zip(asymmetry.hot_spots, examination.hot_spots, strict=True):
        upright[spot.side].ring(_tile(panel, spot.side), region)
    for side in upright:
        if peaks := [spot.peak_c for spot in asymmetry.hot_spots if spot.side is side]:
            write(panel, f"peak {wording.size(max(peaks), limit)}", _centre(side) + 12, SIDE_TOP + 12, SMALL)


def _evidence(panel: Array, upright: Mapping[Side, UprightSole], examination: Examination) -> None:
    """Of the first classifier that gave a score."""
    classifications = examination.findings.classifications
    name = next((name for name, each in classifications.items() if each.score is not None), None)
    if name is None:
        _absent(panel, "Research score", "No score")
        return
    title = f"Research score {classifications[name].score:.2f}"
    if name not in examination.evidence:
        _absent(panel, title, "No map")
        return
    scale = Scale(-1, 1, cv2.COLORMAP_CIVIDIS, {-1: "lowered it", 0: "no effect", 1: "raised it"})
    _soles(panel, title, upright, examination.evidence[name], scale)


def _soles(panel: Array, title: str, upright: Mapping[Side, UprightSole], maps: SoleMaps, scale: Scale) -> None:
    write(panel, title, PANEL / 2, TITLE_TOP, TITLE, 0.5)
    palette = _palette(scale.colours)
    for side in Side:
        write(panel, side[0].upper(), _centre(side), SIDE_TOP, SIDE, 0.5)
        if side not in upright or side not in maps:
            write(panel, "not measured", _centre(side), TILE_TOP + TILE[0] // 2, SMALL, 0.5)
            continue
        known = np.isfinite(maps[side])
        share = (np.where(known, maps[side], scale.low) - scale.low) / (scale.high - scale.low)
        upright[side].paint(_tile(panel, side), (np.clip(share, 0, 1) * 255).astype(np.uint8), known, palette)
    left = (PANEL - BAR[1]) // 2
    panel[BAR_TOP : BAR_TOP + BAR[0], left : left + BAR[1]] = palette[:, 0]
    for value, label in scale.ticks.items():
        along = (value - scale.low) / (scale.high - scale.low)
        x = left + round(along * (BAR[1] - 1))
        panel[BAR_TOP + BAR[0] : BAR_TOP + BAR[0] + 4, x] = WHITE
        write(panel, label, x, BAR_TOP + BAR[0] + 4, SMALL, 0.5 if len(label) < 5 else along)


@cache
def _palette(colours: int | None) -> Array:
    """Without the darkest tenth, in which a cold toe would vanish into the background."""
    ramp = np.linspace(25, 255, 256).round().astype(np.uint8)[:, None]
    if colours is None:
        return cv2.cvtColor(ramp, cv2.COLOR_GRAY2RGB)
    return cv2.cvtColor(cv2.applyColorMap(ramp, colours), cv2.COLOR_BGR2RGB)


def _centre(side: Side) -> int:
    return PANEL // 2 + (TILE[1] if side is Side.LEFT else -TILE[1]) // 2


def _tile(panel: Array, side: Side) -> Array:
    left = _centre(side) - TILE[1] // 2
    return panel[TILE_TOP : TILE_TOP + TILE[0], left : left + TILE[1]]


def _absent(panel: Array, title: str, remark: str) -> None:
    write(panel, title, PANEL / 2, TITLE_TOP, TITLE, 0.5)
    write(panel, remark, PANEL / 2, TILE_TOP + TILE[0] // 2, BODY, 0.5)


def _sentence(canvas: Array, findings: Findings) -> None:
    """In the largest type in which all of it fits."""
    for style in SENTENCE_STYLES:
        lines = wrapped(wording.headline(findings), style, SHAPE[1] - 2 * MARGIN)
        if len(lines) * style.leading <= FOOTER_TOP - SENTENCE_TOP:
            break
    canvas[SENTENCE_TOP - 10, MARGIN:-MARGIN] = 90
    for number, line in enumerate(lines):
        write(canvas, line, MARGIN, SENTENCE_TOP + number * style.leading, style)


def _refusal(canvas: Array, findings: Findings) -> None:
    top, left = 170, 80
    for text, style in ((wording.headline(findings), SIDE), (findings.advice or "", Style(21))):
        for line in wrapped(text, style, SHAPE[1] - 2 * left)[:6]:
            write(canvas, line, left, top, style)
            top += style.leading
        top += style.leading
