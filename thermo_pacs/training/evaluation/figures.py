"""A measured figure, and the scores that figures are made of."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from thermo_pacs.model.arrays import Mask

Images = Literal["real", "simulated", "real, set into simulated scenes", "real, before an even wall", "the site's own"]


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    images: Images
    of: int | None = None  # for a count
    interval: tuple[float, float] | None = None  # 95 %

    @property
    def shown(self) -> str:
        if self.of is not None:
            return f"{self.value:.0f} of {self.of}"
        return f"{self.value:.3f}" + (" ({:.3f} to {:.3f})".format(*self.interval) if self.interval else "")


def table(figures: Iterable[Figure]) -> str:
    rows = [f"| {figure.name} | {figure.shown} | {figure.images} |" for figure in figures]
    return "\n".join(["| Figure | Value | Images |", "|---|---|---|", *rows])


def dice(found: Mask, truth: Mask) -> float:
    return 2 * np.count_nonzero(found & truth) / (np.count_nonzero(found) + np.count_nonzero(truth))
