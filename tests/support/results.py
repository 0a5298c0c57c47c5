"""Results made from the phantom's true masks, so that no test of a format depends on the network, and readers."""

import io
import subprocess
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import cache

import numpy as np
import pydicom

from tests.support import needs
from thermo_pacs.analysis import change
from thermo_pacs.analysis.foot_frame import lay_out_all
from thermo_pacs.bundles.examine import measure, refusal
from thermo_pacs.bundles.refusals import Refusal
from thermo_pacs.dicom.read import read_exam
from thermo_pacs.dicom.results.source import Source
from thermo_pacs.dicom.wrap import Order, wrap
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.exam import Patient
from thermo_pacs.model.findings import Classification, ModelVersion
from thermo_pacs.model.region import Region
from thermo_pacs.model.segmentation import Segmentation
from thermo_pacs.model.thermogram import Calibration, Thermogram
from thermo_pacs.phantom.clinic import phantom
from thermo_pacs.pipeline import Results

PATIENT = Patient(id="PH-1", issuer="CLINIC", family_name="Phantom", given_name="One", birth_date=date(1960, 1, 2))
NOTE = "The picture was compressed with loss."
MODELS = (ModelVersion(name="segmenter", version="1.2"), ModelVersion(name="pattern", version="3.4"))
KINDS = {
    "flagged": {"hot_spot": Side.LEFT, "forehead": True},
    "quiet": {},
    "odd size": {"hot_spot": Side.RIGHT, "shape": (121, 161)},
    "lone foot": {"sides": (Side.LEFT,)},
    "uncalibrated": {"calibration": Calibration.NONE},
    "estimated": {"calibration": Calibration.ESTIMATED, "hot_spot": Side.LEFT},
    "refused": {"sides": ()},
}


@cache
def examination(kind, turns=0):
    options = {"shape": (240, 320), "calibration": Calibration.MEASURED} | KINDS[kind]
    calibration = options.pop("calibration")
    scene = phantom(**options)

    def region(mask):
        return Region.of(np.rot90(mask, turns))

    thermogram = Thermogram(np.rot90(scene.celsius, turns).copy(), calibration, notes=(NOTE,))
    if not scene.soles:
        return refusal(thermogram, *Refusal.NO_FEET.value)
    forward = np.array([(0, -1), (-1, 0), (0, 1), (1, 0)][turns], float)
    soles = lay_out_all({side: (region(mask), forward, None) for side, mask in scene.soles.items()})
    made = measure(thermogram, Segmentation(soles, None if scene.forehead is None else region(scene.forehead)))
    if made.findings.asymmetry.flag is None:
        score, evidence = Classification(title="Test pattern", reason="Both feet are needed."), {}
    else:
        score = Classification(title="Test pattern", score=0.3125, threshold=0.5)
        evidence = {"pattern": {side: 2 * sole.along - 1 for side, sole in soles.items()}}
    findings = made.findings.model_copy(update={"models": MODELS, "classifications": {"pattern": score}})
    return replace(made, findings=findings, evidence=evidence)


def source_image(kind="flagged", day=10, patient=PATIENT):
    thermogram = replace(examination(kind).thermogram, taken=datetime(2026, 3, day, 9, 30, tzinfo=UTC))
    return wrap(thermogram, patient, Order(accession_number=f"A{day}"))


def results(kind="flagged", dataset=None, earlier=(), revision=0, frame=1, **findings):
    dataset = source_image(kind) if dataset is None else dataset
    exam, made = read_exam(dataset), examination(kind)
    findings["change"] = change.compare(exam, made.findings, [(each.exam, each.findings) for each in earlier])
    made = replace(made, findings=made.findings.model_copy(update=findings))
    return Results(Source(dataset, exam, made, frame, revision))


@cache
def usual(kind):
    return results(kind)


@cache
def follow_up(earlier_kind, kind):
    """An exam of 10 March after one of 3 March."""
    return results(kind, earlier=[results(earlier_kind, source_image(earlier_kind, day=3))])


def dicom(made):
    """Each DICOM result by its file's stem, read back from its bytes."""
    files = made.files().items()
    return {name[:-4]: pydicom.dcmread(io.BytesIO(content)) for name, content in files if name.endswith(".dcm")}


def dciodvfy_errors(content, folder):
    (folder / "checked.dcm").write_bytes(content)
    done = subprocess.run([needs.program("dciodvfy"), folder / "checked.dcm"], capture_output=True)
    return [line for line in done.stderr.decode(errors="replace").splitlines() if line.startswith(("Error", "Abort"))]


def pdf_text(pdf):
    done = subprocess.run([needs.program("pdftotext"), "-raw", "-", "-"], input=pdf, capture_output=True, check=True)
    return done.stdout.decode()


def content_items(item):
    for child in item.get("ContentSequence", ()):
        yield child
        yield from content_items(child)


def sr_numbers(report):
    """Such as `{"Left sole": {"364537001": 27.1, "mean-mpa": 27.0, "tci": 1.2}, "Both soles": {"diff-sole": 0.3}}`."""
    groups = (item for item in content_items(report) if item.ConceptNameCodeSequence[0].CodeValue == "125007")
    return {
        group.ContentSequence[0].TextValue: {
            item.ConceptNameCodeSequence[0].CodeValue: float(item.MeasuredValueSequence[0].NumericValue)
            for item in group.ContentSequence
            if item.ValueType == "NUM"
        }
        for group in groups
    }


def sr_texts(report):
    return [item.TextValue for item in content_items(report) if item.ValueType == "TEXT"]


def fhir_numbers(observations):
    """Like `sr_numbers`, by body site. Hot spots and scores are under "Both soles"."""
    numbers = {}
    for observation in observations:
        for part in (observation, *observation.get("component", ())):
            if "valueQuantity" in part:
                of_site = numbers.setdefault(observation["bodySite"]["text"], {})
                of_site[part["code"]["coding"][0]["code"]] = part["valueQuantity"]["value"]
    return numbers
