"""The content items of structured documents (PS3.3, C.17.3), with the codes that PS3.16's templates give them."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from thermo_pacs.dicom.identity import uid
from thermo_pacs.dicom.results.encoded import Item, concept, item
from thermo_pacs.model import codes
from thermo_pacs.model.arrays import Array
from thermo_pacs.model.codes import Code
from thermo_pacs.model.findings import ModelVersion
from thermo_pacs.model.quantities import Quantity

CONTAINS, MODIFIER, CONTEXT = "CONTAINS", "HAS CONCEPT MOD", "HAS OBS CONTEXT"

LANGUAGE = Code("121049", "DCM", "Language of Content Item and Descendants")
ENGLISH = Code("en", "RFC5646", "English")
OBSERVER_TYPE = Code("121005", "DCM", "Observer Type")
DEVICE = Code("121007", "DCM", "Device")
DEVICE_UID = Code("121012", "DCM", "Device Observer UID")
DEVICE_NAME = Code("121013", "DCM", "Device Observer Name")
PROCEDURE = Code("121058", "DCM", "Procedure reported")
THERMOGRAPHY = Code("C0039810", "UMLS", "Thermography")
ALGORITHM_NAME = Code("111001", "DCM", "Algorithm Name")
ALGORITHM_VERSION = Code("111003", "DCM", "Algorithm Version")
TRACKING_ID = Code("112039", "DCM", "Tracking Identifier")
TRACKING_UID = Code("112040", "DCM", "Tracking Unique Identifier")
FINDING_SITE = Code("363698007", "SCT", "Finding Site")
LATERALITY = Code("272741003", "SCT", "Laterality")
DERIVATION = Code("121401", "DCM", "Derivation")
IMAGE_REGION = Code("111030", "DCM", "Image Region")
SOURCE = Code("260753009", "SCT", "Source")


def container(
    name: Code,
    content: Iterable[Item],
    template: str | None = None,
    relationship: str | None = CONTAINS,
    continuity: str = "SEPARATE",
) -> Item:
    """A document's root has no relationship."""
    follows = [item(MappingResource="DCMR", TemplateIdentifier=template)] if template else None
    return _named("CONTAINER", name, relationship) | item(
        ContinuityOfContent=continuity, ContentTemplateSequence=follows, ContentSequence=list(content)
    )


def text(name: Code, value: str, relationship: str = CONTAINS) -> Item:
    return _named("TEXT", name, relationship) | item(TextValue=value)


@cache
def coded(name: Code, value: Code, relationship: str = CONTAINS) -> Item:
    return _named("CODE", name, relationship) | item(ConceptCodeSequence=[concept(value)])


def number(quantity: Quantity, value: float, details: Sequence[Item]) -> Item:
    derivation = [coded(DERIVATION, quantity.derivation, MODIFIER)] if quantity.derivation else []
    measured = _in_unit(quantity.unit) | item(NumericValue=str(value))
    return _named("NUM", quantity.code, CONTAINS) | item(
        MeasuredValueSequence=[measured], ContentSequence=[*derivation, *details] or None
    )


def instance(reference: Item, value_type: str = "IMAGE", relationship: str = CONTAINS) -> Item:
    return _named(value_type, SOURCE, relationship) | item(ReferencedSOPSequence=[reference])


def outline(points: Array, image: Item, of_number: bool = False) -> Item:
    """A closed polyline through `points`, which are x and y from the top left corner of the referenced image."""
    return _coordinates("POLYLINE", np.concatenate([points, points[:1]]), image, of_number)


def point(at: Array, image: Item) -> Item:
    return _coordinates("POINT", at, image, of_number=True)


@cache
def finding_site(site: Code, laterality: Code | None) -> Item:
    side = [coded(LATERALITY, laterality, MODIFIER)] if laterality else None
    return coded(FINDING_SITE, site, MODIFIER) | item(ContentSequence=side)


def algorithm(model: ModelVersion) -> list[Item]:
    return [text(ALGORITHM_NAME, model.name, MODIFIER), text(ALGORITHM_VERSION, model.version, MODIFIER)]


def tracking(identifier: str, tracking_uid: str) -> list[Item]:
    return [text(TRACKING_ID, identifier, CONTEXT), _context_uid(TRACKING_UID, tracking_uid)]


def observer() -> list[Item]:
    return [
        coded(OBSERVER_TYPE, DEVICE, CONTEXT),
        _context_uid(DEVICE_UID, uid("device")),
        text(DEVICE_NAME, codes.PRODUCT, CONTEXT),
    ]


def preamble() -> list[Item]:
    """The language, the observer and the procedure, with which TID 1500 opens."""
    return [coded(LANGUAGE, ENGLISH, MODIFIER), *observer(), coded(PROCEDURE, THERMOGRAPHY, MODIFIER)]


@cache
def _named(value_type: str, name: Code, relationship: str | None) -> Item:
    return item(RelationshipType=relationship, ValueType=value_type, ConceptNameCodeSequence=[concept(name)])


@cache
def _in_unit(unit: Code) -> Item:
    return item(MeasurementUnitsCodeSequence=[concept(unit)])


def _context_uid(name: Code, value: str) -> Item:
    return _named("UIDREF", name, CONTEXT) | item(UID=value)


def _coordinates(graphic_type: str, points: Array, image: Item, of_number: bool) -> Item:
    named = _named("SCOORD", SOURCE, "INFERRED FROM") if of_number else _named("SCOORD", IMAGE_REGION, CONTAINS)
    return named | item(
        GraphicType=graphic_type,
        GraphicData=points.astype("<f4").tobytes(),
        ContentSequence=[instance(image, relationship="SELECTED FROM")],
    )
