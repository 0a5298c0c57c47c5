"""Our codes as FHIR spells them, and the code system that publishes the private ones."""

import json
from typing import Any

from thermo_pacs import __version__
from thermo_pacs.model import codes, quantities
from thermo_pacs.model.codes import Code

Json = dict[str, Any]

SYSTEMS = {
    codes.PRIVATE: f"urn:oid:{codes.PRIVATE_UID}",
    "SCT": "http://snomed.info/sct",
    "DCM": "http://dicom.nema.org/resources/ontology/DCM",
    "UCUM": "http://unitsofmeasure.org",
}
HL7 = "http://terminology.hl7.org/CodeSystem/"


def coding(code: Code) -> Json:
    return {"system": SYSTEMS[code.scheme], "code": code.value, "display": code.meaning}


def concept(code: Code, text: str | None = None) -> Json:
    return {"coding": [coding(code)], "text": text or code.meaning}


def hl7_concept(system: str, code: str, display: str) -> Json:
    return {"coding": [{"system": HL7 + system, "code": code, "display": display}]}


def quantity(reading: quantities.Reading) -> Json:
    unit = reading.quantity.unit
    return {"value": reading.value, "unit": unit.meaning, "system": SYSTEMS[unit.scheme], "code": unit.value}


def code_system() -> str:
    """The content of docs/code-system.json."""
    concepts = [
        {"code": code.value, "display": code.meaning, "definition": definition}
        for code, definition in codes.DEFINITIONS.items()
    ]
    resource = {
        "resourceType": "CodeSystem",
        "url": SYSTEMS[codes.PRIVATE],
        "version": __version__,
        "name": "ThermoPacs",
        "title": codes.PRIVATE_NAME,
        "status": "active",
        "description": f"Concepts that no public scheme names. In DICOM and HL7 v2 the scheme is {codes.PRIVATE}.",
        "caseSensitive": True,
        "content": "complete",
        "count": len(concepts),
        "concept": concepts,
    }
    return json.dumps(resource, indent=2, ensure_ascii=False) + "\n"
