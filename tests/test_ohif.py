"""What a clinician sees in the stock OHIF viewer, for studies that the service processed."""

import cv2
import numpy as np
import pytest

from tests.support.ohif import viewer
from tests.support.orthanc import Orthanc
from tests.support.results import sr_numbers, sr_texts
from tests.support.service import Service, dicom, thermogram
from thermo_pacs.model.anatomy import Side
from thermo_pacs.phantom.clinic import phantom

# The phantom's arguments, and quarter turns.
STUDIES = {
    "odd size": ({"shape": (241, 321), "hot_spot": Side.LEFT}, 0),
    "turned": ({"shape": (240, 320)}, 1),
    "lone foot": ({"shape": (240, 320), "sides": (Side.LEFT,)}, 0),
    "refused": ({"shape": (240, 320), "sides": ()}, 0),
}
# Of the overlay in every study, in degrees: sky blue and bluish green.
HUES = {Side.RIGHT: 202, Side.LEFT: 164}


class Study:
    def __init__(self, name):
        arguments, turns = STUDIES[name]
        scene = phantom(**arguments)
        self.soles = {side: np.rot90(mask, turns) for side, mask in scene.soles.items()}
        celsius = np.rot90(scene.celsius, turns).copy()
        self.shape = celsius.shape
        self.source = thermogram(celsius=celsius)
        self.uid = self.source.StudyInstanceUID

    def stored(self, pacs):
        return {dataset.Modality: dataset for dataset in pacs.datasets(self.uid)}


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    studies = {name: Study(name) for name in STUDIES}
    with Orthanc(folder, dicomweb=True) as pacs:
        with Service(folder / "service", destinations={"pacs": dicom(pacs)}) as service:
            for study in studies.values():
                service.process(study.source)
        with viewer(pacs) as ohif:
            yield ohif, pacs, studies


def dice(one, other):
    return 2 * (one & other).sum() / (one.sum() + other.sum())


def painted(rgb, side):
    hue, saturation, _ = cv2.split(cv2.cvtColor(np.float32(rgb) / 255, cv2.COLOR_RGB2HSV))
    return (abs(hue - HUES[side]) < 15) & (saturation > 0.15)


def check_the_overlay(ohif, study):
    ohif.open_series("Regions")
    ohif.load()

    def on_the_soles():
        shown = ohif.pixels(study.shape)
        return all(dice(painted(shown, side), sole) > 0.9 for side, sole in study.soles.items())

    ohif.until(on_the_soles, "an overlay of the usual colour on each sole")
    assert all(not painted(ohif.pixels(study.shape), side).any() for side in Side if side not in study.soles)


def check_the_measurements(ohif, study, report):
    ohif.open_series("Measurements")

    def outlined():
        outlines = ohif.outlines(study.shape)
        return all(any(dice(outline, sole) > 0.9 for outline in outlines) for sole in study.soles.values())

    ohif.until(outlined, "an outline around each sole")
    numbers = sr_numbers(report)
    for side in study.soles:
        sole = f"{side.capitalize()} sole"
        assert f"{sole} mean temperature: {numbers[sole]['364537001']:.2f} Cel" in ohif.text()


def check_the_picture_and_the_pdf(ohif, stored):
    ohif.open_series("Summary")
    picture = stored["OT"].pixel_array.astype(float)

    def likeness():
        shown = ohif.pixels(picture.shape[:2]).astype(float)
        return shown.any() and np.corrcoef(*(cv2.blur(each, (7, 7)).ravel() for each in (shown, picture)))[0, 1]

    ohif.until(lambda: likeness() > 0.95, "the summary picture")
    ohif.open_series("Report")
    document = stored["DOC"]
    assert ohif.pdf().startswith(document.EncapsulatedDocument[: document.EncapsulatedDocumentLength])


# One test, so that tests run in parallel do not each start the viewer and its peers.
@pytest.mark.timeout(900)
def test_ohif_shows_every_result(clinic, subtests):
    ohif, pacs, studies = clinic
    for name, study in studies.items():
        with subtests.test(name):
            stored = study.stored(pacs)
            assert ("SEG" in stored) == bool(study.soles), sr_texts(stored["SR"])
            ohif.open_study(study.uid)
            if study.soles:
                check_the_overlay(ohif, study)
                check_the_measurements(ohif, study, stored["SR"])
            else:
                ohif.open_series("Measurements: not analysed")
                ohif.until(lambda: "Not analysed: no feet were found" in ohif.text(), "the reason")
            if name == "odd size":
                assert "Hot spot peak difference: 3." in ohif.text()
            if name in ("odd size", "refused"):
                check_the_picture_and_the_pdf(ohif, stored)
            assert ohif.errors == []
