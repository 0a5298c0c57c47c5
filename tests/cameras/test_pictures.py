import struct
from io import BytesIO

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from sklearn.datasets import load_sample_images

from tests.support import needs
from tests.support.camera_files import exif, painted, scene
from thermo_pacs.cameras.files import read_camera_bytes, read_camera_file
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.cameras.palettes import palettes, resample
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.thermogram import Calibration

C = scene((240, 320))
SCALE = (20, 34)
SKIN = C > 25
GREY = np.repeat(np.arange(256)[:, None], 3, axis=1)
IRON = palettes()["iron"][1]


def unknown(*colours):
    return resample(np.array([list(bytes.fromhex(c)) for c in colours]), np.linspace(0, 1, len(colours)))


ARCTIC = unknown("000040", "0020e0", "20a0f0", "e0a020", "ffe040", "ffffe0")
BANDED = unknown("300060", "0000ff", "00c000", "ff00c0", "ff6000", "ffffff")


def read(rgb, kind="PNG", save=None, **options):
    Image.fromarray(rgb).save(file := BytesIO(), kind, **save or {})
    return read_camera_bytes(file.getvalue(), "", ReadOptions(**options))


def assert_estimates(thermogram, within):
    assert thermogram.calibration is Calibration.ESTIMATED
    assert "estimated" in thermogram.notes[-1]
    assert np.percentile(np.abs(thermogram.pixels - C)[SKIN], 90) < within


def assert_rises_with_heat(thermogram):
    assert thermogram.calibration is Calibration.NONE
    known = np.isfinite(thermogram.pixels)
    assert np.corrcoef(thermogram.pixels[known], C[known])[0, 1] > 0.95


@pytest.mark.parametrize(("kind", "bar", "within"), [("PNG", True, 0.15), ("BMP", False, 0.15), ("JPEG", True, 0.5)])
@pytest.mark.parametrize("name", palettes())
def test_usual_palettes(name, kind, bar, within):
    rgb = painted(C, palettes()[name][0], bar=bar)
    named = name if name in ("jet", "hue", "medical") and not bar else None
    assert_estimates(read(rgb, kind, {"quality": 90} if kind == "JPEG" else {}, scale=SCALE, palette=named), within)


def test_colours_that_two_palettes_share_are_ambiguous():
    with pytest.raises(InputError, match=r"fit both the .* palette and the .*--palette"):
        read(painted(C, palettes()["hue"][0], bar=False), scale=SCALE)


def test_without_the_ends_of_the_scale_there_are_no_temperatures():
    assert_rises_with_heat(read(painted(C, IRON)))
    assert_rises_with_heat(read(painted(C, GREY, bar=False)))


