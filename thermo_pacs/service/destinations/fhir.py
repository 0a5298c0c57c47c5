"""FHIR R4: finds the patient, who is never created, and posts the exam's transaction."""

import re
from typing import Any

from thermo_pacs.ehr.fhir import for_patient, withdrawal
from thermo_pacs.model.errors import NoAnswerError, RefusedError
from thermo_pacs.model.exam import Patient
from thermo_pacs.service.config.destinations import FhirDestination
from thermo_pacs.service.destinations.parcel import HoldError, Parcel, Transport
from thermo_pacs.service.destinations.web import Web, status_failure
from thermo_pacs.service.spelling import plain

Json = dict[str, Any]

FHIR_JSON = "application/fhir+json"
WRITTEN = ("DiagnosticReport", "Observation", "ImagingStudy", "Device")
_NO_SYSTEM = "No identifier system is configured: set identifier_system to the one that holds your patient IDs"


class FhirTransport(Transport):
    def __init__(self, destination: FhirDestination) -> None:
        self._destination = destination
        self._web = Web(destination)
        self._web.session.headers["Accept"] = FHIR_JSON

    def send(self, parcel: Parcel) -> str:
        reference = parcel.receipt if parcel.withdrawn and parcel.receipt else self._find(parcel.exam.patient)
        transaction = for_patient(parcel.content, reference)
        transaction = withdrawal(transaction, parcel.last_of_study) if parcel.withdrawn else transaction
        headers = {"Content-Type": FHIR_JSON, "Prefer": "return=minimal"}
        answer = self._resource("POST", "", "Bundle", data=transaction, headers=headers)
        responses = [entry.get("response", {}) for entry in answer.get("entry", ())]
        if answer.get("type") != "transaction-response" or not responses:
            raise NoAnswerError("The server did not confirm the transaction")
        for response in responses:
            # Some servers answer 200 although an entry failed, and keep the other entries.
            if not (status := str(response.get("status", ""))[:3]).startswith("2"):
                failure = status_failure(int(status) if status.isdecimal() else 500, str(response.get("outcome", "")))
                failure.may_have_arrived = True
                raise failure
        return reference

    def _resource(self, method: str, path: str, kind: str, **arguments: Any) -> Json:
        response = self._web.request(method, path, **arguments)
        try:
            resource = response.json()
        except ValueError:
            resource = None
        if not isinstance(resource, dict) or resource.get("resourceType") != kind:
            failure = NoAnswerError(f"The server's answer is no FHIR {kind}; check the url and auth")
            failure.may_have_arrived = method != "GET"
            raise failure
        return resource

    def patients(self, **parameters: str) -> list[Json]:
        try:
            found = self._resource("GET", "/Patient", "Bundle", params=parameters)
        except NoAnswerError as failure:
            failure.may_have_arrived = False
            raise
        resources = (entry.get("resource", {}) for entry in found.get("entry", ()))
        return [resource for resource in resources if resource.get("resourceType") == "Patient"]

    def with_id(self, system: str, patient_id: str) -> list[Json]:
        found = self.patients(identifier=f"{escaped(system)}|{escaped(patient_id)}")
        # A server may ignore a parameter, or match it loosely.
        return [record for record in found if patient_id in ids_of(record, system)]

    def close(self) -> None:
        self._web.session.close()

    def _find(self, patient: Patient) -> str:
        if not patient.id:
            raise HoldError("The image has no patient ID")
        if not (system := self._destination.system_for(patient.issuer)):
            if patient.issuer and self._destination.issuers:
                raise HoldError("The image's issuer of patient ID is not listed in issuers", patient.issuer)
            raise HoldError(_NO_SYSTEM)
        matches = self.with_id(system, patient.id)
        if len(matches) != 1:
            raise HoldError(f"{'Several patients have' if matches else 'No patient has'} this ID in {system}")
        _check_agreement(patient, matches[0])
        if not re.fullmatch(r"[A-Za-z0-9.-]{1,64}", str(matches[0].get("id", ""))):
            raise HoldError("The EHR's patient has no valid id")
        return f"Patient/{matches[0]['id']}"

    def check(self) -> str:
        statement = self._resource("GET", "/metadata", "CapabilityStatement")
        if not (version := str(statement.get("fhirVersion"))).startswith("4."):
            raise RefusedError(f"The server speaks FHIR {version}; set url to its R4 endpoint")
        if missing := _missing_capabilities(statement):
            raise RefusedError(f'The server does not offer {", ".join(missing)}. Allow that, or use type = "hl7"')
        systems = [*filter(None, [self._destination.identifier_system]), *self._destination.issuers.values()]
        if not systems:
            raise RefusedError(_NO_SYSTEM)
        self.with_id(systems[0], "thermo-pacs-check")  # /metadata is open to all, so this tests the credentials
        return f"FHIR {version}; patients can be searched"


def escaped(value: str) -> str:
    """For a search parameter."""
    return re.sub(r"[\\,|$]", r"\\\g<0>", value)


def ids_of(record: Json, system: str) -> list[str]:
    return [it["value"] for it in record.get("identifier", ()) if it.get("system") == system and it.get("value")]


def is_merged(record: Json) -> bool:
    return any(link.get("type") == "replaced-by" for link in record.get("link", ()))


def _missing_capabilities(statement: Json) -> list[str]:
    """What a statement leaves out of a list that it gives."""
    rest: Json = next(iter(statement.get("rest", ())), {})
    offered = {
        resource.get("type"): {interaction.get("code") for interaction in resource.get("interaction", ())}
        for resource in rest.get("resource", ())
    }
    missing = [f"writing {kind}" for kind in WRITTEN if offered and not offered.get(kind, set()) & {"create", "update"}]
    transacts = any(interaction.get("code") == "transaction" for interaction in rest.get("interaction", ()))
    return missing if transacts or not rest else ["transactions", *missing]


def _check_agreement(patient: Patient, record: Json) -> None:
    if is_merged(record):
        raise HoldError("The EHR's patient with this ID has been merged into another")
    if patient.birth_date:
        if record.get("birthDate") != patient.birth_date.isoformat():
            raise HoldError("The birth date differs between the image and the EHR's patient with this ID")
    elif not (family := plain(patient.family_name)):
        raise HoldError("The image has neither a birth date nor a family name to confirm its patient ID")
    elif family not in {plain(name.get("family", "")) for name in record.get("name", ())}:
        raise HoldError("The family name differs between the image and the EHR's patient with this ID")
