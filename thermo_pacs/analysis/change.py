"""Sets each place beside the patient's latest exam of an earlier day that measured it on both feet."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from thermo_pacs.model.anatomy import Angiosome, Place, Side, Site
from thermo_pacs.model.change import Change, Course, PlaceChange, Visit
from thermo_pacs.model.exam import Exam
from thermo_pacs.model.findings import Asymmetry, Findings, HotSpot

VISITS_SHOWN = 5
# Hot spots this close, in foot lengths (about 15 mm), are one spot even if it has crossed into a place of another name.
SAME_SPOT = 0.06
WIDTH_PER_LENGTH = 0.38
# An angiosome that lost one of these sites between two exams is no longer the same tissue.
SITES_WITHIN = {
    Angiosome.MPA: (Site.HALLUX, Site.MTH1),
    Angiosome.LPA: (Site.MTH3, Site.MTH5),
    Angiosome.MCA: (Site.HEEL,),
    Angiosome.LCA: (Site.HEEL,),
}


@dataclass(frozen=True)
class _Focus:
    side: Side
    place: Place
    warmer_c: float
    spots: tuple[HotSpot, ...]

    def is_at(self, other: "_Focus") -> bool:
        return self.side is other.side and (
            self.place == other.place or any(_apart(a, b) < SAME_SPOT for a in self.spots for b in other.spots)
        )


@dataclass(frozen=True)
class _Earlier:
    day: date
    asymmetry: Asymmetry
    foci: list[_Focus]


def compare(exam: Exam, findings: Findings, others: Iterable[tuple[Exam, Findings]]) -> Change | None:
    """None after a refusal. `others` may come in any order, and may hold later exams, retakes and this exam itself."""
    if findings.status == "refused":
        return None
    now = findings.asymmetry
    limit = now.limits.focal_c
    earlier = [_Earlier(day, then, _foci(then, limit)) for day, then in _earlier_days(exam, others)]
    foci = _foci(now, limit)
    latest_of_day = {then.day: then.asymmetry for then in earlier}
    visits = tuple(
        Visit(day, bool(then.flag), then.sole_c, then.max_c)
        for day, then in latest_of_day.items()
        if then.sole_c is not None
    )[-VISITS_SHOWN:]
    comparable = visits and now.flag is not None and now.sole_c is not None
    return Change(
        places=(*(_present(focus, now, earlier) for focus in foci), *_gone(foci, now, earlier)),
        sole_moved_c=round((now.sole_c or 0.0) - visits[-1].sole_c, 3) if comparable else None,
        visits=visits,
    )


def _earlier_days(exam: Exam, others: Iterable[tuple[Exam, Findings]]) -> list[tuple[date, Asymmetry]]:
    """This patient's left-right comparisons before the exam's day, oldest first. Days are those of the exam's zone."""
    if exam.taken is None or not exam.patient.id:
        return []
    dated = {
        (other.taken.astimezone(exam.taken.tzinfo), other.instance_uid): findings.asymmetry
        for other, findings in others
        if other.taken is not None
        and (other.patient.id, other.patient.issuer) == (exam.patient.id, exam.patient.issuer)
        and other.instance_uid != exam.instance_uid
        and findings.asymmetry.flag is not None
    }
    return [(taken.date(), dated[taken, uid]) for taken, uid in sorted(dated) if taken.date() < exam.taken.date()]


def _foci(asymmetry: Asymmetry, limit: float) -> list[_Focus]:
    """Each side and place that is over the limit, warmest first."""
    if asymmetry.flag is None:
        return []
    warmer: dict[tuple[Side, Place], float] = {
        (Side.LEFT if difference > 0 else Side.RIGHT, place): abs(difference)
        for place, difference in _differences(asymmetry).items()
        if abs(difference) > limit
    }
    spots: dict[tuple[Side, Place], list[HotSpot]] = {}
    for spot in asymmetry.hot_spots:
        if spot.peak_c > limit:
            key = spot.side, spot.site or spot.region
            warmer[key] = max(warmer.get(key, 0.0), spot.peak_c)
            spots.setdefault(key, []).append(spot)
    foci = [_Focus(side, place, by, tuple(spots.get((side, place), ()))) for (side, place), by in warmer.items()]
    return sorted(foci, key=lambda focus: -focus.warmer_c)


def _present(focus: _Focus, now: Asymmetry, earlier: Sequence[_Earlier]) -> PlaceChange:
    then = _latest_comparable(focus.place, now, earlier)
    if then is None:
        return PlaceChange(focus.side, focus.place, Course.NOT_COMPARABLE, None, None, focus.warmer_c)
    before = max((old.warmer_c for old in then.foci if old.is_at(focus)), default=None)
    course = Course.NEW if before is None else Course.PERSISTENT
    return PlaceChange(focus.side, focus.place, course, then.day, before, focus.warmer_c)


def _gone(foci: Sequence[_Focus], now: Asymmetry, earlier: Sequence[_Earlier]) -> Iterator[PlaceChange]:
    """What was over the limit when it was last measured, and is not now."""
    for place in (*Site, *Angiosome):
        comparable = _latest_comparable(place, now, earlier)
        then = comparable or next((then for then in reversed(earlier) if place in _differences(then.asymmetry)), None)
        if then is None:
            continue
        course = Course.RESOLVED if comparable else Course.NOT_COMPARABLE
        for old in then.foci:
            if old.place == place and not any(old.is_at(focus) for focus in foci):
                yield PlaceChange(old.side, place, course, then.day, old.warmer_c, None)


def _latest_comparable(place: Place, now: Asymmetry, earlier: Sequence[_Earlier]) -> _Earlier | None:
    measured = _differences(now).keys()
    if now.flag is None or place not in measured:
        return None
    tissue = {place, *SITES_WITHIN[place]} if isinstance(place, Angiosome) else {place}
    same = (then for then in reversed(earlier) if _differences(then.asymmetry).keys() & tissue == measured & tissue)
    return next(same, None)


def _differences(asymmetry: Asymmetry) -> dict[Place, float]:
    places: list[tuple[Place, float | None]] = [*asymmetry.sites.items(), *asymmetry.angiosomes.items()]
    return {place: difference for place, difference in places if difference is not None}


def _apart(a: HotSpot, b: HotSpot) -> float:
    return math.hypot(a.along - b.along, (a.across - b.across) * WIDTH_PER_LENGTH)
