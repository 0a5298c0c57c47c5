"""Which font sets each stretch of a line in the PDF, so that a name is legible in its own script."""

import re
from collections.abc import Container
from functools import cache, lru_cache
from importlib.resources import files
from itertools import groupby
from operator import itemgetter

from reportlab.pdfbase import pdfmetrics

from thermo_pacs.render.lettering import FONT_FILE

_HELVETICA = dict.fromkeys(map(ord, bytes(range(256)).decode("cp1252", "ignore") + "−"))
# Every PDF reader has that font, and these for Japanese, Chinese and Korean.
_READER_FONTS = {"shift_jis": "HeiseiKakuGo-W5", "gbk": "STSong-Light", "euc_kr": "HYGothic-Medium"}
# Scripts whose letters join, stack or run from right to left: their range, and a package with its font.
_SHAPED = {
    "Arabic": ("\u0600-\u06ff\u0750-\u077f", "fontpkg_noto_sans_arabic", "NotoSansArabic[wdth,wght].ttf"),
    "Devanagari": ("\u0900-\u097f", "fontpkg_noto_sans_devanagari", "NotoSansDevanagari[wdth,wght].ttf"),
    "Hebrew": ("\u0590-\u05ff", "fontpkg_heebo", "Heebo[wght].ttf"),
    "Thai": ("\u0e00-\u0e7f", "fontpkg_noto_sans_thai", "NotoSansThai[wdth,wght].ttf"),
}
# Words of one script are shaped together, so that the first can be on the right. Digits never run that way.
_PHRASE = r"(?P<{0}>(?:(?=[{1}])\d)+|(?:(?!\d)[{1}])(?:[ ,.'\u200c\u200d-]*(?!\d)[{1}])*)"
_STRETCH = re.compile("|".join(_PHRASE.format(script, letters) for script, (letters, *_) in _SHAPED.items()) + "|.")
_NO_GLYPH = "\N{REPLACEMENT CHARACTER}"


def runs(text: str, bold: bool) -> list[tuple[str, str]]:
    """Each font's name with its text, from left to right."""
    plain = "Helvetica-Bold" if bold else "Helvetica"
    if not text.translate(_HELVETICA):
        return [(plain, text)]
    stretches = [_shaped(m[0], m.lastgroup) if m.lastgroup else _letter(m[0], plain) for m in _STRETCH.finditer(text)]
    joined: list[tuple[str, str]] = []
    for font, alike in groupby(stretches, itemgetter(0)):
        texts = [text for _, text in alike]
        joined += [
            (font, text) for text in (texts if font in _SHAPED else ["".join(texts)])
        ]  # a join would lose the shaping
    return joined


@lru_cache(1024)
def width(text: str, bold: bool) -> float:
    """At a size of 1."""
    return sum(pdfmetrics.stringWidth(run, font, 1) for font, run in runs(text, bold))


def _shaped(phrase: str, script: str) -> tuple[str, str]:
    from reportlab.pdfbase.ttfonts import shapeStr

    _, package, file = _SHAPED[script]
    _embed(script, str(files(package) / "files" / file))
    return script, phrase if phrase.isdigit() else shapeStr(phrase, script, 10)


@lru_cache(4096)
def _letter(letter: str, plain: str) -> tuple[str, str]:
    if ord(letter) in _HELVETICA:
        return plain, letter
    if ord(letter) >= 0x2E80:
        for encoding, font in _READER_FONTS.items():
            if letter.encode(encoding, "ignore"):
                return _reader_font(font), letter
    # Latin, Greek and Cyrillic. A letter that is lacking leaves a mark, or a part of a name could pass for all of it.
    return "NotoSans", letter if ord(letter) in _embed("NotoSans", FONT_FILE) else _NO_GLYPH


@cache
def _embed(font: str, file: str) -> Container[int]:
    """Loads the font when a page first needs it, and says which letters it has."""
    from reportlab.pdfbase.ttfonts import TTFont

    pdfmetrics.registerFont(loaded := TTFont(font, file))
    return set(loaded.face.charToGlyph)


@cache
def _reader_font(font: str) -> str:
    from reportlab.pdfbase.cidfonts import UnicodeCIDFont

    pdfmetrics.registerFont(UnicodeCIDFont(font))
    return font
