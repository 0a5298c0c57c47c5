import os
import sys
from datetime import datetime, timedelta

import numpy as np
import pydicom
import pytest
from pynetdicom import AE, AllStoragePresentationContexts, evt

from tests.support.camera_files import IN_UNIT, flir_jpeg, scene, table
from tests.support.certificates import Authority
from tests.support.processes import free_port
from tests.support.worklist import worklist as served_worklist
from thermo_pacs.cli.main import main
from thermo_pacs.dicom.read import read_file, read_thermogram

C = scene()


@pytest.fixture
def wrap(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "feet.csv").write_text(table(C))

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["thermo-pacs", "wrap", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        said = capsys.readouterr().err
        assert (ended.value.code or 0) == status, said
        return said

    return run


def card(folder, *times):
    folder.mkdir()
    for number, taken in enumerate(times):
        (folder / f"FLIR{9 - number}.jpg").write_bytes(flir_jpeg(C + number, taken))
    return folder


def written(folder):
    return sorted((pydicom.dcmread(path) for path in folder.glob("*.dcm")), key=lambda dataset: dataset.SeriesNumber)


def test_a_table_with_the_patient_from_flags(wrap, tmp_path):
    (tmp_path / "f.csv").write_text(table(IN_UNIT["F"](C)))
    flags = ["--patient-id", "PH-1", "--patient-name", "Fantôme, Zoë", "--birth-date", "1960-01-02", "--sex", "f"]
    wrap("f.csv", *flags, "--accession", "A1", "--taken", "2026-03-01T12:00+09:00", "--unit", "F", "-o", "new/a.dcm")
    dataset = read_file(tmp_path / "new/a.dcm")
    assert (dataset.PatientID, dataset.PatientName, dataset.PatientBirthDate) == ("PH-1", "Fantôme^Zoë", "19600102")
    assert (dataset.PatientSex, dataset.AccessionNumber, dataset.StudyDate) == ("F", "A1", "20260301")
    assert not (tmp_path / "new/a.dcm").stat().st_mode & 0o007
    assert read_thermogram(dataset).taken.isoformat() == "2026-03-01T12:00:00+09:00"
    np.testing.assert_allclose(read_thermogram(dataset).pixels, C, atol=0.001)


def test_time_and_camera_are_kept_but_neither_place_nor_photo(wrap, tmp_path):
    (tmp_path / "a.jpg").write_bytes(original := flir_jpeg(C))
    wrap("a.jpg", "--patient-id", "PH-1", "-o", "a.dcm")
    dataset = read_file(tmp_path / "a.dcm")
    assert (dataset.ContentDate, dataset.ContentTime, dataset.ManufacturerModelName) == (
        "20260304",
        "102030",
        "FLIR Phantom",
    )
    assert original.count(b"SECRET") == 2
    assert b"SECRET" not in (tmp_path / "a.dcm").read_bytes()


@pytest.mark.parametrize(
    "clock",
    ["2000:01:01 06:54:26", "2015:01:01 00:11:44", f"{datetime.now() + timedelta(days=2):%Y}:12:31 23:59:59"],
    ids=["unset", "unset at a later year", "future"],
)
def test_a_wrong_clock_asks_for_the_time(wrap, tmp_path, clock):
    (tmp_path / "a.jpg").write_bytes(flir_jpeg(C, clock))
    assert "--taken 2026-12-01T12:00" in wrap("a.jpg", "--patient-id", "PH-1", "-o", "a.dcm", status=2)
    assert not (tmp_path / "a.dcm").exists()
    wrap("a.jpg", "--patient-id", "PH-1", "-o", "a.dcm", "--taken", "2026-03-01T12:00")
    assert read_file(tmp_path / "a.dcm").StudyDate == "20260301"


def test_a_folder_becomes_one_study(wrap, tmp_path):
    folder = card(tmp_path / "card", "2000:01:01 00:05:00", "2000:01:01 00:08:30")
    (folder / "Thumbs.db").write_bytes(b"\0")
    for _ in range(2):
        wrap(folder, "--patient-id", "PH-1", "--taken", "2026-03-01T12:00", "-o", folder / "out")
    first, second = written(folder / "out")
    assert (first.StudyInstanceUID, first.StudyTime) == (second.StudyInstanceUID, second.StudyTime)
    assert (first.ContentTime, second.ContentTime) == ("120000", "120330")
    wrap(folder, "--patient-id", "PH-2", "--taken", "2026-03-01T12:00", "-o", folder / "out")
    assert sorted(dataset.PatientID for dataset in written(folder / "out")) == ["PH-1", "PH-1", "PH-2", "PH-2"]


def test_a_days_memory_card_is_not_one_patient(wrap, tmp_path):
    folder = card(tmp_path / "card", "2026:03:04 09:00:00", "2026:03:04 09:25:00", "2026:03:04 09:50:00")
    for extra in ([], ["--taken", "2026-03-01T12:00"]):
        assert "several patients" in wrap(folder, "--patient-id", "PH-1", "-o", "out", *extra, status=2)
    assert not (tmp_path / "out").exists()
    wrap(folder, "--patient-id", "PH-1", "-o", "out", "--one-visit")
    assert len(written(tmp_path / "out")) == 3


def test_undated_files_are_judged_by_when_they_were_saved(wrap, tmp_path):
    (tmp_path / "old.csv").write_text(table(C + 1))
    os.utime(tmp_path / "old.csv", (1.7e9, 1.7e9))
    assert "modification times" in wrap("feet.csv", "old.csv", "--patient-id", "PH-1", "-o", "out", status=2)


def test_a_bad_file_in_a_folder_is_named_and_the_rest_are_wrapped(wrap, tmp_path):
    folder = card(tmp_path / "card", "2026:03:04 09:00:00")
    (folder / "notes.txt").write_text("Cold room")
    assert "notes.txt: not wrapped" in wrap(folder, "--patient-id", "PH-1", "-o", "out", status=1)
    assert len(written(tmp_path / "out")) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("feet.csv -o a.dcm", "--patient-id"),
        ("feet.csv --patient-id PH-1", "-o or --send"),
        ("none.csv --patient-id PH-1 -o a.dcm", "No such file"),
        ("feet.csv --patient-id PH-1 -o feet.csv", "replace the camera's file"),
        ("feet.csv --patient-id PH\\1 -o a.dcm", "backslash"),
        (f"feet.csv --patient-id PH-1 --accession {'1' * 17} -o a.dcm", "at most 16"),
        ("feet.csv --patient-id PH-1 --scale 30 20 -o a.dcm", "the scale's cold end"),
        ("feet.csv --patient-id PH-1 --emissivity 98 -o a.dcm", "--emissivity"),
        ("feet.csv --patient-id PH-1 --taken 2999-01-01T12:00 -o a.dcm", "future"),
        ("feet.csv --patient-id PH-1 --send PACS", "AE@HOST:PORT"),
    ],
)
def test_a_mistake_is_named(wrap, tmp_path, arguments, message):
    assert message in wrap(*arguments.split(), status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["feet.csv"]


@pytest.mark.parametrize("secure", [False, True])
def test_send(wrap, tmp_path, secure):
    received = []
    authority = Authority(tmp_path)
    tls = [part for key, file in authority.issue("camera").items() for part in (f"--tls-{key[:-5]}", file)] * secure
    archive = AE("PACS")
    archive.supported_contexts = AllStoragePresentationContexts
    server = archive.start_server(
        ("127.0.0.1", port := free_port()),
        block=False,
        ssl_context=authority.server() if secure else None,
        evt_handlers=[(evt.EVT_C_STORE, lambda event: received.append(event.dataset) or 0)],
    )
    command = ["feet.csv", "--patient-id", "PH-1", "--send", f"PACS@127.0.0.1:{port}"]
    try:
        wrap(*command, *tls)
        if secure:
            assert "certificate" in wrap(*command, *tls, "--tls-ca", Authority(tmp_path, "other").file, status=2)
    finally:
        server.shutdown()
    np.testing.assert_allclose(read_thermogram(*received).pixels, C, atol=0.001)
    assert "Cannot connect" in wrap(*command, status=2)


ORDERS = [("A1", "PH-1", "TG"), ("A1", "PH-1", "TG"), ("A2", "PH-2", "TG"), ("A3", "PH-2", "TG"), ("A4", "PH-4", "CT")]


@pytest.fixture(scope="module")
def worklist(tmp_path_factory):
    orders = [(accession, patient, "Фантом^Стопа", modality, None) for accession, patient, modality in ORDERS]
    stated = {
        "SpecificCharacterSet": "ISO_IR 144",
        "PatientBirthDate": "19600102",
        "RequestedProcedureDescription": "Feet",
    }
    with served_worklist(tmp_path_factory.mktemp("worklist"), orders, **stated) as server:
        yield f"RIS@127.0.0.1:{server['port']}"


@pytest.mark.parametrize(
    ("keys", "found"),
    [
        ("--accession A1", ("PH-1", "A1", "2.25.2")),
        ("--patient-id PH-1", ("PH-1", "A1", "2.25.2")),
        ("--patient-id PH-2 --accession A3", ("PH-2", "A3", "2.25.4")),
        ("--accession A4", ("PH-4", "A4", "2.25.5")),
    ],
)
def test_the_patient_and_order_come_from_the_worklist(wrap, worklist, tmp_path, keys, found):
    wrap("feet.csv", "--worklist", worklist, *keys.split(), "-o", "a.dcm")
    dataset = read_file(tmp_path / "a.dcm")
    assert (dataset.PatientID, dataset.AccessionNumber, dataset.StudyInstanceUID) == found
    assert (dataset.PatientName, dataset.PatientBirthDate, dataset.StudyDescription) == (
        "Фантом^Стопа",
        "19600102",
        "Feet",
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("--patient-id PH-2", "ambiguous: the worklist has 2 such orders (accession numbers A2, A3)"),
        ("--accession A9", "no such order"),
        ("--accession *4", "no such order"),
        ("--patient-id PH-1 --accession A2", "no such order"),
        ("--patient-id PH-4", "only order is for CT"),
        ("--accession A1 --birth-date 1970-01-01", "--birth-date contradicts"),
    ],
)
def test_a_doubtful_match_is_an_error(wrap, worklist, tmp_path, keys, message):
    assert message in wrap("feet.csv", "--worklist", worklist, *keys.split(), "-o", "a.dcm", status=2)
    assert not (tmp_path / "a.dcm").exists()
