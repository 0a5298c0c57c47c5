"""Faces, hands and bodies, as a thermal camera sees them."""

import numpy as np

from thermo_pacs.model.arrays import Array
from thermo_pacs.phantom.canvas import FACE, FOREHEAD, Canvas, coverage, limb, oval, rotation, rounded, smooth_noise
from thermo_pacs.phantom.scene import Pose

BROW_TO_HAIRLINE = np.array([(-0.66, -0.3), (-0.66, -0.62), (-0.35, -0.82), (0.35, -0.82), (0.66, -0.62), (0.66, -0.3)])


def clothing(canvas: Canvas, outline: Array, celsius: float) -> None:
    uniform = canvas.rng.uniform
    contrast = min(1, 0.25 + abs(celsius - canvas.room_c) / 6)
    canvas.paint(
        canvas.lumpy(outline),
        celsius,
        mottle=uniform(0.1, 1.3) * contrast,
        folds=uniform(0.1, 3.2) * contrast,
        rim=uniform(-2, 1) * contrast * (canvas.rng.random() < 0.6),
        dome=uniform(-2, 1.5) * contrast,
        glow=max(0, uniform(-1, 2)) * contrast,
        soft=uniform(0.4, 1.5),
    )


def skin(canvas: Canvas, outline: Array, celsius: float) -> None:
    uniform = canvas.rng.uniform
    shading = {"rim": uniform(-1.5, 0.4), "dome": uniform(-1, 0.8), "glow": max(0, uniform(-1, 1.2))}
    canvas.paint(outline, celsius, mottle=uniform(0.1, 0.7), soft=uniform(0.4, 1.3), **shading)


def head(canvas: Canvas, centre: Array, radius: float, skin_c: float, cut_out: bool = False) -> Array:
    """Draws a head of the given half width, or its face alone with a ragged edge. Returns the face's outline."""
    rng, uniform = canvas.rng, canvas.rng.uniform
    turn = np.diag([radius, radius * uniform(1.0, 1.55)]) @ rotation(rng.normal(0, 9))
    gaze = np.array([rng.normal(0, 0.13), rng.normal(0, 0.08)])
    strength, softness = uniform(0.3, 1.7), uniform(0.5, 1.6)

    def at(outline: Array) -> Array:
        return np.asarray(outline @ turn + centre)

    def feature(x: float, y: float, radii: tuple[float, float], change_c: float, soft: float = 0.07) -> None:
        for side in {x, -x}:
            outline = at(oval(np.array([side, y]) + gaze, radii))
            canvas.paint(outline, skin_c + change_c * strength, soft=float(np.clip(softness * soft * radius, 0.4, 7)))

    behind, marks = canvas.celsius.copy(), canvas.marks.copy()
    if rng.random() < 0.7:
        skin(canvas, at(limb((0, 0.6), 0.6, (0, uniform(1, 1.4)), uniform(0.55, 0.9))), skin_c + rng.normal(0, 0.5))
    if rng.random() < 0.65:
        hair = at(oval((0, uniform(-0.25, 0)), (uniform(1, 1.3), uniform(0.9, 1.25))))
        hair_c = uniform(skin_c - 5 if cut_out else canvas.room_c + 1, skin_c - 1.5)
        canvas.paint(canvas.lumpy(hair), hair_c, mottle=0.7, folds=uniform(0, 1), soft=uniform(0.5, 1.5))
    outline = oval((0, 0), (1, 1), squareness=uniform(1, 1.6))
    outline[:, 0] *= 1 - uniform(0, 0.3) * np.clip(outline[:, 1], 0, 1)
    face = canvas.lumpy(at(outline), uniform(0.02, 0.16))
    for side in (-1, 1):
        if rng.random() < 0.4:  # an ear
            skin(canvas, at(oval((side, 0.05), (uniform(0.08, 0.17), 0.22))), skin_c - uniform(0, 4))
    canvas.paint(face, skin_c - uniform(0, 0.9), mottle=uniform(0.1, 0.6), rim=uniform(-2, 0), soft=uniform(0.3, 1))
    feature(0, -0.52, (0.6, 0.22), uniform(-0.2, 0.8), 0.12)
    feature(0.52, 0.25, (0.24, 0.2), uniform(-2.5, 0), 0.12)
    feature(0.42, -0.24, (0.27, 0.055), uniform(-2.2, -0.4))
    feature(0.42, -0.04, (0.18, 0.06), uniform(-1.8, 0.3))
    feature(0.18, -0.06, (0.11, 0.08), uniform(0.3, 1.6))
    feature(0, 0.22, (uniform(0.12, 0.22), uniform(0.12, 0.23)), uniform(-5, 0.3))
    feature(0, 0.58, (0.33, 0.07), uniform(-1.8, 1))
    feature(0, 0.85, (0.3, 0.1), uniform(-2, 0), 0.1)
    if rng.random() < 0.15:  # glasses
        feature(0.42, -0.04, (0.32, 0.15), uniform(-9, -4), 0.02)
    if rng.random() < 0.12:  # a beard or a mask
        feature(0, 0.6, (0.72, 0.38), uniform(-5, -2), 0.04)
    inside = coverage(canvas.shape, face) > 0.5
    canvas.celsius += inside * uniform(0, 0.6) * smooth_noise(rng, canvas.shape, max(2, uniform(0.15, 0.5) * radius))
    if cut_out:
        ragged = face + rng.normal(0, uniform(0, 0.03) * radius, face.shape)
        neck = at(oval((0, 0.7), (uniform(0.4, 0.75), uniform(0.1, 0.5)), rng.normal(0, 6), 5))
        beyond = np.maximum(coverage(canvas.shape, ragged), coverage(canvas.shape, neck)) < 0.5
        canvas.celsius[beyond], canvas.marks[beyond] = behind[beyond], marks[beyond]
        inside &= ~beyond
    canvas.marks[inside] = FACE
    canvas.marks[inside & (coverage(canvas.shape, at(rounded(BROW_TO_HAIRLINE) + gaze * 0.6)) > 0.5)] = FOREHEAD
    return face


