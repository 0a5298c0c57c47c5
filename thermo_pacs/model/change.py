"""How an exam compares with the same patient's exams of earlier days."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from thermo_pacs.model.anatomy import Place, Side


class Course(StrEnum):
    NEW = "new"
    PERSISTENT = "persistent"
    RESOLVED = "resolved"
    NOT_COMPARABLE = "not comparable"


@dataclass(frozen=True)
class PlaceChange:
    """A place that is, or was, warmer than on the other foot by more than the focal limit."""

    side: Side  # the warmer one
    place: Place
    course: Course
    since: date | None  # the day of the exam that it is set beside
    earlier_c: float | None  # by how much it was warmer, if that was over the limit
    now_c: float | None


@dataclass(frozen=True)
class Visit:
    """The latest exam of an earlier day in which left and right were compared."""

    day: date
    flag: bool
    sole_c: float
    max_c: float | None


@dataclass(frozen=True)
class Change:
    places: tuple[PlaceChange, ...] = ()
    sole_moved_c: float | None = None  # `sole_c` now, minus that of the last visit
    visits: tuple[Visit, ...] = ()  # the last few, oldest first
