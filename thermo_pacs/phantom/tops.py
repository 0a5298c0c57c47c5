"""Random scenes of the top of the feet. Read as soles, they would swap the sides."""

from dataclasses import dataclass

import numpy as np

from thermo_pacs.analysis.filters import blur
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Array, Image
from thermo_pacs.phantom import people, surroundings
from thermo_pacs.phantom.camera import frame_shape, sensed
from thermo_pacs.phantom.canvas import Canvas, coverage, haze, limb, oval, rounded, smooth_noise
from thermo_pacs.phantom.disease import diseased
from thermo_pacs.phantom.scene import Pose, Scene, placed
from thermo_pacs.phantom.soles import ALONG, SHAPE, Cutout
from thermo_pacs.phantom.variety import Pairs, any_pair, warmed


@dataclass(frozen=True)
class Shin:
    joint: Array
    knee: Array
    radius: float


def tops_scene(rng: np.random.Generator, pairs: Pairs) -> Scene:
    """Feet from above, toes down, with the instep running on into a shin or a trouser leg."""
    uniform = rng.uniform
    shape = frame_shape(rng)
    poses = _poses(rng, shape)
    length = poses[0].length
    canvas = Canvas(rng, shape, uniform(18, 26), length)
    scene = Scene(canvas.celsius, canvas.marks)
    surroundings.room(canvas, int(rng.integers(0, 7)))
    for _ in range(rng.poisson(0.5)):  # a towel, a chair or the rest of the patient
        outline = oval(surroundings.anywhere(canvas) * (1, 0.6), rng.uniform(0.3, 1.2, 2) * length, 0, uniform(1, 4))
        people.clothing(canvas, outline, canvas.room_c + uniform(-1, 8))
    foot_c, trousers = uniform(canvas.room_c + 1, 35), rng.random() < 0.55
    leg_c = min(foot_c + uniform(-3, 5), 35.5)
    hem, trousers_c = uniform(-0.3, 0.42), canvas.room_c + rng.triangular(-0.5, 2, 10)
    style, chill = int(rng.integers(2**31)), rng.random() < 0.5
    for pose, sole in zip(poses, any_pair(rng, pairs, True), strict=False):
        own = np.random.default_rng(style)
        sole = warmed(own, _instep(own, diseased(rng, sole)), foot_c + rng.normal(0, 0.7), canvas.room_c, chill)
        joint = pose.at(0, uniform(0.28, 0.42))
        knee = np.array([pose.heel[0] + rng.normal(0, 0.17 * length), min(joint[1] - length, -0.2 * length)])
        shin = Shin(joint, knee, uniform(0.1, 0.17) * length * pose.breadth)
        cover = _bare_leg(canvas, sole, pose, shin, leg_c)
        if trousers:
            cover = cover * (1 - _trouser_leg(canvas, pose, shin, hem + rng.normal(0, 0.04), trousers_c))
        scene.tops.append(cover > 0.5)
    scene.celsius = sensed(rng, canvas.celsius)
    return scene


def _poses(rng: np.random.Generator, shape: tuple[int, int]) -> list[Pose]:
    uniform = rng.uniform
    breadth, taper = rng.triangular(0.8, 1.05, 1.6), uniform(0, 0.35)
    splay = uniform(15, 40) if rng.random() < 0.2 else rng.normal(4, 7)
    gap = breadth * uniform(0.16, 0.42) * (rng.random() < 0.8)  # none for a lone foot
    half_width = gap + 0.22 * breadth + max(0, float(np.sin(np.radians(splay))))
    length = min(uniform(0.35, 1.15) * shape[0], uniform(0.4, 0.52) * shape[1] / half_width)
    toes_y = uniform(min(0.85 * length, 0.9 * shape[0]), 0.98 * shape[0])
    middle, roll = shape[1] * rng.normal(0.5, 0.04), rng.normal(0, 5)
    poses = []
    for side in list(Side)[:: rng.choice([-1, 1])][: 2 if gap else 1]:
        outward = -1 if side is Side.LEFT else 1
        heel = (middle + outward * gap * length, toes_y - length * uniform(0.93, 1.02))
        poses.append(Pose(side, heel, length, 180 + roll - outward * rng.normal(splay, 7), breadth, taper))
    return poses


