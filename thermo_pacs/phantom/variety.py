"""Whose soles a scene shows, and how warm they are."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thermo_pacs.analysis.filters import blur
from thermo_pacs.model.arrays import Array
from thermo_pacs.phantom.canvas import coverage, oval, smooth_noise
from thermo_pacs.phantom.modelled import modelled_sole
from thermo_pacs.phantom.soles import ALONG, LENGTH, SHAPE, Cutout, drawn_sole, pixels

Pairs = Sequence[tuple[Cutout, Cutout]]
# The heel's fat pad and the ball, as centres and radii. Their edges lie just inside the outline and can pass for it.
PADS = (((0, 0.14), (0.1, 0.115)), ((-0.1, 0.71), (0.075, 0.085)), ((0.07, 0.68), (0.1, 0.08)))


def any_pair(rng: np.random.Generator, pairs: Pairs, from_above: bool = False) -> tuple[Cutout, Cutout]:
    """One of the real pairs, or a made-up one."""
    if not pairs or rng.random() < 0.7:
        sole = drawn_sole(rng) if rng.random() < 0.12 else modelled_sole(rng, from_above)
        # Deformity and swelling often strike one foot alone.
        return sole, modelled_sole(rng, from_above) if rng.random() < 0.15 else sole
    first, second = pairs[int(rng.integers(len(pairs)))]
    return (first, second) if rng.random() < 0.5 else (second, first)


def warmed(rng: np.random.Generator, sole: Cutout, mean_c: float, room_c: float, chill: bool) -> Cutout:
    uniform = rng.uniform
    heat: Array = (sole.celsius - sole.celsius[sole.cover > 0.5].mean()) * uniform(0.5, 1.5) + mean_c
    # A sharper camera than INAOE's shows more of the toes' pads and creases.
    heat = heat + (heat - blur(heat, uniform(2, 5))) * uniform(-0.4, 1.4) * np.clip((ALONG - 0.5) / 0.2, 0.3, 1)
    heat = heat + uniform(0, 0.4) * smooth_noise(rng, SHAPE, uniform(15, 50))
    heat = heat + max(0, uniform(-0.1, 0.22)) * smooth_noise(rng, SHAPE, uniform(6, 14))  # blotches over small vessels
    for place, radii in PADS:
        if rng.random() < 0.4:
            pad = oval(pixels(rng.normal(place, 0.012)), rng.normal(radii, 0.012) * LENGTH, rng.normal(0, 12))
            heat = heat + rng.normal(-0.3, 0.6) * blur(coverage(SHAPE, pad), uniform(2, 6))
    if rng.random() < 0.3:  # toes that are flushed, or cooler than the ball of the foot
        heat = heat + uniform(-2.5, 2.5) * np.clip((ALONG - uniform(0.7, 0.82)) / uniform(0.05, 0.15), 0, 1)
    if chill:  # toes as cold as the room or, where sweat evaporates, colder
        reach = ALONG + uniform(0, 0.04) * smooth_noise(rng, SHAPE, 25)
        cold = np.clip((reach - uniform(0.35, 0.8)) / uniform(0.1, 0.5), 0, 1) * uniform(0.6, 1)
        if rng.random() < 0.3:
            cold = np.maximum(cold, np.clip(1 - reach / uniform(0.15, 0.4), 0, 1) * uniform(0.3, 0.9))
        heat = heat + cold * (room_c + uniform(0.3, 2.5) * rng.choice([-1, 1]) - blur(heat, 6))
    edge = (1 - blur(sole.cover, uniform(1, 5))) * np.clip(1 + 0.5 * smooth_noise(rng, SHAPE, 60), 0, 2)
    if rng.random() < 0.7:  # skin seen at a grazing angle mirrors the room
        heat = heat - edge * (heat - room_c) * uniform(0.03, 0.45)
    if rng.random() < (0.6 if chill else 0.15):  # the sides of a cold foot are warmer than its sole
        heat = heat + edge * uniform(0.5, 2.5)
    return replace(sole, celsius=np.asarray(heat, np.float32))