def chin(canvas: Canvas, centre: Array, radius: float, skin_c: float) -> Array:
    """The head of somebody who lies flat: throat, jaw and nostrils, with no forehead in sight."""
    rng, uniform = canvas.rng, canvas.rng.uniform
    turn = np.diag([radius, radius * uniform(0.7, 1.1)]) @ rotation(rng.normal(0, 12))
    dome = canvas.lumpy(oval((0, 0), (1, 1), squareness=uniform(0.9, 1.4)) @ turn + centre)
    skin(canvas, dome, skin_c - uniform(0, 1))
    nose = uniform(-1.05, -0.55)
    for place, radii, change_c in (
        ((0, 0.6), (0.7, 0.4), uniform(0, 1)),
        ((0, nose + 0.6), (uniform(0.3, 0.7), 0.16), uniform(-2, 0)),
        ((0, nose + 0.3), (0.3, 0.05), uniform(-1, 1)),
        ((0, nose), (0.2, 0.16), uniform(-4, 0)),
    ):
        canvas.paint(oval(place, radii) @ turn + centre, skin_c + change_c, soft=max(0.4, uniform(0.03, 0.12) * radius))
    return dome


def hand(canvas: Canvas, wrist: Array, size: float, degrees: float, skin_c: float) -> None:
    rng, uniform = canvas.rng, canvas.rng.uniform
    turn = np.diag([size * rng.choice([-1, 1]) * uniform(0.8, 1.15), -size]) @ rotation(degrees)
    spread, cooling, curled = max(-1.5, uniform(-6, 14)), uniform(-1, 6), min(1, uniform(0.45, 1.8))
    arm_c = skin_c if rng.random() < 0.6 else uniform(canvas.room_c, skin_c)
    if rng.random() < 0.8:
        skin(canvas, limb((0, 0), 0.15, (0, -uniform(0.05, 1.8)), 0.22) @ turn + wrist, arm_c)
    fingers = [
        ((-0.17 + 0.113 * n, 0.5), (n - 1.5) * spread, reach * curled)
        for n, reach in enumerate((0.42, 0.47, 0.44, 0.33))
    ]
    for root, angle, reach in [*fingers, ((-0.17, 0.18), -uniform(5, 65), uniform(0.3, 0.45))]:
        tip = np.array(root) + np.array([0, reach]) @ rotation(rng.normal(-angle, 2))
        skin(canvas, limb(root, 0.058, tip, 0.042) @ turn + wrist, skin_c - cooling * uniform(0.3, 0.7))
    palm = oval((0, 0.28), (0.235, 0.32), squareness=1.4) @ turn + wrist
    canvas.paint(palm, skin_c, mottle=uniform(0.2, 0.8), dome=uniform(-1.2, 0.3), soft=uniform(0.5, 2))
    if rng.random() < 0.6:  # the palm's warmth runs on into the fingers
        knuckles = oval((0, 0.55), (0.18, uniform(0.06, 0.15))) @ turn + wrist
        canvas.paint(knuckles, skin_c - 0.25 * cooling, soft=min(7, 0.03 * size), opacity=uniform(0.5, 1))


