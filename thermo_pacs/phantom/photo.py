"""A crude visible photo of a simulated scene, for networks that take one. It is drawn from the scene's ground truth."""

import cv2
import numpy as np

from thermo_pacs.analysis.filters import blur, depth
from thermo_pacs.model.arrays import Array
from thermo_pacs.phantom.canvas import coverage, limb, oval, smooth_noise
from thermo_pacs.phantom.scene import Scene

PALE, DARK = np.array([0.95, 0.78, 0.68]), np.array([0.4, 0.26, 0.19])


def photo_of(rng: np.random.Generator, scene: Scene) -> Array:
    """RGB, a pixel or two out of line with the heat. Ankles and other things share the colour of the skin."""
    shape = scene.celsius.shape
    skin = PALE + rng.random() * (DARK - PALE)
    # Things that differ in heat mostly differ in colour.
    levels, colours = np.linspace(16, 36, 9), rng.uniform(0.1, 0.9, (9, 1)) + rng.normal(0, 0.15, (9, 3))
    heat = blur(scene.celsius, 1)
    picture = np.dstack([np.interp(heat, levels, channel) for channel in colours.T]).astype(np.float32)

    def paint(cover: Array, colour: Array) -> None:
        picture[:] += cover[..., None].astype(np.float32) * (colour.astype(np.float32) - picture)

    for _ in range(4):
        outline = oval(rng.random(2) * shape[::-1], rng.uniform(0.03, 0.2, 2) * shape[0], rng.uniform(0, 180))
        paint(coverage(shape, outline), skin * rng.uniform(0.8, 1.1) if rng.random() < 0.4 else rng.random(3))
    for pose in scene.poses.values():
        ankle = limb(pose.at(0, 0.2), 0.12 * pose.length, pose.at(-0.2, 0.35), 0.13 * pose.length)
        paint(coverage(shape, ankle), skin * rng.uniform(0.7, 0.95))
    paint(blur(scene.marks > 0, 0.7), skin)
    for sole in scene.soles.values():
        shading = 0.8 + 0.2 * np.minimum(depth(sole) / 6, 1)
        paint(blur(sole, 0.7), (0.6 * skin + 0.4 * PALE) * shading[..., None])
    picture *= (rng.uniform(0.6, 1.1) + 0.12 * smooth_noise(rng, shape, shape[0] / 3))[..., None]
    picture += 0.02 * rng.standard_normal(picture.shape, np.float32)
    parallax = np.column_stack([np.eye(2), rng.normal(0, 0.005 * shape[0], 2)])
    moved = cv2.warpAffine(picture, parallax, shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(np.clip(255 * moved, 0, 255), np.uint8)