def _instep(rng: np.random.Generator, sole: Cutout) -> Cutout:
    """The other face of a foot: no pads or arch, but veins, and nails that are cooler than the toes."""
    uniform = rng.uniform
    # Often some of the sole's pattern stays, or all of it, so that the shape must tell.
    toes = np.clip((ALONG - 0.72) / 0.1, np.clip(uniform(-1, 1.4), 0, 1), 1) * min(1, uniform(0.2, 1.3))
    mean_c = sole.celsius[sole.cover > 0.5].mean()
    veins = np.exp(-np.abs(smooth_noise(rng, SHAPE, uniform(14, 30), 3)) * uniform(2, 6)) * max(0, uniform(-0.4, 1.3))
    ridge = haze(sole.cover, uniform(8, 20)) * uniform(0, 2.5)  # over the artery
    heat: Image = mean_c + toes * (sole.celsius - mean_c) + (1 - toes) * (blur(veins, uniform(0.5, 3)) + ridge)
    heat += (0.6 - ALONG) * uniform(-1, 5)
    tips = (sole.cover > 0.5) & (np.roll(sole.cover, 12, axis=0) < 0.5) & (blur(sole.cover, 2) > 0.8) & (ALONG > 0.75)
    cover = sole.cover * (uniform(-0.1, 0.4) < ALONG)  # a heel can show beside the ankle
    return Cutout(heat - blur(tips, 1) * uniform(0, 1.5), cover, cover)


def _bare_leg(canvas: Canvas, foot: Cutout, pose: Pose, shin: Shin, leg_c: float) -> Image:
    """Returns the cover of the foot below the ankle."""
    rng, uniform, shape, length = canvas.rng, canvas.rng.uniform, canvas.shape, pose.length
    heat, cover, _ = placed(canvas, foot, pose, 0.008)
    leg = limb(shin.joint, shin.radius, shin.knee, shin.radius * uniform(1.1, 1.9))
    bones = oval(pose.at(0, uniform(0.15, 0.35)), (shin.radius * uniform(0.9, 1.4), 0.08 * length), rng.normal(0, 15))
    top = np.maximum.reduce([cover, coverage(shape, leg), coverage(shape, bones)])
    above_joint = (shin.joint[1] - np.arange(shape[0], dtype=np.float32)[:, None]) / length
    top = np.where(above_joint > -0.2, np.clip((haze(top, 0.05 * length) - 0.5) * 0.1 * length + 0.5, 0, 1), top)
    skin = leg_c + uniform(0.1, 0.7) * smooth_noise(rng, shape, length * uniform(0.08, 0.3), uniform(1, 3))
    skin += uniform(-1, 3) * (haze(top, 0.07 * length) - 0.8)
    heat = heat + np.clip(above_joint / uniform(0.15, 0.7) + 0.3, 0, 1) * (skin - heat)
    heat = heat - uniform(0, 0.5) * (1 - blur(top, uniform(2, 5))) * (heat - canvas.room_c)
    canvas.celsius += haze(top, uniform(0.02, 0.08) * length) * max(0, uniform(-2, 4))  # the floor warms
    canvas.celsius += blur(top, 0.6) * (heat - canvas.celsius)
    return np.asarray(cover * (above_joint < 0.1), np.float32)


def _trouser_leg(canvas: Canvas, pose: Pose, shin: Shin, hem: float, celsius: float) -> Image:
    """Returns its cover. A hem that arches over the ankle leaves the skin with an end as round as a heel."""
    rng, uniform = canvas.rng, canvas.rng.uniform
    cuff = pose.at(0, hem)
    places = np.array([cuff, shin.knee, shin.knee, cuff, cuff, cuff])
    widths = np.outer([1.4, 2, -2, -1.4, -0.5, 0.5], [shin.radius * uniform(0.85, 1.4), 0])
    corners = places + widths + rng.normal(0, 0.03 * pose.length, places.shape)
    corners[-2:, 1] -= uniform(-0.08, 0.18) * pose.length
    leg = rounded(np.repeat(corners, rng.integers(1, 4), axis=0))
    people.clothing(canvas, leg, celsius)
    return coverage(canvas.shape, leg)
