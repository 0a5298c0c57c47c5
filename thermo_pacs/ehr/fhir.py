"""An exam's results as one FHIR R4 transaction. Every entry is conditional, so a repeat makes no duplicate."""

import base64
from datetime import UTC, datetime, timedelta
from uuid import UUID

from pydantic_core import from_json, to_json

from thermo_pacs import __version__
from thermo_pacs.ehr.codings import Json, coding, concept, hl7_concept
from thermo_pacs.ehr.identifiers import identifier, result_identifier, study_identifier
from thermo_pacs.ehr.observations import RETRACTED, observations
from thermo_pacs.model import codes, wording
from thermo_pacs.model.exam import Exam
from thermo_pacs.model.findings import Findings, ModelVersion

# Its values are bare UUIDs: in a transaction, servers rewrite whatever looks like an entry's urn:uuid.
IDENTIFIER_SYSTEM = f"urn:oid:{codes.PRIVATE_UID}.1"


def transaction(exam: Exam, findings: Findings, pdf: bytes, revision: int = 0) -> bytes:
    """The subject is the image's patient ID and name; `for_patient` adds the EHR's own reference."""
    device = _device(findings.models)
    about = {"subject": _subject(exam)} | ({"effectiveDateTime": _moment(exam.taken)} if exam.taken else {})
    study = _entry(study_identifier(exam), _study(exam))
    made = {"device": _reference(device), "derivedFrom": [_reference(study)]}
    entries = [
        _entry(result_identifier(exam, key), observation | about | made)
        for key, observation in observations(findings)
        if revision or observation["status"] != RETRACTED["status"]
    ]
    results = [_reference(entry) for entry in entries if entry["resource"]["status"] != RETRACTED["status"]]
    attachment = {"contentType": "application/pdf", "title": codes.REPORT.meaning, "data": base64.b64encode(pdf)}
    links = {"imagingStudy": [_reference(study)], "result": results, "presentedForm": [attachment]}
    report = _entry(result_identifier(exam, "report"), _report(exam, findings) | about | links)
    return to_json({"resourceType": "Bundle", "type": "transaction", "entry": [device, study, *entries, report]})


def for_patient(fhir_json: bytes, patient_reference: str) -> bytes:
    """The transaction, pointing at a patient such as "Patient/123"."""
    bundle = from_json(fhir_json)
    for resource in _of_the_patient(bundle):
        resource["subject"]["reference"] = patient_reference
    return to_json(bundle)


def withdrawal(transaction: bytes, last_of_study: bool) -> bytes:
    """The same resources as entered in error, with no alert. The study stands while other images of it do."""
    bundle = from_json(transaction)
    for resource in _of_the_patient(bundle):
        if last_of_study or resource["resourceType"] != "ImagingStudy":
            resource["status"] = "entered-in-error"
        resource.pop("interpretation", None)
        resource.pop("presentedForm", None)
    return to_json(bundle)


def _of_the_patient(bundle: Json) -> list[Json]:
    return [entry["resource"] for entry in bundle["entry"] if "subject" in entry["resource"]]


def _entry(name: UUID, resource: Json, replace: bool = True) -> Json:
    kind, search = resource["resourceType"], f"identifier={IDENTIFIER_SYSTEM}|{name}"
    request = (
        {"method": "PUT", "url": f"{kind}?{search}"}
        if replace
        else {"method": "POST", "url": kind, "ifNoneExist": search}
    )
    identifiers = [{"system": IDENTIFIER_SYSTEM, "value": str(name)}, *resource.get("identifier", ())]
    return {"fullUrl": name.urn, "resource": resource | {"identifier": identifiers}, "request": request}


def _reference(entry: Json) -> Json:
    return {"reference": entry["fullUrl"]}


def _subject(exam: Exam) -> Json:
    patient = exam.patient
    subject: Json = {"type": "Patient", "display": wording.person(patient) or "Unnamed patient"}
    if patient.id:
        assigner = {"assigner": {"display": patient.issuer}} if patient.issuer else {}
        subject["identifier"] = {"value": patient.id} | assigner
    return subject


def _moment(taken: datetime) -> str:
    offset = abs(taken.utcoffset() or timedelta())
    allowed = offset <= timedelta(hours=14) and not offset % timedelta(minutes=1)
    return (taken if allowed else taken.astimezone(UTC)).isoformat().replace("+00:00", "Z")


def _accession(exam: Exam) -> list[Json]:
    kind = hl7_concept("v2-0203", "ACSN", "Accession ID")
    return [{"type": kind, "value": exam.accession_number}] if exam.accession_number else []


def _device(models: tuple[ModelVersion, ...]) -> Json:
    versions = {codes.PRODUCT: __version__} | {model.name: model.version for model in models}
    device = {
        "resourceType": "Device",
        "status": "active",
        "deviceName": [{"name": codes.PRODUCT, "type": "model-name"}],
        "version": [{"type": {"text": name}, "value": version} for name, version in versions.items()],
    }
    return _entry(identifier("device", repr(versions)), device, replace=False)


def _study(exam: Exam) -> Json:
    """It lists no series, because each image of the study sends it."""
    return {
        "resourceType": "ImagingStudy",
        "identifier": [{"system": "urn:dicom:uid", "value": f"urn:oid:{exam.study_uid}"}, *_accession(exam)],
        "status": "available",
        "modality": [coding(codes.THERMOGRAPHY)],
        "subject": _subject(exam),
    } | ({"started": _moment(exam.taken)} if exam.taken else {})


def _report(exam: Exam, findings: Findings) -> Json:
    said = (wording.headline(findings), findings.advice, *wording.changes(findings), *wording.remarks(findings))
    orders = [{"type": "ServiceRequest", "identifier": number} for number in _accession(exam)]
    return {
        "resourceType": "DiagnosticReport",
        "status": "preliminary",
        "category": [hl7_concept("v2-0074", "RAD", "Radiology")],
        "code": concept(codes.REPORT),
        "conclusion": "\n".join(filter(None, said)),
        "conclusionCode": [concept(wording.outcome(findings))],
    } | ({"basedOn": orders} if orders else {})