@pytest.mark.parametrize("palette", [IRON, palettes()["rainbow"][0], GREY], ids=["iron", "rainbow", "grey"])
@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_cross_hair_on_the_sole_is_no_hot_spot(palette, kind):
    assert SKIN[120, 320 // 3]
    assert read(painted(C, palette), kind, scale=SCALE).pixels[SKIN].max() < C.max() + 0.6


@pytest.mark.parametrize("turn", [False, True])
@pytest.mark.parametrize("palette", [ARCTIC, BANDED], ids=["arctic", "banded"])
def test_an_unknown_palette_is_read_off_its_bar(palette, turn):
    rgb = painted(C, palette)
    thermogram = read(np.rot90(rgb, -turn), scale=SCALE)
    assert np.percentile(np.abs(np.rot90(thermogram.pixels, turn) - C)[SKIN], 90) < 0.2


def test_an_unknown_palette_without_a_bar_gives_masks_alone():
    rgb = painted(C, ARCTIC, bar=False)
    assert_rises_with_heat(read(rgb))
    with pytest.raises(InputError, match="--palette"):
        read(rgb, scale=SCALE)


@settings(max_examples=8)
@given(st.floats(0.6, 1.8), st.booleans())
def test_colours_that_are_spread_unevenly_follow_the_bar(gamma, grey):
    uneven = (GREY if grey else IRON)[(np.linspace(0, 1, 256) ** gamma * 255).round().astype(int)]
    # A bar within 2.5 % of even is taken as even, and that is 0.35 °C of this scale.
    assert_estimates(read(painted(C, uneven), scale=SCALE), 0.4)


@pytest.mark.parametrize("bar", [True, False])
def test_black_hot_is_never_read_as_white_hot(bar):
    rgb = painted(C, GREY[::-1], bar=bar)
    with pytest.raises(InputError, match="--palette black-hot"):
        read(rgb, scale=SCALE)
    assert_estimates(read(rgb, scale=SCALE, palette="black-hot"), 0.15)


def test_a_scale_in_fahrenheit_needs_its_unit():
    with pytest.raises(InputError, match="--unit F"):
        read(painted(C, IRON), scale=(68, 93.2))
    assert_estimates(read(painted(C, IRON), scale=(68, 93.2), unit="F"), 0.15)


def test_white_paper_around_a_figure_is_no_reading():
    page = cv2.copyMakeBorder(painted(C, IRON, bar=False), 30, 30, 30, 30, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    pixels = read(page).pixels
    assert np.isnan(pixels[:30]).all()
    assert np.isfinite(pixels[30:-30, 30:-30]).all()


def test_a_mirrored_orientation_is_undone():
    rgb = painted(C, IRON)[:, ::-1]
    assert_estimates(read(rgb, save={"exif": exif(Orientation=2)}, scale=SCALE), 0.15)


def test_sixteen_bit_grey_is_a_picture_unless_its_step_is_given():
    counts = np.rint(C * 100).astype(np.uint16)
    assert_rises_with_heat(read(counts))
    np.testing.assert_allclose(read(counts, slope=0.01).pixels, C, atol=0.001)
    with pytest.raises(InputError, match="--slope"):
        read(counts, scale=SCALE)


@pytest.mark.parametrize("skin", ["e8b49a", "c68642", "5c3a21"])
@pytest.mark.parametrize("ground", ["ffffff", "000000", "2050a0", "9a9a9a", "1f7a5c"])
def test_a_photo_of_feet_is_refused(skin, ground):
    shade = np.interp(C, (20, 25, 33), (0.95, 0.6, 1))[..., None]
    photo = np.where(SKIN[..., None], shade * list(bytes.fromhex(skin)), list(bytes.fromhex(ground)))
    with pytest.raises(InputError, match="ordinary photo"):
        read(photo.astype(np.uint8))


def test_real_photos_are_refused():
    for photo in load_sample_images().images:
        with pytest.raises(InputError, match="ordinary photo"):
            read(photo, "BMP", scale=SCALE)


def test_real_uni_t_pictures_match_the_levels_that_the_camera_appends():
    for number in (53, 54, 55):
        path = needs.data(f"cameras/planta_IMG_00{number}.bmp")
        appended = path.read_bytes()[230454:]
        warm, cold = np.array(struct.unpack_from("<2h", appended, 76800 + 513)) / 10
        truth = cold + np.frombuffer(appended, np.uint8, 76800).reshape(320, 240) / 255 * (warm - cold)
        assert (
            np.nanpercentile(np.abs(read_camera_file(path, ReadOptions(scale=(cold, warm))).pixels - truth), 90) < 0.25
        )


def test_real_screens_of_flir_cameras_are_not_taken_for_photos():
    paths = [*needs.data("flir").glob("*.jpg"), *needs.data("scenes-standup").glob("*.png")]
    assert len(paths) >= 22
    for path in paths:
        assert read(screen_of(path), "BMP").calibration is Calibration.NONE


def screen_of(path):
    with Image.open(path) as screen:
        return np.asarray(screen.convert("RGB"))


def test_a_real_flir_screen_whose_bar_shows_the_spread_of_its_colours_matches_its_radiometric_data():
    path, scale = needs.data("flir/Solar_halo_thermal.jpg"), (-32, 0)
    estimate = read(screen_of(path), "BMP", scale=scale)
    truth = cv2.resize(read_camera_file(path, ReadOptions(emissivity="file")).pixels, estimate.pixels.shape[::-1])
    assert np.nanmedian(np.abs(estimate.pixels - truth.clip(*scale))) < 0.7


@pytest.mark.parametrize("name", ["IR_moving_car", "Kujawy_wiatrak", "Thermographie_de_rue", "Videocamera_Termica"])
@pytest.mark.parametrize("zoom", [1, 2.5])
def test_a_real_flir_screen_with_an_even_bar_gets_no_temperatures(name, zoom):
    rgb = cv2.resize(screen_of(needs.data(f"flir/{name}.jpg")), None, fx=zoom, fy=zoom)
    thermogram = read(rgb, "JPEG", {"quality": 80}, scale=SCALE)
    assert thermogram.calibration is Calibration.NONE
    assert "radiometric file" in thermogram.notes[-1]
