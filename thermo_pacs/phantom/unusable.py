"""Random scenes that must be refused."""

import numpy as np

from thermo_pacs.analysis.filters import blur
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Image
from thermo_pacs.phantom import people, surroundings
from thermo_pacs.phantom.camera import frame_shape, sensed
from thermo_pacs.phantom.canvas import Canvas, coverage, haze, limb, oval, rounded, smooth_noise
from thermo_pacs.phantom.scene import Pose, Scene, placed
from thermo_pacs.phantom.soles import ALONG, SHAPE, Cutout, diseased
from thermo_pacs.phantom.variety import Pairs, any_pair, warmed


def tops_scene(rng: np.random.Generator, pairs: Pairs) -> Scene:
    """Feet from above: toes down, and no heel, because the instep runs on into the shin."""
    uniform = rng.uniform
    shape = frame_shape(rng)
    length = min(uniform(0.35, 1.15) * shape[0], 0.85 * shape[1])
    canvas = Canvas(rng, shape, uniform(18, 26), length)
    scene = Scene(canvas.celsius, canvas.marks)
    surroundings.room(canvas, int(rng.integers(0, 7)))
    if rng.random() < 0.3:  # a towel, a chair or the rest of the patient
        outline = oval(surroundings.anywhere(canvas) * (1, 0.6), rng.uniform(0.3, 1.2, 2) * length, 0, uniform(1, 4))
        people.clothing(canvas, outline, canvas.room_c + uniform(-1, 8))
    toes_y = uniform(min(0.8 * length, 0.9 * shape[0]), 0.98 * shape[0])
    middle, gap = shape[1] * rng.normal(0.5, 0.04), uniform(0.22, 0.45) * length
    foot_c, trousers = uniform(canvas.room_c + 2, 35), rng.random() < 0.5
    breadth, hem, trousers_c = uniform(0.85, 1.5), uniform(-0.3, 0.45), uniform(canvas.room_c, 31)
    style, chill = int(rng.integers(2**31)), rng.random() < 0.5
    for side, sole in list(zip(rng.permutation(list(Side)), any_pair(rng, pairs, True), strict=True))[
        : rng.choice([1, 2, 2, 2])
    ]:
        outward = -1 if side == Side.LEFT else 1
        heel = (middle + outward * gap, toes_y - length * uniform(0.95, 1.02))
        pose = Pose(Side(side), heel, length, 180 - outward * rng.normal(4, 11), breadth, uniform(0, 0.35))
        sole = warmed(np.random.default_rng(style), _instep(rng, diseased(rng, sole)), foot_c, canvas.room_c, chill)
        heat, cover, _ = placed(canvas, sole, pose, 0.008)
        joint = pose.at(0, uniform(0.3, 0.42))
        knee = np.array([heel[0] + rng.normal(0, 0.12 * length), min(joint[1] - length, -0.2 * length)])
        radius = uniform(0.11, 0.17) * length * breadth
        shin = coverage(shape, limb(joint, radius, knee, radius * uniform(1.1, 1.9)))
        bones = oval(pose.at(0, uniform(0.15, 0.35)), (radius * uniform(0.9, 1.4), 0.08 * length), rng.normal(0, 15))
        top = np.maximum.reduce([cover, shin, coverage(shape, bones)])
        ankle = np.arange(shape[0])[:, None] < pose.at(0, 0.55)[1]
        top = np.where(ankle, np.clip((blur(top, 0.05 * length) - 0.5) * 0.1 * length + 0.5, 0, 1), top)
        up_the_leg = np.clip((joint[1] - np.arange(shape[0])[:, None]) / (0.3 * length) + 0.3, 0, 1)
        heat = heat + up_the_leg * (foot_c + uniform(-0.5, 3) + 0.4 * smooth_noise(rng, shape, length / 5) - heat)
        heat = heat - uniform(0, 0.5) * (1 - blur(top, uniform(2, 5))) * (heat - canvas.room_c)
        canvas.celsius += haze(top, uniform(0.02, 0.08) * length) * max(0, uniform(-2, 4))  # the floor warms
        canvas.celsius += blur(top, 0.6) * (heat - canvas.celsius)
        if trousers:
            cuff = pose.at(0, hem)
            corners = np.array([cuff, knee, knee, cuff]) + np.outer([1.4, 2, -2, -1.4], [radius, 0])
            leg = corners + rng.normal(0, 0.03 * length, (4, 2))
            people.clothing(canvas, rounded(np.repeat(leg, rng.integers(1, 4), axis=0)), trousers_c)
            cover = cover * (1 - coverage(shape, leg))
        scene.tops.append(cover > 0.5)
    scene.celsius = sensed(rng, canvas.celsius)
    return scene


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
        size, degrees, skin_c = uniform(0.35, 0.85) * min(shape), rng.normal(0, 15), uniform(27, 35)
        for side in rng.choice([-1, 1], rng.integers(1, 3), replace=False):
            people.hand(canvas, centre + size * np.array([side * uniform(0.2, 0.5), 0.45]), size, degrees, skin_c)
    elif subject > 0.6:
        canvas.celsius -= uniform(0, 25) * (rng.random() < 0.6)
        radius = uniform(0.08, 0.34) * min(shape)
        scene.faces.append(people.head(canvas, rng.normal(centre, 25), radius, uniform(32, 36), cut_out=True))
    elif subject > 0.5:
        scene.faces.append(surroundings.bystander(canvas, rng.normal(centre, 25), uniform(0.1, 0.36) * min(shape)))
    elif subject > 0.4:
        for _ in range(rng.integers(1, 5)):
            scene.faces.append(surroundings.bystander(canvas, surroundings.anywhere(canvas) * (1, 0.6), uniform(4, 18)))
    elif subject < 0.12:  # as long and as warm as feet, but not feet
        for side in (-1, 1):
            radii = np.array([uniform(0.12, 0.25), 0.5]) * canvas.unit
            outline = oval(
                centre + np.array([side * uniform(0.25, 0.5) * canvas.unit, 0]), radii, rng.normal(0, 15), uniform(1, 3)
            )
            people.skin(canvas, canvas.lumpy(outline), uniform(26, 36))
    if rng.random() < 0.4:
        canvas.ripple()
    scene.celsius = sensed(rng, canvas.celsius)
    return scene


def _instep(rng: np.random.Generator, sole: Cutout) -> Cutout:
    """The other face of a foot: no pads or arch, but veins, and nails that are cooler than the toes."""
    uniform = rng.uniform
    # A little of the sole's pattern stays, so that the shape must tell.
    toes = np.clip((ALONG - 0.72) / 0.1, max(0, uniform(-1, 1)), 1) * uniform(0.2, 1)
    mean_c = sole.celsius[sole.cover > 0.5].mean()
    veins = np.exp(-np.abs(smooth_noise(rng, SHAPE, uniform(14, 30), 3)) * uniform(2, 6)) * uniform(0, 1.3)
    heat: Image = mean_c + toes * (sole.celsius - mean_c) + (1 - toes) * veins + (0.6 - ALONG) * uniform(0, 5)
    tips = (sole.cover > 0.5) & (np.roll(sole.cover, 12, axis=0) < 0.5) & (blur(sole.cover, 2) > 0.8) & (ALONG > 0.75)
    cover = sole.cover * (ALONG > 0.28)
    return Cutout(heat - blur(tips, 1) * uniform(0, 1.5), cover, cover)
