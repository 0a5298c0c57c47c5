"""A bundle that needs the visible photo, from the camera's file to the service. The pairs are simulated."""

import json
import struct
from copy import deepcopy
from io import BytesIO

import cv2
import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread

from tests.support.camera_files import encoded, flir_jpeg
from tests.support.needs import data
from tests.support.results import dciodvfy_errors
from tests.support.scripted import ScriptedPacs, kinds
from tests.support.service import Service, dicom
from tests.support.studies import TINY, phantoms, run
from thermo_pacs import pipeline
from thermo_pacs.bundles.bundle import load
from thermo_pacs.cameras.files import read_camera_file
from thermo_pacs.cameras.photo import embedded_photo
from thermo_pacs.dicom.photos import photo_instance
from thermo_pacs.dicom.wrap import wrap
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.errors import BundleError
from thermo_pacs.model.exam import Patient
from thermo_pacs.training import study
from thermo_pacs.training.evaluation.figures import dice
from thermo_pacs.training.methods import method


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundles")
    chosen = method("unet", **TINY | {"steps": 150, "photo": True, "rate": 0.02, "width": 0.25})
    study.train(chosen, phantoms(), folder / "with_photo", folder, None, measure=False)
    return folder / "with_photo"


def pair(number=1):
    case = phantoms(held_out=True).all[number]
    thermogram = wrap(case.thermogram, Patient(id=f"PHANTOM-{number}"))
    return case, thermogram, photo_instance(case.photo, thermogram)


def flir_with_photo(case):
    """The photo's field is twice as wide, and the thermogram's lies 30 pixels right of its centre and 10 up."""
    wide = cv2.copyMakeBorder(case.photo, 50, 70, 110, 50, cv2.BORDER_CONSTANT)
    Image.fromarray(wide).save(jpeg := BytesIO(), "JPEG", quality=98, subsampling=0)
    records = {14: bytes(32) + jpeg.getvalue(), 42: struct.pack("<f2h", 2, 30, -10)}
    return flir_jpeg(case.thermogram.pixels.astype(float), more=records)


def test_the_embedded_photo_is_aligned_as_the_file_says():
    case = pair()[0]
    assert np.abs(embedded_photo(flir_with_photo(case)).astype(int) - case.photo).mean() < 2
    assert embedded_photo(flir_jpeg(case.thermogram.pixels.astype(float))) is None


def test_a_real_cameras_photo_lies_over_its_thermogram():
    path = data("flir") / "Aqua_Tower_thermal_image.jpg"
    heat, photo = read_camera_file(path).pixels, embedded_photo(path.read_bytes()).astype(float)
    blueness = photo[..., 2] - photo[..., 0]  # the sky and the glass that mirrors it are blue and cold

    def likeness(down, right):
        return -np.corrcoef(heat.ravel(), np.roll(blueness, (down, right), (0, 1)).ravel())[0, 1]

    assert likeness(0, 0) > max(0.3, *(likeness(*shift) for shift in ((0, 9), (0, -9), (12, 0), (-12, 0))))


def test_the_bundle_sees_the_paired_photo_and_no_other(bundle):
    case, thermogram, photo = pair()
    options = pipeline.Options([load(bundle)], photo=True)
    soles = pipeline.process(thermogram, options, photo=photo).examination.segmentation.soles
    for side in Side:
        assert dice(soles[side].region.full(case.labels.shape), case.masks[side]) > 0.9
    dark = pipeline.process(thermogram, options, photo=photo_instance(0 * case.photo, thermogram)).findings
    assert dark != pipeline.process(thermogram, options, photo=photo).findings

    strangers, cropped = deepcopy(photo), photo_instance(case.photo[:80], thermogram)
    strangers.PatientID = "PHANTOM-OTHER"
    for other, cause in (
        (None, "none came"),
        (pair(2)[2], "another"),
        (strangers, "another"),
        (cropped, "proportions"),
    ):
        findings = pipeline.process(thermogram, options, photo=other).findings
        assert findings.status == "refused"
        assert cause in findings.reason


def test_files_need_the_switch_and_no_result_holds_the_photo(bundle, tmp_path):
    (tmp_path / "shot.jpg").write_bytes(flir_with_photo(pair()[0]))
    with pytest.raises(BundleError, match="--photo"):
        run("analyze", tmp_path / "shot.jpg", "-o", tmp_path / "out", "--bundle", bundle)
    run("wrap", tmp_path / "shot.jpg", "--patient-id", "PHANTOM", "-o", tmp_path / "plain/shot.dcm")
    assert [path.name for path in (tmp_path / "plain").iterdir()] == ["shot.dcm"]
    run("wrap", tmp_path / "shot.jpg", "--patient-id", "PHANTOM", "-o", tmp_path / "in/wrapped.dcm", "--photo")
    photo = dcmread(tmp_path / "in/wrapped-photo.dcm")
    assert dciodvfy_errors(encoded(photo), tmp_path) == []

    done = run("analyze", tmp_path / "shot.jpg", tmp_path / "in", "-o", tmp_path / "out", "--bundle", bundle, "--photo")
    assert "2 analysed, 0 refused" in done.stdout
    embedded, paired = (
        json.loads((tmp_path / f"out/{name}/findings.json").read_text()) for name in ("shot", "wrapped")
    )
    assert embedded["feet"] == paired["feet"]
    assert not any(photo.PixelData[3000:3100] in path.read_bytes() for path in (tmp_path / "out").glob("*/*"))


def test_the_service_pairs_them_in_either_order_and_only_when_switched_on(bundle, tmp_path):
    with ScriptedPacs() as pacs:
        settings = {"destinations": {"pacs": dicom(pacs)}, "bundles": [str(bundle)]}
        assert "photo = true" in Service(tmp_path / "off", **settings).command("check").stdout
        with Service(tmp_path / "on", routes=[{"photo": True}], **settings) as service:
            _, thermogram, photo = pair(1)
            service.send(photo, thermogram)
            assert service.settled(thermogram, revision=0)["stage"] == "analysed"
            assert kinds(pacs.study(thermogram)) == ["source", "seg", "sr", "summary", "pdf"]

            _, thermogram, photo = pair(2)
            assert "needs the visible photo" in service.process(thermogram)["reason"]
            service.send(photo)
            assert service.settled(thermogram, revision=1)["stage"] == "analysed"
            assert "XC" not in {each.Modality for each in pacs.study(thermogram)}
