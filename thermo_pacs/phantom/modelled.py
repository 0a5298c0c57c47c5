"""Feet modelled in relief. Hollows keep their heat and slopes mirror the room, which is what makes toes show."""

from collections.abc import Iterator

import numpy as np

from thermo_pacs.analysis.filters import blur, depth
from thermo_pacs.model.arrays import Array, Image
from thermo_pacs.phantom.canvas import Place, coverage, rotation, rounded, smooth_noise
from thermo_pacs.phantom.soles import (
    BALL,
    BODY,
    BUNION,
    LENGTH,
    SHAPE,
    TOE_RADII,
    TOE_ROOTS,
    TOE_TIPS,
    WAIST,
    Cutout,
    pattern,
    pixels,
)

FOREFOOT = 90  # rows
GRID = np.indices((FOREFOOT, SHAPE[1]), dtype=np.float32)[::-1]
INNER_BALL, LITTLE_BALL, OUTER_WAIST = [5], [10, 11], [12]  # corners of the body
BEHIND = -14  # the height of what shows between toes


def modelled_sole(rng: np.random.Generator, from_above: bool = False) -> Cutout:
    uniform = rng.uniform
    outline, tips = _outline(rng), _tips(rng)
    body = coverage(SHAPE, pixels(rounded(outline)))
    # The flesh between the toes' roots, which reaches their pads where they lie close.
    webs = TOE_ROOTS + (tips - TOE_ROOTS) * np.clip(rng.normal(uniform(0.3, 1.1), 0.2, (5, 1)), 0, 1)
    flanks = np.array([outline[BUNION[0]] + (0.015, 0), webs[0] - (uniform(0.03, 0.055), 0)])
    cleft = (webs[0] + (0.025, 0) + webs[1]) / 2 - (0, max(0, uniform(-0.05, 0.12)))
    cover = np.maximum(body, coverage(SHAPE, pixels(np.vstack([flanks, webs[0], cleft, webs[1:], TOE_ROOTS[-1]]))))
    slope = np.minimum(blur(depth(body > 0.5), 1) / uniform(7, 18), 1)
    height = np.where(cover > 0.5, uniform(8, 14) * np.sqrt(1 - (1 - slope) ** 2), BEHIND)
    own = np.zeros(SHAPE, np.float32)
    for toe_cover, toe_height, toe_c in _toes(rng, tips, from_above):
        nearer = toe_cover * np.clip(toe_height - height[:FOREFOOT] + 0.5, 0, 1)
        for layer, value in ((height, toe_height), (own, toe_c)):
            layer[:FOREFOOT] += nearer * (value - layer[:FOREFOOT])
        cover[:FOREFOOT] = np.maximum(cover[:FOREFOOT], toe_cover)
    # Skin pressed against skin closes the narrowest gaps.
    cover = np.maximum(cover, np.clip((blur(cover, uniform(1.2, 3)) - uniform(0.6, 0.8)) * 12, 0, 1))
    bulges = [(height - blur(height, reach)) / reach for reach in (1.3, 3, 6)]
    hollow = sum(uniform(0.2, 1) * np.clip(-bulge, 0, 1) for bulge in bulges) * np.clip(3 * blur(cover, 2) - 1.5, 0, 1)
    relief = uniform(0.4, 2) * hollow - uniform(0, 0.6) * np.clip(bulges[1], 0, 1) + blur(own, uniform(0.6, 2))
    wrinkles = uniform(0, 0.15) * smooth_noise(rng, SHAPE, uniform(8, 25), uniform(0.15, 0.6))
    heat = pattern(rng, cover > 0.5, uniform(0.5, 1.3)) + blur(relief, uniform(0.6, 1.8)) + wrinkles
    return Cutout(np.asarray(heat, np.float32), cover, cover)


