"""Turns a sole upright along its own axis, and lays the regions over it."""

import cv2
import numpy as np

from thermo_pacs.analysis.filters import blur, depth, outline_of, points_of
from thermo_pacs.model.anatomy import Angiosome, Side, Site
from thermo_pacs.model.arrays import Array, Image
from thermo_pacs.model.region import Region
from thermo_pacs.model.segmentation import FootFrame, Sole

REAR, MEDIAL = 0.4, 0.35
# Centres on the standard sole: along, across.
SITES = {
    Site.HALLUX: (0.91, 0.15),
    Site.MTH1: (0.72, 0.2),
    Site.MTH3: (0.71, 0.54),
    Site.MTH5: (0.64, 0.84),
    Site.MIDFOOT: (0.42, 0.5),
    Site.HEEL: (0.13, 0.5),
}
# In foot lengths; a foot is about 250 mm long.
SITE_RADIUS, RIM = 0.04, 0.018
# How far a hallux may lean towards the other toes. Tissue that starts further in is the second toe.
MOST_VALGUS = 0.1
EDGE_STEPS, AXIS_POINTS = 50, 4000
# Beyond these the outline closes in on the heel and the toes, and says nothing of the foot's width.
FULL_WIDTH = (0.1, 0.78)
# A foot this much shorter than its fellow has lost its front.
SHORT = 0.85


def long_axis(points: Array, roughly: Array) -> Array:
    """The direction of greatest spread that agrees with `roughly`, or `roughly` itself for a stubby shape."""
    _, axes, spreads = cv2.PCACompute2(points.astype(float), np.empty(0))
    axis = axes[0] if spreads[0] > 1.6 * spreads[-1] else roughly / np.linalg.norm(roughly)
    return np.asarray(axis if axis @ roughly >= 0 else -axis)


def towards_left_foot(forward: Array) -> Array:
    """Seen from the soles with toes up, the patient's left is the image's right."""
    return np.array([-forward[1], forward[0]])


def lay_out(
    region: Region, side: Side, toes: Array, missing: Region | None = None, length: float | None = None
) -> Sole:
    """`toes` is roughly their direction. `missing` and `length` say what the foot was before an amputation."""
    parts = [region] if missing is None else [region, missing]
    step = region.area // AXIS_POINTS + 1
    forward = long_axis(
        np.vstack([points_of(part.mask)[::step] + np.array([part.left, part.top]) for part in parts]), toes
    )
    points = np.vstack([outline_of(part.mask) + np.array([part.left, part.top]) for part in parts])
    lateral = towards_left_foot(forward) * (1 if side is Side.LEFT else -1)
    ahead, aside = points @ forward, points @ lateral
    heel = (ahead.min() - 0.5) * forward + (aside.min() - 0.5) * lateral
    frame = FootFrame(
        _pair(heel), _pair(forward), _pair(lateral), length or float(np.ptp(ahead)) + 1, float(np.ptp(aside)) + 1
    )
    ahead, aside = (ahead - heel @ forward) / frame.length, aside - heel @ lateral
    edges = _edges(ahead, aside)

    rows, columns = np.ogrid[region.box]
    x, y = (columns - heel[0]).astype(np.float32), (rows - heel[1]).astype(np.float32)
    along = x * (frame.forward[0] / frame.length) + y * (frame.forward[1] / frame.length)
    sideways = x * frame.lateral[0] + y * frame.lateral[1]
    medial_edge, lateral_edge = edges_at(edges, along)
    across = ((sideways - medial_edge) / (lateral_edge - medial_edge)).astype(np.float32)

    front, medial = along > REAR, sideways < MEDIAL * frame.width
    quarters = zip(Angiosome, (front & medial, front & ~medial, ~front & medial, ~front & ~medial), strict=True)
    angiosomes = {
        name: Region.of(mask, region.top, region.left)
        for name, quarter in quarters
        if (mask := quarter & region.mask).any()
    }
    inner, sites = depth(region.mask) > max(1.5, RIM * frame.length + 0.5), {}
    radius = max(1.5, SITE_RADIUS * frame.length)
    starts, ends = edges_at(edges, np.array(list(SITES.values()))[:, 0])
    for (site, (site_along, site_across)), start, end in zip(SITES.items(), starts, ends, strict=True):
        offset = float(start + site_across * (end - start))
        if site is Site.HALLUX:
            lean = aside[np.abs(ahead - site_along) < 1 / EDGE_STEPS].min(initial=np.inf) - start
            if lean > MOST_VALGUS * frame.length:
                continue
            offset += lean
        centre = site_along * frame.length * forward + offset * lateral
        off_x, off_y = x[0] - centre[0], y[:, 0] - centre[1]
        near = _within(off_y, radius), _within(off_x, radius)
        disc = off_x[near[1]] ** 2 + off_y[near[0], None] ** 2 < radius**2
        if np.count_nonzero(disc & region.mask[near]) > 0.5 * np.pi * radius**2 and (disc := disc & inner[near]).any():
            sites[site] = Region.of(disc, region.top + near[0].start, region.left + near[1].start)
    return Sole(
        region, inner, frame, angiosomes, sites, along, across, edges, missing is not None or length is not None
    )


def lay_out_all(found: dict[Side, tuple[Region, Array, Region | None]], short: float = SHORT) -> dict[Side, Sole]:
    """From each sole's region, toe direction and missing part. A stump takes its length from the other foot."""
    soles = {side: lay_out(region, side, toes, missing) for side, (region, toes, missing) in found.items()}
    for side, (region, toes, missing) in found.items():
        other = soles.get(side.other)
        if other and soles[side].along[region.mask].max() * soles[side].frame.length < short * other.frame.length:
            soles[side] = lay_out(region, side, toes, missing, other.frame.length)
    return soles


def edges_at(edges: Image, along: Array) -> tuple[Array, Array]:
    fine = np.asarray(cv2.resize(edges, (2, 20 * EDGE_STEPS)))
    steps = (along * len(fine)).astype(np.intp)
    return fine[:, 0].take(steps, mode="clip"), fine[:, 1].take(steps, mode="clip")


def _edges(along: Array, sideways: Array) -> Image:
    """From the points of an outline."""
    step = np.clip((along * EDGE_STEPS).astype(int), 0, EDGE_STEPS - 1)
    medial, lateral = np.full(EDGE_STEPS, np.inf), np.full(EDGE_STEPS, -np.inf)
    np.minimum.at(medial, step, sideways - 0.5)
    np.maximum.at(lateral, step, sideways + 0.5)
    steps = np.arange(EDGE_STEPS)
    # A stump closes in as toes do.
    last = min(FULL_WIDTH[1], along.max() - 0.1)
    known = np.isfinite(medial) & (steps >= FULL_WIDTH[0] * EDGE_STEPS) & (steps < last * EDGE_STEPS)
    known = known if known.any() else np.isfinite(medial)
    return np.hstack([blur(np.interp(steps, steps[known], edge[known])[:, None], 1.5) for edge in (medial, lateral)])


def _within(rising: Array, radius: float) -> slice:
    return slice(*rising.searchsorted((-radius, radius)).tolist())


def _pair(vector: Array) -> tuple[float, float]:
    return float(vector[0]), float(vector[1])
