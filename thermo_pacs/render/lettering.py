"""Light text on a dark picture. Each word is rasterised once, since that costs more than all the drawing."""

from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from thermo_pacs.model.arrays import Array

# Not through fontpkg's own look-up, which reads the metadata of every installed package.
FONT_FILE = str(files("fontpkg_noto_sans") / "files" / "NotoSans[wdth,wght].ttf")


class Style(NamedTuple):
    size: int
    bold: bool = False
    grey: int = 240

    @property
    def leading(self) -> int:
        return round(self.size * 1.36)

    @property
    def space(self) -> int:
        return round(self.size * 0.27)


def write(canvas: Array, text: str, x: float, y: int, style: Style, align: float = 0) -> None:
    """One line with its top at `y`. An `align` of 0 starts it at `x`, 0.5 centres it and 1 ends it there."""
    left = max(0, round(x - align * width(text, style)))
    for word in _words(text):
        sprite = _sprite(word, style)
        area = canvas[y : y + sprite.shape[0], left : left + sprite.shape[1]]
        np.maximum(area, sprite[: area.shape[0], : area.shape[1]], out=area)
        left += sprite.shape[1] + style.space


def wrapped(text: str, style: Style, room: int) -> list[str]:
    lines: list[str] = []
    for word in _words(text.replace(" °C", "\N{NO-BREAK SPACE}°C")):
        if lines and width(f"{lines[-1]} {word}", style) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def width(text: str, style: Style) -> int:
    return sum(_sprite(word, style).shape[1] + style.space for word in _words(text)) - style.space


def _words(text: str) -> list[str]:
    return [word for word in text.replace("\n", " ").split(" ") if word]


@lru_cache(512)
def _sprite(word: str, style: Style) -> Array:
    font = _font(style.size, style.bold)
    image = Image.new("RGB", (round(font.getlength(word)) + 1, style.leading))
    ImageDraw.Draw(image).text((0, 0), word, (style.grey,) * 3, font)
    return np.asarray(image)


@cache
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    font = ImageFont.truetype(FONT_FILE, size, layout_engine=ImageFont.Layout.BASIC)
    if bold:
        font.set_variation_by_name("SemiBold")
    return font