def upper_body(canvas: Canvas, hips: Array, neck: Array, half_width: float, skin_c: float) -> None:
    rng, uniform = canvas.rng, canvas.rng.uniform
    shirt_c = uniform(canvas.room_c + 1.5, skin_c - 1)
    for side in (-1, 1):
        shoulder = neck + np.array([side * 0.9, 0.45]) * half_width
        wrist = hips + np.array([side * uniform(0.2, 2), uniform(-1.2, 0.2)]) * half_width
        cover = skin if rng.random() < 0.5 else clothing
        arm_c = skin_c - uniform(0.5, 3) if cover is skin else shirt_c
        cover(canvas, limb(shoulder, 0.3 * half_width, wrist, 0.2 * half_width), arm_c)
    radii = (half_width, abs(hips[1] - neck[1]) / 2 + 1)
    clothing(canvas, oval((hips + neck) / 2, radii, rng.normal(0, 5), uniform(1, 2.5)), shirt_c)
    if rng.random() < 0.3:
        place = hips + rng.normal(0, 0.7 * half_width, 2)
        hand(canvas, place, half_width * uniform(0.6, 1.1), uniform(0, 360), skin_c - uniform(0, 3))


def legs(canvas: Canvas, hips: Array, poses: list[Pose], skin_c: float) -> None:
    """Thighs and calves, foreshortened behind the soles."""
    rng, uniform, unit = canvas.rng, canvas.rng.uniform, canvas.unit
    bare = rng.random() < 0.3
    cover, leg_c = (skin, skin_c - uniform(1, 5)) if bare else (clothing, uniform(canvas.room_c + 1, skin_c - 2))
    if rng.random() < 0.7:  # the gap between the thighs is the warmest thing in most frames
        canvas.paint(oval(hips, (uniform(0.08, 0.25) * unit, uniform(0.1, 0.22) * unit)), skin_c - uniform(0, 2))
    for pose in poses:
        ankle = pose.at(uniform(-0.1, 0.03), uniform(0.18, 0.35))
        thigh_radius = uniform(0.1, 0.22) * unit
        thigh = hips + np.array([pose.outward * thigh_radius * uniform(0.9, 1.2), rng.normal(0, 0.03 * unit)])
        knee = (thigh + ankle) / 2 + rng.normal(0, 0.05 * unit, 2)
        cover(canvas, limb(thigh, thigh_radius, knee, uniform(0.1, 0.2) * unit), leg_c + rng.normal(0, 0.7))
        calf = oval(ankle, (uniform(0.16, 0.34) * unit, uniform(0.12, 0.26) * unit), rng.normal(0, 25))
        cover(canvas, calf, leg_c + rng.normal(0, 1))
        if not bare and rng.random() < 0.55:  # a trouser leg, seen into: a cool hem around warm skin
            radii = rng.uniform(0.16, 0.27, 2) * unit
            cuff = canvas.lumpy(oval(ankle + rng.normal(0, 0.03 * unit, 2), radii), 0.15)
            clothing(canvas, cuff, uniform(canvas.room_c, leg_c))
            skin(canvas, ankle + (cuff - ankle) * uniform(0.7, 0.93), skin_c - uniform(0, 5))


