import numpy as np
import pytest

from tests.support.soles import pair
from thermo_pacs.analysis.filters import blur
from thermo_pacs.analysis.outline import snapped
from thermo_pacs.model.anatomy import Side


@pytest.mark.parametrize("room_c", [18, 38])
def test_an_outline_that_is_a_pixel_off_finds_a_clear_edge(room_c):
    scene = pair(soft=0, room_c=room_c, sides=[Side.LEFT])
    truth = scene.soles[Side.LEFT]
    chance = blur(np.roll(truth, 1, axis=1), 0.8)
    errors = np.count_nonzero(snapped(chance, scene.celsius, 1.5) != truth)
    assert errors < 0.2 * np.count_nonzero((chance > 0.5) != truth)


def test_without_an_edge_the_outline_stays():
    chance = blur(pair().soles[Side.LEFT], 0.8)
    assert np.array_equal(snapped(chance, np.full_like(chance, 25), 1.5), chance > 0.5)
