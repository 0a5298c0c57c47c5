"""The content items of a measurement report. highdicom builds each kind once; a report fills in its values."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

import numpy as np
from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes as standard
from pydicom.uid import SecondaryCaptureImageStorage

from thermo_pacs.dicom.encoded import Item
from thermo_pacs.dicom.filing import concept
from thermo_pacs.dicom.identity import uid
from thermo_pacs.model import codes
from thermo_pacs.model.arrays import Array
from thermo_pacs.model.codes import Code
from thermo_pacs.model.findings import ModelVersion
from thermo_pacs.model.quantities import Quantity

CONTENT = "ContentSequence"
_ANY_UID = uid("placeholder")


def observer() -> sr.ObserverContext:
    device = sr.DeviceObserverIdentifyingAttributes(uid("device"), name=codes.PRODUCT)
    return sr.ObserverContext(standard.DCM.Device, device)


@cache
def preamble() -> tuple[Item, ...]:
    """The language, the observer and the procedure, with which TID 1500 opens."""
    procedure = sr.CodeContentItem(standard.DCM.ProcedureReported, standard.UMLS.Thermography, "HAS CONCEPT MOD")
    language = sr.LanguageOfContentItemAndDescendants(sr.CodedConcept("en", "RFC5646", "English"))
    return tuple(Item.of(item) for item in (*language, *observer(), procedure))


def container(name: Code, content: Iterable[Item], template: str | None = None) -> Item:
    return _container(name, template).with_items(CONTENT, content)


@cache
def _container(name: Code, template: str | None) -> Item:
    return Item.of(sr.ContainerContentItem(concept(name), False, template, "CONTAINS"))


def text(name: Code, value: str) -> Item:
    return _text(name).with_text("TextValue", value)


@cache
def _text(name: Code) -> Item:
    return Item.of(sr.TextContentItem(concept(name), "text", "CONTAINS"))


@cache
def coded(name: Code, value: Code, relationship: str = "CONTAINS") -> Item:
    return Item.of(sr.CodeContentItem(concept(name), concept(value), relationship))


def finding_site(site: Code, laterality: Code | None) -> Item:
    return _finding_site(laterality).with_items("ConceptCodeSequence", [_code(site)])


@cache
def _finding_site(laterality: Code | None) -> Item:
    return Item.of(sr.FindingSite(concept(codes.SOLE), concept(laterality) if laterality else None))


@cache
def _code(code: Code) -> Item:
    return Item.of(concept(code))


@lru_cache(64)
def algorithm(model: ModelVersion) -> tuple[Item, ...]:
    return tuple(Item.of(item) for item in sr.AlgorithmIdentification(model.name, model.version))


def tracking(identifier: str, tracking_uid: str) -> tuple[Item, Item]:
    name, unique = _tracking()
    return name.with_text("TextValue", identifier), unique.with_text("UID", tracking_uid)


@cache
def _tracking() -> tuple[Item, ...]:
    return tuple(Item.of(item) for item in sr.TrackingIdentifier(_ANY_UID, "text"))


def number(quantity: Quantity, value: float, details: Sequence[Item]) -> Item:
    item, measured, derivation = _number(quantity.unit, quantity.derivation)
    item = item.with_items("ConceptNameCodeSequence", [_code(quantity.code)])
    item = item.with_items("MeasuredValueSequence", [measured.with_text("NumericValue", str(value))])
    return item.with_items(CONTENT, [*derivation, *details]) if details else item


@cache
def _number(unit: Code, derivation: Code | None) -> tuple[Item, Item, list[Item]]:
    derived = concept(derivation) if derivation else None
    (item,) = sr.Measurement(concept(codes.SOLE), 0, concept(unit), derivation=derived)
    return Item.of(item), Item.of(item.MeasuredValueSequence[0]), [Item.of(each) for each in item.get(CONTENT, ())]


def image(reference: Dataset) -> Item:
    return _image().with_items("ReferencedSOPSequence", [Item.of(reference)])


def outline(points: Array, on: Item, of_number: bool = False) -> Item:
    """A closed polyline through `points`, which are x and y from the image's top left corner."""
    return _place(_coordinates("POLYLINE", of_number), np.concatenate([points, points[:1]]), on)


def point(at: Array, on: Item) -> Item:
    return _place(_coordinates("POINT", of_number=True), at, on)


def _place(coordinates: Item, points: Array, on: Item) -> Item:
    return coordinates.with_bytes("GraphicData", points.astype("<f4").tobytes()).with_items(CONTENT, [on])


def _any_image() -> sr.SourceImageForRegion:
    return sr.SourceImageForRegion(SecondaryCaptureImageStorage, _ANY_UID)


@cache
def _image() -> Item:
    return Item.of(_any_image())


@cache
def _coordinates(graphic_type: str, of_number: bool) -> Item:
    kind = sr.CoordinatesForMeasurement if of_number else sr.ImageRegion
    return Item.of(kind(graphic_type, np.zeros((1 if graphic_type == "POINT" else 2, 2)), _any_image()))
