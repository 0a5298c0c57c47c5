"""The phantom's soles with their true masks, so that the analysis is tested apart from the segmenter."""

from dataclasses import replace

import numpy as np

from thermo_pacs.analysis.foot_frame import lay_out_all
from thermo_pacs.bundles.examine import measure
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.region import Region
from thermo_pacs.model.segmentation import Segmentation
from thermo_pacs.model.thermogram import Calibration, Thermogram
from thermo_pacs.phantom.canvas import Canvas, rotation
from thermo_pacs.phantom.scene import Pose, Scene, set_sole
from thermo_pacs.phantom.soles import drawn_sole


def pair(left=None, right=None, splay=0, gap=0.42, offset_c=0, room_c=20, soft=0.5, sides=tuple(Side)):
    """Twin soles before an even wall. `left` and `right` change that foot's cut-out."""
    rng = np.random.default_rng(1)
    canvas = Canvas(rng, (300, 480), room_c, 200)
    scene = Scene(canvas.celsius, canvas.marks)
    sole = drawn_sole(rng, variety=0.3)
    sole = replace(sole, celsius=sole.celsius + np.float32(offset_c))
    for side in sides:
        outward, change = (1, left) if side is Side.LEFT else (-1, right)
        pose = Pose(side, (239.5 + outward * gap * 200, 250), 200, outward * splay)
        set_sole(canvas, scene, change(sole) if change else sole, pose, soft)
    return scene


def laid_out(scene, know_missing=True):
    found = {}
    for side, mask in scene.soles.items():
        missing = scene.whole_feet[side] & ~mask
        toes = np.array([0, -1]) @ rotation(scene.poses[side].degrees)
        found[side] = (Region.of(mask), toes, Region.of(missing) if know_missing and missing.any() else None)
    return lay_out_all(found)


def measured(scene, calibration=Calibration.MEASURED, know_missing=True, **options):
    return measure(Thermogram(scene.celsius, calibration), Segmentation(laid_out(scene, know_missing)), **options)


def warmer(by_c):
    return lambda sole: replace(sole, celsius=sole.celsius + np.float32(by_c))
