import numpy as np

from tests.support.soles import pair
from thermo_pacs.bundles.bundle import load
from thermo_pacs.bundles.close_ups import close_up
from thermo_pacs.bundles.feet import Candidate, candidates
from thermo_pacs.bundles.sight import Sight
from thermo_pacs.bundles.views import View
from thermo_pacs.model.anatomy import Side
from thermo_pacs.training.evaluation.figures import dice


def test_a_close_up_grows_from_the_heel_to_the_whole_foot():
    bundle, scene = load("sole_segmenter"), pair(sides=[Side.LEFT])
    survey = Sight.of(bundle, scene.celsius, View.of_frame(scene.celsius.shape, bundle.size))
    (whole,) = candidates(survey)
    ahead = survey.view.points(whole.mask) @ whole.forward
    rear = whole.mask.copy()
    rear[whole.mask] = ahead < ahead.min() + 0.62 * np.ptp(ahead)
    foot = close_up(bundle, scene.celsius, Candidate.of(survey, rear), [])
    found = foot.region(scene.celsius, np.isfinite(scene.celsius)).full(scene.celsius.shape)
    assert not foot.outgrows_view
    assert dice(found, scene.soles[Side.LEFT]) > 0.97
