"""Charts and pages, for the reports of `evaluate` and `cohort`. A page is one file that fetches nothing."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure


@dataclass
class Chart:
    caption: str
    png: bytes = b""

    @property
    def url(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


@contextmanager
def drawing(charts: list[Chart], caption: str, panels: int = 1, side: float = 3.6) -> Iterator[list[Axes]]:
    """Adds what is drawn on the axes to `charts`."""
    # A label with two dollar signs is no formula.
    with matplotlib.rc_context({"text.parse_math": False}):
        figure = Figure((side * panels, side), dpi=100, layout="constrained")
        yield [figure.add_subplot(1, panels, number + 1) for number in range(panels)]
        figure.savefig(png := BytesIO(), format="png")
    charts.append(Chart(caption, png.getvalue()))


def write_page(path: Path, template: str, **content: object) -> Path:
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "pages"), autoescape=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o600)  # it may show patients' frames and the names of their files
    path.write_text(pages.get_template(template).render(content), encoding="utf-8")
    return path
