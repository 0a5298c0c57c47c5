"""What lies along a sole's outline and makes it hard to see."""

from dataclasses import replace

import numpy as np

from thermo_pacs.analysis.filters import blur, points_of
from thermo_pacs.model.arrays import Image, Mask
from thermo_pacs.phantom import people, surroundings
from thermo_pacs.phantom.canvas import Canvas, coverage, haze, oval, rotation, rounded
from thermo_pacs.phantom.scene import Pose, placed
from thermo_pacs.phantom.soles import ALONG, Cutout


def paint_behind(canvas: Canvas, sole: Cutout, pose: Pose, sole_c: float) -> None:
    if canvas.rng.random() < 0.5:
        surroundings.warm_print(canvas, pose, sole_c)
    if canvas.rng.random() < 0.04:
        people.crossed_leg(canvas, pose, sole_c)
    people.ankle(canvas, pose, sole_c)
    if canvas.rng.random() < 0.2:
        _flank(canvas, sole, pose)
    heat, cover, _ = placed(canvas, sole, pose)
    for chance, paint in ((0.45, _heel_halo), (0.3, _instep), (0.2, _hem), (0.3, _decoys), (0.4, _camouflage)):
        if canvas.rng.random() < chance:
            paint(canvas, heat, cover, pose)


def _flank(canvas: Canvas, sole: Cutout, pose: Pose) -> None:
    """A foot that is rolled a little shows a strip of its outer side, which is not sole."""
    rng = canvas.rng
    rolled = replace(pose, bend=pose.bend + rng.uniform(0.015, 0.055))
    heat, cover, _ = placed(canvas, replace(sole, cover=sole.cover * np.clip((0.8 - ALONG) / 0.15, 0, 1)), rolled)
    canvas.celsius += blur(cover > 0.5, 0.8) * (heat + np.float32(rng.normal(0, 0.7)) - canvas.celsius)


def join_leg(canvas: Canvas, sole: Mask, pose: Pose) -> None:
    """Beside the arch and behind the heel the skin runs on towards the leg, growing warmer, with no edge to show."""
    rng, uniform = canvas.rng, canvas.rng.uniform
    for chance, place, radii in ((0.6, (-0.15, 0.36), (0.1, 0.22)), (0.3, (0.05, 0.1), (0.2, 0.17))):
        if rng.random() < chance:
            outline = oval(
                pose.at(*rng.normal(place, (0.02, 0.05))), rng.normal(radii, 0.02) * pose.length, pose.degrees
            )
            part = haze(coverage(canvas.shape, outline), 0.04 * pose.length)
            slope = np.clip(2 - 2 * haze(sole.astype(np.float32), uniform(0.015, 0.06) * pose.length), 0, 1)
            blended = blur(canvas.celsius, max(0.4, uniform(0, 0.02) * pose.length))
            canvas.celsius += part * (blended - canvas.celsius + max(0, uniform(-1, 2.5)) * slope)


def _heel_halo(canvas: Canvas, heat: Image, cover: Image, pose: Pose) -> None:
    """The couch is warmest where the heel sinks into it, and can be warmer than a cold heel."""
    rng, uniform = canvas.rng, canvas.rng.uniform
    dent = oval(pose.at(rng.normal(0, 0.05), uniform(0.02, 0.14)), rng.uniform((0.12, 0.06), (0.3, 0.16)) * pose.length)
    under = coverage(canvas.shape, dent)
    heel_c = _heat_within(under, heat, cover)
    halo = np.minimum(haze(under * cover, uniform(0.025, 0.09) * pose.length) * uniform(1, 3), 1)
    canvas.celsius += halo * (max(heel_c + rng.normal(0, 1), canvas.room_c + uniform(1, 5)) - canvas.celsius)


