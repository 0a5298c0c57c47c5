"""The same job as a competent first version would do it: eager torch, and plain highdicom and pynetdicom calls.

Each process has one torch thread and a pynetdicom listener, which acknowledges at once and queues in memory. For each
study it runs our pipeline with the two networks in torch, and draws the picture, the PDF and the FHIR transaction
with our code. It builds the SEG, the SR (the same groups, numbers, outlines and sentences), the Secondary Capture and
the Encapsulated PDF with highdicom's constructors. It sends those and the source on one association with
pynetdicom's defaults, then finds the patient and posts the transaction with requests.

It stores nothing, so it has no commit to pay for, and it looks up no earlier exams.
"""

import json
import multiprocessing
import queue
import time
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from itertools import cycle

import highdicom as hd
import numpy as np
import requests
from pydicom import uid
from pydicom.sr.codedict import codes as standard
from pynetdicom import AE, StoragePresentationContexts, evt

from tests.support.processes import free_port, wait_for
from tests.support.service import SYSTEM
from thermo_pacs import pipeline
from thermo_pacs.bundles.bundle import SHIPPED, SHIPPED_FOLDER
from thermo_pacs.dicom.association import store
from thermo_pacs.dicom.results import sr as layout
from thermo_pacs.ehr import fhir
from thermo_pacs.model import codes, wording
from thermo_pacs.render import report, summary
from thermo_pacs.render.png import png

EQUIPMENT = {"manufacturer": "Plain", "manufacturer_model_name": "Plain", "software_versions": "1"}


def studies_a_second(stack, sources, processes):
    """The first studies, one for each process, warm it up."""
    spawn = multiprocessing.get_context("spawn")
    ports, done = [free_port() for _ in range(processes)], spawn.Queue()
    peers = (stack.pacs.ae_title, stack.pacs.dicom_port, stack.ehr.url)
    workers = [spawn.Process(target=_serve, args=(port, done, *peers), daemon=True) for port in ports]

    def send(source, port):
        store([source], ae_title="PLAIN", host="127.0.0.1", port=port)

    def wait(count):
        for _ in range(count):
            wait_for(lambda: not (done.empty() and all(worker.is_alive() for worker in workers)))
            done.get(block=False)

    def finish(batch):
        with ThreadPoolExecutor(2) as senders:
            list(senders.map(send, batch, cycle(ports)))
        wait(len(batch))

    try:
        for worker in workers:
            worker.start()
        wait(processes)
        finish(sources[:processes])
        started = time.perf_counter()
        finish(sources[processes:])
        return len(sources[processes:]) / (time.perf_counter() - started)
    finally:
        for worker in workers:
            worker.kill()


def _serve(port, done, pacs_title, pacs_port, ehr_url):
    options, arrivals, ehr = pipeline.Options(_in_torch()), queue.Queue(), requests.Session()
    ehr.trust_env = False

    def keep(event):
        event.dataset.file_meta = event.file_meta
        arrivals.put(event.dataset)
        return 0

    listener = AE("PLAIN")
    listener.supported_contexts = StoragePresentationContexts
    listener.start_server(("127.0.0.1", port), block=False, evt_handlers=[(evt.EVT_C_STORE, keep)])
    done.put("ready")
    while source := arrivals.get():
        results = pipeline.process(source, options)
        picture = summary.summary(results.examination)
        pdf = report.report(results.exam, results.findings, picture)
        png(picture)
        _store([source, *_instances(source, results.examination, picture, pdf)], pacs_title, pacs_port)
        found = ehr.get(f"{ehr_url}/Patient", params={"identifier": f"{SYSTEM}|{source.PatientID}"}).json()
        transaction = fhir.transaction(results.exam, results.findings, pdf)
        patient = f"Patient/{found['entry'][0]['resource']['id']}"
        ehr.post(ehr_url, fhir.for_patient(transaction, patient)).raise_for_status()
        done.put(source.SOPInstanceUID)


def _in_torch():
    import cv2
    import torch
    from monai.bundle import ConfigParser

    from thermo_pacs.training.inference import in_torch

    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    folders = [SHIPPED_FOLDER / name for name in SHIPPED]
    configs = (ConfigParser(json.loads((folder / "configs/inference.json").read_text())) for folder in folders)
    return [
        in_torch(config.get_parsed_content("network_def"), folder)
        for config, folder in zip(configs, folders, strict=True)
    ]


