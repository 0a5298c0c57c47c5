"""What disease, dressings and surgery do to a sole."""

from dataclasses import replace

import cv2
import numpy as np

from thermo_pacs.analysis.filters import blur
from thermo_pacs.model.arrays import Array
from thermo_pacs.phantom.canvas import coverage, limb, oval, smooth_noise
from thermo_pacs.phantom.soles import ALONG, LENGTH, MARGIN, SHAPE, Cutout, pixels


def with_patch(sole: Cutout, place: tuple[float, float], radius: float, rise_c: float, soft: float = 2) -> Cutout:
    patch = blur(coverage(SHAPE, oval(pixels(place), (radius * LENGTH,) * 2)), soft)
    return replace(sole, celsius=sole.celsius + np.float32(rise_c) * patch)


def without_forefoot(sole: Cutout, kept: float, slant: float = 0, roundness: float = 1.5) -> Cutout:
    rows, columns = np.indices(SHAPE, dtype=np.float32)
    sideways = (columns - SHAPE[1] / 2) / LENGTH
    return _without(sole, rows < pixels((0, kept))[1] + LENGTH * (slant * sideways + roundness * sideways**2))


def without_toes(sole: Cutout, start: float, end: float, kept: float = 0.8, taper: float = 0) -> Cutout:
    """Cuts between two shares of the forefoot's width, counted from its medial edge. With `taper` the stump
    falls away from the toes that are left."""
    forefoot = np.flatnonzero((sole.cover[: MARGIN + LENGTH // 4] > 0.5).any(axis=0))
    rows, columns = np.indices(SHAPE, dtype=np.float32)
    across = (columns - forefoot[0]) / (forefoot[-1] - forefoot[0])
    base = pixels((0, kept))[1] + LENGTH * (0.09 * across**2 + taper * np.abs(across - (start if start > 0 else end)))
    return _without(sole, (rows < base) & (across > start) & (across < end))


def _without(sole: Cutout, cut: Array) -> Cutout:
    stump = np.clip((blur(sole.cover * ~cut, 4) - 0.5) * 8 + 0.5, 0, 1)
    near = blur(cut, 5) > 0.03
    return replace(sole, cover=np.where(near, np.minimum(stump, sole.cover), sole.cover))


def high_arched(rng: np.random.Generator, sole: Cutout) -> Cutout:
    """Behind the ball the sole narrows towards its outer edge, much like a shin, and its heel is pressed flat."""
    uniform = rng.uniform
    rows, columns = np.indices(SHAPE, dtype=np.float32)
    rear = blur(np.clip((uniform(0.55, 0.68) - ALONG) / uniform(0.15, 0.3), 0, 1), 6)
    narrowing = 1 - uniform(0.05, 0.3) * rear * np.clip(1 - (0.3 - ALONG) * uniform(0, 3), 0, 1)
    outer_edge = pixels((uniform(0, 0.13), 0))[0]
    across = (outer_edge + (columns - outer_edge) / narrowing).astype(np.float32)
    heat, cover, whole = (
        np.asarray(cv2.remap(layer, across, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.float32)
        for layer in (sole.celsius, sole.cover, sole.whole)
    )
    flat = _without(Cutout(heat, cover, whole), np.broadcast_to(uniform(0, 0.05) > ALONG, SHAPE))
    return replace(flat, whole=np.where(ALONG < 0.2, flat.cover, whole))


def _with_gap(rng: np.random.Generator, sole: Cutout) -> Cutout:
    """The background shows beside the hallux."""
    hallux = np.argmax(sole.cover[MARGIN + LENGTH // 10] > 0.5)
    root = np.array([hallux + LENGTH * rng.uniform(0.1, 0.13), MARGIN + LENGTH * rng.uniform(0.14, 0.19)])
    tip = root + LENGTH * np.array([rng.normal(0.005, 0.01), -rng.uniform(0.06, 0.28)])
    kept = 1 - coverage(SHAPE, limb(root, rng.uniform(1.2, 4), tip, rng.uniform(0.2, 4)))
    return replace(sole, cover=sole.cover * kept, whole=sole.whole * kept)


def _blotched(rng: np.random.Generator, sole: Cutout) -> Cutout:
    """An inflamed or a starved place of no regular shape, or a dressing that goes round the foot."""
    uniform = rng.uniform
    place = pixels((uniform(-0.18, 0.18), rng.choice([uniform(0.05, 0.95), uniform(0.8, 0.98)])))
    if rng.random() < 0.2:
        band = oval(place, (LENGTH, uniform(0.04, 0.14) * LENGTH), rng.normal(0, 15))
        change = blur(coverage(SHAPE, band), 1) * (0.5 * smooth_noise(rng, SHAPE, 40, 0.2) - uniform(1.5, 5))
    else:
        blotch = blur(coverage(SHAPE, oval(place, rng.uniform(0.04, 0.17, 2) * LENGTH, uniform(0, 180))), 5)
        ragged = blotch * (1 + 0.4 * smooth_noise(rng, SHAPE, uniform(10, 30))) > 0.5
        change = blur(ragged, uniform(1, 3) ** 2) * uniform(1.5, 6) * rng.choice([1, -1])
    return replace(sole, celsius=np.asarray(sole.celsius + change, np.float32))


def diseased(rng: np.random.Generator, sole: Cutout) -> Cutout:
    """Now and then an amputation, spread toes, an inflamed place, or a cool callus or dressing."""
    if rng.random() < 0.18:
        sole = _blotched(rng, sole)
    if rng.random() < 0.12:
        rise = rng.uniform(1.5, 7) * rng.choice([1, 1, -1])
        place = (rng.uniform(-0.17, 0.17), rng.uniform(0.05, 0.95))
        sole = with_patch(sole, place, rng.uniform(0.02, 0.14), rise, rng.uniform(0.7, 2.5) ** 2)
    if rng.random() < 0.25:
        sole = _with_gap(rng, sole)
    surgery = rng.random()
    if surgery < 0.04:
        return without_forefoot(sole, rng.uniform(0.55, 0.82), rng.uniform(-0.1, 0.4), rng.uniform(1, 5))
    if surgery < 0.09:
        return without_toes(sole, -1, rng.uniform(0.33, 0.65), rng.uniform(0.76, 0.86), rng.uniform(0, 0.5))
    if surgery < 0.115:
        start = rng.uniform(0.36, 0.75)
        return without_toes(sole, start, start + rng.uniform(0.18, 0.7), rng.uniform(0.76, 0.84))
    if surgery < 0.13:  # the outer toes with their metatarsals
        return without_toes(sole, rng.uniform(0.6, 0.85), 2, rng.uniform(0.72, 0.84), rng.uniform(0.1, 0.9))
    return sole
