"""The tidy clinic frame of the demo, the tests and the manual."""

from collections.abc import Collection
from dataclasses import replace

import cv2
import numpy as np

from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Mask
from thermo_pacs.phantom import people
from thermo_pacs.phantom.canvas import FOREHEAD, Canvas, limb, oval
from thermo_pacs.phantom.disease import with_patch
from thermo_pacs.phantom.scene import Pose, Scene, set_sole
from thermo_pacs.phantom.soles import drawn_sole

DRAWN_AT = (480, 640)
FIRST_METATARSAL_HEAD = (-0.105, 0.715)


def phantom(
    seed: int = 0,
    shape: tuple[int, int] = DRAWN_AT,
    sides: Collection[Side] = tuple(Side),
    hot_spot: Side | None = None,
    forehead: bool = False,
) -> Scene:
    """Soles at the end of a couch. `hot_spot` warms that foot's first metatarsal head by 3.5 °C."""
    rng = np.random.default_rng(seed)
    canvas = Canvas(rng, DRAWN_AT, 21.5, 300)
    scene = Scene(canvas.celsius, canvas.marks)
    canvas.paint(oval((320, 560), (420, 180), squareness=6), 22.6, mottle=0.15, soft=2)
    if forehead:
        canvas.paint(oval((320, 250), (105, 110), squareness=2), 27, mottle=0.4, folds=0.5, soft=1.5)
        people.head(canvas, np.array([320, 95]), 40, 34.6)
    sole = drawn_sole(rng, variety=0.4)
    sole = replace(sole, celsius=sole.celsius + np.float32(rng.uniform(-0.5, 0.5)))
    for side in sides:
        outward = 1 if side is Side.LEFT else -1
        pose = Pose(side, (320 + outward * 115, rng.uniform(436, 446)), 300, outward * rng.uniform(3, 10))
        leg = limb((320 + outward * 42, 335), 44, pose.at(-0.02, 0.26), 58)
        canvas.paint(leg, 24.8, mottle=0.3, folds=0.4, rim=-0.7, soft=1.5)
        own = with_patch(sole, FIRST_METATARSAL_HEAD, 0.055, 3.5) if side == hot_spot else sole
        set_sole(canvas, scene, replace(own, celsius=own.celsius + np.float32(rng.normal(0, 0.1))), pose, soft=0.6)

    def resized(mask: Mask) -> Mask:
        return cv2.resize(mask.astype(np.float32), shape[::-1], interpolation=cv2.INTER_AREA) > 0.5

    celsius = cv2.resize(canvas.celsius, shape[::-1], interpolation=cv2.INTER_AREA) + rng.normal(0, 0.04, shape)
    return Scene(
        celsius.astype(np.float32),
        cv2.resize(canvas.marks, shape[::-1], interpolation=cv2.INTER_NEAREST),
        {side: resized(mask) for side, mask in scene.soles.items()},
        forehead=resized(canvas.marks == FOREHEAD) if forehead else None,
    )
