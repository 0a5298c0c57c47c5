"""Random scenes of soles as clinics take them, for training and evaluation."""

from dataclasses import replace

import numpy as np

from thermo_pacs.analysis.filters import blur
from thermo_pacs.model.anatomy import Side
from thermo_pacs.phantom import fringe, people, surroundings
from thermo_pacs.phantom.camera import frame_shape, sensed
from thermo_pacs.phantom.canvas import FOREHEAD, Canvas, coverage
from thermo_pacs.phantom.disease import diseased, high_arched
from thermo_pacs.phantom.scene import Pose, Scene, set_sole
from thermo_pacs.phantom.variety import Pairs, any_pair, warmed


def soles_scene(rng: np.random.Generator, pairs: Pairs, lone: bool = False, shin_like: bool = False) -> Scene:
    """Soles with toes up, wholly inside the frame. `shin_like` ones are easily taken for the top of the feet."""
    uniform = rng.uniform
    shape = frame_shape(rng)
    poses = _poses(rng, shape, lone)
    if shin_like:  # the toes are nearer to a camera that is held close
        taper = uniform(0, 0.3)
        poses = [replace(pose, taper=min(pose.taper + taper, 0.5)) for pose in poses]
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
    sole_c = max(canvas.room_c + uniform(-1, 2.5), 19) if rng.random() < 0.18 else uniform(canvas.room_c + 2, 35)
    if pasted:
        sole_c = uniform(canvas.room_c + 1.5, 35)
    elif setting > 0.15:
        if rng.random() < 0.12:
            people.drape(canvas, poses)
        if rng.random() < 0.38:
            people.behind_toes(canvas, poses, sole_c)
        for pose in poses:
            for _ in range(rng.poisson(0.6)):
                people.behind_sole(canvas, pose, sole_c)
        if rng.random() < 0.05:  # somebody steadies a foot
            wrist = poses[0].at(rng.normal(0, 0.4), uniform(0.4, 1.4))
            people.hand(canvas, wrist, uniform(0.55, 0.8) * canvas.unit, uniform(0, 360), uniform(28, 35))
        if rng.random() < 0.6:
            canvas.ripple()
        if rng.random() < 0.3:  # the lens is focused on the soles
            canvas.celsius[:] = blur(canvas.celsius, uniform(0.6, 2))
    chill = rng.random() < 0.4 and not pasted
    with_legs = not pasted and (setting > 0.15 or rng.random() < 0.5)
    if shin_like and rng.random() < 0.6:
        surroundings.cushion(canvas, poses[0], sole_c)
        with_legs &= rng.random() < 0.4  # from straight ahead, the sole hides the ankle
    style, soles = int(rng.integers(2**31)), {}
    for pose, sole in zip(poses, any_pair(rng, pairs), strict=False):
        own_c = sole_c + rng.normal(0, 2.5 if rng.random() < 0.15 else 0.5)
        # Both feet share a style, as a person's do.
        sole = high_arched(np.random.default_rng(style), sole) if shin_like else sole
        sole = warmed(np.random.default_rng(style), diseased(rng, sole), own_c, canvas.room_c, chill)
        if not pasted:  # INAOE's outlines are as jagged as its pixels
            smooth = uniform(0.4, 1.2)
            sole = replace(sole, cover=blur(sole.cover, smooth), whole=blur(sole.whole, smooth))
        if rng.random() < 0.08:  # but a narrowed artery chills one foot alone
            style, chill = style + 1, not (chill or pasted)
        soles[pose] = sole
        if with_legs:
            fringe.paint_behind(canvas, sole, pose, own_c)
    for pose, sole in soles.items():  # last, so that nothing behind one foot covers the other
        ripple = uniform(0, 0.024 if rng.random() < 0.15 else 0.012)
        set_sole(canvas, scene, sole, pose, 0 if pasted else uniform(0.3, 0.8), ripple)
        if with_legs:
            fringe.join_leg(canvas, scene.soles[pose.side], pose)
    if scene.forehead is not None:
        scene.forehead &= canvas.marks == FOREHEAD
    noise = rng.normal(0, max(0, uniform(-0.05, 0.1)), shape).astype(np.float32)
    scene.celsius = canvas.celsius + noise if pasted else sensed(rng, canvas.celsius)
    return scene


def _poses(rng: np.random.Generator, shape: tuple[int, int], lone: bool) -> list[Pose]:
    uniform = rng.uniform
    splay = uniform(15, 45) if rng.random() < 0.2 else rng.normal(5, 7)
    gap = uniform(0.14, 0.22) if rng.random() < 0.15 else uniform(0.22, 0.62)
    roll, breadth, taper = rng.normal(0, 5), rng.triangular(0.78, 0.96, 1.2), rng.normal(0.04, 0.1)
    if rng.random() < 0.1:  # pointed at the camera, feet look short and broad
        breadth, taper = uniform(1.1, 1.5), uniform(0.1, 0.5)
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
    scale = float(np.min(np.array(shape[::-1]) / extent)) * rng.triangular(0.36, 0.95, 1)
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
    for _ in range(rng.poisson(0.35)):  # beside the couch, standing or seated
        place = heels + np.array([rng.choice([-1, 1]) * uniform(0.5, 1.6), -uniform(0.7, 1.8)]) * unit
        scene.faces.append(surroundings.bystander(canvas, place, uniform(0.04, 0.15) * unit))
    if rng.random() < 0.85:
        surroundings.couch(canvas, poses)
    hips = heels + np.array([rng.normal(0, 0.06), -uniform(0.2, 0.55)]) * unit
    sitting = rng.random() < 0.7
    neck = hips + np.array([rng.normal(0, 0.08), -(uniform(0.35, 1.1) if sitting else uniform(0.05, 0.3))]) * unit
    if rng.random() < 0.85:
        people.upper_body(canvas, hips, neck, uniform(0.25, 0.75) * unit, skin_c)
    radius = unit * np.exp(uniform(np.log(0.07), np.log(0.24)))
    if not sitting and rng.random() < 0.45:
        scene.faces.append(people.chin(canvas, neck - (0, 0.6 * radius), radius, skin_c))
    elif rng.random() < (0.7 if sitting else 0.4):
        face = people.head(canvas, neck - (0, 1.2 * radius), radius, skin_c, cut_out=rng.random() < 0.2)
        scene.faces.append(face)
        scene.forehead = coverage(canvas.shape, face) > 0.5
    elif rng.random() < 0.15:
        _face_alone(canvas, scene, poses)
    if rng.random() < 0.9:
        people.legs(canvas, hips, poses, skin_c)


def _face_alone(canvas: Canvas, scene: Scene, poses: list[Pose]) -> None:
    """A screen hides the body, and the patient looks over it."""
    rng, unit = canvas.rng, canvas.unit
    offset = np.array([np.clip(rng.normal(0, 0.12), -0.3, 0.3), -rng.uniform(0.45, 1.8)])
    place = np.mean([pose.heel for pose in poses], axis=0) + unit * offset
    face = people.head(canvas, place, rng.uniform(0.07, 0.24) * unit, rng.uniform(32, 36), cut_out=rng.random() < 0.7)
    scene.faces.append(face)
    scene.forehead = coverage(canvas.shape, face) > 0.5
