import numpy as np
import pytest

from tests.support.soles import pair
from thermo_pacs.bundles.channels import Channel
from thermo_pacs.bundles.feet import Candidate
from thermo_pacs.bundles.sight import Sight
from thermo_pacs.bundles.symmetry import odds_by_symmetry
from thermo_pacs.bundles.views import View
from thermo_pacs.model.anatomy import Side
from thermo_pacs.training.evaluation.figures import dice

LEFT = pair().soles[Side.LEFT][30:270, 256:392]
RIGHT = np.roll(LEFT[:, ::-1], (3, 2), (0, 1))  # no two close-ups lie quite alike
ROWS = np.arange(len(LEFT))[:, None]
BESIDE_THE_ARCH = np.roll(LEFT, -8, axis=1) & ~LEFT & (ROWS > 90) & (ROWS < 200)
ARCH = LEFT & ~np.roll(LEFT, 8, axis=1) & (ROWS > 90) & (ROWS < 200)


def close_up(chance, side, missing=False):
    """What a network would report of a sole with toes up."""
    chance = chance.astype(np.float32)
    maps = {
        Channel.LEFT: chance * (side is Side.LEFT),
        Channel.RIGHT: chance * (side is Side.RIGHT),
        Channel.MISSING: np.zeros_like(chance) + missing,
    }
    return Candidate.of(Sight(View(np.eye(2, 3), chance.shape), maps), chance > 0.5)


def outline(left, right, left_first=True):
    """The left foot's, in a frame so even that heat says nothing."""
    feet = [left, right] if left_first else [right, left]
    odds = odds_by_symmetry(feet)[feet.index(left)]
    return left.region(np.zeros(LEFT.shape, np.float32), np.ones_like(LEFT), odds).full(LEFT.shape)


@pytest.mark.parametrize("left_first", [True, False])
def test_most_of_a_doubtful_ankle_is_left_out_where_the_other_foot_has_none(left_first):
    left = close_up(LEFT + 0.6 * BESIDE_THE_ARCH, Side.LEFT)
    assert left.mask[BESIDE_THE_ARCH].all()
    found = outline(left, close_up(RIGHT, Side.RIGHT), left_first)
    assert found[BESIDE_THE_ARCH].mean() < 0.5
    assert found[LEFT].all()


def test_a_doubtful_arch_grows_towards_the_other_foots():
    left = close_up(LEFT - 0.6 * ARCH, Side.LEFT)
    found = outline(left, close_up(RIGHT, Side.RIGHT))
    assert found[ARCH].mean() > 0.2  # it can gain three of the eight pixels at most
    assert dice(found, LEFT) > dice(left.mask, LEFT)


def test_a_clear_deformity_stays():
    left = close_up(0.9 * (LEFT | BESIDE_THE_ARCH), Side.LEFT)
    assert np.array_equal(outline(left, close_up(0.9 * RIGHT, Side.RIGHT)), left.mask)


def test_a_stump_is_no_guide_to_the_other_foot():
    toes = ROWS < 70
    left = close_up(LEFT - 0.4 * (LEFT & toes), Side.LEFT)
    assert np.array_equal(outline(left, close_up(RIGHT & ~toes, Side.RIGHT, missing=RIGHT & toes)), LEFT)
