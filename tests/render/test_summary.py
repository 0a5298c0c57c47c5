from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.support.results import KINDS, dicom, examination, usual
from thermo_pacs.analysis.foot_frame import lay_out_all
from thermo_pacs.bundles.examine import measure
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.region import Region
from thermo_pacs.model.segmentation import Segmentation
from thermo_pacs.render import summary as picture
from thermo_pacs.render.summary import BAR, BAR_TOP, PANEL, TILE_TOP, summary
from thermo_pacs.render.upright import TILE

SOLES = slice(TILE_TOP, TILE_TOP + TILE[0] - 6)


def panel(rgb, index, rows=SOLES):
    return rgb[rows, index * PANEL : (index + 1) * PANEL]


def lightness(rgb):
    return cv2.cvtColor(np.float32(rgb) / 255, cv2.COLOR_RGB2Lab)[..., 0]


def hottest(rgb):
    """The share of the way across and down the temperature panel."""
    smooth = cv2.blur(lightness(panel(rgb, 0)), (15, 15))
    return np.divide(cv2.minMaxLoc(smooth)[3], smooth.shape[::-1])


@pytest.mark.parametrize("turns", range(4))
def test_the_left_forefoot_is_at_the_upper_right_however_the_frame_was_turned(turns):
    across, down = hottest(summary(examination("flagged", turns)))
    assert 0.55 < across < 0.72
    assert 0.25 < down < 0.4


def test_the_right_foot_is_on_the_left():
    assert 0.28 < hottest(summary(examination("odd size")))[0] < 0.45


def test_a_mirrored_camera_gives_the_same_picture():
    true = examination("flagged")
    shape = true.thermogram.pixels.shape
    # As the segmenter does it: laid out as seen, and then given the other side.
    seen = {
        side.other: (Region.of(sole.region.full(shape)[:, ::-1]), np.array([0, -1.0]), None)
        for side, sole in true.segmentation.soles.items()
    }
    soles = {side.other: sole for side, sole in lay_out_all(seen).items()}
    mirrored = measure(replace(true.thermogram, pixels=true.thermogram.pixels[:, ::-1]), Segmentation(soles))
    assert hottest(summary(mirrored)) == pytest.approx(hottest(summary(true)), abs=0.02)


def test_a_hot_spot_is_ringed_on_its_own_foot_alone():
    def white(kind):
        ring = (panel(summary(examination(kind)), 1) > 245).all(axis=2)
        return [int(half.sum()) for half in np.hsplit(ring, 2)]

    right, left = white("flagged")
    assert right == 0
    assert left > 100
    assert white("quiet") == [0, 0]


def test_nothing_beyond_the_soles_is_shown():
    made = examination("flagged")
    shape = made.thermogram.pixels.shape
    soles = np.any([made.segmentation.soles[side].region.full(shape) for side in Side], axis=0)
    elsewhere = np.random.default_rng(0).uniform(0, 60, shape).astype(np.float32)
    other = replace(made.thermogram, pixels=np.where(soles, made.thermogram.pixels, elsewhere))
    assert np.array_equal(summary(replace(made, thermogram=other)), summary(made))
    refused = examination("refused")
    assert np.array_equal(summary(replace(refused, thermogram=other)), summary(refused))


@pytest.mark.parametrize("index", range(3))
def test_each_scale_rises_evenly_in_lightness(index):
    left = (PANEL - BAR[1]) // 2
    bar = lightness(panel(summary(examination("flagged")), index, slice(BAR_TOP, BAR_TOP + 1)))[0, left : left + BAR[1]]
    steps = np.diff(bar[::17])
    assert bar[-1] - bar[0] > 60
    assert 0.7 * steps.mean() < steps.min() <= steps.max() < 1.3 * steps.mean()


def test_an_uncalibrated_picture_has_no_colours_that_could_be_read_as_temperatures():
    rgb = summary(examination("uncalibrated"))
    assert np.ptp(rgb, axis=2).max() == 0
    assert (panel(rgb, 0) > 100).mean() > 0.1


def test_a_lone_foot_leaves_the_other_place_empty():
    right, left = (
        float((half > picture.BACKGROUND).mean()) for half in np.hsplit(panel(summary(examination("lone foot")), 0), 2)
    )
    assert right < 0.02
    assert left > 0.3


@pytest.mark.parametrize("kind", KINDS)
def test_the_png_and_the_dicom_picture_are_the_same(kind):
    made = usual(kind)
    png = cv2.imdecode(np.frombuffer(made.files()["summary.png"], np.uint8), cv2.IMREAD_COLOR_RGB)
    assert np.array_equal(png, dicom(made)["summary"].pixel_array)
    assert np.array_equal(png, summary(made.examination))
