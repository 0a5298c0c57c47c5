from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import dcmread
from pydicom.sr.codedict import codes as standard
from pydicom.uid import Comprehensive3DSRStorage

from tests.support.results import content_items, dicom, follow_up, usual
from thermo_pacs.dicom.results import seg, sr_items
from thermo_pacs.dicom.results.encoded import file, item
from thermo_pacs.model.codes import Code


def rewritten(content):
    """As pydicom writes it, once it has parsed every element."""
    dataset = dcmread(BytesIO(content))
    assert list(dataset.iterall())
    dataset.save_as(again := BytesIO())
    return again.getvalue()


@given(st.text(st.characters(exclude_categories=["C", "Z"]), min_size=1), st.integers(0, 10**30), st.binary(min_size=1))
def test_pydicom_reads_back_what_was_encoded(text, number, data):
    inner = item(ValueType="TEXT", TextValue=text, UID=f"2.25.{number}", PersonName=None)
    outer = item(ContentSequence=[inner | item(ContentSequence=[inner] * 2)], EncapsulatedDocument=data)
    content = file(Comprehensive3DSRStorage, "1.2", outer)
    document = dcmread(BytesIO(content))
    read = [(each.TextValue, each.UID, "PersonName" in each) for each in content_items(document)]
    assert read == [(text, f"2.25.{number}", False)] * 3
    assert document.EncapsulatedDocument == data + bytes(len(data) % 2)
    assert rewritten(content) == content


def test_pydicom_would_write_each_result_to_the_same_bytes():
    for made in (follow_up("flagged", "flagged"), usual("odd size")):
        files = made.files()
        assert [name for name in dicom(made) if rewritten(files[f"{name}.dcm"]) != files[f"{name}.dcm"]] == []


def listed(scheme, meaning):
    keyword = "".join(word[0].upper() + word[1:] for word in meaning.split())
    # "Segmentation" is a modality's name too, so it is looked up among the derivations.
    return (
        standard.CID7203.concepts.values()
        if keyword == "Segmentation"
        else [getattr(getattr(standard, scheme), keyword)]
    )


@pytest.mark.parametrize("module", [seg, sr_items])
def test_codes_are_those_of_the_standards_tables(module):
    ours = [code for code in vars(module).values() if isinstance(code, Code) and code != sr_items.ENGLISH]
    assert ours
    for code in ours:
        assert code.value in {each.value for each in listed(code.scheme, code.meaning)}
