"""Studies as one HTML page."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from sklearn.metrics import roc_curve

from thermo_pacs.model.arrays import Array
from thermo_pacs.training.charts import Chart, drawing, write_page
from thermo_pacs.training.evaluation.overlaps import FOREGROUND
from thermo_pacs.training.evaluation.scores import WORST, decisions, reliability
from thermo_pacs.training.study import Study

REGIONS = ("background", "left sole", "right sole", "forehead")
COLOURS = ("#009e73", "#56b4e9", "#f0e442")


def write_report(studies: Sequence[Study], folder: Path) -> Path:
    sections = [(study, *(_of_scores if study.scores else _of_masks)(study)) for study in studies]
    return write_page(folder / "report.html", "evaluation.html", title="Evaluation", sections=sections)


def _of_scores(study: Study) -> tuple[list[Chart], list[Chart]]:
    charts: list[Chart] = []
    worst: list[Chart] = []
    truth, scores, calls = decisions(study.scores)
    with drawing(charts, "ROC curve") as (axes,):
        axes.plot(*roc_curve(truth, scores)[:2])
        _diagonal(axes, "1 − specificity", "sensitivity")
    with drawing(charts, "Confusion matrix") as (axes,):
        _confusion(axes, np.bincount(2 * truth + calls, minlength=4).reshape(2, 2), study.cases.classes, "{:.0f}")
    with drawing(charts, "Calibration, with the number of frames in each fifth of the scale") as (axes,):
        stated, found, counts = reliability(scores, truth)
        axes.plot(stated, found, "o-")
        for x, y, count in zip(stated, found, counts, strict=True):
            axes.annotate(str(count), (x, y), (4, -12), textcoords="offset points")
        _diagonal(axes, "mean score", "share that is positive")
    for one in sorted(study.scores, key=lambda one: -one.error)[:WORST]:
        caption = f"{one.case.name}: {study.cases.classes[bool(one.case.positive)]}, scored {one.score:.2f}"
        if one.picture is None or one.map is None:
            with drawing(worst, caption, side=2.6) as (axes,):
                _show(axes, one.case.thermogram.pixels, "frame")
            continue
        with drawing(worst, f"{caption}. Red raises the score, blue lowers it.", 2, 2.6) as (axes, beside):
            _show(axes, one.picture, "input")
            _show(beside, one.picture, one.map_name, "gray")
            beside.imshow(one.map, cmap="bwr", vmin=-1, vmax=1, alpha=0.55)
    return charts, worst


def _of_masks(study: Study) -> tuple[list[Chart], list[Chart]]:
    charts: list[Chart] = []
    worst: list[Chart] = []
    sided = bool(study.overlaps[0].counts)
    names = REGIONS if sided else (REGIONS[0], "foreground")
    counts = np.zeros(len(names) ** 2)
    for one in study.overlaps:
        truth = np.minimum(np.asarray(one.case.labels), len(names) - 1)
        counts += np.bincount((len(names) * truth + one.found).ravel(), minlength=len(counts))
    with drawing(charts, f"{FOREGROUND}, frame by frame") as (axes,):
        axes.hist([one.values[FOREGROUND] for one in study.overlaps], 20, range=(0, 1))
        axes.set(xlabel="Dice", ylabel="frames")
    with drawing(charts, "Confusion matrix, as shares of each true region's pixels") as (axes,):
        matrix = counts.reshape(len(names), -1)
        _confusion(axes, matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1), names, "{:.2f}")
    legend = " Green is left, blue right, yellow the forehead." * sided
    for one in sorted(study.overlaps, key=lambda one: one.values[FOREGROUND])[:WORST]:
        with drawing(worst, f"{one.case.name}: Dice {one.values[FOREGROUND]:.2f}.{legend}", 2, 2.8) as panels:
            for axes, labels, title in zip(panels, (one.case.labels, one.found), ("truth", "found"), strict=True):
                _show(axes, one.case.thermogram.pixels, title, "gray")
                for label, colour in enumerate(COLOURS, 1):
                    if np.any(labels == label):
                        axes.contour(np.asarray(labels) == label, [0.5], colors=colour, linewidths=1.2)
    return charts, worst


def _show(axes: Axes, picture: Array, title: str, colours: str = "inferno") -> None:
    axes.imshow(picture, cmap=colours)
    axes.set_title(title, fontsize=10)
    axes.set_axis_off()


def _diagonal(axes: Axes, across: str, up: str) -> None:
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.set(xlabel=across, ylabel=up)


def _confusion(axes: Axes, matrix: Array, names: Sequence[str], form: str) -> None:
    axes.imshow(matrix, cmap="Blues", vmin=0, vmax=1.8 * matrix.max())
    for (row, column), value in np.ndenumerate(matrix):
        axes.text(column, row, form.format(value), ha="center", va="center")
    short = [name[:20] for name in names]
    axes.set_xticks(range(len(names)), short, rotation=25, ha="right")
    axes.set_yticks(range(len(names)), short)
    axes.set(xlabel="called", ylabel="truth")
