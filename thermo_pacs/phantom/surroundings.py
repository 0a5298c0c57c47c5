"""Rooms, couches, and the things that a thermal camera is pointed at besides feet."""

import cv2
import numpy as np

from thermo_pacs.model.arrays import Array
from thermo_pacs.phantom import people
from thermo_pacs.phantom.canvas import Canvas, limb, oval, rotation, smooth_noise
from thermo_pacs.phantom.scene import Pose


def anywhere(canvas: Canvas) -> Array:
    return np.asarray(canvas.rng.random(2) * canvas.shape[::-1])


def room(canvas: Canvas, things: int, spread_c: float = 2) -> None:
    rng, uniform, size = canvas.rng, canvas.rng.uniform, max(canvas.shape)
    canvas.celsius += uniform(0, 0.6) * smooth_noise(rng, canvas.shape, size * uniform(0.2, 1))
    for _ in range(things):
        centre, reach = anywhere(canvas), size * np.exp(uniform(-3.5, -1))
        match rng.integers(4):
            case 0:
                outline = oval(centre, (reach, reach * np.exp(rng.normal(0, 0.9))), rng.normal(0, 8), 12)
            case 1:
                outline = canvas.lumpy(oval(centre, (reach, reach * uniform(0.25, 1)), uniform(0, 180)), 0.2)
            case 2:
                outline = limb(centre, reach * uniform(0.03, 0.4), centre + rng.normal(0, reach, 2), reach * 0.15)
            case _:
                outline = cv2.convexHull((centre + rng.normal(0, reach, (5, 2))).astype(np.float32))[:, 0]
        celsius = canvas.room_c + rng.normal(0.3, spread_c / 2) + (rng.random() < 0.15) * uniform(2, 13)
        folds = uniform(0, spread_c / 2) * (rng.random() < 0.3)
        canvas.paint(outline, celsius, mottle=uniform(0, spread_c / 4), folds=folds, soft=uniform(0.4, 2.5))
        if rng.random() < 0.1:  # windows, shelves, a radiator's ribs
            step = np.array([uniform(1.1, 2) * np.ptp(outline[:, 0]), 0]) @ rotation(rng.choice([0, 90]))
            for repeat in range(1, rng.integers(2, 6)):
                canvas.paint(outline + repeat * step, celsius)


def bystander(canvas: Canvas, place: Array, radius: float) -> Array:
    skin_c = canvas.rng.uniform(32.5, 35.5)
    down = np.array([0, radius])
    for side in (-1, 1):
        hip = place + 8 * down + (side * radius, 0)
        people.clothing(canvas, limb(hip, 1.1 * radius, hip + 9 * down, 0.7 * radius), skin_c - 6)
    people.upper_body(canvas, place + 8.5 * down, place + 1.4 * down, 2.2 * radius, skin_c)
    return people.head(canvas, place, radius, skin_c)


def couch(canvas: Canvas, poses: list[Pose]) -> None:
    rng, uniform, unit = canvas.rng, canvas.rng.uniform, canvas.unit
    heels = np.mean([pose.heel for pose in poses], axis=0)
    height = uniform(0.3, 1.2) * unit
    centre = heels + np.array([0, height - uniform(0, 0.4) * unit])
    outline = oval(centre, (uniform(0.7, 3) * unit, height), rng.normal(0, 2), uniform(2, 8))
    folds = uniform(0, 0.8) * (rng.random() < 0.5)
    canvas.paint(outline, canvas.room_c + uniform(-1, 3), mottle=uniform(0, 0.5), folds=folds, soft=uniform(0.6, 3))


def cushion(canvas: Canvas, pose: Pose, sole_c: float) -> None:
    """Creased cloth that the leg has warmed. Its edge behind the heel can pass for a trouser leg's hem."""
    rng, uniform = canvas.rng, canvas.rng.uniform
    radii = rng.uniform((0.35, 0.06), (1, 0.3)) * pose.length
    outline = oval(pose.at(rng.normal(0, 0.1), uniform(-0.1, 0.12)), radii, rng.normal(0, 5), uniform(1, 5))
    people.clothing(canvas, outline, canvas.room_c + uniform(0.1, 0.7) * (sole_c - canvas.room_c))


def warm_print(canvas: Canvas, pose: Pose, sole_c: float) -> None:
    """Where the heel has warmed the couch, is mirrored in it, or has left it damp and cool."""
    uniform = canvas.rng.uniform
    radii = np.array([uniform(0.1, 0.35), uniform(0.04, 0.14)]) * pose.length
    outline = oval(pose.at(uniform(-0.1, 0.1), uniform(-0.08, 0.12)), radii)
    celsius = max(sole_c, canvas.room_c + uniform(1, 6)) if uniform() < 0.88 else canvas.room_c - uniform(1, 4)
    canvas.paint(outline, celsius, soft=min(6, uniform(0.01, 0.04) * pose.length), opacity=uniform(0.15, 0.75))
