import csv
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from tests.support.studies import phantoms, run, write_csv
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.findings import Findings, Foot

SOLES = {"control": [26.0, 27.5, 25.1, 29.0], "diabetic": [28.2, 30.1, 31.4, 27.9, 33.0]}
FOREHEADS = {"control": [33.0, 34.1, 31.6, 36.2], "diabetic": [32.2, 34.9, 35.8, 32.0, None]}


def write_result(folder, findings):
    folder.mkdir(parents=True)
    (folder / "findings.json").write_text(findings.model_dump_json())


@pytest.fixture
def rows(tmp_path):
    rows = []
    for group, soles in SOLES.items():
        for number, (mean_c, forehead_c) in enumerate(zip(soles, FOREHEADS[group], strict=True)):
            left = Foot(mean_c=mean_c, corrected_c=forehead_c and forehead_c - mean_c)
            feet = {"left": left, "right": Foot(mean_c=27)}
            findings = Findings(status="analysed", calibrated=True, forehead_c=forehead_c, feet=feet)
            write_result(tmp_path / "results" / f"{group}{number}", findings)
            rows.append({"stem": f"{group}{number}", "group": group})
    return rows


def cohort(folder, rows=None, table="comparisons"):
    if rows:
        write_csv(folder / "groups.csv", rows)
    run("cohort", folder / "results", "--groups", folder / "groups.csv", "-o", folder / "out")
    with (folder / f"out/{table}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_statistics_are_those_of_their_definitions(rows, tmp_path):
    compared = {row["quantity"]: row for row in cohort(tmp_path, rows)}
    assert set(compared) == {"forehead_c", "feet.left.mean_c", "feet.left.corrected_c", "feet.right.mean_c"}
    raw, everyone = compared["feet.left.mean_c"], [*SOLES["control"], *SOLES["diabetic"]]

    def delta(a):
        return np.mean([np.sign(x - y) for x in a for y in everyone if y not in a])

    assert (raw["group_a"], raw["group_b"]) == ("control", "diabetic")
    assert float(raw["cliffs_delta"]) == pytest.approx(delta(SOLES["control"])) == -0.8
    as_extreme = [abs(delta(a)) >= 0.8 - 1e-9 for a in combinations(everyone, 4)]
    assert float(raw["mann_whitney_p"]) == pytest.approx(np.mean(as_extreme))
    corrected, constant = compared["feet.left.corrected_c"], compared["feet.right.mean_c"]
    assert (corrected["n_b"], float(corrected["cliffs_delta"])) == ("4", 1)
    assert (float(constant["mann_whitney_p"]), float(constant["cliffs_delta"])) == (1, 0)

    together, *groups = cohort(tmp_path, table="variances")
    before = np.array(everyone[:-1])
    f = before.var() / (np.array([*FOREHEADS["control"], *FOREHEADS["diabetic"][:-1]]) - before).var()
    assert (together["n"], float(together["f"])) == ("8", pytest.approx(f))
    assert float(together["f_test_p"]) == pytest.approx(2 * stats.f.sf(f, 7, 7))
    assert [row["group"] for row in groups] == list(SOLES)
    assert (tmp_path / "out/box-plots-corrected.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "out/report.html").read_text().count("<img") == 2


def test_a_table_as_users_save_it_gives_the_same(rows, tmp_path):
    clean = cohort(tmp_path, rows)
    lines = [
        f"{row['group'].upper() if n % 4 == 1 else row['group']}; {row['stem'].title()}.jpg"
        for n, row in enumerate(rows)
    ]
    text = "\r\n".join(["Our study", "Group;Stem", *lines, ";", lines[0]])
    (tmp_path / "groups.csv").write_text(text, encoding="utf-8-sig")
    assert cohort(tmp_path) == clean


def test_refusals_are_left_out_and_a_subjects_frames_count_once(rows, tmp_path):
    write_result(tmp_path / "results/blurred", Findings(status="refused"))
    rows = [row | {"subject": "A" if row["stem"] in ("control0", "control1") else ""} for row in rows]
    write_result(tmp_path / "results/grey", Findings(status="analysed", feet={"left": Foot(), "right": Foot()}))
    compared = cohort(tmp_path, [*rows, *({"stem": stem, "group": "control"} for stem in ("blurred", "grey"))])
    raw = next(row for row in compared if row["quantity"] == "feet.left.mean_c")
    assert (raw["n_a"], raw["median_a"]) == ("3", "26.75")
    assert "as refused: blurred. Left out, as without temperatures: grey." in (tmp_path / "out/report.html").read_text()


def test_every_pair_of_groups_is_compared_and_their_names_stay_text(rows, tmp_path):
    compared = cohort(tmp_path, [*rows[:-2], *(row | {"group": "=1+1<i>$^$"} for row in rows[-2:])])
    pairs = {(row["group_a"], row["group_b"]) for row in compared}
    assert pairs == {("'=1+1<i>$^$", "control"), ("'=1+1<i>$^$", "diabetic"), ("control", "diabetic")}
    assert "<i>" not in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows[:4], "2 to 20 groups, not 1"),
        (lambda rows: [*rows, {"stem": "typo", "group": "control"}], "names typo"),
        (lambda rows: [*rows, {"stem": "control0", "group": "diabetic"}], "control0 in two groups"),
        (lambda rows: [*rows, {"stem": "control0"}], "Line 11 has no group"),
        (lambda rows: [{"name": "a", "group": "b"}], "columns stem, group"),
    ],
)
def test_a_faulty_table_names_its_fault(change, cause, rows, tmp_path):
    with pytest.raises(InputError, match=cause):
        cohort(tmp_path, change(rows))


def test_it_reads_what_analyze_writes(tmp_path):
    (tmp_path / "in").mkdir()
    rows = []
    for number, case in enumerate(phantoms().all[:6]):
        np.save(tmp_path / f"in/{number}.npy", case.thermogram.pixels)
        rows.append({"stem": number, "group": "cold" if case.positive else "even"})
    run("analyze", tmp_path / "in", "-o", tmp_path / "results", "-j", 1)
    compared = {row["quantity"]: row for row in cohort(tmp_path, rows)}
    assert float(compared["feet.left.arch_profile.heel_minus_forefoot"]["cliffs_delta"]) == 1
    assert {"feet.right.tci", "asymmetry.max_c", "feet.left.sites.heel.mean_c"} <= set(compared)
    assert cohort(tmp_path, table="variances") == []
