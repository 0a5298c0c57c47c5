"""The coded concepts that results use. What no public scheme names has a code in the project's own."""

from typing import NamedTuple
from uuid import UUID

from thermo_pacs.model.anatomy import PLACE_NAMES, Angiosome, Place, Side, Site
from thermo_pacs.model.change import Course

PRODUCT = "thermo-pacs"
# The root of every UID and identifier that results carry. Changing it would duplicate what EHRs hold.
NAMESPACE = UUID("92f32b44-5b41-4b2b-aba4-771ca7e70d27")
PRIVATE = "99THERMOPACS"
PRIVATE_UID = f"2.25.{NAMESPACE.int}"
PRIVATE_NAME = "thermo-pacs plantar thermography"


class Code(NamedTuple):
    value: str  # at most 16 characters, as DICOM asks
    scheme: str  # as DICOM spells it
    meaning: str


DEFINITIONS: dict[Code, str] = {}


def private(value: str, meaning: str, definition: str) -> Code:
    """A code of our own, which the published code system then lists."""
    code = Code(value, PRIVATE, meaning)
    DEFINITIONS[code] = definition
    return code


CELSIUS = Code("Cel", "UCUM", "°C")
NO_UNIT = Code("1", "UCUM", "no units")
ZERO_TO_ONE = Code("{0:1}", "UCUM", "range: 0:1")

THERMOGRAPHY = Code("TG", "DCM", "Thermography")
CONCLUSION = Code("121077", "DCM", "Conclusion")
RECOMMENDATION = Code("121075", "DCM", "Recommendation")
COMMENT = Code("121106", "DCM", "Comment")

FOOT_SKIN = Code("60496002", "SCT", "Skin of foot")
FOREHEAD = Code("68698007", "SCT", "Skin of forehead")
SIDES = {Side.RIGHT: Code("24028007", "SCT", "Right"), Side.LEFT: Code("7771000", "SCT", "Left")}
BOTH_SIDES = Code("51440002", "SCT", "Bilateral")

REPORT = private("report", "Plantar thermography report", "The machine-made report on one thermogram of the soles.")
SUMMARY = private("summary", "Plantar thermography summary picture", "The soles, their differences and the finding.")
SOLE = private("sole", "Sole", "The whole plantar surface of a foot, toes included.")
HOT_SPOT = private("hot-spot", "Hot spot", "A patch warmer than the same place on the other foot by over the limit.")
ESTIMATED = private("estimated", "Estimated from a palette", "Read off a picture's colours, not measured.")

_PLACE_DEFINITIONS: dict[Place, str] = {
    Angiosome.MPA: "The front 60 % and medial 35 % of a sole.",
    Angiosome.LPA: "The front 60 % and lateral 65 % of a sole.",
    Angiosome.MCA: "The rear 40 % and medial 35 % of a sole.",
    Angiosome.LCA: "The rear 40 % and lateral 65 % of a sole.",
} | {site: f"The plantar skin at the {PLACE_NAMES[site]}." for site in Site}
PLACES = {
    place: private(place.value, name.capitalize(), _PLACE_DEFINITIONS[place]) for place, name in PLACE_NAMES.items()
}

FLAG = private("flag", "Left-right flag", "Whether a difference between the feet is over its limit.")
FLAGS = {
    True: private("flagged", "Flagged", "A focal or whole-sole difference is over its limit."),
    False: private("not-flagged", "Not flagged", "No difference is over its limit. Disease can be symmetric."),
    None: private("not-compared", "Not compared", "The frame does not hold two soles with measured temperatures."),
}
NOT_ANALYSED = private("not-analysed", "Not analysed", "The picture was refused, for the reason given.")

CHANGE = private("change", "Change since an earlier exam", "How a difference over its limit compares with before.")
COURSES = {
    Course.NEW: private("new", "New", "Over the limit now, and not at the earlier exam."),
    Course.PERSISTENT: private("persistent", "Persistent", "Over the limit at the same place and side at both exams."),
    Course.RESOLVED: private("resolved", "Resolved", "Over the limit at the earlier exam, and not now."),
    Course.NOT_COMPARABLE: private("not-comparable", "Not comparable", "Not measured on both feet at both exams."),
}
