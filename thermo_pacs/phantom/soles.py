"""Soles to set into scenes: cut-out ones and drawn ones."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import cv2
import numpy as np

from thermo_pacs.analysis.filters import blur, depth, extend
from thermo_pacs.model.arrays import Array, Image, Mask
from thermo_pacs.phantom.canvas import coverage, limb, oval, rounded, smooth_noise

LENGTH, MARGIN = 200, 12
SHAPE = (LENGTH + 2 * MARGIN, 128)
ALONG = ((MARGIN + LENGTH - np.arange(SHAPE[0], dtype=np.float32)) / LENGTH)[:, None]  # heel 0, toes 1
MEAN_SOLE = "mean_sole.npy"

# In foot lengths: x from the axis towards the lateral edge, y from the heel towards the toes.
BODY = np.array(
    [
        *[(0.0, -0.012), (-0.09, 0.02), (-0.13, 0.12), (-0.125, 0.28), (-0.115, 0.42), (-0.165, 0.6), (-0.2, 0.73)],
        *[(-0.16, 0.86), (-0.03, 0.89), (0.1, 0.85), (0.19, 0.76), (0.205, 0.62), (0.165, 0.42), (0.135, 0.24)],
        *[(0.125, 0.1), (0.085, 0.015)],
    ]
)
WAIST, BUNION, BALL = [3, 4], [6], [7, 8, 9]  # corners of the body
TOE_ROOTS = np.array([(-0.115, 0.8), (-0.015, 0.82), (0.05, 0.79), (0.105, 0.75), (0.155, 0.69)])
TOE_TIPS = np.array([(-0.108, 0.938), (-0.005, 0.95), (0.062, 0.912), (0.114, 0.862), (0.156, 0.797)])
TOE_RADII = np.array([0.061, 0.036, 0.034, 0.033, 0.032])


@dataclass(frozen=True, eq=False)
class Cutout:
    """A left sole, toes up, `LENGTH` long and centred in `SHAPE`. Its heat goes on beyond its outline."""

    celsius: Image
    cover: Image
    whole: Image  # the cover before any amputation

    @classmethod
    def from_matrix(cls, celsius: Image) -> "Cutout":
        """From a tightly cropped left sole whose background is NaN."""
        mask = np.pad(np.isfinite(celsius), 4)
        scale = LENGTH / celsius.shape[0]
        shift = (np.array(SHAPE[::-1]) - 1 - (np.array(mask.shape[::-1]) - 1) * scale) / 2
        placed = np.column_stack([np.eye(2) * scale, shift])
        # The outermost pixels blend with a background that is gone, so the next ones stand in for them.
        heat = extend(np.pad(celsius, 4), depth(mask) > 1)
        heat = cv2.warpAffine(heat, placed, SHAPE[::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        cover = np.asarray(cv2.warpAffine(blur(mask, 0.6), placed, SHAPE[::-1]), np.float32)
        return cls(np.asarray(heat, np.float32), cover, cover)


def pixels(place: Array | tuple[float, float]) -> Array:
    return np.asarray(np.asarray(place) * (LENGTH, -LENGTH) + (SHAPE[1] / 2, LENGTH + MARGIN))


@cache
def shipped_mean_sole() -> Array:
    """INAOE's mean pattern on the standard sole, then its main modes at one standard deviation."""
    with files(__package__).joinpath(MEAN_SOLE).open("rb") as stream:
        return np.asarray(np.load(stream), np.float32)


def drawn_sole(rng: np.random.Generator, variety: float = 1) -> Cutout:
    outline = BODY + rng.normal(0, 0.008 * variety, BODY.shape)
    outline[WAIST, 0] += rng.normal(0, 0.018 * variety)  # a fallen arch, or a high one
    outline[BUNION, 0] -= max(0, rng.normal(0, 0.02 * variety))
    outline[BALL, 1] -= abs(rng.normal(0, 0.035 * variety))
    body = coverage(SHAPE, pixels(rounded(outline)))
    cover, relief = _toes(rng, body, variety)
    heat = pattern(rng, cover > 0.5, variety) + relief + 0.06 * smooth_noise(rng, SHAPE, 7)
    return Cutout(np.asarray(heat, np.float32), cover, cover)


def _toes(rng: np.random.Generator, body: Image, variety: float) -> tuple[Image, Image]:
    """The cover with toes, and their relief in °C: skin that faces other skin keeps its heat."""
    fan = np.outer([-1.0, -0.1, 0.3, 0.6, 0.9], [1, 0]) * abs(rng.normal(0, 0.013 * variety))
    slope = np.outer([0, 0.4, 0.7, 0.9, 1], [0, 1]) * rng.normal(0, 0.02 * variety)
    tips = TOE_TIPS + fan + slope + rng.normal(0, (0.003 * variety, 0.008 * variety), TOE_TIPS.shape)
    tips[:3, 0] += np.array([1, 0.4, 0.15]) * max(0, rng.normal(0, 0.018 * variety))  # hallux valgus
    radii = TOE_RADII * LENGTH * (1 + rng.normal(0.07, 0.08) * variety + rng.normal(0, 0.05 * variety, 5))
    roots, stem, softness = pixels(TOE_ROOTS), rng.uniform(0.68, 0.95), rng.uniform(0.7, 1.4)
    cover = np.maximum(body, coverage(SHAPE, np.vstack([roots[1:], pixels(tips)[:0:-1]])))
    seams, own = np.zeros(SHAPE, np.float32), np.zeros(SHAPE, np.float32)
    for root, tip, radius in zip(roots, pixels(tips), radii, strict=True):
        toe = coverage(SHAPE, limb(root, stem * radius, tip, 0.85 * radius))
        radii_of_pad = (radius, rng.uniform(1.1, 1.4) * radius)
        pad = blur(coverage(SHAPE, oval(tip + np.array([0, 0.25 * radius]), radii_of_pad, rng.normal(0, 12))), 0.7)
        cover = np.maximum(cover, np.maximum(toe, pad))
        ring = blur(np.maximum(pad, toe * (1 - body)), softness)
        seams = np.maximum(seams * (1 - ring), 4 * ring * (1 - ring))
        own += ring * (rng.normal(0, 0.35 * variety) - own)
    ball = blur(body, softness)
    sulcus = (1 - ball) * blur(body, 4) * rng.uniform(0, 3) * (np.arange(SHAPE[0]) < MARGIN + 0.3 * LENGTH)[:, None]
    enclosed = np.clip(2 * blur(cover, 2.5) - 1.3, -0.3, 1)
    return cover, np.asarray((seams + sulcus) * enclosed * rng.uniform(0.3, 1.8) + own, np.float32)


def pattern(rng: np.random.Generator, inside: Mask, variety: float) -> Array:
    """INAOE's mean and modes, stretched row by row to an outline."""
    mean, *modes = shipped_mean_sole()
    pattern = (mean + np.tensordot(rng.normal(0, variety, len(modes)), modes, 1)).astype(np.float32)
    rows, columns = np.indices(SHAPE, dtype=np.float32)
    first, last = inside.argmax(axis=1), SHAPE[1] - inside[:, ::-1].argmax(axis=1)
    across = (columns - blur(first[:, None], 6)) / blur((last - first)[:, None], 6) * pattern.shape[1] - 0.5
    down = (rows - MARGIN) / LENGTH * pattern.shape[0] - 0.5
    return np.asarray(cv2.remap(pattern, across, down, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE))