def _instep(canvas: Canvas, heat: Image, cover: Image, pose: Pose) -> None:
    """A wedge of skin between the arch and the ankle. It starts as warm as the sole, and warms towards the leg."""
    rng, uniform = canvas.rng, canvas.rng.uniform
    for side in (-1, 1)[: rng.choice([1, 1, 2])]:
        reach, level = side * uniform(0.17, 0.34) * pose.breadth, uniform(0.18, 0.36)
        corners = [(0, 0.1), (side * 0.1, uniform(0.03, 0.16)), (reach, level), (reach, level + uniform(0, 0.12))]
        corners += [(side * 0.13, uniform(0.42, 0.68)), (0, 0.5)]
        wedge = blur(coverage(canvas.shape, rounded(np.array([pose.at(*each) for each in corners]))), uniform(0.5, 1.5))
        away = np.clip(1 - 2 * haze(cover, uniform(0.02, 0.08) * pose.length), 0, 1)
        skin = haze(heat, 0.02 * pose.length) + np.float32(rng.normal(0.4, 0.7)) + uniform(-0.5, 4) * away
        canvas.celsius += wedge * (np.minimum(skin, np.maximum(heat, 35)) - canvas.celsius)


def _hem(canvas: Canvas, heat: Image, cover: Image, pose: Pose) -> None:
    """Clothes as warm as the toes meet other clothes a little beyond them, in an edge that can pass for their tips."""
    rng, uniform = canvas.rng, canvas.rng.uniform
    lap = oval(pose.at(uniform(-0.1, 0.1), 0.92), rng.uniform((0.2, 0.15), (0.45, 0.3)) * pose.length, pose.degrees)
    toes_c = _heat_within(coverage(canvas.shape, lap), heat, cover)
    people.clothing(canvas, lap, toes_c + rng.normal(0, 0.8))
    radii, slant = rng.uniform((0.25, 0.1), (0.6, 0.3)) * pose.length, pose.outward * rng.normal(15, 20)
    beyond = np.array([0, -radii[1]]) @ rotation(pose.degrees + slant)
    shirt = oval(pose.at(0, uniform(0.95, 1.1)) + beyond, radii, pose.degrees + slant, uniform(1, 3))
    people.clothing(canvas, shirt, uniform(canvas.room_c, 34))


def _heat_within(area: Image, heat: Image, cover: Image) -> float:
    """The mean of the part of a sole that lies within an area, or of all of it where that part is gone."""
    return float(np.average(heat, weights=cover * (area + 1e-4)))


def _decoys(canvas: Canvas, heat: Image, cover: Image, pose: Pose) -> None:
    """Folds that end just beyond the forefoot and are about as warm, so that theirs is the stronger edge."""
    rng = canvas.rng
    edge = points_of(np.abs(cover - 0.5) < 0.3)
    front = edge[(edge - pose.heel) @ (pose.at(0, 1) - pose.heel) > 0.7 * pose.length**2]
    for x, y in rng.permutation(front)[: rng.integers(1, 3)]:
        outline = oval(
            (x, y), rng.uniform((0.03, 0.06), (0.1, 0.25)) * pose.length, rng.uniform(0, 180), rng.uniform(1, 3)
        )
        people.clothing(canvas, outline, heat[y, x] + rng.normal(0, 0.8))


def _camouflage(canvas: Canvas, heat: Image, cover: Image, pose: Pose) -> None:
    """Along part of the outline, what lies behind is as warm as the sole, so that only texture and shape tell."""
    rng, uniform = canvas.rng, canvas.rng.uniform
    centre = pose.at(uniform(-0.2, 0.2), rng.choice([uniform(0.8, 1), uniform(0.15, 0.5), uniform(0, 1)]))
    part = haze(coverage(canvas.shape, oval(centre, rng.uniform(0.1, 0.3, 2) * pose.length)), 0.06 * pose.length)
    reach = uniform(0.04, 0.1) * pose.length
    nearby = haze(heat * cover + 1e-3 * canvas.celsius, reach) / (haze(cover, reach) + 1e-3)
    canvas.celsius += part * (nearby + np.float32(rng.normal(0, 0.4)) - haze(canvas.celsius, reach))
