from datetime import UTC, date, datetime, timedelta, timezone

import pytest

from tests.support.camera_files import calibrated
from tests.support.dicom_forms import (
    C,
    transcoded,
)
from thermo_pacs.dicom.read import read_exam
from thermo_pacs.model.errors import InputError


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
