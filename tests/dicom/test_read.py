import copy
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from io import BytesIO

import highdicom as hd
import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.sr.coding import Code

from tests.support import needs
from tests.support.camera_files import IN_UNIT, calibrated, encoded, image, item, mapping, painted, scene
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.cameras.palettes import palettes
from thermo_pacs.dicom.read import analysed_frame, is_thermogram, read_bytes, read_exam, read_file, read_thermogram
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.thermogram import Calibration

C = scene()
COUNTS = np.rint(C * 100).astype("<u2")
SIGNED = (COUNTS.astype(int) - 2600).astype("<i2")
HOLED = np.where(C < 23, np.nan, C)


def mapped(stored, *mappings, **attributes):
    return image(stored, RealWorldValueMappingSequence=list(mappings), **attributes)


def rescaled(stored, slope, intercept, kind, **attributes):
    return image(stored, RescaleSlope=slope, RescaleIntercept=intercept, RescaleType=kind, **attributes)


def group(*mappings):
    return item(RealWorldValueMappingSequence=list(mappings))


def padded(dataset, vr, value, limit=None):
    dataset.add_new("PixelPaddingValue", vr, value)
    if limit is not None:
        dataset.add_new("PixelPaddingRangeLimit", vr, limit)
    return dataset


LINEAR = mapping(Slope=0.01, Intercept=0.0)
FORMS = {
    "mapping": calibrated(C),
    "mapping in K": mapped(COUNTS, mapping("K", Slope=0.01, Intercept=273.15)),
    "mapping in mK": mapped(COUNTS, mapping("mK", Slope=10.0, Intercept=273150.0)),
    "mapping in °F": mapped(COUNTS, mapping("[degF]", Slope=0.018, Intercept=32.0)),
    "another quantity first": mapped(COUNTS, mapping("W/m2", Slope=2.0, Intercept=1.0), LINEAR),
    "two ranges": mapped(
        np.where(C < 25, COUNTS, COUNTS + 1000).astype("<u2"),
        mapping(last=2999, Slope=0.01, Intercept=0.0),
        mapping(first=3000, Slope=0.01, Intercept=-10.0),
    ),
    "table": mapped(COUNTS, mapping(first=1500, last=4000, LUTData=list(np.arange(1500, 4001) / 100))),
    "signed": mapped(SIGNED, mapping(first=-32768, last=32767, Slope=0.01, Intercept=26.0)),
    "signed, mapped as unsigned": mapped(SIGNED, mapping(Slope=0.01, Intercept=26.0)),
    "signed table": mapped(SIGNED, mapping(first=-900, last=900, LUTData=list(np.arange(-900, 901) / 100 + 26))),
    "12 bits signed": rescaled(SIGNED & 0xFFF, "0.01", "26", "degC", BitsStored=12, HighBit=11),
    "MONOCHROME1": rescaled(5000 - COUNTS, "-0.01", "50", "Cel", PhotometricInterpretation="MONOCHROME1"),
    "rescale in K": rescaled(COUNTS, "0.01", "273.15", "K", Modality="OT"),
    "rescale in °F": rescaled(COUNTS, "0.018", "32", "DEGF"),
    "rescale of TEMP": rescaled(COUNTS, "0.01", "0", "TEMP"),
    "rescale of no unit": rescaled(COUNTS, "0.01", "0", "US"),
    "mapping beside a rescale for display": calibrated(C, RescaleSlope="2", RescaleIntercept="7", RescaleType="US"),
    "shared group": image(COUNTS, SharedFunctionalGroupsSequence=[group(LINEAR)], Modality="OT"),
    "rescale in a group": image(
        COUNTS,
        SharedFunctionalGroupsSequence=[
            item(PixelValueTransformationSequence=[item(RescaleSlope="0.01", RescaleIntercept="0", RescaleType="Cel")])
        ],
    ),
    "float": mapped(C.astype("<f4"), mapping(last=100, Slope=1.0, Intercept=0.0)),
    "double in K": mapped(IN_UNIT["K"](C), mapping("K", Slope=1.0, Intercept=0.0)),
}
WITH_HOLES = {
    "padding": padded(calibrated(np.nan_to_num(HOLED, nan=655.35)), "US", 65535),
    "padding range": padded(calibrated(C), "US", 2299, 0),
    "signed padding": padded(rescaled(np.where(C < 23, -32768, SIGNED).astype("<i2"), "0.01", "26", "C"), "SS", -32768),
    "outside the mapping": mapped(COUNTS, mapping(first=2300, Slope=0.01, Intercept=0.0)),
    "zero background": calibrated(np.nan_to_num(HOLED)),
    "float padding": rescaled(np.nan_to_num(HOLED, nan=-1).astype("<f4"), "1", "0", "C", FloatPixelPaddingValue=-1.0),
    "NaN": rescaled(HOLED.astype("<f4"), "1", "0", "C"),
}


