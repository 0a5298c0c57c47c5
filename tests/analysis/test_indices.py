import numpy as np
import pytest

from tests.support import inaoe
from tests.support.soles import laid_out, pair
from thermo_pacs.analysis.indices import arch_profile, forehead_reference, measure_foot, profile_features, tci_grade
from thermo_pacs.model.anatomy import Angiosome, Side, Site
from thermo_pacs.model.region import Region
from thermo_pacs.training.classifier import upright


def test_numbers_agree_with_the_inaoe_workbook():
    tci_errors, angiosome_errors = [], []
    for subject in inaoe.subjects():
        celsius, masks = subject.in_a_room()
        for side, sole in upright(masks).items():
            foot, stated = measure_foot(celsius, sole), subject.workbook[side]
            assert foot.mean_c == pytest.approx(stated["mean_c"], abs=0.006)
            tci_errors.append(abs(foot.tci - stated["tci"]))
            angiosome_errors.append([abs(foot.angiosomes[name].mean_c - stated[name]) for name in Angiosome])
    assert np.mean(tci_errors) <= 0.08
    assert np.mean(angiosome_errors, axis=0).max() < 0.2


def test_an_even_sole_gives_the_numbers_worked_out_on_paper():
    scene = pair()
    foot = measure_foot(np.full_like(scene.celsius, 30), laid_out(scene)[Side.LEFT], forehead_c=34.5)
    assert (foot.mean_c, foot.min_c, foot.max_c, foot.sd_c) == (30, 30, 30, 0)
    assert foot.tci == pytest.approx((4.2 + 4.3 + 3.6 + 3.9) / 4)
    assert foot.corrected_c == foot.sites[Site.HEEL].corrected_c == foot.angiosomes[Angiosome.LPA].corrected_c == 4.5


@pytest.mark.parametrize(("tci", "grade"), [(0, 1), (2, 1), (2.01, 2), (3.5, 3), (4.5, 4), (5, 4), (5.01, 5), (9, 5)])
def test_grades(tci, grade):
    assert tci_grade(tci) == grade


def test_the_forehead_reference_is_the_mean_of_its_twenty_hottest_pixels():
    celsius = np.full((10, 10), 33, np.float32)
    celsius[0], celsius[1] = 35, 36
    everything = Region.of(np.ones((10, 10), bool))
    assert forehead_reference(celsius, everything) == 35.5
    assert forehead_reference(celsius - 10, everything) is None
    assert forehead_reference(celsius + 10, everything) is None
    assert forehead_reference(celsius, Region.of(np.ones((4, 4), bool))) is None


def test_the_arch_profile_runs_from_the_heel_and_encodes_width():
    scene = pair(splay=25)
    features = profile_features(arch_profile(np.full_like(scene.celsius, 30), laid_out(scene)[Side.RIGHT]))
    assert len(features) == 16
    assert features["heel_max"] < 24
    assert features["forefoot_max"] == pytest.approx(30, abs=1)


def test_profile_features_cut_at_20_and_60_percent():
    features = profile_features(np.arange(100.0))
    assert (features["heel_max"], features["arch_min"], features["forefoot_min"]) == (19, 20, 60)
    assert (features["heel_minus_forefoot"], features["gradient"]) == (-70, 1)
