import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.support import inaoe
from thermo_pacs.model.anatomy import Side
from thermo_pacs.phantom import fringe
from thermo_pacs.phantom.clinic import phantom
from thermo_pacs.phantom.disease import high_arched
from thermo_pacs.phantom.footless import footless_scene
from thermo_pacs.phantom.simulator import soles_scene
from thermo_pacs.phantom.soles import drawn_sole, pixels, shipped_mean_sole
from thermo_pacs.phantom.tops import tops_scene
from thermo_pacs.training.mean_sole import mean_sole

seeds = st.integers(0, 2**32)


@given(seeds, st.booleans())
def test_a_scene_is_repeatable_and_has_the_right_foot_on_the_left(seed, shin_like):
    scene, again = (soles_scene(np.random.default_rng(seed), [], shin_like=shin_like) for _ in range(2))
    assert np.array_equal(scene.celsius, again.celsius)
    assert np.isfinite(scene.celsius).all()
    right, left = (scene.soles[side] for side in Side)
    assert not (right & left).any()
    assert np.nonzero(right)[1].mean() < np.nonzero(left)[1].mean()


@given(seeds)
def test_a_high_arch_narrows_the_waist_alone_and_is_no_amputation(seed):
    rng = np.random.default_rng(seed)
    sole = drawn_sole(rng)
    arched = high_arched(rng, sole)
    waist, toes = (int(pixels((0, along))[1]) for along in (0.3, 0.85))
    assert arched.cover[waist].sum() < 0.97 * sole.cover[waist].sum()
    assert np.allclose(arched.cover[:toes], sole.cover[:toes], atol=0.01)
    assert np.array_equal(arched.whole, arched.cover)


def test_what_lies_behind_one_foot_does_not_cover_the_other(monkeypatch):
    monkeypatch.setattr(fringe, "paint_behind", lambda canvas, *_: canvas.celsius.fill(1000))
    scenes = [soles_scene(np.random.default_rng(seed), []) for seed in range(5)]
    assert any(scene.celsius.max() > 900 for scene in scenes)
    assert all(np.median(scene.celsius[sole]) < 500 for scene in scenes for sole in scene.soles.values())


@given(seeds)
def test_scenes_to_refuse_hold_no_soles(seed):
    rng = np.random.default_rng(seed)
    tops, footless = tops_scene(rng, []), footless_scene(rng)
    assert tops.tops
    assert not tops.soles
    assert not footless.soles
    assert np.isfinite(tops.celsius).all()
    assert np.isfinite(footless.celsius).all()


def test_the_phantom_has_its_hot_spot_on_the_stated_foot():
    plain, spotted = phantom(3), phantom(3, hot_spot=Side.LEFT)
    rise = spotted.celsius - plain.celsius
    assert rise[plain.soles[Side.LEFT]].max() > 3
    assert rise[plain.soles[Side.RIGHT]].max() < 0.01


def test_the_shipped_mean_sole_is_the_one_that_inaoe_gives():
    # A mode's sign is arbitrary.
    assert np.allclose(np.abs(mean_sole(inaoe.subjects())), np.abs(shipped_mean_sole()), atol=0.02)
