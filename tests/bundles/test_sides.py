import numpy as np
import pytest

from tests.support.soles import pair
from thermo_pacs.bundles.channels import Channel
from thermo_pacs.bundles.feet import Candidate
from thermo_pacs.bundles.sides import disputed, sided
from thermo_pacs.bundles.sight import Sight
from thermo_pacs.bundles.views import View
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.errors import RefusalError
from thermo_pacs.model.region import Region

SOLES = pair().soles
SHAPE = SOLES[Side.LEFT].shape


def foot(whole, leftness, amputated=False):
    """What a network would report of a sole with toes up."""
    box = Region.of(whole).box[0]
    along = np.broadcast_to((box.stop - np.arange(SHAPE[0])[:, None]) / (box.stop - box.start), SHAPE)
    missing = whole & (along > 0.75) & amputated
    mask = whole & ~missing
    maps = {
        Channel.LEFT: mask * leftness,
        Channel.RIGHT: mask * (1 - leftness),
        Channel.MISSING: missing,
        Channel.ALONG: along,
    }
    return Candidate.of(Sight(View(np.eye(2, 3), SHAPE), maps), mask)


def assert_unsure(*feet):
    with pytest.raises(RefusalError, match="not certain which side"):
        sided(feet, SHAPE)


def test_only_sure_and_opposite_looks_at_one_foot_dispute_its_side():
    left = foot(SOLES[Side.LEFT], 0.99)
    assert disputed(left, foot(SOLES[Side.LEFT], 0.01))
    assert not disputed(left, foot(SOLES[Side.LEFT], 0.3))
    assert not disputed(left, foot(SOLES[Side.LEFT], 0.95))
    assert not disputed(left, foot(SOLES[Side.RIGHT], 0.01))


def test_a_lone_foot_must_be_surer_than_one_of_a_pair():
    left, right = foot(SOLES[Side.LEFT], 0.95), foot(SOLES[Side.RIGHT], 0.5)
    assert sided([left, right], SHAPE) == {Side.LEFT: left, Side.RIGHT: right}
    assert_unsure(left)


def test_a_lone_foot_must_be_surer_still_after_an_amputation():
    assert list(sided([foot(SOLES[Side.LEFT], 0.99)], SHAPE)) == [Side.LEFT]
    assert_unsure(foot(SOLES[Side.LEFT], 0.99, amputated=True))
    assert list(sided([foot(SOLES[Side.LEFT], 0.999, amputated=True)], SHAPE)) == [Side.LEFT]


def test_a_whole_foot_outvotes_a_stump_unless_the_stump_is_certain():
    right = foot(SOLES[Side.RIGHT], 0.01)
    assert sided([right, foot(SOLES[Side.LEFT], 0.1, amputated=True)], SHAPE)[Side.RIGHT] is right
    assert_unsure(right, foot(SOLES[Side.LEFT], 0.01, amputated=True))


def test_two_soles_on_the_same_skin_are_no_pair():
    right, width = SOLES[Side.RIGHT], Region.of(SOLES[Side.RIGHT]).mask.shape[1]
    assert len(sided([foot(right, 0.01), foot(np.roll(right, width, axis=1), 0.99)], SHAPE)) == 2
    assert_unsure(foot(right, 0.01), foot(np.roll(right, width // 2, axis=1), 0.99))
