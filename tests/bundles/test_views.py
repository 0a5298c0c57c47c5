import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thermo_pacs.analysis.filters import blur
from thermo_pacs.bundles.views import OUTSIDE, View
from thermo_pacs.phantom.canvas import rotation

SIZE = (192, 128)


@given(st.integers(40, 1300), st.integers(40, 1300))
def test_a_survey_holds_the_whole_frame_and_never_mirrors_it(rows, columns):
    view = View.of_frame((rows, columns), SIZE)
    assert np.linalg.det(view.to_frame[:, :2]) > 0
    assert view.box((rows, columns)) == (slice(0, rows), slice(0, columns))


@given(st.floats(0, 360), st.floats(100, 700))
def test_what_a_view_shows_goes_back_to_where_it_was(degrees, height):
    pixels = np.zeros((500, 600), np.float32)
    pixels[235:256, 315:336] = 1
    view = View.around(np.array([310, 250]), np.array([0, -1]) @ rotation(degrees), height, 0.7 * height, SIZE)
    box = view.box(pixels.shape)
    back = np.maximum(view.onto(view.look(blur(pixels, 3)), box), 0)
    centre = [
        (back * index).sum() / back.sum() + part.start for index, part in zip(np.indices(back.shape), box, strict=True)
    ]
    assert centre == pytest.approx([245, 325], abs=0.3)


def test_only_contrast_reaches_the_network():
    pixels = np.random.default_rng(0).random((60, 200), np.float32)
    view = View.of_frame(pixels.shape, SIZE)
    image = view.look(pixels)
    assert np.allclose(image, view.look(12 * pixels + 20), atol=1e-4)
    assert (image[:, 0] == OUTSIDE).all()
