"""Random scenes of every kind that a clinic sends, for training and evaluation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thermo_pacs.analysis.filters import blur
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Array, Image
from thermo_pacs.phantom import people, surroundings
from thermo_pacs.phantom.camera import sensed
from thermo_pacs.phantom.canvas import FOREHEAD, Canvas, coverage, limb, oval, smooth_noise
from thermo_pacs.phantom.scene import Pose, Scene, placed, set_sole
from thermo_pacs.phantom.soles import LENGTH, MARGIN, SHAPE, Cutout, diseased, drawn_sole

Pairs = Sequence[tuple[Cutout, Cutout]]
ALONG = ((MARGIN + LENGTH - np.arange(SHAPE[0], dtype=np.float32)) / LENGTH)[:, None]


def soles_scene(rng: np.random.Generator, pairs: Pairs, lone: bool = False) -> Scene:
    """Soles with toes up, wholly inside the frame."""
    uniform = rng.uniform
    shape = _shape(rng)
    poses = _poses(rng, shape, lone)
    canvas = Canvas(rng, shape, uniform(18, 26), poses[0].length)
    scene = Scene(canvas.celsius, canvas.marks)
    pasted = rng.random() < 0.08
    setting = rng.random()
    if pasted and setting > 0.8:  # a background that was blanked out
        canvas.celsius -= 10
    if not pasted or setting < 0.5:
        surroundings.room(canvas, int(rng.integers(0, 8)) if setting > 0.15 else 0)
    if not pasted and setting > 0.15:
        _patient(canvas, scene, poses)
    elif rng.random() < 0.4:
        _face_alone(canvas, scene, poses)
    sole_c = max(canvas.room_c + uniform(-1, 2), 19) if rng.random() < 0.15 else uniform(canvas.room_c + 2, 35)
    if pasted:
        sole_c = uniform(canvas.room_c + 1.5, 35)
    elif setting > 0.15:
        for pose in poses:
            for _ in range(rng.poisson(0.5)):
                people.behind_sole(canvas, pose, sole_c)
        if rng.random() < 0.3:  # the lens is focused on the soles
            canvas.celsius[:] = blur(canvas.celsius, uniform(0.6, 2))
    chill = rng.random() < 0.4 and not pasted
    style = int(rng.integers(2**31))
    for pose, sole in zip(poses, _pair(rng, pairs), strict=False):
        own_c = sole_c + rng.normal(0, 2.5 if rng.random() < 0.15 else 0.5)
        # Both feet share a style, as a person's do.
        sole = _warmed(np.random.default_rng(style), diseased(rng, sole), own_c, canvas.room_c, chill)
        if not pasted:  # INAOE's outlines are as jagged as its pixels
            smooth = uniform(0.5, 1.3)
            sole = replace(sole, cover=blur(sole.cover, smooth), whole=blur(sole.whole, smooth))
        if not pasted and (setting > 0.15 or rng.random() < 0.5):
            if rng.random() < 0.5:
                surroundings.warm_print(canvas, pose, own_c)
            people.ankle(canvas, pose, own_c)
            if rng.random() < 0.25:
                _flank(canvas, sole, pose)
        set_sole(canvas, scene, sole, pose, 0 if pasted else uniform(0.3, 0.8), uniform(0, 0.014))
    if scene.forehead is not None:
        scene.forehead &= canvas.marks == FOREHEAD
    noise = rng.normal(0, max(0, uniform(-0.05, 0.1)), shape).astype(np.float32)
    scene.celsius = canvas.celsius + noise if pasted else sensed(rng, canvas.celsius)
    return scene


def tops_scene(rng: np.random.Generator, pairs: Pairs) -> Scene:
    """Feet from above: toes down, and no heel, because the instep runs on into the shin."""
    uniform = rng.uniform
    shape = _shape(rng)
    length = min(uniform(0.45, 1.1) * shape[0], 0.85 * shape[1])
    canvas = Canvas(rng, shape, uniform(18, 26), length)
    scene = Scene(canvas.celsius, canvas.marks)
    surroundings.room(canvas, int(rng.integers(0, 7)))
    toes_y = uniform(min(0.8 * length, 0.9 * shape[0]), 0.98 * shape[0])
    middle, gap = shape[1] * rng.normal(0.5, 0.04), uniform(0.22, 0.45) * length
    foot_c, trousers = uniform(canvas.room_c + 2, 35), rng.random() < 0.5
    breadth, hem, trousers_c = uniform(0.85, 1.3), uniform(-0.3, 0.4), uniform(canvas.room_c, 31)
    style, chill = int(rng.integers(2**31)), rng.random() < 0.5
    for side, sole in list(zip(rng.permutation(list(Side)), _pair(rng, pairs), strict=True))[
        : rng.choice([1, 2, 2, 2])
    ]:
        outward = -1 if side == Side.LEFT else 1
        heel = (middle + outward * gap, toes_y - length * uniform(0.95, 1.02))
        pose = Pose(Side(side), heel, length, 180 - outward * rng.normal(4, 11), breadth, uniform(0, 0.35))
        sole = _warmed(np.random.default_rng(style), _instep(rng, diseased(rng, sole)), foot_c, canvas.room_c, chill)
        heat, cover, _ = placed(canvas, sole, pose, 0.008)
        joint = pose.at(0, uniform(0.3, 0.42))
        knee = np.array([heel[0] + rng.normal(0, 0.12 * length), min(joint[1] - length, -0.2 * length)])
        radius = uniform(0.11, 0.17) * length * breadth
        shin = coverage(shape, limb(joint, radius, knee, radius * uniform(1.1, 1.9)))
        top = np.maximum(cover, shin)
        ankle = np.arange(shape[0])[:, None] < pose.at(0, 0.55)[1]
        top = np.where(ankle, np.clip((blur(top, 0.05 * length) - 0.5) * 0.1 * length + 0.5, 0, 1), top)
        up_the_leg = np.clip((joint[1] - np.arange(shape[0])[:, None]) / (0.3 * length) + 0.3, 0, 1)
        heat = heat + up_the_leg * (foot_c + uniform(-0.5, 3) + 0.4 * smooth_noise(rng, shape, length / 5) - heat)
        heat = heat - uniform(0, 0.5) * (1 - blur(top, uniform(2, 5))) * (heat - canvas.room_c)
        canvas.celsius += blur(top, 0.6) * (heat - canvas.celsius)
        if trousers:
            cuff = pose.at(0, hem)
            corners = np.array([cuff, knee, knee, cuff]) + np.outer([1.4, 2, -2, -1.4], [radius, 0])
            leg = corners + rng.normal(0, 0.03 * length, (4, 2))
            canvas.paint(leg, trousers_c, mottle=uniform(0, 1), folds=uniform(0, 1.5), rim=uniform(-2, 0))
            cover = cover * (1 - coverage(shape, leg))
        scene.tops.append(cover > 0.5)
    scene.celsius = sensed(rng, canvas.celsius)
    return scene


def footless_scene(rng: np.random.Generator) -> Scene:
    """Things, hands and people."""
    uniform = rng.uniform
    shape = _shape(rng)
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
    scene.celsius = sensed(rng, canvas.celsius)
    return scene


def _shape(rng: np.random.Generator) -> tuple[int, int]:
    return (240, 320) if rng.random() < 0.75 else (320, 240)


def _pair(rng: np.random.Generator, pairs: Pairs) -> tuple[Cutout, Cutout]:
    if not pairs or rng.random() < 0.5:
        sole = drawn_sole(rng)
        return sole, sole
    first, second = pairs[int(rng.integers(len(pairs)))]
    return (first, second) if rng.random() < 0.5 else (second, first)


def _poses(rng: np.random.Generator, shape: tuple[int, int], lone: bool) -> list[Pose]:
    uniform = rng.uniform
    splay = uniform(15, 45) if rng.random() < 0.2 else rng.normal(5, 7)
    gap = uniform(0.14, 0.22) if rng.random() < 0.15 else uniform(0.22, 0.62)
    roll, breadth, taper = rng.normal(0, 5), rng.triangular(0.8, 1.03, 1.38), uniform(-0.15, 0.35)
    poses = []
    for side in Side:
        outward = 1 if side is Side.LEFT else -1
        degrees = float(np.clip(splay + rng.normal(0, 7), -np.degrees(gap - 0.16), 50))
        heel = (outward * gap, rng.normal(0, 0.03))
        bend, foreshortening = rng.normal(0, 0.015), rng.normal(0, 0.02)
        size, own_breadth = uniform(0.95, 1.05), breadth * uniform(0.93, 1.07)
        poses.append(Pose(side, heel, size, outward * degrees + roll, own_breadth, taper, bend, foreshortening))
    poses = poses[:: rng.choice([-1, 1])][: 1 if lone else 2]
    reach = [(-0.12, -0.01), (0.12, -0.01), (-0.24, 0.7), (0.26, 0.7), (-0.18, 1.01), (0.15, 0.97)]
    corners = np.array([pose.at(*place) for pose in poses for place in reach])
    low, extent = corners.min(axis=0), np.ptp(corners, axis=0)
    scale = float(np.min(np.array(shape[::-1]) / extent)) * rng.triangular(0.36, 0.9, 1)
    shift = (np.array(shape[::-1]) - extent * scale) * (rng.beta(3, 3), rng.beta(2.5, 1.5)) - low * scale
    return [
        replace(pose, heel=tuple(np.array(pose.heel) * scale + shift), length=pose.length * scale) for pose in poses
    ]


def _patient(canvas: Canvas, scene: Scene, poses: list[Pose]) -> None:
    rng, uniform, unit = canvas.rng, canvas.rng.uniform, canvas.unit
    heels = np.mean([pose.heel for pose in poses], axis=0)
    if len(poses) == 1:
        heels[0] -= poses[0].outward * uniform(0, 0.4) * unit
    skin_c = uniform(32.5, 36)
    if rng.random() < 0.2:
        place = heels + np.array([rng.choice([-1, 1]) * uniform(0.8, 1.6), -uniform(0.7, 1.6)]) * unit
        scene.faces.append(surroundings.bystander(canvas, place, uniform(0.05, 0.13) * unit))
    if rng.random() < 0.85:
        surroundings.couch(canvas, poses)
    hips = heels + np.array([rng.normal(0, 0.06), -uniform(0.2, 0.55)]) * unit
    sitting = rng.random() < 0.7
    neck = hips + np.array([rng.normal(0, 0.08), -(uniform(0.35, 1.1) if sitting else uniform(0.05, 0.3))]) * unit
    if rng.random() < 0.85:
        people.upper_body(canvas, hips, neck, uniform(0.25, 0.65) * unit, skin_c)
    radius = unit * np.exp(uniform(np.log(0.07), np.log(0.24)))
    if not sitting and rng.random() < 0.45:
        scene.faces.append(people.chin(canvas, neck - (0, 0.6 * radius), radius, skin_c))
    elif rng.random() < (0.7 if sitting else 0.4):
        face = people.head(canvas, neck - (0, 1.2 * radius), radius, skin_c, cut_out=rng.random() < 0.2)
        scene.faces.append(face)
        scene.forehead = coverage(canvas.shape, face) > 0.5
    if rng.random() < 0.9:
        people.legs(canvas, hips, poses, skin_c)


def _flank(canvas: Canvas, sole: Cutout, pose: Pose) -> None:
    """A foot that is rolled a little shows a strip of its outer side, which is not sole."""
    rng = canvas.rng
    rolled = replace(pose, bend=pose.bend + rng.uniform(0.015, 0.055))
    heat, cover, _ = placed(canvas, replace(sole, cover=sole.cover * np.clip((0.8 - ALONG) / 0.15, 0, 1)), rolled)
    canvas.celsius += blur(cover > 0.5, 0.8) * (heat + np.float32(rng.normal(0, 0.7)) - canvas.celsius)


def _face_alone(canvas: Canvas, scene: Scene, poses: list[Pose]) -> None:
    """A screen hides the body, and the patient looks over it."""
    rng, unit = canvas.rng, canvas.unit
    place = np.mean([pose.heel for pose in poses], axis=0) + unit * np.array(
        [rng.normal(0, 0.1), -rng.uniform(0.7, 1.5)]
    )
    face = people.head(canvas, place, rng.uniform(0.07, 0.24) * unit, rng.uniform(32, 36), cut_out=rng.random() < 0.7)
    scene.faces.append(face)
    scene.forehead = coverage(canvas.shape, face) > 0.5


def _warmed(rng: np.random.Generator, sole: Cutout, mean_c: float, room_c: float, chill: bool) -> Cutout:
    uniform = rng.uniform
    heat: Array = (sole.celsius - sole.celsius[sole.cover > 0.5].mean()) * uniform(0.5, 1.5) + mean_c
    # A sharper camera than INAOE's shows more of the toes' pads and creases.
    heat = heat + (heat - blur(heat, uniform(2, 5))) * uniform(-0.3, 2) * np.clip((ALONG - 0.5) / 0.2, 0.3, 1)
    heat = heat + uniform(0, 0.4) * smooth_noise(rng, SHAPE, uniform(15, 50))
    if rng.random() < 0.3:  # toes that are flushed, or cooler than the ball of the foot
        heat = heat + uniform(-2.5, 2.5) * np.clip((ALONG - uniform(0.7, 0.82)) / uniform(0.03, 0.1), 0, 1)
    if chill:  # toes as cold as the room or, where sweat evaporates, colder
        reach = ALONG + 0.04 * smooth_noise(rng, SHAPE, 25)
        cold = np.clip((reach - uniform(0.35, 0.8)) / uniform(0.08, 0.4), 0, 1) * uniform(0.6, 1)
        if rng.random() < 0.3:
            cold = np.maximum(cold, np.clip(1 - reach / uniform(0.15, 0.4), 0, 1) * uniform(0.3, 0.9))
        heat = heat + cold * (room_c + uniform(0.3, 2.5) * rng.choice([-1, 1]) - blur(heat, 6))
    edge = 1 - blur(sole.cover, uniform(1, 5))
    if rng.random() < 0.7:  # skin seen at a grazing angle mirrors the room
        heat = heat - edge * (heat - room_c) * uniform(0.05, 0.55)
    if rng.random() < (0.6 if chill else 0.15):  # the sides of a cold foot are warmer than its sole
        heat = heat + edge * uniform(0.5, 2.5) * (1 + 0.5 * smooth_noise(rng, SHAPE, 50))
    return replace(sole, celsius=np.asarray(heat, np.float32))


def _instep(rng: np.random.Generator, sole: Cutout) -> Cutout:
    """The other face of a foot: no pads or arch, but veins, and nails that are cooler than the toes."""
    uniform = rng.uniform
    toes = np.clip((ALONG - 0.72) / 0.1, 0, 1) * uniform(0.2, 1)
    mean_c = sole.celsius[sole.cover > 0.5].mean()
    veins = np.exp(-np.abs(smooth_noise(rng, SHAPE, uniform(14, 30), 3)) * uniform(2, 6)) * uniform(0, 1.3)
    heat: Image = mean_c + toes * (sole.celsius - mean_c) + (1 - toes) * veins + (0.6 - ALONG) * uniform(0, 5)
    tips = (sole.cover > 0.5) & (np.roll(sole.cover, 12, axis=0) < 0.5) & (blur(sole.cover, 2) > 0.8) & (ALONG > 0.75)
    cover = sole.cover * (ALONG > 0.28)
    return Cutout(heat - blur(tips, 1) * uniform(0, 1.5), cover, cover)
