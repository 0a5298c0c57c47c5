import csv
import json
import subprocess
import sys
from pathlib import Path

import pydicom
import pytest
from typer.testing import CliRunner

from tests.support.camera_files import IN_UNIT, calibrated, encoded, flir_jpeg, scene, table
from thermo_pacs.cli.main import app
from thermo_pacs.phantom.clinic import phantom

C = scene((240, 320))
RESULTS = {"findings.json", "seg.dcm", "sr.dcm", "summary.dcm", "summary.png", "report.pdf", "fhir.json"}


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def analyze(*arguments):
    return CliRunner().invoke(app, ["analyze", *map(str, arguments)], catch_exceptions=False).exit_code


def findings(folder):
    return json.loads((folder / "findings.json").read_text())


def summary(folder):
    with (folder / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["folder"]: row for row in csv.DictReader(file)}


def test_every_form_of_a_scene_gives_the_same_numbers_and_bad_files_stop_nothing(tmp_path):
    put(tmp_path / "in/a/feet.csv", table(C))
    put(tmp_path / "in/b/Feet.csv", "Unit: °F\n" + table(IN_UNIT["F"](C), ";", ","))
    put(tmp_path / "in/b/feet.jpg", flir_jpeg(C, "2000:01:01 00:10:00"))
    put(tmp_path / "in/IM0001", encoded(calibrated(C, PatientID="=1+1", StudyDate="20260301")))
    put(tmp_path / "in/broken.dcm", encoded(calibrated(C))[:300])
    put(tmp_path / "in/empty.csv", "")
    put(tmp_path / "in/room.csv", table(phantom(shape=C.shape, sides=()).celsius))
    put(tmp_path / "in/Thumbs.db", "x")
    command = [Path(sys.executable).with_name("thermo-pacs"), "analyze", "in", "gone.png", "-o", "out", "-j", "2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout[:21]) == (1, "4 analysed, 4 refused"), done.stderr
    assert "8/8" in done.stderr
    assert "Traceback" not in done.stderr
    rows = summary(tmp_path / "out")
    for name in ("feet", "Feet-2", "feet-3", "IM0001"):
        assert {path.name for path in (tmp_path / "out" / name).iterdir()} >= RESULTS
        truth = C[phantom(shape=C.shape).soles["left"]].mean()
        assert findings(tmp_path / "out" / name)["feet"]["left"]["mean_c"] == pytest.approx(truth, abs=0.3)
        assert float(rows[name]["left_mean_c"]) == pytest.approx(float(rows["feet"]["left_mean_c"]), abs=0.011)
    assert (rows["IM0001"]["patient_id"], rows["IM0001"]["taken"][:10], rows["feet-3"]["taken"]) == (
        "'=1+1",
        "2026-03-01",
        "",
    )
    for name, cause in {"broken": "", "empty": "empty", "gone": "No such file", "room": "No feet"}.items():
        found = findings(tmp_path / "out" / name)
        assert (found["status"], rows[name]["status"], rows[name]["left_mean_c"]) == ("refused", "refused", "")
        assert found["reason"] == rows[name]["reason"] != ""
        assert cause in found["reason"]
    assert [path for path in (tmp_path / "out").rglob("*") if path.is_file() and path.stat().st_mode & 0o007] == []
    source, mask = (pydicom.dcmread(tmp_path / "out/feet" / name) for name in ("source.dcm", "seg.dcm"))
    assert mask.ReferencedSeriesSequence[0].SeriesInstanceUID == source.SeriesInstanceUID


def test_a_later_run_replaces_only_the_same_inputs_results(tmp_path):
    out, file = tmp_path / "out", put(tmp_path / "feet.csv", "not yet")
    assert analyze(file, "-o", out) == 1
    put(file, table(C))
    assert analyze(file, "-o", out) == 0
    put(file, table(C + 1))  # the camera has reused the name
    assert analyze(tmp_path, "-o", out) == 0
    rows = summary(out)
    assert list(rows) == ["feet", "feet-2"]
    assert float(rows["feet-2"]["left_mean_c"]) - float(rows["feet"]["left_mean_c"]) == pytest.approx(1, abs=0.1)
    assert analyze(file, "-o", out, "--unit", "K") == 1
    assert (findings(out / "feet")["status"], findings(out / "feet-2")["status"]) == ("analysed", "refused")
    assert not (out / "feet-2/seg.dcm").exists()
    assert analyze(out / "feet/summary.dcm", "-o", out) == 1
    assert "our own results" in findings(out / "summary")["reason"]
