import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.results import KINDS, follow_up, usual
from thermo_pacs.model import wording
from thermo_pacs.model.findings import Asymmetry, Findings


def headline(**asymmetry):
    return wording.headline(Findings(status="analysed", calibrated=True, asymmetry=Asymmetry(**asymmetry)))


def test_the_sentence_says_which_finding_raised_the_flag_and_which_side_is_warmer():
    focal = {"flag": True, "max_c": 3.14, "max_at": "heel", "max_side": "right"}
    assert headline(**focal, focal=True, whole_sole=False, sole_c=0.2) == (
        "Flagged: the right foot is 3.1 °C warmer than the left at the heel (focal limit 2.2 °C)."
    )
    assert headline(**focal, focal=False, whole_sole=True, sole_c=1.6) == (
        "Flagged: the whole left sole is 1.6 °C warmer than the right (whole-sole limit 1.35 °C)."
    )
    both = headline(**focal, focal=True, whole_sole=True, sole_c=-1.6)
    assert "at the heel (focal limit 2.2 °C), and the whole right sole is 1.6 °C warmer" in both


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("quiet", "No left-right difference is over the limits .* disease of both feet can be symmetric"),
        ("lone foot", "not compared: only the left sole was measured"),
        ("uncalibrated", "not compared: the picture holds no temperatures"),
        ("estimated", "not compared: the temperatures are estimated"),
        ("refused", "Not analysed: no feet were found"),
    ],
)
def test_without_a_flag_it_says_why(kind, expected):
    assert re.search(expected, wording.headline(usual(kind).findings))


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_is_called_normal_or_given_a_diagnosis(kind):
    findings = follow_up("flagged", kind).findings
    said = " ".join([wording.headline(findings), *wording.changes(findings), *wording.remarks(findings)])
    assert not re.search(r"normal|healthy|neuropath|ulcer|\bPAD\b|\bill\b", said, re.IGNORECASE)
    assert "Preliminary" in said


@given(st.integers(-5000, 5000), st.sampled_from([1.35, 2.0, 2.2]))
def test_rounding_never_crosses_the_limit(thousandths, limit):
    for difference in (thousandths / 1000, round(limit + thousandths % 100 / 1000 - 0.05, 3)):
        shown = float(wording.signed(difference, limit).replace("−", "-"))
        assert (abs(shown) > limit) == (abs(difference) > limit)
        assert shown == pytest.approx(difference, abs=0.0501)