def crossed_leg(canvas: Canvas, pose: Pose, sole_c: float) -> None:
    """A shin that leaves the ankle sideways, as when the foot rests on the other knee."""
    rng, uniform = canvas.rng, canvas.rng.uniform
    knee = pose.at(rng.choice([-1, -1, 1]) * uniform(0.8, 1.4), uniform(-0.4, 1))
    radius = uniform(0.1, 0.16) * pose.length
    skin(canvas, limb(pose.at(0, uniform(0.2, 0.3)), radius, knee, uniform(1, 1.6) * radius), sole_c + uniform(-1, 4))


def drape(canvas: Canvas, poses: list[Pose]) -> None:
    """A blanket over the legs, or a cool towel or board behind the feet, with the ankles showing through it."""
    rng, uniform, unit = canvas.rng, canvas.rng.uniform, canvas.unit
    centre = np.mean([pose.at(0, uniform(0.1, 0.5)) for pose in poses], axis=0)
    outline = oval(centre, (uniform(0.6, 1.5) * unit, uniform(0.25, 0.9) * unit), rng.normal(0, 5), uniform(1, 6))
    clothing(canvas, outline, canvas.room_c + uniform(-3, 6))
    for pose in poses:
        if rng.random() < 0.6:
            opening = oval(pose.at(rng.normal(0, 0.03), uniform(0.15, 0.35)), rng.uniform(0.12, 0.24, 2) * unit)
            skin(canvas, canvas.lumpy(opening, 0.15), uniform(27, 34))


def ankle(canvas: Canvas, pose: Pose, sole_c: float) -> None:
    """The ankle and the instep, which show beside the arch and are often as warm as the sole."""
    rng, uniform = canvas.rng, canvas.rng.uniform
    for side, chance in ((-1, 0.7), (1, 0.4)):
        if rng.random() < chance:
            centre = pose.at(side * uniform(0.02, 0.13), uniform(0.2, 0.42))
            radii = np.array([uniform(0.1, 0.17), uniform(0.12, 0.26)]) * pose.length
            outline = canvas.lumpy(oval(centre, radii, pose.degrees + rng.normal(0, 12)), 0.12)
            skin(canvas, outline, rng.normal(sole_c, 1.3) if rng.random() < 0.6 else uniform(min(sole_c, 33), 35))
        if rng.random() < 0.2:  # the ankle bone
            centre = pose.at(side * uniform(0.1, 0.16) * pose.breadth, uniform(0.17, 0.33))
            skin(canvas, canvas.lumpy(oval(centre, rng.uniform(0.04, 0.09, 2) * pose.length)), rng.normal(sole_c, 1))


def behind_toes(canvas: Canvas, poses: list[Pose], sole_c: float) -> None:
    """The creased shirt of a patient who sits up, as the whole background of the toes."""
    rng, uniform = canvas.rng, canvas.rng.uniform
    centre = np.mean([pose.at(uniform(-0.3, 0.1), uniform(0.85, 1.1)) for pose in poses], axis=0)
    outline = oval(centre, rng.uniform((0.35, 0.2), (0.9, 0.45)) * canvas.unit, rng.normal(0, 10), uniform(1, 3))
    clothing(canvas, outline, max(sole_c + rng.normal(0, 2), canvas.room_c + 3))


def behind_sole(canvas: Canvas, pose: Pose, sole_c: float) -> None:
    """A knee, a sleeve or a fold of clothing about as warm as the part of the sole in front of it."""
    rng, uniform = canvas.rng, canvas.rng.uniform
    centre = pose.at(uniform(-0.3, 0.3), uniform(0.8, 1.1) if rng.random() < 0.6 else uniform(0, 0.8))
    outline = oval(centre, rng.uniform(0.07, 0.4, 2) * pose.length, uniform(0, 180), uniform(1, 2))
    cover = skin if rng.random() < 0.3 else clothing
    cover(canvas, outline, max(sole_c + rng.normal(0, 2), canvas.room_c + 1))
