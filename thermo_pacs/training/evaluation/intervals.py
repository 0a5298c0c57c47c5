"""Confidence intervals that treat a subject's frames as one observation."""

from collections.abc import Callable

import numpy as np

from thermo_pacs.model.arrays import Array
from thermo_pacs.training.cases import Cases
from thermo_pacs.training.evaluation.figures import Figure

RESAMPLES = 1000


class Bootstrap:
    """Subjects are drawn with replacement, within each class."""

    def __init__(self, cases: Cases) -> None:
        rng, subjects, positives = np.random.default_rng(0), cases.subjects, cases.positives
        frames: dict[str, list[int]] = {}
        for index, subject in enumerate(subjects):
            frames.setdefault(subject, []).append(index)
        groups = [[own for own in frames.values() if positives[own[0]] == label] for label in (False, True)]
        self.cases = cases
        self.draws = [
            np.concatenate([group[at] for group in groups if group for at in rng.integers(len(group), size=len(group))])
            for _ in range(RESAMPLES)
        ]

    def figure(self, name: str, statistic: Callable[[Array], float]) -> Figure:
        """`statistic` is given the indices of frames."""
        low, high = np.nanpercentile([statistic(draw) for draw in self.draws], (2.5, 97.5))
        value = statistic(np.arange(len(self.cases.all)))
        return Figure(name, float(value), self.cases.images, interval=(float(low), float(high)))

    def mean(self, name: str, values: Array) -> Figure:
        """NaN is a frame that does not count."""
        known = np.isfinite(values)
        return self.figure(name, lambda at: values[at][known[at]].mean() if known[at].any() else np.nan)
