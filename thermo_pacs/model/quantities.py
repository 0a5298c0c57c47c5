"""The one table of quantities. The SR, FHIR, HL7 and the PDF are all drawn from `panels(findings)`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from thermo_pacs.model import codes
from thermo_pacs.model.anatomy import PLACE_NAMES, Angiosome, Place, Side, Site
from thermo_pacs.model.codes import CELSIUS, NO_UNIT, ZERO_TO_ONE, Code, private
from thermo_pacs.model.findings import Findings, Foot, HotSpot


class Quantity(NamedTuple):
    code: Code
    unit: Code
    field: str  # its name in `Findings` and so in findings.json
    digits: int = 2
    derivation: Code | None = None


MEAN = Quantity(
    Code("364537001", "SCT", "Temperature of skin"), CELSIUS, "mean_c", derivation=Code("373098007", "SCT", "Mean")
)
MINIMUM = Quantity(private("min", "Minimum temperature", "The coldest pixel of a sole."), CELSIUS, "min_c")
MAXIMUM = Quantity(private("max", "Maximum temperature", "The warmest pixel of a sole."), CELSIUS, "max_c")
SPREAD = Quantity(private("sd", "SD of temperature", "The standard deviation over a sole."), CELSIUS, "sd_c")
CORRECTED = Quantity(
    private("corrected", "Forehead-corrected temperature", "The forehead reference minus a region's mean."),
    CELSIUS,
    "corrected_c",
)
TCI = Quantity(
    private("tci", "Thermal change index", "The mean distance of the four angiosomes from their reference values."),
    CELSIUS,
    "tci",
)
TCI_GRADE = Quantity(
    private("tci-grade", "Thermal change index grade", "1 to 5, changing at an index of 2, 3, 4 and 5."),
    NO_UNIT,
    "tci_grade",
    digits=0,
)
FOREHEAD = Quantity(
    private("forehead-ref", "Forehead reference temperature", "The mean of the 20 hottest forehead pixels."),
    CELSIUS,
    "forehead_c",
)
LARGEST = Quantity(
    private("diff-largest", "Largest focal difference", "Its size, at a site, an angiosome or a hot spot."),
    CELSIUS,
    "max_c",
)
SOLE_DIFFERENCE = Quantity(
    private("diff-sole", "Left minus right, whole sole", "The difference of the two soles' means in one frame."),
    CELSIUS,
    "sole_c",
)
SOLE_MOVED = Quantity(
    private("diff-sole-moved", "Change in whole-sole difference", "Now, minus that of the latest earlier day."),
    CELSIUS,
    "sole_moved_c",
)
DIFFERENCES = {
    place: Quantity(
        private(f"diff-{place}", f"Left minus right, {name}", "The difference of the two means in one frame."),
        CELSIUS,
        place.value,
    )
    for place, name in PLACE_NAMES.items()
}
# For where a number stands alone, with no room for its place beside it.
_AT_PLACE = {
    (quantity, place): private(f"{prefix}-{place}", f"{meaning}, {name}", definition)
    for quantity, prefix, meaning, definition in (
        (MEAN, "mean", "Mean temperature", "The mean over this region of one sole."),
        (CORRECTED, "corr", CORRECTED.code.meaning, "The forehead reference minus the mean over this region."),
    )
    for place, name in PLACE_NAMES.items()
}
PEAK = Quantity(
    private("hot-spot-peak", "Hot spot peak difference", "By how much a hot spot is warmer than the other foot."),
    CELSIUS,
    "peak_c",
)
SCORE = Quantity(
    private("research-score", "Research score", "A classifier's output from 0 to 1. It is no diagnosis."),
    ZERO_TO_ONE,
    "score",
    digits=3,
)
THRESHOLD = Quantity(
    private("score-threshold", "Research score threshold", "The operating point that the classifier's bundle states."),
    ZERO_TO_ONE,
    "threshold",
    digits=3,
)


class Reading(NamedTuple):
    quantity: Quantity
    value: float


class Subject(NamedTuple):
    """What was measured. With no side, a place means that place on both feet."""

    title: str
    site: Code
    side: Side | None = None
    place: Place | None = None
    hot_spot: int | None = None  # its index in `findings.asymmetry.hot_spots`
    bundle: str | None = None  # the classifier that scored it

    @property
    def laterality(self) -> Code | None:
        if self.site == codes.FOREHEAD:
            return None
        return codes.SIDES[self.side] if self.side else codes.BOTH_SIDES


@dataclass(frozen=True)
class Panel:
    """A quantity and those that qualify it. It has no readings if that quantity was not measured."""

    key: str  # the same in every exam
    subject: Subject
    lead: Quantity
    readings: tuple[Reading, ...]
    flagged: bool = False

    @property
    def compares_feet(self) -> bool:
        return self.lead in (LARGEST, SOLE_DIFFERENCE, PEAK, *DIFFERENCES.values())

    def code(self, quantity: Quantity) -> Code:
        """One that names the place as well."""
        return _AT_PLACE.get((quantity, self.subject.place), quantity.code) if self.subject.place else quantity.code


FOREHEAD_SUBJECT = Subject("Forehead", codes.FOREHEAD)
BOTH_SOLES = Subject("Both soles", codes.SOLE)
SOLES = {side: Subject(f"{side.capitalize()} sole", codes.SOLE, side) for side in Side}
PLACES: tuple[Place, ...] = (*Site, *Angiosome)


def panels(findings: Findings) -> list[Panel]:
    """Every panel, the findings that matter most first. Only those of hot spots and scores vary in number."""
    return [
        *_differences(findings),
        *_hot_spots(findings),
        *(panel for side in Side for panel in _foot(side, findings.feet.get(side) or Foot())),
        _panel("forehead", FOREHEAD_SUBJECT, vars(findings), FOREHEAD),
        *_scores(findings),
    ]


def label(subject: Subject, code: Code, estimated: bool = False) -> str:
    """A name that is enough by itself, because few EHRs show a body site or a method beside a number."""
    name = f"{subject.title}: {code.meaning}" if subject.side or subject.bundle else code.meaning
    return f"{name} (estimated)" if estimated else name


def region(side: Side, place: Place) -> Subject:
    return Subject(f"{side.capitalize()} {PLACE_NAMES[place]}", codes.PLACES[place], side, place)


def hot_spot(index: int, spot: HotSpot) -> Subject:
    place = spot.site or spot.region
    title = f"Hot spot {index + 1}, {spot.side} {PLACE_NAMES[place]}"
    return Subject(title, codes.PLACES[place], spot.side, place, hot_spot=index)


def _panel(key: str, subject: Subject, values: dict[str, float | None], *of: Quantity, flagged: bool = False) -> Panel:
    found = ((quantity, values.get(quantity.field)) for quantity in of)
    # Adding 0 turns a rounded −0.0 into 0.0.
    readings = tuple(Reading(q, round(value, q.digits or None) + 0) for q, value in found if value is not None)
    return Panel(key, subject, of[0], readings if values.get(of[0].field) is not None else (), flagged)


def _differences(findings: Findings) -> Iterator[Panel]:
    asymmetry = findings.asymmetry
    moved = {SOLE_MOVED.field: findings.change.sole_moved_c if findings.change else None}
    values = vars(asymmetry) | asymmetry.sites | asymmetry.angiosomes | moved
    yield _panel("largest-difference", BOTH_SOLES, values, LARGEST, flagged=bool(asymmetry.focal))
    yield _panel("sole-difference", BOTH_SOLES, values, SOLE_DIFFERENCE, SOLE_MOVED, flagged=bool(asymmetry.whole_sole))
    for place in PLACES:
        subject = Subject(f"{PLACE_NAMES[place].capitalize()}, both feet", codes.PLACES[place], place=place)
        over = bool(asymmetry.focal) and abs(values.get(place) or 0) > asymmetry.limits.focal_c
        yield _panel(f"{place}-difference", subject, values, DIFFERENCES[place], flagged=over)


def _hot_spots(findings: Findings) -> Iterator[Panel]:
    for index, spot in enumerate(findings.asymmetry.hot_spots):
        subject = hot_spot(index, spot)
        yield _panel(f"hot-spot-{index + 1}", subject, vars(spot), PEAK, flagged=bool(findings.asymmetry.flag))


def _foot(side: Side, foot: Foot) -> Iterator[Panel]:
    yield _panel(f"{side}-sole", SOLES[side], vars(foot), MEAN, MINIMUM, MAXIMUM, SPREAD, CORRECTED)
    yield _panel(f"{side}-tci", SOLES[side], vars(foot), TCI, TCI_GRADE)
    for place in PLACES:
        heat = foot.sites.get(place) if isinstance(place, Site) else foot.angiosomes.get(place)
        yield _panel(f"{side}-{place}", region(side, place), vars(heat) if heat else {}, MEAN, CORRECTED)


def _scores(findings: Findings) -> Iterator[Panel]:
    for name, classification in findings.classifications.items():
        subject = Subject(classification.title, codes.SOLE, bundle=name)
        yield _panel(f"score-{name}", subject, vars(classification), SCORE, THRESHOLD)
