"""STOW-RS: one request for each instance, so that each has its own answer."""

from contextlib import suppress
from http import HTTPStatus
from typing import Any

import requests
from dicomweb_client.web import DICOMwebClient
from pydicom import Dataset

from thermo_pacs.dicom.association import check_status
from thermo_pacs.model.errors import NoAnswerError, RefusedError
from thermo_pacs.service.config.destinations import DicomWebDestination
from thermo_pacs.service.destinations.parcel import Parcel, Transport
from thermo_pacs.service.destinations.web import Web

_CANNOT_UNDERSTAND = 0xC000


class DicomWebTransport(Transport):
    def __init__(self, destination: DicomWebDestination) -> None:
        self._web = Web(destination)
        self._client = DICOMwebClient(
            destination.url,
            self._web.session,
            headers={"Accept": "application/dicom+json"},
            callback=_check_answer,
            timeout=destination.timeout_s,
        )
        self._client.set_http_retry_params(retry=False)

    def send(self, parcel: Parcel) -> None:
        with self._web.failures():
            self._client.store_instances([parcel.instance.dataset()])

    def check(self) -> str:
        self._web.request("GET", "/studies", params={"StudyInstanceUID": "2.25.0", "limit": 1})
        return "it answers a DICOMweb search"


def _check_answer(response: requests.Response, **_: Any) -> None:
    """dicomweb-client takes any status below 400 for success, even if the answer lists the instance as failed."""
    if response.ok and "html" in response.headers.get("Content-Type", ""):
        raise NoAnswerError("The server answered with a web page; check the url and auth")
    if response.request.method != "POST" or response.status_code not in (200, 202, 400, 409):
        return
    answer = Dataset()
    with suppress(ValueError, TypeError, AttributeError, KeyError):
        answer = Dataset.from_json(response.json())
    for failed in answer.get("FailedSOPSequence") or ():
        check_status(failed.get("FailureReason") or _CANNOT_UNDERSTAND)
    if response.status_code == HTTPStatus.CONFLICT:
        raise RefusedError("The archive answered HTTP 409")
    if response.status_code == HTTPStatus.ACCEPTED and not answer.get("ReferencedSOPSequence"):
        raise NoAnswerError("The archive answered HTTP 202, and did not list the instance as stored")
