"""Every result, whatever its source, is valid and belongs to the source's patient, study and frame."""

import io
import json
import logging
import warnings
from copy import deepcopy

import pydicom
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import DataElement, config, uid
from pydicom.datadict import dictionary_VR

from tests.support.camera_files import item
from tests.support.results import KINDS, content_items, dciodvfy_errors, dicom, pdf_text, results, source_image, usual
from thermo_pacs.dicom.identity import is_ours
from thermo_pacs.dicom.limits import SOP_CLASSES

NAMES = {
    "Latin-1": ("ISO_IR 100", "Phantöm^Jürgen"),
    "Cyrillic": ("ISO_IR 144", "Фантом^Людмила"),
    "Japanese": (["", "ISO 2022 IR 87"], "Phantom^Tarou=山田^太郎=やまだ^たろう"),
    "half-width katakana": (["ISO 2022 IR 13", "ISO 2022 IR 87"], "ﾔﾏﾀﾞ^ﾀﾛｳ=山田^太郎"),
    "UTF-8": ("ISO_IR 192", "Łęcka-Nguyễn^Ελένη=王^小东=김^희중"),
}
TEXTS = ("PatientName", "PatientID", "IssuerOfPatientID", "AccessionNumber", "StudyID", "ReferringPhysicianName")


def received(dataset):
    """As it comes off the wire, with its values not yet decoded."""
    file = io.BytesIO()
    dataset.save_as(file)
    return pydicom.dcmread(io.BytesIO(file.getvalue()))


def errors(made, folder):
    files = made.files()
    return {name: found for name in files if name.endswith(".dcm") and (found := dciodvfy_errors(files[name], folder))}


@pytest.mark.parametrize("kind", KINDS)
def test_results_are_valid_and_in_the_sources_study(kind, tmp_path):
    made = usual(kind)
    source, objects = made.source.dataset, dicom(made)
    assert errors(made, tmp_path) == {}
    for result in objects.values():
        for keyword in ("PatientName", "PatientID", "IssuerOfPatientID", "StudyInstanceUID", "AccessionNumber"):
            assert result[keyword].value == source[keyword].value
        assert is_ours(result)
    assert not is_ours(source)
    assert len({each.SeriesInstanceUID for each in (source, *objects.values())}) == len(objects) + 1
    report = objects["report"]
    assert report.EncapsulatedDocument[: report.EncapsulatedDocumentLength] == made.files()["report.pdf"]


def test_the_validator_can_fail(tmp_path):
    broken, file = dicom(usual("quiet"))["seg"], io.BytesIO()
    del broken.SegmentSequence
    broken.save_as(file)
    assert dciodvfy_errors(file.getvalue(), tmp_path)


@pytest.mark.parametrize("script", NAMES)
def test_names_come_through_unchanged(script, tmp_path):
    source = source_image("quiet")
    source.SpecificCharacterSet, name = NAMES[script]
    source.PatientName = name
    word = name.split("^")[0]
    source.OtherPatientIDsSequence = [item(PatientID=word, TypeOfPatientID="TEXT")]
    made = results("quiet", received(source))
    for result in dicom(made).values():
        assert (str(result.PatientName), result.OtherPatientIDsSequence[0].PatientID) == (name, word)
    readable = name.replace("^", ", ").replace("=", " / ")
    assert readable in pdf_text(made.files()["report.pdf"])
    assert json.loads(made.files()["fhir.json"])["entry"][-1]["resource"]["subject"]["display"] == readable
    assert errors(made, tmp_path) == {}


def test_a_name_that_was_never_encoded_comes_through_too():
    source = source_image("quiet")
    source.PatientName = NAMES["Japanese"][1]
    assert dicom(results("quiet", source))["sr"].PatientName == NAMES["Japanese"][1]


@pytest.mark.parametrize("kind", ["quiet", "refused"])
def test_a_source_with_nothing_but_its_uids(kind, tmp_path):
    whole = source_image(kind)
    bare = item(**{element.keyword: element.value for element in whole if element.VR == "UI"})
    made = results(kind, bare)
    assert errors(made, tmp_path) == {}
    assert "Unnamed patient" in pdf_text(made.files()["report.pdf"])
    assert len(bare) == 4


