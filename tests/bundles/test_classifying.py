from dataclasses import replace

import numpy as np
import pytest

from tests.support import inaoe
from tests.support.soles import measured, pair
from thermo_pacs.bundles.bundle import load
from thermo_pacs.bundles.channels import SCORE
from thermo_pacs.bundles.classifying import evidence
from thermo_pacs.model.anatomy import Side
from thermo_pacs.phantom.canvas import smooth_noise
from thermo_pacs.phantom.soles import SHAPE
from thermo_pacs.training.classifier import pattern_of


def classified(scene):
    return measured(scene, bundles=[load("foot_pattern")]).findings.classifications["foot_pattern"]


@pytest.mark.parametrize("offset_c", [-3, 3])
def test_the_absolute_level_does_not_move_the_score(offset_c):
    assert classified(pair(offset_c=offset_c)).score == pytest.approx(classified(pair()).score, abs=0.002)


@pytest.mark.parametrize(
    "heat",
    [
        np.full(SHAPE, 28),
        28 + 3 * smooth_noise(np.random.default_rng(0), SHAPE, 8),
        28 + 3 * np.sign(np.sin(np.indices(SHAPE)[0] / 5)),
    ],
    ids=["even", "blotched", "striped"],
)
def test_it_abstains_on_what_is_unlike_a_sole(heat):
    def change(sole):
        return replace(sole, celsius=heat.astype(np.float32))

    result = classified(pair(change, change))
    assert (result.score, result.reason) == (None, "The pattern is unlike those in the training data.")


def test_it_abstains_on_a_lone_foot():
    assert classified(pair(sides=[Side.LEFT])).reason == "The score needs both feet."


def test_the_map_covers_each_sole():
    examination = measured(pair(), bundles=[load("foot_pattern")])
    for side, sole in examination.segmentation.soles.items():
        shares = examination.evidence["foot_pattern"][side]
        assert np.array_equal(np.isfinite(shares), sole.region.mask)
        assert 0.2 < np.nanmax(np.abs(shares)) <= 1


def test_blanking_what_the_map_marks_moves_the_score_more_than_blanking_the_rest():
    bundle, moves = load("foot_pattern"), []
    for subject in inaoe.subjects():
        image = pattern_of(*subject.in_a_room())
        score = bundle.run(image[None])[SCORE][0]
        shares = evidence(bundle, image) * np.sign(score - 0.5)
        marked = shares > np.median(shares)
        rows, columns = (
            np.arange(size) * count // size for size, count in zip(bundle.size, shares.shape[1:], strict=True)
        )
        blank = np.array([marked, ~marked])[..., rows[:, None], columns]
        scores = bundle.run(np.where(blank, image.mean(axis=(1, 2), keepdims=True), image))[SCORE]
        moves.append(np.abs(score - scores))
    of_marked, of_rest = np.transpose(moves)
    assert of_marked.mean() > 3 * of_rest.mean()
    assert np.mean(of_marked > of_rest) > 0.95
