"""One scene as DICOM, in each way of calibrating and transcoding it."""

import subprocess

import numpy as np

from tests.support import needs
from tests.support.camera_files import IN_UNIT, calibrated, encoded, image, item, mapping, scene
from thermo_pacs.dicom.read import read_file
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
