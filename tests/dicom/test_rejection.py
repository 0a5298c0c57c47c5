import highdicom as hd
import pydicom
import pytest

from tests.support.results import dciodvfy_errors, dicom, usual
from thermo_pacs.dicom.identity import is_ours
from thermo_pacs.dicom.read import read_bytes
from thermo_pacs.dicom.rejection import QUALITY, rejected_uids, rejection_note


@pytest.fixture
def stored():
    made = usual("flagged")
    return [made.source.dataset, *dicom(made).values()]


def test_the_note_is_valid_and_names_every_instance(stored, tmp_path):
    content = rejection_note(stored)
    assert dciodvfy_errors(content, tmp_path) == []
    note = read_bytes(content)
    assert note.ConceptNameCodeSequence[0].CodeValue == "113037"
    assert (note.PatientID, note.StudyInstanceUID) == (stored[0].PatientID, stored[0].StudyInstanceUID)
    assert sorted(rejected_uids(note)) == sorted(each.SOPInstanceUID for each in stored)
    document = hd.ko.KeyObjectSelectionDocument.from_dataset(note)
    assert all(document.resolve_reference(each.SOPInstanceUID)[1] == each.SeriesInstanceUID for each in stored)
    assert is_ours(note)


def test_the_same_instances_give_the_same_note(stored):
    assert rejection_note(stored) == rejection_note([*reversed(stored), stored[0]])
    notes = (rejection_note(stored), rejection_note(stored[1:]), rejection_note(stored, QUALITY))
    assert len({read_bytes(note).SOPInstanceUID for note in notes}) == 3


@pytest.mark.parametrize(
    ("title", "rejects"), [("113001", True), ("113038", True), ("113039", False), ("113000", False)]
)
def test_only_a_title_that_says_wrong_takes_anything_back(stored, title, rejects):
    note = read_bytes(rejection_note(stored))
    note.ConceptNameCodeSequence[0].CodeValue = title
    assert bool(rejected_uids(note)) == rejects


def test_other_objects_reject_nothing(stored):
    assert [rejected_uids(each) for each in stored] == [[]] * 5


def test_a_note_is_for_one_study(stored):
    with pytest.raises(ValueError, match="one study"):
        rejection_note([*stored, dicom(usual("quiet"))["sr"], pydicom.examples.ct])
