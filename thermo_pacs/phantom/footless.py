"""Random scenes without feet."""

import numpy as np

from thermo_pacs.phantom import people, surroundings
from thermo_pacs.phantom.camera import frame_shape, sensed
from thermo_pacs.phantom.canvas import Canvas, oval
from thermo_pacs.phantom.scene import Scene


def footless_scene(rng: np.random.Generator) -> Scene:
    """Things, hands and people."""
    uniform = rng.uniform
    shape = frame_shape(rng)
    canvas = Canvas(rng, shape, uniform(16, 26), uniform(60, 240))
    scene = Scene(canvas.celsius, canvas.marks)
    subject = rng.random()
    surroundings.room(canvas, int(rng.integers(0, 40 if subject < 0.4 else 8)), uniform(1, 8))
    centre = np.array(shape[::-1]) / 2
    if subject > 0.74:
        size, degrees = uniform(0.35, 0.95) * min(shape), rng.normal(0, 15)
        skin_c = uniform(canvas.room_c + 3, 35)
        for side in rng.choice([-1, 1], rng.integers(1, 3), replace=False):
            wrist = centre + size * np.array([side * uniform(0.2, 0.5), 0.45])
            people.hand(canvas, wrist, size, side * degrees + rng.normal(0, 8), skin_c)
    elif subject > 0.6:
        canvas.celsius -= uniform(0, 25) * (rng.random() < 0.6)
        radius = uniform(0.08, 0.34) * min(shape)
        scene.faces.append(people.head(canvas, rng.normal(centre, 25), radius, uniform(32, 36), cut_out=True))
    elif subject > 0.5:
        scene.faces.append(surroundings.bystander(canvas, rng.normal(centre, 25), uniform(0.1, 0.36) * min(shape)))
    elif subject > 0.4:
        for _ in range(rng.integers(1, 5)):
            scene.faces.append(surroundings.bystander(canvas, surroundings.anywhere(canvas) * (1, 0.6), uniform(4, 18)))
    elif subject < 0.16:  # as long and as warm as feet, but not feet
        for side in (-1, 1):
            place = centre + np.array([side * uniform(0.25, 0.5) * canvas.unit, 0])
            outline = oval(place, np.array([uniform(0.12, 0.25), 0.5]) * canvas.unit, rng.normal(0, 15), uniform(1, 3))
            cover = people.skin if rng.random() < 0.7 else people.clothing
            cover(canvas, canvas.lumpy(outline, uniform(0.04, 0.16)), uniform(26, 36))
    if subject < 0.6 and rng.random() < 0.4:  # a sky, a wall or a floor that fades with distance
        rows = np.linspace(0, 1, shape[0], dtype=np.float32)[:: rng.choice([-1, 1]), None]
        canvas.celsius -= uniform(-10, 30) * np.clip(uniform(0.3, 1) - rows, 0, 1) ** uniform(0.5, 1.5)
    if rng.random() < 0.4:
        canvas.ripple()
    scene.celsius = sensed(rng, canvas.celsius)
    return scene