def assert_scene(thermogram, expected=C, within=0.001):
    assert thermogram.calibration is Calibration.MEASURED
    np.testing.assert_allclose(thermogram.pixels, expected, atol=within)


def transcoded(dataset, folder, program, *flags):
    (folder / "in.dcm").write_bytes(encoded(dataset))
    subprocess.run([needs.program(program), *flags, folder / "in.dcm", folder / "out.dcm"], check=True)
    return read_file(folder / "out.dcm")


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian], ids=lambda s: s.keyword)
@pytest.mark.parametrize("form", FORMS | WITH_HOLES)
def test_every_calibration_gives_the_same_temperatures(form, syntax):
    written = copy.deepcopy((FORMS | WITH_HOLES)[form])
    written.file_meta.TransferSyntaxUID = syntax
    dataset = read_bytes(data := encoded(written))
    assert is_thermogram(dataset)
    assert_scene(read_thermogram(dataset), C if form in FORMS else HOLED)
    assert dataset == read_bytes(data)


LOSSLESS = [
    "dcmconv +tb",
    "dcmconv +td",
    "dcmconv +ti -e",
    "dcmconv -F +ti",
    "dcmcrle",
    "dcmcjpls",
    "dcmcjpeg +e1",
    "dcmcjpeg +el",
]


@pytest.mark.parametrize("command", LOSSLESS)
@pytest.mark.parametrize("form", ["table", "signed", "12 bits signed", "MONOCHROME1"])
def test_dcmtk_transcodes_losslessly(form, command, tmp_path):
    thermogram = read_thermogram(transcoded(FORMS[form], tmp_path, *command.split()))
    assert_scene(thermogram)
    assert not thermogram.notes


@pytest.mark.parametrize("command", LOSSLESS[:3])
@pytest.mark.parametrize("form", ["float", "double in K"])
def test_dcmtk_transcodes_floats(form, command, tmp_path):
    assert_scene(read_thermogram(transcoded(FORMS[form], tmp_path, *command.split())))


def test_a_table_of_every_16_bit_value(tmp_path):
    dataset = mapped(COUNTS, mapping(LUTData=list(np.arange(65536) / 100)))
    dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    assert_scene(read_thermogram(read_bytes(encoded(dataset))))
    assert_scene(read_thermogram(transcoded(dataset, tmp_path, "dcmconv", "+te")))


@pytest.mark.parametrize("signed", [False, True])
def test_jpeg_2000(signed):
    dataset = copy.deepcopy(FORMS["signed" if signed else "mapping"])
    levels = (SIGNED.astype(int) + 32768).astype("<u2") if signed else COUNTS
    stored = SIGNED.view("<u2") if signed else levels
    Image.fromarray(stored).save(stream := BytesIO(), "JPEG2000", no_jp2=True)
    dataset.PixelData = encapsulate([stream.getvalue()])
    dataset.file_meta.TransferSyntaxUID = uid.JPEG2000Lossless
    assert_scene(read_thermogram(read_bytes(encoded(dataset))))


def test_lossy_compression_is_named_even_after_it_was_undone(tmp_path):
    lossy = transcoded(FORMS["mapping"], tmp_path, "dcmcjpls", "+en")
    for dataset in (lossy, transcoded(lossy, tmp_path, "dcmdjpls")):
        thermogram = read_thermogram(dataset)
        assert_scene(thermogram, within=0.021)
        assert "lossy compression" in thermogram.notes[0]


