from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thermo_pacs.analysis.filters import blur
from thermo_pacs.bundles.bundle import load
from thermo_pacs.bundles.channels import Channel
from thermo_pacs.bundles.sight import Sight
from thermo_pacs.bundles.views import View
from thermo_pacs.phantom.canvas import rotation

CENTRE, SIZE = np.array([150, 150]), (192, 128)
PIXELS = np.zeros((300, 300), np.float32)
PIXELS[140:175, 155:175] = 1
PIXELS = blur(PIXELS, 3)


def answering(maps):
    """A segmenter whose channels are functions of its input."""
    bundle = load("sole_segmenter")

    def network(batch):
        return np.concatenate([maps.get(name, np.zeros_like)(batch) for name in bundle.outputs], axis=1)

    return replace(bundle, network=network)


def views(degrees):
    up = np.array([0, -1]) @ rotation(degrees)
    return View.around(CENTRE, up, 240, 160, SIZE), View.around(CENTRE + 4, up @ rotation(5), 180, 100, SIZE)


@given(st.floats(0, 360))
def test_a_second_look_lies_over_the_first_with_its_sides_put_back(degrees):
    bundle, (roomy, snug) = answering({Channel.LEFT: np.copy}), views(degrees)
    first = Sight.of(bundle, PIXELS, roomy)
    both = first.with_mirror(bundle, PIXELS, snug)
    assert both.sole == pytest.approx(first.sole, abs=0.03)
    assert both[Channel.RIGHT] == pytest.approx(first.sole / 2, abs=0.03)


def test_beyond_the_second_look_the_first_stands():
    bundle, (roomy, snug) = answering({Channel.LEFT: np.ones_like}), views(0)
    left = Sight.of(bundle, PIXELS, roomy).with_mirror(bundle, PIXELS, snug)[Channel.LEFT]
    assert (left[96, 64], left[96, 0], left[0, 64]) == (0.5, 1, 1)
