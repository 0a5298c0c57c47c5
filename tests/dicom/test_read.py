import subprocess
import sys

import highdicom as hd
import numpy as np
import pytest
from pydicom import uid
from pydicom.sr.coding import Code

from tests.support import needs
from tests.support.camera_files import calibrated, encoded, image, item, mapping, painted, scene
from tests.support.dicom_forms import (
    COUNTS,
    LINEAR,
    LOSSLESS,
    C,
    assert_scene,
    group,
    mapped,
    rescaled,
    transcoded,
)
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.cameras.palettes import palettes
from thermo_pacs.dicom.read import analysed_frame, is_thermogram, read_bytes, read_file, read_thermogram
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.thermogram import Calibration


@pytest.mark.parametrize("command", ["dcmconv", "dcmcrle", "dcmcjpeg", "dcmcjpls"])
def test_the_first_thermal_frame_is_analysed_and_named(command, tmp_path):
    frames = [group(mapping("1", Slope=1.0, Intercept=0.0)), group(LINEAR), group(mapping(Slope=0.01, Intercept=2.0))]
    written = image(np.stack([COUNTS // 7, COUNTS, COUNTS + 100]), PerFrameFunctionalGroupsSequence=frames)
    dataset = transcoded(written, tmp_path, command)
    thermogram = read_thermogram(dataset)
    assert_scene(thermogram)
    assert (analysed_frame(dataset), thermogram.notes[0][:12]) == (2, "Frame 2 of 3")
    assert_scene(read_thermogram(dataset, ReadOptions(frame=3)), C + 3)
    with pytest.raises(InputError, match="has 3"):
        read_thermogram(dataset, ReadOptions(frame=4))


@pytest.mark.filterwarnings("ignore")
def test_a_parametric_map_by_highdicom():
    source = calibrated(C, PatientID="PHANTOM", PatientName="Phantom^A", PatientBirthDate="", PatientSex="")
    source.update(item(StudyDate="", StudyTime="", StudyID="", AccessionNumber="", ReferringPhysicianName=""))
    source.update(item(FrameOfReferenceUID="1.2", ImagePositionPatient=[0, 0, 0], PixelSpacing=[1, 1]))
    source.update(item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0], SliceThickness=1, PositionReferenceIndicator=""))
    ends = (float(C.min()), float(C.max()))
    unit = hd.pm.RealWorldValueMapping("T", "Temperature", Code("Cel", "UCUM", "°C"), ends, slope=1, intercept=0)
    written = hd.pm.ParametricMap(
        [source], C.astype(np.float32), "1.2.3", 1, "1.2.4", 1, "Phantom", "Phantom", "1", "1", False, [unit], 26, 14
    )
    dataset = read_bytes(encoded(written))
    assert is_thermogram(dataset)
    assert_scene(read_thermogram(dataset))


MEDTHERMAL = """
import sys, types, numpy
# The package's __init__ would load its web viewer.
sys.modules["medthermal_dicom"] = package = types.ModuleType("medthermal_dicom")
package.__path__ = [sys.argv[1] + "/medthermal_dicom"]
sys.path.insert(0, sys.argv[1])
from medthermal_dicom.core import MedThermalDicom
celsius, rgb = numpy.load("celsius.npy"), numpy.load("rgb.npy")
for name, arguments in {"calibrated": (celsius, celsius, (15, 40)), "grey": (celsius,), "rgb": (rgb,)}.items():
    writer = MedThermalDicom()
    writer.set_thermal_image(*arguments)
    writer.set_thermal_parameters({"emissivity": 0.98})
    writer.save_dicom(name + ".dcm")
"""


def test_files_of_medthermal_dicom(tmp_path):
    big = scene((120, 160))
    np.save(tmp_path / "celsius.npy", big)
    np.save(tmp_path / "rgb.npy", painted(big, palettes()["jet"][0], bar=False))
    package = needs.peer("medthermal/lib")
    subprocess.run([sys.executable, "-c", MEDTHERMAL, package], cwd=tmp_path, check=True, capture_output=True)
    for command in ["dcmconv", *LOSSLESS]:
        program, *flags = command.split()
        subprocess.run([needs.program(program), *flags, "calibrated.dcm", "out.dcm"], cwd=tmp_path, check=True)
        assert_scene(read_thermogram(read_file(tmp_path / "out.dcm")), big)
    for name in ("grey", "rgb"):
        thermogram = read_thermogram(read_file(tmp_path / f"{name}.dcm"))
        assert thermogram.calibration is Calibration.NONE
        assert np.corrcoef(thermogram.pixels[30:].ravel(), big[30:].ravel())[0, 1] > 0.97


@pytest.mark.parametrize("command", ["dcmconv +tb", "dcmcrle", "dcmcjpeg", "dcmcjpls", "dcmcjpeg +eb"])
def test_a_false_colour_picture_inside_dicom(command, tmp_path):
    big = scene((240, 320))
    written = image(painted(big, palettes()["iron"][0]), SOPClassUID=uid.VLPhotographicImageStorage, Modality="XC")
    dataset = transcoded(written, tmp_path, *command.split())
    assert not is_thermogram(dataset)
    assert read_thermogram(dataset).calibration is Calibration.NONE
    thermogram = read_thermogram(dataset, ReadOptions(scale=(20, 34)))
    assert thermogram.calibration is Calibration.ESTIMATED
    assert np.nanmedian(np.abs(thermogram.pixels - big)) < 0.1


def test_palette_colour():
    levels = np.rint((C - 20) / 14 * 255).astype(np.uint8)
    dataset = image(levels, PhotometricInterpretation="PALETTE COLOR")
    for name, channel in zip(("Red", "Green", "Blue"), palettes()["turbo"][0].T, strict=True):
        dataset.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        dataset.add_new(f"{name}PaletteColorLookupTableData", "OW", (channel * 257).astype("<u2").tobytes())
    assert np.nanmedian(np.abs(read_thermogram(dataset, ReadOptions(scale=(20, 34))).pixels - C)) < 0.1


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (calibrated(C, RescaleSlope="0.01", RescaleIntercept="2", RescaleType="TEMP"), "ambiguous.*2.00 °C"),
        (mapped(COUNTS, LINEAR, mapping(Slope=0.01, Intercept=1.0)), "ambiguous"),
        (rescaled(COUNTS, "0.018", "32", "TEMP"), "--unit F"),
        (mapped(COUNTS, mapping(LUTData=[1.0, 2.0])), "entry for each value"),
        (mapped(COUNTS, mapping()), "neither a slope"),
        (calibrated(C, PixelData=COUNTS.tobytes()[:500]), "cut short"),
        (calibrated(C, PixelData=COUNTS.tobytes()[:-400] + bytes(4000), Columns=60), "more pixels"),
        (calibrated(C, PixelData=b""), "no pixel data"),
        (image(COUNTS, Modality="CT", SOPClassUID=uid.CTImageStorage), "no thermogram"),
        (item(Modality="TG"), "not an image"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_safely_names_its_cause(dataset, message):
    with pytest.raises(InputError, match=message):
        read_thermogram(dataset)


def test_other_images_are_no_thermograms():
    others = [image(COUNTS, Modality="OT"), rescaled(COUNTS, "0.01", "0", "US", Modality="OT"), item(Modality="TG")]
    assert not any(map(is_thermogram, [*others, calibrated(C, Modality="MR")]))


@pytest.mark.parametrize(
    ("attributes", "side"),
    [({"Laterality": "L"}, Side.LEFT), ({"Laterality": "L", "ImageLaterality": "B"}, None), ({"Laterality": ""}, None)],
)
def test_laterality(attributes, side):
    assert read_thermogram(calibrated(C, **attributes)).laterality is side
