"""The patient and the order, from a Modality Worklist."""

from collections.abc import Iterable
from datetime import date

from pydicom import Dataset, uid
from pynetdicom.presentation import build_context
from pynetdicom.status import STATUS_PENDING, STATUS_SUCCESS, code_to_category

from thermo_pacs.dicom.association import Peer, associate
from thermo_pacs.dicom.read import CAMERA_MODALITIES
from thermo_pacs.dicom.read_exam import read_patient, text
from thermo_pacs.dicom.wrap import Order
from thermo_pacs.model.errors import InputError, PeerError
from thermo_pacs.model.exam import Patient

WORKLIST_FIND = uid.UID("1.2.840.10008.5.1.4.31")  # Modality Worklist Information Model - FIND
_WANTED = (
    "PatientName",
    "IssuerOfPatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyInstanceUID",
    "ReferringPhysicianName",
    "RequestedProcedureID",
    "RequestedProcedureDescription",
)
_MAX_ANSWERS = 200


def look_up(peer: Peer, accession_number: str = "", patient_id: str = "") -> tuple[Patient, Order]:
    """The one order that has the given accession number, patient ID or both."""
    keys = {"AccessionNumber": accession_number, "PatientID": patient_id}
    # A server takes * and ? as wildcards, and may ignore a key altogether.
    entries = [
        entry for entry in _find(peer, keys) if all(text(entry, key) == value for key, value in keys.items() if value)
    ]
    orders = {(read_patient(entry), _order(entry)) for entry in entries}  # an order has an entry for each step
    if not orders:
        raise InputError("The worklist has no such order. Check the accession number and the patient ID.")
    if len(orders) > 1:
        numbers = ", ".join(sorted({order.accession_number or "none" for _, order in orders}))
        raise InputError(
            f"The match is ambiguous: the worklist has {len(orders)} such orders (accession numbers {numbers}). "
            "Give both --accession and --patient-id."
        )
    patient, order = orders.pop()
    steps = [step for entry in entries for step in entry.get("ScheduledProcedureStepSequence") or ()]
    modalities = {text(step, "Modality") for step in steps}
    if not accession_number and modalities and modalities.isdisjoint(CAMERA_MODALITIES):
        raise InputError(
            f"The patient's only order is for {', '.join(sorted(modalities))}. "
            f"To file the thermogram in that study, give --accession {order.accession_number}."
        )
    if not patient.id:
        raise InputError("The worklist's order names no patient ID.")
    return patient, order


def scheduled(peer: Peer, day: date, modalities: Iterable[str]) -> list[tuple[Patient, Order]]:
    """The day's orders for these modalities."""
    keys = {"AccessionNumber": "", "PatientID": ""}
    entries = (entry for modality in modalities for entry in _find(peer, keys, modality, f"{day:%Y%m%d}"))
    orders = dict.fromkeys((read_patient(entry), _order(entry)) for entry in entries)
    return [(patient, order) for patient, order in orders if patient.id]


def _order(entry: Dataset) -> Order:
    return Order(
        accession_number=text(entry, "AccessionNumber"),
        study_uid=text(entry, "StudyInstanceUID"),
        description=text(entry, "RequestedProcedureDescription") or Order.description,
        referring_physician=text(entry, "ReferringPhysicianName"),
        procedure_id=text(entry, "RequestedProcedureID"),
    )


def _find(peer: Peer, keys: dict[str, str], modality: str = "", day: str = "") -> list[Dataset]:
    query, step = Dataset(), Dataset()
    if not "".join(keys.values()).isascii():
        query.SpecificCharacterSet = "ISO_IR 192"
    for keyword, value in (dict.fromkeys(_WANTED, "") | keys).items():
        setattr(query, keyword, value)
    step.Modality, step.ScheduledProcedureStepStartDate = modality, day
    query.ScheduledProcedureStepSequence = [step]
    entries: list[Dataset] = []
    with associate(peer, [build_context(WORKLIST_FIND)]) as association:
        if not association.is_established:
            raise PeerError(f"{peer.ae_title} offers no Modality Worklist")
        for status, entry in association.send_c_find(query, WORKLIST_FIND):
            category = code_to_category(status.Status) if "Status" in status else "no answer"
            if category == STATUS_SUCCESS:
                return entries
            # Half an answer could hide the second match.
            if category != STATUS_PENDING or entry is None:
                break
            entries.append(entry)
            if len(entries) > _MAX_ANSWERS:
                association.abort()
                raise InputError(f"The match is ambiguous: the worklist gave more than {_MAX_ANSWERS} answers.")
    raise PeerError(f"{peer.ae_title} did not finish its answer to the worklist query")
