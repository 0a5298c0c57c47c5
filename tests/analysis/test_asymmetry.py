import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.soles import measured, pair, warmer
from thermo_pacs.model.anatomy import Angiosome, Side, Site
from thermo_pacs.model.findings import Limits
from thermo_pacs.model.thermogram import Calibration
from thermo_pacs.phantom.disease import with_patch, without_forefoot, without_toes


@given(st.floats(-4, 4))
def test_differences_are_left_minus_right(by_c):
    asymmetry = measured(pair(left=warmer(by_c), soft=0)).findings.asymmetry
    for difference in (asymmetry.sole_c, *asymmetry.angiosomes.values(), *asymmetry.sites.values()):
        assert difference == pytest.approx(by_c, abs=0.05)
    assert asymmetry.whole_sole == (abs(asymmetry.sole_c) > 1.35)
    assert asymmetry.focal == (asymmetry.max_c > 2.2)
    assert asymmetry.flag == (asymmetry.focal or asymmetry.whole_sole)


@pytest.mark.parametrize("side", Side)
def test_a_hot_spot_has_its_side_place_and_peak(side):
    scene = pair(**{side: lambda sole: with_patch(sole, (0, 0.13), 0.05, 3.2)}, splay=15)
    examination = measured(scene)
    asymmetry = examination.findings.asymmetry
    (spot,), (region,) = asymmetry.hot_spots, examination.hot_spots
    assert (spot.side, spot.site, spot.region) == (side, Site.HEEL, Angiosome.LCA)
    assert spot.peak_c == pytest.approx(3.2, abs=0.15)
    assert region.points().mean(axis=0) == pytest.approx(scene.poses[side].at(0, 0.13), abs=2)
    assert (asymmetry.focal, asymmetry.whole_sole, asymmetry.max_side) == (True, False, side)
    assert not measured(scene, limits=Limits(focal_c=3.5)).findings.asymmetry.flag


@given(st.floats(-0.06, 0.08), st.floats(0.12, 0.78))
def test_a_patch_is_found_anywhere_on_the_sole(lateral, along):
    scene = pair(right=lambda sole: with_patch(sole, (lateral, along), 0.05, 3, soft=0.5))
    assert [spot.side for spot in measured(scene).findings.asymmetry.hot_spots] == [Side.RIGHT]


@pytest.mark.parametrize("know_missing", [True, False])
@pytest.mark.parametrize(
    "surgery", [lambda sole: without_forefoot(sole, 0.6), lambda sole: without_toes(sole, -1, 0.45, 0.76)]
)
def test_an_amputation_is_no_asymmetry(surgery, know_missing):
    def cold_toes(sole):
        return with_patch(sole, (0, 1.1), 0.32, -5, soft=4)

    scene = pair(left=lambda sole: surgery(cold_toes(sole)), right=cold_toes, offset_c=5)
    asymmetry = measured(scene, know_missing=know_missing).findings.asymmetry
    assert asymmetry.flag is False
    assert abs(asymmetry.sole_c) < 0.15
    assert asymmetry.sites[Site.HALLUX] is None


def test_a_cold_rim_and_a_gap_between_toes_are_no_hot_spots():
    scene = pair(offset_c=6, soft=0)
    left = scene.soles[Side.LEFT]
    scene.soles[Side.LEFT] = left | np.roll(left, 2, axis=1) | np.roll(left, -2, axis=1)
    scene.celsius[55:85, 314:318] = 20
    assert measured(scene).findings.asymmetry.hot_spots == ()


def test_estimated_temperatures_raise_no_flag():
    findings = measured(pair(left=warmer(4)), Calibration.ESTIMATED).findings
    assert findings.estimated
    assert (findings.asymmetry.flag, findings.asymmetry.hot_spots) == (None, ())


def test_a_lone_foot_is_not_compared():
    findings = measured(pair(sides=[Side.LEFT])).findings
    assert (findings.asymmetry.flag, findings.asymmetry.sole_c, findings.feet[Side.RIGHT]) == (None, None, None)
    assert findings.feet[Side.LEFT].tci is not None
