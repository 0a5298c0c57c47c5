"""The sentences that every report shares. They say which side is warmer, never which is ill, and never "normal"."""

from thermo_pacs import __version__
from thermo_pacs.model.anatomy import PLACE_NAMES, Side
from thermo_pacs.model.change import Course, PlaceChange
from thermo_pacs.model.codes import FLAGS, NOT_ANALYSED, PRODUCT, Code
from thermo_pacs.model.exam import Patient
from thermo_pacs.model.findings import Asymmetry, Findings

PRELIMINARY = "Preliminary and machine-made; not reviewed by a clinician. Not a certified medical device."
ESTIMATED = "Temperatures are estimated from the picture's palette, not measured."
RESEARCH_SCORE = "A research score is not a diagnosis and raises no flag."


def headline(findings: Findings) -> str:
    """The finding in one sentence."""
    if findings.status == "refused":
        return _sentence(f"Not analysed: {_clause(findings.reason or 'no reason was recorded')}")
    asymmetry = findings.asymmetry
    if asymmetry.flag is None:
        return f"Left and right were not compared: {_why_not_compared(findings)}."
    if not asymmetry.flag:
        largest = f" (the largest: {_largest(asymmetry)})" if asymmetry.max_c else ""
        return f"No left-right difference is over the limits{largest}, but disease of both feet can be symmetric."
    reasons = []
    if asymmetry.focal:
        reasons.append(f"{_largest(asymmetry)} (focal limit {asymmetry.limits.focal_c:g} °C)")
    if asymmetry.whole_sole and asymmetry.sole_c is not None:
        limit = asymmetry.limits.sole_c
        reasons.append(f"{_whole_sole(asymmetry.sole_c, limit)} (whole-sole limit {limit:g} °C)")
    return f"Flagged: {', and '.join(reasons)}."


def outcome(findings: Findings) -> Code:
    """The finding in a word or two."""
    return NOT_ANALYSED if findings.status == "refused" else FLAGS[findings.asymmetry.flag]


def changes(findings: Findings) -> list[str]:
    """What has changed since earlier exams, a sentence for each place and one for the whole sole."""
    change = findings.change
    if change is None:
        return []
    limit, now = findings.asymmetry.limits, findings.asymmetry.sole_c
    sentences = [place_change(place, limit.focal_c) for place in change.places]
    if not change.visits:
        return [*sentences, "There is no comparable exam from an earlier day."]
    last = change.visits[-1]
    if change.sole_moved_c is None or now is None:
        return [*sentences, f"The whole-sole difference is not comparable with that of {last.day}."]
    moved = f"from {signed(last.sole_c, limit.sole_c)} °C on {last.day} to {signed(now, limit.sole_c)} °C"
    return [*sentences, f"The whole-sole difference (left minus right) went {moved}."]


def place_change(change: PlaceChange, limit: float) -> str:
    where = f"{change.side} {PLACE_NAMES[change.place]}"
    now, before = (f"{size(by, limit)} °C warmer" if by else "" for by in (change.now_c, change.earlier_c))
    match change.course:
        case Course.NEW:
            return f"New since {change.since}: {where}, {now}."
        case Course.PERSISTENT:
            return f"Persistent since {change.since}: {where}, {now} now and {before} then."
        case Course.RESOLVED:
            return f"Resolved since {change.since}: {where}, {before} then."
        case Course.NOT_COMPARABLE if now:
            return f"Not comparable: {where}, {now}; no earlier exam measured it on both feet."
        case Course.NOT_COMPARABLE:
            return f"Not comparable: {where}, {before} on {change.since}; it could not be compared this time."


def notes(findings: Findings) -> list[str]:
    """What a reader must know about the picture and about any score that is missing."""
    abstentions = [
        _sentence(f"No research score ({classification.title}): {_clause(classification.reason)}")
        for classification in findings.classifications.values()
        if classification.reason and findings.status == "analysed"
    ]
    return [*([ESTIMATED] if findings.estimated else []), *findings.notes, *abstentions]


def provenance(findings: Findings) -> list[str]:
    scored = any(classification.score is not None for classification in findings.classifications.values())
    models = ", ".join(f"{model.name} {model.version}" for model in findings.models)
    made_by = f"Made by {PRODUCT} {__version__}{f' with {models}' if models else ''}."
    limits = findings.asymmetry.limits
    compared = f"The limits are {limits.focal_c:g} °C for a focal and {limits.sole_c:g} °C for a whole-sole difference."
    return [*[compared] * (findings.asymmetry.flag is not None), *[RESEARCH_SCORE] * scored, made_by, PRELIMINARY]


def remarks(findings: Findings) -> list[str]:
    """The small print of every report."""
    return [*notes(findings), *provenance(findings)]


def person(patient: Patient) -> str:
    """The name in each script that the image spells it in, family name first."""
    groups = (patient.full_name or f"{patient.family_name}^{patient.given_name}").split("=")
    split = (group.partition("^") for group in groups)
    names = (", ".join(filter(None, (family, " ".join(filter(None, rest.split("^")))))) for family, _, rest in split)
    return " / ".join(filter(None, names))


def size(difference: float, limit: float) -> str:
    """One decimal, or more where one would seem to lie on the other side of the limit."""
    value = abs(difference)
    digits = next((n for n in (1, 2) if (round(value, n) > limit) == (value > limit)), 3)
    return f"{value:.{digits}f}"


def signed(difference: float, limit: float) -> str:
    text = size(difference, limit)
    return text if float(text) == 0 else f"{'+' if difference > 0 else '−'}{text}"


def _largest(asymmetry: Asymmetry) -> str:
    side, place = asymmetry.max_side, asymmetry.max_at
    if side is None or place is None or asymmetry.max_c is None:
        return "a focal difference"
    by = size(asymmetry.max_c, asymmetry.limits.focal_c)
    return f"the {side} foot is {by} °C warmer than the {side.other} at the {PLACE_NAMES[place]}"


def _whole_sole(difference: float, limit: float) -> str:
    side = Side.LEFT if difference > 0 else Side.RIGHT
    return f"the whole {side} sole is {size(difference, limit)} °C warmer than the {side.other}"


def _why_not_compared(findings: Findings) -> str:
    if findings.estimated:
        return "the temperatures are estimated from a palette"
    if not findings.calibrated:
        return "the picture holds no temperatures, so the soles were only outlined"
    measured = [side for side, foot in findings.feet.items() if foot is not None]
    return f"only the {measured[0]} sole was measured" if len(measured) == 1 else "the soles could not be matched"


def _clause(sentence: str) -> str:
    """For use after a colon. A first word such as "DICOM" keeps its capitals."""
    first, space, rest = sentence.partition(" ")
    return (first.lower() if first.istitle() else first) + space + rest


def _sentence(text: str) -> str:
    return f"{text.rstrip('.')}."
