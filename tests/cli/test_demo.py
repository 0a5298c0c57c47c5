import json

import numpy as np

from tests.support.service import command
from thermo_pacs.phantom.clinic import phantom


def test_the_demo_makes_the_round_trip_and_says_where_the_picture_is(tmp_path):
    done = command("demo", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    for line in ("SEG ", "SR ", "1 DiagnosticReport", "Flagged: the left foot", str(tmp_path / "thermo-pacs-demo")):
        assert line in done.stdout
    assert (tmp_path / "thermo-pacs-demo/summary.png").read_bytes().startswith(b"\x89PNG")


def test_a_users_file_without_feet_is_refused_with_the_reason(tmp_path):
    np.savetxt(tmp_path / "room.csv", phantom(shape=(120, 160), sides=()).celsius, "%.2f", ",")
    done = command("demo", "room.csv", "-o", "out", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (1, "")
    assert "Not analysed" in done.stdout
    assert json.loads((tmp_path / "out/findings.json").read_text())["status"] == "refused"


def test_an_unreadable_file_gets_one_line(tmp_path):
    done = command("demo", "missing.csv", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "cannot be opened" in done.stderr