@pytest.mark.parametrize("flags", ["+eb", "+eb +Wm", "+ee", "+ee +be"])
@pytest.mark.parametrize("kind", [None, "US", "TEMP"])
def test_a_transcoder_that_drops_bits_never_gives_wrong_temperatures(kind, flags, tmp_path):
    stored = np.rint((C - 20) / 15 * 65535).astype("<u2")
    rescale = {"RescaleSlope": f"{15 / 65535:.8g}", "RescaleIntercept": "20", "RescaleType": kind} if kind else {}
    dataset = mapped(stored, mapping(Slope=15 / 65535, Intercept=20.0), **rescale)
    try:
        thermogram = read_thermogram(transcoded(dataset, tmp_path, "dcmcjpeg", *flags.split()))
    except InputError as error:
        assert "Lossy" in str(error) or "JPEG Extended" in str(error)  # noqa: PT017 - either outcome is right
    else:
        assert np.abs(thermogram.pixels - C).mean() < 0.15
        assert "lossy compression" in thermogram.notes[0]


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
    "dataset",
    [
        image(COUNTS),
        image(65535 - COUNTS, PhotometricInterpretation="MONOCHROME1"),
        image(C.astype(np.uint8), RescaleSlope="1", RescaleIntercept="0", RescaleType="US"),
        rescaled(COUNTS, "0.5", "-1000", "US"),
        rescaled(COUNTS, "0.018", "32", "US"),
        mapped(C.astype("<f4"), mapping("%", Slope=1.0, Intercept=0.0)),
    ],
    ids=range(6),
)
def test_values_of_unknown_meaning_are_no_temperatures(dataset):
    thermogram = read_thermogram(dataset)
    assert thermogram.calibration is Calibration.NONE
    assert np.corrcoef(thermogram.pixels.ravel(), C.ravel())[0, 1] > 0.98


def test_a_device_setting_supplies_what_the_image_lacks():
    assert_scene(read_thermogram(rescaled(COUNTS, "0.018", "32", "US"), ReadOptions(unit="F")))
    assert_scene(read_thermogram(image(COUNTS), ReadOptions(slope=0.01, unit="C")))
    assert read_thermogram(image(C.astype(np.uint8)), ReadOptions(unit="C")).calibration is Calibration.NONE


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


@pytest.mark.parametrize(
    ("character_set", "name", "family"),
    [
        ("ISO_IR 100", "Fantôme^Zoë", "Fantôme"),
        ("ISO_IR 144", "Фантом^Стопа", "Фантом"),
        (["", "ISO 2022 IR 87"], "Mokei^Ashi=模型^足=もけい^あし", "Mokei"),
        (["", "ISO 2022 IR 87"], "=模型^足", "模型"),
        ("ISO_IR 192", "Phantom-Ω^Łódź", "Phantom-Ω"),
    ],
)
def test_names_come_through_unchanged(character_set, name, family, tmp_path):
    written = calibrated(C, SpecificCharacterSet=character_set, PatientName=name, PatientBirthDate="19600102")
    for flag in ("+ti", "+td"):
        patient = read_exam(transcoded(written, tmp_path, "dcmconv", flag)).patient
        assert (patient.full_name, patient.family_name, patient.birth_date) == (name, family, date(1960, 1, 2))


TOKYO = timezone(timedelta(hours=9))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("attributes", "taken"),
    [
        ({}, None),
        ({"StudyDate": "00000000"}, None),
        ({"StudyDate": "20260301"}, datetime(2026, 3, 1, tzinfo=TOKYO)),
        ({"StudyDate": "2026.03.01", "StudyTime": "10:20"}, datetime(2026, 3, 1, 10, 20, tzinfo=TOKYO)),
        ({"StudyDate": "20260101", "ContentDate": "20260301", "ContentTime": "99"}, datetime(2026, 3, 1, tzinfo=TOKYO)),
        ({"ContentDate": "20260301", "TimezoneOffsetFromUTC": "+0000"}, datetime(2026, 3, 1, tzinfo=UTC)),
        ({"AcquisitionDateTime": "20260301102030.5+0000"}, datetime(2026, 3, 1, 10, 20, 30, 500000, UTC)),
    ],
)
def test_the_time_of_the_exam(attributes, taken):
    assert read_exam(calibrated(C, **attributes), TOKYO).taken == taken


def test_an_exam_needs_its_uids():
    with pytest.raises(InputError, match="no StudyInstanceUID"):
        read_exam(calibrated(C, StudyInstanceUID=""))
    with pytest.raises(InputError, match="more than one SOPInstanceUID"):
        read_exam(calibrated(C, SOPInstanceUID="1.2\\3.4"))
