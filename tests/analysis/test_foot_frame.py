import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.soles import laid_out, measured, pair
from thermo_pacs.model.anatomy import Angiosome, Side, Site
from thermo_pacs.phantom.disease import without_forefoot, without_toes


def test_the_medial_parts_face_the_other_foot_and_the_plantar_ones_the_toes():
    for side, sole in laid_out(pair()).items():
        centres = {name: part.points().mean(axis=0) for name, part in {**sole.angiosomes, **sole.sites}.items()}
        outward = {name: (x - 240) * (1 if side is Side.LEFT else -1) for name, (x, _) in centres.items()}
        assert outward[Angiosome.MPA] < outward[Angiosome.LPA]
        assert outward[Angiosome.MCA] < outward[Angiosome.LCA]
        assert outward[Site.MTH1] < outward[Site.MTH3] < outward[Site.MTH5]
        from_the_top = [Site.HALLUX, Site.MTH1, Site.MIDFOOT, Site.HEEL]
        assert sorted(from_the_top, key=lambda name: centres[name][1]) == from_the_top
        assert centres[Angiosome.MPA][1] < centres[Angiosome.MCA][1]


def test_the_angiosomes_share_out_the_whole_sole():
    scene = pair(splay=30)
    for side, sole in laid_out(scene).items():
        cover = sum(part.full(scene.celsius.shape).astype(int) for part in sole.angiosomes.values())
        assert np.array_equal(cover, scene.soles[side])


@given(st.floats(-8, 45))
def test_regions_follow_a_turned_foot(splay):
    upright, turned = (measured(pair(splay=angle, soft=0)).findings.feet[Side.LEFT] for angle in (0, splay))
    for name, heat in {**upright.angiosomes, **upright.sites}.items():
        assert {**turned.angiosomes, **turned.sites}[name].mean_c == pytest.approx(heat.mean_c, abs=0.15)


@pytest.mark.parametrize("know_missing", [True, False])
def test_a_stump_keeps_the_proportions_of_a_whole_foot(know_missing):
    whole = laid_out(pair())[Side.LEFT]
    stump = laid_out(pair(left=lambda sole: without_forefoot(sole, 0.6)), know_missing)[Side.LEFT]
    assert stump.incomplete
    assert set(stump.sites) == {Site.MIDFOOT, Site.HEEL}
    for site, region in stump.sites.items():
        assert region.points().mean(axis=0) == pytest.approx(whole.sites[site].points().mean(axis=0), abs=4)


@pytest.mark.parametrize("know_missing", [True, False])
def test_an_amputated_hallux_is_absent_and_not_moved_to_the_next_toe(know_missing):
    soles = laid_out(pair(left=lambda sole: without_toes(sole, -1, 0.4)), know_missing)
    assert set(Site) - set(soles[Side.LEFT].sites) == {Site.HALLUX}
    assert set(soles[Side.RIGHT].sites) == set(Site)