def _store(instances, title, port):
    sender = AE("PLAIN")
    for instance in instances:
        sender.add_requested_context(instance.SOPClassUID, instance.file_meta.TransferSyntaxUID)
    association = sender.associate("127.0.0.1", port, ae_title=title)
    assert [association.send_c_store(instance).Status for instance in instances] == [0] * len(instances)
    association.release()


def _series(number):
    return {
        "series_instance_uid": hd.UID(),
        "series_number": number,
        "sop_instance_uid": hd.UID(),
        "instance_number": 1,
    }


def _concept(code):
    return code and hd.sr.CodedConcept(*code)


def _instances(source, examination, picture, pdf):
    seg = _segmentation(source, examination)
    sr = hd.sr.Comprehensive3DSR([source, seg], _measurements(source, examination), **_series(2))
    capture = hd.sc.SCImage.from_ref_dataset(
        source, picture, "RGB", 8, "PATIENT", manufacturer="Plain", patient_orientation=("L", "F"), **_series(3)
    )
    document = hd.SOPClass(
        source.StudyInstanceUID, sop_class_uid=uid.EncapsulatedPDFStorage, modality="DOC", **_series(4)
    )
    document.copy_patient_and_study_information(source)
    document.MIMETypeOfEncapsulatedDocument, document.EncapsulatedDocument = "application/pdf", pdf
    return seg, sr, capture, document


def _segmentation(source, examination):
    found = examination.segmentation
    regions = [*(sole.region for sole in found.soles.values()), *filter(None, [found.forehead]), *examination.hot_spots]
    masks = np.stack([region.full((source.Rows, source.Columns)) for region in regions], axis=-1)
    algorithm = hd.AlgorithmIdentificationSequence("sole_segmenter", standard.DCM.ArtificialIntelligence, "1")
    kind = (standard.SCT.AnatomicalStructure, _concept(codes.FOOT_SKIN), "AUTOMATIC", algorithm)
    segments = [hd.seg.SegmentDescription(number, f"Region {number}", *kind) for number in range(1, len(regions) + 1)]
    # highdicom takes no multi-frame source without functional groups.
    image = deepcopy(source)
    image.SOPClassUID = uid.SecondaryCaptureImageStorage
    del image.NumberOfFrames
    return hd.seg.Segmentation(
        [image], masks[None], "BINARY", segments, device_serial_number="1", **EQUIPMENT, **_series(1)
    )


def _measurements(source, examination):
    image = hd.sr.SourceImageForRegion(source.SOPClassUID, source.SOPInstanceUID)

    def outline(subject, kind):
        if region := layout._region(subject, examination):
            points = layout._contour(region)
            return kind("POLYLINE", np.concatenate([points, points[:1]]), image)
        return None

    def site(subject):
        return [hd.sr.FindingSite(_concept(subject.site), _concept(subject.laterality))]

    def numbers(subject, panels):
        for panel in panels:
            place = panel.subject != subject
            drawn = outline(panel.subject, hd.sr.CoordinatesForMeasurement) if place else None
            for quantity, value in panel.readings:
                yield hd.sr.Measurement(
                    _concept(panel.code(quantity)),
                    value,
                    _concept(quantity.unit),
                    derivation=_concept(quantity.derivation),
                    finding_sites=site(panel.subject) if place else None,
                    referenced_coordinates=drawn and [drawn],
                )
                drawn = None

    def group(subject, panels):
        tracking = hd.sr.TrackingIdentifier(hd.UID(), subject.title)
        content = {"finding_sites": site(subject), "measurements": list(numbers(subject, panels))}
        made = hd.sr.MeasurementsAndQualitativeEvaluations(tracking, **content)
        if region := outline(subject, hd.sr.ImageRegion):  # highdicom's planar group takes no outlines of numbers
            made[0].ContentSequence.append(region)
        return made

    device = hd.sr.ObserverContext(standard.DCM.Device, hd.sr.DeviceObserverIdentifyingAttributes(hd.UID()))
    groups = [group(subject, panels) for subject, panels in layout._by_group(examination).items()]
    (root,) = hd.sr.MeasurementReport(hd.sr.ObservationContext(None, device), standard.UMLS.Thermography, groups)
    findings = examination.findings
    for sentence in (wording.headline(findings), *wording.changes(findings), *wording.remarks(findings)):
        root.ContentSequence.append(hd.sr.TextContentItem(_concept(codes.COMMENT), sentence, "CONTAINS"))
    return root
