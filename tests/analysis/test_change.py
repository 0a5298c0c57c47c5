from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thermo_pacs.analysis.change import compare
from thermo_pacs.model.anatomy import Angiosome, Side, Site
from thermo_pacs.model.exam import Exam, Patient
from thermo_pacs.model.findings import Asymmetry, Findings, HotSpot

LONE_FOOT = Findings(status="analysed", calibrated=True)
REFUSED = Findings(status="refused", reason="No feet.")


def exam(day, hour=9, patient="P", issuer="H", zone=UTC):
    taken = day and datetime(2026, 3, day, hour, tzinfo=zone)
    uids = {"study_uid": "1", "series_uid": "2", "instance_uid": f"3.{day}.{hour}", "sop_class_uid": "4"}
    return Exam(patient=Patient(id=patient, issuer=issuer), taken=taken, **uids)


def feet(*spots, sole_c=0.0, **differences):
    """Left minus right by place, 0 where not given."""
    asymmetry = Asymmetry(
        flag=bool(spots) or any(abs(value or 0) > 2.2 for value in differences.values()),
        sole_c=sole_c,
        sites={site: differences.get(site, 0.0) for site in Site},
        angiosomes={angiosome: differences.get(angiosome, 0.0) for angiosome in Angiosome},
        hot_spots=spots,
    )
    return Findings(status="analysed", calibrated=True, asymmetry=asymmetry)


def spot(site, along, side=Side.LEFT):
    return HotSpot(side=side, region=Angiosome.MPA, site=site, peak_c=3, along=along, across=0.2)


def courses(now, *earlier):
    """Of an exam on day 20, after (day, findings) pairs."""
    change = compare(exam(20), now, [(exam(day), findings) for day, findings in earlier])
    return [(each.side, each.place, each.course, each.since and each.since.day) for each in change.places]


def test_new_persistent_and_resolved():
    assert courses(feet(heel=3, hallux=-2.5), (5, feet(heel=2.4, mth5=4))) == [
        ("left", "heel", "persistent", 5),
        ("right", "hallux", "new", 5),
        ("left", "mth5", "resolved", 5),
    ]


def test_the_limit_itself_is_not_over_the_limit():
    assert courses(feet(heel=2.2), (5, feet(heel=2.2))) == []


def test_the_other_side_is_not_persistent():
    assert courses(feet(heel=3), (5, feet(heel=-3))) == [("left", "heel", "new", 5), ("right", "heel", "resolved", 5)]


def test_a_first_exam_has_nothing_new():
    assert courses(feet(heel=3)) == [("left", "heel", "not comparable", None)]


def test_only_the_latest_comparable_exam_counts():
    assert courses(feet(heel=3), (5, feet(heel=3)), (9, feet())) == [("left", "heel", "new", 9)]
    assert courses(feet(), (5, feet(heel=3)), (9, feet())) == []
    between = [(8, LONE_FOOT), (9, REFUSED), (10, feet(heel=None))]
    assert courses(feet(heel=3), (5, feet(heel=3)), *between) == [("left", "heel", "persistent", 5)]


@pytest.mark.parametrize("now", [LONE_FOOT, feet(hallux=None)])
def test_what_is_no_longer_measured_is_not_resolved(now):
    assert courses(now, (5, feet(hallux=3))) == [("left", "hallux", "not comparable", 5)]


def test_an_amputation_does_not_resolve_a_spot_between_the_sites():
    assert courses(feet(hallux=None), (5, feet(spot(None, 0.85)))) == [("left", "mpa", "not comparable", 5)]
    assert courses(feet(), (5, feet(spot(None, 0.85)))) == [("left", "mpa", "resolved", 5)]


def test_estimates_are_compared_with_nothing():
    estimated = Findings(status="analysed", asymmetry=feet(heel=3).asymmetry.model_copy(update={"flag": None}))
    assert courses(feet(heel=3), (5, estimated)) == [("left", "heel", "not comparable", None)]
    assert courses(estimated, (5, feet())) == []
    assert compare(exam(20), estimated, [(exam(5), feet())]).sole_moved_c is None


def test_a_spot_that_slips_off_its_site_is_still_the_same_spot():
    assert courses(feet(spot(None, 0.68)), (5, feet(spot(Site.MTH1, 0.71)))) == [("left", "mpa", "persistent", 5)]
    assert courses(feet(spot(Site.HALLUX, 0.92)), (5, feet(spot(Site.MTH1, 0.71)))) == [
        ("left", "hallux", "new", 5),
        ("left", "mth1", "resolved", 5),
    ]


@pytest.mark.parametrize(
    "other",
    [exam(20, hour=8), exam(20), exam(21), exam(None), exam(5, patient="Q"), exam(5, issuer="elsewhere")],
    ids=["retake", "re-run", "later", "undated", "other patient", "other issuer"],
)
def test_these_are_no_earlier_exams(other):
    change = compare(exam(20), feet(heel=3), [(other, feet(heel=3))])
    assert (change.places[0].course, change.visits, change.sole_moved_c) == ("not comparable", (), None)


def test_patients_without_an_id_are_not_one_patient():
    assert compare(exam(20, patient=""), feet(), [(exam(5, patient=""), feet())]).visits == ()


def test_a_day_is_the_clinics_day():
    sydney = timezone(timedelta(hours=10))
    same_morning = exam(19, hour=22)  # 08:00 on the 20th there
    assert compare(exam(20, hour=15, zone=sydney), feet(), [(same_morning, feet())]).visits == ()


def test_the_last_picture_of_a_day_stands_for_it():
    earlier = [(exam(5, hour=10), feet(sole_c=0.5)), (exam(5, hour=9), feet(heel=3, sole_c=2))]
    change = compare(exam(20), feet(sole_c=-0.25), earlier)
    assert [(visit.day, visit.sole_c) for visit in change.visits] == [(date(2026, 3, 5), 0.5)]
    assert (change.places, change.sole_moved_c) == ((), -0.75)


def test_a_refusal_has_no_change():
    assert compare(exam(20), REFUSED, [(exam(5), feet(heel=3))]) is None


differences = st.dictionaries(st.sampled_from(["hallux", "heel", "mpa"]), st.sampled_from([None, -3.0, 1.0, 3.0]))
exams = st.dictionaries(st.tuples(st.integers(17, 21), st.integers(8, 10)), differences, max_size=8)


@given(differences, exams, st.randoms(use_true_random=False))
def test_the_order_of_arrival_is_immaterial_and_a_course_needs_both_measurements(now, others, random):
    earlier = [(exam(*when), feet(**found)) for when, found in others.items()]
    change = compare(exam(20), feet(**now), earlier)
    assert compare(exam(20), feet(**now), random.sample(earlier, len(earlier))) == change
    for each in change.places:
        if each.course != "not comparable":
            assert each.since.day < 20
            assert now.get(each.place, 0) is not None
            assert any(
                day == each.since.day and then.get(each.place, 0) is not None for (day, _), then in others.items()
            )
    findings = feet(**now).model_copy(update={"change": change})
    assert Findings.model_validate_json(findings.model_dump_json()) == findings
