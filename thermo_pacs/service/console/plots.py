"""The geometry of the timeline's plots: left minus right at one place, over time. All share one scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from thermo_pacs.model import quantities, wording
from thermo_pacs.model.anatomy import PLACE_NAMES, Angiosome, Site
from thermo_pacs.model.findings import Findings
from thermo_pacs.service.store.exams import Stored

LEFT, RIGHT, MIDDLE, REACH = 46, 288, 68, 58  # in the units of the template's SVG
SITES = {str(site): PLACE_NAMES[site] for site in Site}
REGIONS = {"sole": "whole sole"} | {str(angiosome): PLACE_NAMES[angiosome] for angiosome in Angiosome}


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    day: str
    difference: str
    flagged: bool
    shown: bool  # it is the exam that the page shows


@dataclass(frozen=True)
class Plot:
    title: str
    limit: float
    band: float  # the limit's distance from the middle
    points: list[Point]
    now: Point | None  # the shown exam's numbers, which an undated one has too
    means: list[float | None]  # right, left


def plots(shown: Stored, history: Sequence[Stored]) -> dict[str, Plot]:
    """A retake is no second exam: each day has one point, from the shown exam or else from its latest."""
    dated = [(each.exam.taken, each) for each in history if each.exam.taken]
    dated.sort(key=lambda pair: (pair[0], pair[1].job_id))
    panels = {each.job_id: _panels(each.findings) for each in (*history, shown)}
    limits, titles = shown.findings.asymmetry.limits, SITES | REGIONS
    sizes = (abs(r.value) for of in panels.values() for key in titles for r in of[f"{key}-difference"].readings[:1])
    scale = REACH / math.ceil(max(limits.focal_c + 1, limits.sole_c + 1, *sizes))

    def point(key: str, exam: Stored, taken: datetime | None) -> Point | None:
        panel = panels[exam.job_id][f"{key}-difference"]
        if not panel.readings:
            return None
        value, x = panel.readings[0].value, _x(taken, dated[0][0], dated[-1][0]) if taken else 0
        text, day = wording.signed(value, _limit(key, exam.findings)), f"{taken:%Y-%m-%d}" if taken else ""
        return Point(round(x, 1), round(MIDDLE - value * scale, 1), day, text, panel.flagged, exam is shown)

    def plot(key: str) -> Plot:
        limit, own = _limit(key, shown.findings), panels[shown.job_id]
        measured = filter(None, (point(key, each, taken) for taken, each in dated))
        by_day = {each.day: each for each in sorted(measured, key=lambda each: each.shown)}
        points = [by_day[day] for day in sorted(by_day)]
        means = [dict(own[f"{side}-{key}"].readings).get(quantities.MEAN) for side in quantities.SOLES]
        return Plot(titles[key].capitalize(), limit, round(limit * scale, 1), points, point(key, shown, None), means)

    return {key: plot(key) for key in titles}


def _panels(findings: Findings) -> dict[str, quantities.Panel]:
    return {panel.key: panel for panel in quantities.panels(findings)}


def _limit(key: str, findings: Findings) -> float:
    limits = findings.asymmetry.limits
    return limits.sole_c if key == "sole" else limits.focal_c


def _x(taken: datetime, first: datetime, last: datetime) -> float:
    return LEFT + (RIGHT - LEFT) * ((taken - first) / (last - first) if last > first else 0.5)