def _outline(rng: np.random.Generator) -> Array:
    uniform = rng.uniform
    outline: Array = BODY + rng.normal(0, 0.007, BODY.shape)
    outline[:, 0] *= 1 + rng.normal(0.03, 0.09) * np.clip(1.2 - 2 * outline[:, 1], 0, 1)  # the heel's width
    outline[WAIST, 0] += rng.normal(-0.024, 0.02)
    outline[INNER_BALL, 0] -= uniform(0, 0.03)
    outline[BUNION, 0] -= max(0, rng.normal(-0.003, 0.02))
    outline[BALL, 1] -= uniform(0.005, 0.065)
    outline[LITTLE_BALL] += (rng.normal(0, 0.012), -uniform(0, 0.03))
    outline[OUTER_WAIST, 0] += uniform(-0.01, 0.025)
    if rng.random() < 0.12:  # a collapsed midfoot, as in Charcot's joint
        outline[WAIST, 0] -= rng.uniform(0.01, (0.05, 0.09))
        outline[OUTER_WAIST, 0] += rng.normal(0.01, 0.025)
    return outline


def _tips(rng: np.random.Generator) -> Array:
    uniform = rng.uniform
    tips: Array = TOE_TIPS + rng.normal((-0.003, -0.004), (0.004, 0.008), TOE_TIPS.shape)
    tips[:, 0] += np.array([-1.0, 0, 0.35, 0.65, 1]) * rng.normal(0.004, 0.013)  # spread
    tips[:, 1] += np.array([0, 0.4, 0.7, 0.9, 1]) * rng.normal(0, 0.018)
    if rng.random() < 0.35:  # a gap beside the hallux
        tips[:, 0] += np.array([-1, 0.8, 0.6, 0.4, 0.3]) * uniform(0.008, 0.028)
    if rng.random() < 0.25:  # clawed
        tips[:, 1] -= np.array([0, 1, 0.9, 0.7, 0.4]) * uniform(0, 0.06)
    if rng.random() < 0.15:  # hallux valgus
        tips[:, 0] += np.array([1, 0.5, 0.3, 0.15, 0]) * uniform(0.02, 0.07)
    return tips


def _toes(rng: np.random.Generator, tips: Array, from_above: bool) -> Iterator[tuple[Image, Image, float]]:
    """The cover, the height and the own warmth of each toe's stem and pad."""
    uniform = rng.uniform
    radii = TOE_RADII * LENGTH * (rng.normal(1.15, 0.08) + rng.normal((-0.08, 0, 0, 0, 0), 0.06))
    stem, sunk, curl, spread_c = uniform(0.7, 0.95), uniform(2, 7), uniform(0, 35), uniform(0.3, 1) ** 3
    if from_above:
        stem, sunk, curl = uniform(0.85, 1), 0, uniform(0, 10)
    for index, (root, tip, radius) in enumerate(zip(pixels(TOE_ROOTS), pixels(tips), radii, strict=True)):
        toe_c, level = rng.normal(0, spread_c), 11 - 0.7 * radius + rng.normal(0, 2)
        lean = np.degrees(np.arctan2(tip[0] - root[0], 0.13 * LENGTH))
        half_length = np.linalg.norm(tip - root) / 2 + 0.7 * radius
        yield *_bulge((root + tip) / 2, (stem * radius, half_length), lean, level - sunk, 4), toe_c / 3
        pad, turn = (radius, radius * uniform(1.05, 1.5)), lean + rng.normal(curl * index / 4, 10)
        yield *_bulge(tip + np.array([0, 0.35 * radius]), pad, turn, level, uniform(2, 2.8)), toe_c


def _bulge(centre: Array, radii: Place, degrees: float, level: float, power: float) -> tuple[Image, Image]:
    """A `power` above 2 makes it squarer than an ellipsoid."""
    axes = (rotation(degrees) / np.array(radii)[:, None]).astype(np.float32)
    across, along = np.abs(np.tensordot(axes, GRID - centre.astype(np.float32)[:, None, None], 1))
    reach, radius = np.sqrt(across**2 + np.minimum(along, 2) ** power), float(radii[0])
    return np.clip((1 - reach) * radius + 0.5, 0, 1), float(level) + radius * np.sqrt(np.maximum(1 - reach**2, 0))
