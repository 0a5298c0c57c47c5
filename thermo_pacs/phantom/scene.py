"""A simulated frame with its ground truth, and how a sole is set into one."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from thermo_pacs.analysis.filters import blur
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Array, Image, Mask
from thermo_pacs.phantom.canvas import Canvas, rotation, smooth_noise
from thermo_pacs.phantom.soles import LENGTH, MARGIN, SHAPE, Cutout


@dataclass(frozen=True)
class Pose:
    side: Side
    heel: tuple[float, float]
    length: float
    degrees: float = 0  # clockwise from toes up
    breadth: float = 1
    taper: float = 0  # perspective: how much wider the toes are than the heel
    bend: float = 0
    foreshortening: float = 0

    @property
    def outward(self) -> int:
        return 1 if self.side is Side.LEFT else -1

    def at(self, lateral: float, along: float) -> Array:
        """The place in the frame of a point given in foot lengths."""
        return np.asarray(np.array([lateral * self.outward, -along]) * self.length @ rotation(self.degrees) + self.heel)


@dataclass(eq=False)
class Scene:
    celsius: Image
    marks: Array  # as on a `Canvas`
    soles: dict[Side, Mask] = field(default_factory=dict)
    whole_feet: dict[Side, Mask] = field(default_factory=dict)  # with what was amputated
    poses: dict[Side, Pose] = field(default_factory=dict)
    forehead: Mask | None = None  # the patient's
    faces: list[Array] = field(default_factory=list)  # the outline of anyone's
    tops: list[Mask] = field(default_factory=list)  # feet seen from above


def placed(canvas: Canvas, sole: Cutout, pose: Pose, ripple: float = 0) -> tuple[Image, Image, Image]:
    """The sole's heat, cover and whole cover as the camera sees them. `ripple` deforms it, in foot lengths."""
    rows, columns = np.indices(canvas.shape, dtype=np.float32)
    (cos, sin), _ = rotation(pose.degrees).astype(np.float32) / np.float32(pose.length)
    right, down = columns - np.float32(pose.heel[0]), rows - np.float32(pose.heel[1])
    lateral, along = (right * cos + down * sin) * pose.outward, right * sin - down * cos
    if ripple:
        lateral += ripple * smooth_noise(canvas.rng, canvas.shape, 0.36 * pose.length)
        along += ripple * smooth_noise(canvas.rng, canvas.shape, 0.36 * pose.length)
    share = np.clip(along, 0, 1)
    arch = 4 * share * (1 - share)
    lateral = (lateral - pose.bend * arch) / (pose.breadth * (1 + pose.taper * (share - 0.5)))
    x = (lateral * LENGTH + SHAPE[1] / 2).astype(np.float32)
    y = (MARGIN + LENGTH * (1 - along - pose.foreshortening * arch)).astype(np.float32)
    layers = np.dstack([sole.celsius, sole.cover, sole.whole])
    heat, cover, whole = cv2.split(cv2.remap(layers, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))
    return np.asarray(heat, np.float32), np.asarray(cover, np.float32), np.asarray(whole, np.float32)


def set_sole(canvas: Canvas, scene: Scene, sole: Cutout, pose: Pose, soft: float = 0.5, ripple: float = 0) -> None:
    """With `soft` 0 the edge is as hard as that of a pasted cut-out."""
    heat, cover, whole = placed(canvas, sole, pose, ripple)
    mask = cover > 0.5
    edge = blur(np.clip((cover - 0.5) * 2.5 + 0.5, 0, 1), soft) if soft else mask
    canvas.celsius += edge * (heat - canvas.celsius)
    canvas.marks[mask] = 0
    for side in scene.soles:
        scene.soles[side] &= ~mask
        scene.whole_feet[side] &= ~mask
    scene.soles[pose.side], scene.whole_feet[pose.side], scene.poses[pose.side] = mask, whole > 0.5, pose
