"""Real text, in any of the common scripts, on one PDF page that is written from the top down."""

import re
from io import BytesIO

import cv2
from reportlab import rl_config
from reportlab.lib.pagesizes import A4
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from thermo_pacs.model.arrays import Array
from thermo_pacs.render import typefaces

# ASCII85 would cost more than the rest of the page, and reportlab has no setting for it in a document.
rl_config.useA85 = 0

MARGIN = 40
WIDTH = A4[0] - 2 * MARGIN
# A unit stays with its number, and what is longer than any DICOM name or ID is cut.
_WORD = re.compile(r"\S{1,64}(?: °C\S*)?")


class Page:
    """`y` is the distance from the top edge to where the next line starts."""

    def __init__(self, title: str, author: str) -> None:
        self._file = BytesIO()
        # Invariant: no clock in the file, so that the same report is the same bytes.
        self.canvas = Canvas(self._file, A4, invariant=True, lang="en")
        self.canvas.setTitle(title)
        self.canvas.setAuthor(author)
        self.canvas.setSubject(title)
        self.canvas.setCreator(author)
        self.y: float = MARGIN
        self._text = self.canvas.beginText()
        self._font = ("", 0.0)

    def put(self, text: str, x: float, size: float, bold: bool = False, align: float = 0) -> None:
        """On the current line. An `align` of 0 starts the text at `x`, and 1 ends it there."""
        left = MARGIN + x - (align and align * typefaces.width(text, bold) * size)
        self._text.setTextOrigin(round(left, 1), round(A4[1] - self.y - size, 1))
        runs = typefaces.runs(text, bold)
        for number, (font, run) in enumerate(runs, 1):
            # reportlab fails on a shaped run that opens with a raised mark, unless its font was just set.
            if (font, size) != self._font or not run.isascii():
                self._font = font, size
                self._text.setFont(font, size)
            # `textOut` measures its text, which only a further run needs.
            (self._text.textLine if number == len(runs) else self._text.textOut)(run)

    def paragraph(self, text: str, size: float, bold: bool = False, x: float = 0, room: float = WIDTH) -> None:
        for line in lines(text, size, bold, room):
            self.put(line, x, size, bold)
            self.y += leading(size)

    def rule(self, x: float = 0, length: float = WIDTH) -> None:
        self.canvas.setStrokeGray(0.6)
        self.canvas.setLineWidth(0.5)
        self.canvas.line(MARGIN + x, A4[1] - self.y, MARGIN + x + length, A4[1] - self.y)

    def picture(self, rgb: Array, height: float) -> None:
        # As JPEG, which reportlab embeds as it is. Deflating the pixels would take five times as long.
        options = [cv2.IMWRITE_JPEG_QUALITY, 88, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
        jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)[1].tobytes()
        self.y += height
        self.canvas.drawImage(_Jpeg(BytesIO(jpeg)), MARGIN, A4[1] - self.y, WIDTH, height, preserveAspectRatio=True)

    def finish(self) -> bytes:
        self.canvas.drawText(self._text)
        self.canvas.save()
        return self._file.getvalue()


class _Jpeg(ImageReader):
    def getRGBData(self) -> bytes:  # noqa: N802
        """reportlab decodes a picture only to name it by a hash, and a page has just one."""
        self._dataA = None
        return b""


def leading(size: float) -> float:
    return size * 1.3


def lines(text: str, size: float, bold: bool = False, room: float = WIDTH) -> list[str]:
    broken: list[list[str]] = []
    used = room
    for word in _WORD.findall(text):
        needed = typefaces.width(f" {word}", bold) * size
        if used + needed > room:
            broken.append([])
            used = 0
        broken[-1].append(word)
        used += needed
    return [" ".join(words) for words in broken]
