"""What marks a result as ours, and the UIDs that follow from its content."""

import uuid

from pydicom import Dataset

from thermo_pacs import __version__
from thermo_pacs.model.codes import NAMESPACE, PRODUCT

RESULTS_MODEL = f"{PRODUCT} results"
EQUIPMENT = {
    "Manufacturer": PRODUCT,
    "ManufacturerModelName": RESULTS_MODEL,
    "SoftwareVersions": __version__,
    "DeviceSerialNumber": "none",  # a SEG must state one
}


def uid(*parts: str) -> str:
    return f"2.25.{uuid.uuid5(NAMESPACE, repr(parts)).int}"


def is_ours(dataset: Dataset) -> bool:
    """True for results and rejection notes, and false for thermograms that `wrap` made."""
    return bool(dataset.get("ManufacturerModelName") == RESULTS_MODEL)
