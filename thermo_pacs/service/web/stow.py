"""STOW-RS. Each part is taken in as soon as it is whole, so a request may hold any number of instances."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from io import BytesIO

from fastapi import APIRouter, HTTPException, Request, status
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydicom import Dataset
from python_multipart.exceptions import MultipartParseError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect

from thermo_pacs.cameras.limits import decoding
from thermo_pacs.dicom.association import read_meta
from thermo_pacs.model.errors import InputError
from thermo_pacs.service import intake
from thermo_pacs.service.connections import INSTANCES_IN_MEMORY
from thermo_pacs.service.listener import CANNOT_UNDERSTAND, OUT_OF_RESOURCES
from thermo_pacs.service.store.database import Store, StoreError
from thermo_pacs.service.web.access import Caller, TheStore

MAX_PARTS = 10_000
_META_BYTES = 4096
_DICOM_JSON = "application/dicom+json"
_RETRY_LATER = {"Retry-After": "5"}


def router() -> APIRouter:
    routes, held = APIRouter(), dict[int, int]()  # the bytes in memory for each running request

    @routes.post("/studies")
    @routes.post("/studies/{study_uid}")
    async def store_instances(request: Request, caller: Caller, store: TheStore) -> JSONResponse:
        origin = intake.Origin(caller, store.config.listener.ae_title, request.client.host if request.client else "")
        answer = Dataset()
        answer.ReferencedSOPSequence, answer.FailedSOPSequence = [], []
        try:
            async for part in _parts(request, store, held):
                item = await run_in_threadpool(_take, store, part, origin, request.path_params.get("study_uid"))
                (answer.FailedSOPSequence if "FailureReason" in item else answer.ReferencedSOPSequence).append(item)
        finally:
            held.pop(id(request), None)
        return _response(answer)

    return routes


async def _parts(request: Request, store: Store, held: dict[int, int]) -> AsyncIterator[bytes]:
    limits = store.config.listener
    parts, whole, ended = [bytearray()], list[bytes](), list[bool]()

    def finish_part() -> None:
        whole.append(bytes(parts.pop()))
        parts.append(bytearray())

    parser = MultipartParser(
        _boundary(request),
        {
            "on_part_data": lambda data, start, end: parts[0].extend(data[start:end]),
            "on_part_end": finish_part,
            "on_end": lambda: ended.append(True),
        },
    )
    chunks, count = request.stream(), 0
    with suppress(MultipartParseError, ClientDisconnect, TimeoutError):
        while chunk := await asyncio.wait_for(anext(chunks, b""), limits.timeout_s):
            parser.write(chunk)
            count += len(whole)
            held[id(request)] = max(map(len, (*parts, *whole)))
            if held[id(request)] > limits.max_instance_bytes or count > MAX_PARTS:
                limit = f"The limits are {limits.max_instance_mb} MiB an instance, and {MAX_PARTS} instances a request."
                raise HTTPException(status.HTTP_413_CONTENT_TOO_LARGE, limit)
            if sum(held.values()) > INSTANCES_IN_MEMORY * limits.max_instance_bytes:
                raise HTTPException(status.HTTP_503_SERVICE_UNAVAILABLE, "Too much is arriving at once.", _RETRY_LATER)
            while whole:
                yield whole.pop(0)
    if not (ended and count):
        raise HTTPException(status.HTTP_400_BAD_REQUEST, "The multipart body is empty, malformed or cut short.")


def _boundary(request: Request) -> bytes:
    kind, options = parse_options_header(request.headers.get("Content-Type", ""))
    inner = options.get(b"type", b"application/dicom").lower()
    if kind.lower() != b"multipart/related" or inner != b"application/dicom" or not options.get(b"boundary"):
        expected = 'Send multipart/related; type="application/dicom", with a boundary.'
        raise HTTPException(status.HTTP_415_UNSUPPORTED_MEDIA_TYPE, expected)
    return options[b"boundary"]


def _take(store: Store, content: bytes, origin: intake.Origin, study_uid: str | None) -> Dataset:
    item = Dataset()
    try:
        receipt = intake.accept(store, content, origin, study_uid)
        item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = receipt.sop_class_uid, receipt.instance_uid
    except (InputError, StoreError) as error:
        item.FailureReason = CANNOT_UNDERSTAND if isinstance(error, InputError) else OUT_OF_RESOURCES
        item.TextValue = str(error)
        with suppress(InputError), decoding("The file's first bytes"):
            meta = read_meta(BytesIO(content[:_META_BYTES]))
            item.ReferencedSOPClassUID = meta.MediaStorageSOPClassUID
            item.ReferencedSOPInstanceUID = meta.MediaStorageSOPInstanceUID
    return item


def _response(answer: Dataset) -> JSONResponse:
    reasons = {item.FailureReason for item in answer.FailedSOPSequence}
    if OUT_OF_RESOURCES in reasons:  # many senders take 202 for success, and would not send these again
        return JSONResponse(answer.to_json_dict(), status.HTTP_503_SERVICE_UNAVAILABLE, _RETRY_LATER, _DICOM_JSON)
    if not reasons:
        code = status.HTTP_200_OK
        del answer.FailedSOPSequence
    else:
        code = status.HTTP_202_ACCEPTED if answer.ReferencedSOPSequence else status.HTTP_409_CONFLICT
    return JSONResponse(answer.to_json_dict(), code, media_type=_DICOM_JSON)