@pytest.mark.filterwarnings("ignore:Invalid value")
def test_slips_in_the_source_are_mended_or_emptied(tmp_path):
    source = source_image("quiet")
    source.update({"PatientSex": "female", "PatientBirthDate": "1960-01-02", "StudyDate": "00000000"})
    source.StudyTime = "09:30:00"
    before = deepcopy(source)
    made = results("quiet", source)
    for result in dicom(made).values():
        found = (result.PatientSex, result.PatientBirthDate, result.StudyDate, result.StudyTime)
        assert found == ("F", "19600102", "", "093000")
    assert errors(made, tmp_path) == {}
    assert source == before


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=25)
@given(st.dictionaries(st.sampled_from(TEXTS), st.text("a1 ^=\\.\0\t\n\x1b\xa0é山ش😀", max_size=70), min_size=1))
def test_no_text_in_the_header_stops_a_result(texts):
    source = source_image("refused")
    for keyword, text in texts.items():
        source[keyword] = DataElement(keyword, dictionary_VR(keyword), text, validation_mode=config.IGNORE)
    source = received(source)
    for result in dicom(results("refused", source)).values():
        assert result.PatientID == source.PatientID


def test_no_library_warns_or_logs_with_the_name(caplog):
    source = source_image("quiet")
    source.PatientName = source.ReferringPhysicianName = source.PatientID = "Marker with no caret"
    with warnings.catch_warnings(record=True) as caught, caplog.at_level(logging.DEBUG):
        warnings.simplefilter("always")
        assert b"Marker" in results("quiet", received(source)).files()["seg.dcm"]
        logging.getLogger("pydicom").warning("heard")
    assert "heard" in caplog.text
    assert "Marker" not in caplog.text + "".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("sop_class", SOP_CLASSES, ids=lambda sop_class: sop_class.name)
def test_results_point_at_the_sources_class_and_the_analysed_frame(sop_class, tmp_path):
    source = source_image("quiet")
    source.SOPClassUID, source.NumberOfFrames = sop_class, 3
    frame = None if sop_class in (uid.SecondaryCaptureImageStorage, uid.VLPhotographicImageStorage) else 2
    if frame is None:
        del source.NumberOfFrames
    made = results("quiet", source, frame=frame or 1)
    objects = dicom(made)
    references = [
        *(each.ReferencedSOPSequence[0] for each in content_items(objects["sr"]) if each.ValueType == "IMAGE"),
        *(
            groups.DerivationImageSequence[0].SourceImageSequence[0]
            for groups in objects["seg"].PerFrameFunctionalGroupsSequence
        ),
        *objects["summary"].SourceImageSequence,
    ]
    found = {(r.ReferencedSOPClassUID, r.ReferencedSOPInstanceUID, r.get("ReferencedFrameNumber")) for r in references}
    assert found == {(sop_class, source.SOPInstanceUID, frame)}
    for result in objects.values():
        classes = {each.value for each in result.iterall() if each.keyword == "ReferencedSOPClassUID"}
        assert classes - {uid.SegmentationStorage} == {sop_class}
    assert errors(made, tmp_path) == {}


def test_a_source_of_a_private_class_gets_results_too():
    source = source_image("quiet")
    source.SOPClassUID = "2.25.5"
    assert dicom(results("quiet", source))["seg"].SourceImageSequence[0].ReferencedSOPClassUID == "2.25.5"


def test_the_seg_takes_the_geometry_of_a_source_that_has_one(tmp_path):
    source = source_image("quiet")
    source.SOPClassUID, source.NumberOfFrames, source.FrameOfReferenceUID = uid.ParametricMapStorage, 2, "2.25.7"
    source.SharedFunctionalGroupsSequence = [
        item(
            PlaneOrientationSequence=[item(ImageOrientationPatient=[0, 1, 0, 0, 0, -1])],
            PixelMeasuresSequence=[item(PixelSpacing=[0.5, 0.5], SliceThickness=2)],
        )
    ]
    source.PerFrameFunctionalGroupsSequence = [
        item(PlanePositionSequence=[item(ImagePositionPatient=[x, 0, 0])]) for x in (4, 5)
    ]
    made = results("quiet", source, frame=2)
    seg = dicom(made)["seg"]
    shared = seg.SharedFunctionalGroupsSequence[0]
    assert seg.FrameOfReferenceUID == "2.25.7"
    assert shared.PlanePositionSequence[0].ImagePositionPatient == [5, 0, 0]
    assert shared.PlaneOrientationSequence[0].ImageOrientationPatient == [0, 1, 0, 0, 0, -1]
    assert shared.PixelMeasuresSequence[0].PixelSpacing == [0.5, 0.5]
    assert errors(made, tmp_path) == {}


def test_other_content_gets_other_uids():
    def uids(made):
        return {
            each[keyword].value for each in dicom(made).values() for keyword in ("SOPInstanceUID", "SeriesInstanceUID")
        }

    renamed = source_image("quiet")
    renamed.ReferringPhysicianName = "Phantom^Doctor"
    variants = [
        usual("quiet"),
        results("quiet", revision=1),
        results("quiet", notes=("Another note.",)),
        results("quiet", renamed),
        results("flagged", source_image("quiet")),
    ]
    assert len(set().union(*map(uids, variants))) == 8 * len(variants)
