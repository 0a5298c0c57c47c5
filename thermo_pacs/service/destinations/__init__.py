"""One transport for each type of destination."""

from collections.abc import Callable

from thermo_pacs.service.config import Config
from thermo_pacs.service.config.destinations import (
    DicomDestination,
    DicomWebDestination,
    FhirDestination,
    FolderDestination,
    Hl7Destination,
)
from thermo_pacs.service.destinations.parcel import Transport


def transport_for(config: Config, name: str, uncompressed: Callable[[bytes], bytes] = bytes) -> Transport:
    """Each is imported only where it is configured, which saves memory and start-up time."""
    match destination := config.destinations[name]:
        case DicomDestination():
            from thermo_pacs.service.destinations.dicom import DicomTransport

            return DicomTransport(destination, config.listener.ae_title, uncompressed)
        case DicomWebDestination():
            from thermo_pacs.service.destinations.dicomweb import DicomWebTransport

            return DicomWebTransport(destination)
        case FolderDestination():
            from thermo_pacs.service.destinations.folder import FolderTransport

            return FolderTransport(destination)
        case FhirDestination():
            from thermo_pacs.service.destinations.fhir import FhirTransport

            return FhirTransport(destination)
        case Hl7Destination():
            from thermo_pacs.service.destinations.mllp import MllpTransport

            return MllpTransport(destination)
