"""Finds the colour scale that a camera draws into its picture."""

from dataclasses import dataclass

import cv2
import numpy as np

from thermo_pacs.model.arrays import Array

_FLAT, _SMOOTH = 14, 48  # the most that colour changes across a bar, and from one row to the next along it
_TRAVEL = 140  # the least that it changes from end to end
_EDGE = 24
_CANDIDATES = 200


@dataclass(frozen=True, eq=False)
class ScaleBar:
    colours: Array  # from the bottom or the left, where cameras put the cold end
    box: tuple[slice, slice]


def find_scale_bar(rgb: Array) -> ScaleBar | None:
    """A narrow, straight strip with sharp sides, even across and far-changing along."""
    bars = []
    if found := _upright_bar(rgb):
        bars.append(ScaleBar(found.colours[::-1], found.box))
    if found := _upright_bar(cv2.transpose(rgb)):
        bars.append(ScaleBar(found.colours, (found.box[1], found.box[0])))
    return max(bars, key=lambda bar: len(bar.colours), default=None)


def _gap(first: Array, second: Array) -> Array:
    red, green, blue = np.moveaxis(cv2.absdiff(first, second), -1, 0)
    gap: Array = np.maximum(np.maximum(red, green), blue)
    return gap


def _upright_bar(rgb: Array) -> ScaleBar | None:
    rows, columns = rgb.shape[:2]
    if min(rows, columns) < 48:
        return None
    inside = np.zeros((columns - 2, rows + 1), np.int8)
    inside[:, 1:-1] = ((_gap(rgb[1:, 2:], rgb[1:, :-2]) <= _FLAT) & (_gap(rgb[1:, 1:-1], rgb[:-1, 1:-1]) <= _SMOOTH)).T
    # JPEG ringing breaks a run for a row or two.
    bridged = cv2.morphologyEx(inside.view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 3), np.uint8))
    bridged[:, [0, -1]] = 0
    xs, ys = np.nonzero(np.diff(bridged.view(np.int8), axis=1))
    runs = np.stack([xs[::2] + 1, ys[::2], ys[1::2] + 1], axis=1)
    runs = runs[runs[:, 2] - runs[:, 1] >= max(32, rows // 6)]
    x, top, bottom = runs.T
    probes = rgb[np.linspace(top, bottom - 1, 9).astype(int), x].astype(int)
    steps = np.abs(np.diff(probes, axis=0)).max(axis=2)
    runs = runs[(np.ptp(probes, axis=0).max(axis=1) >= _TRAVEL) & ((steps > 8).sum(axis=0) >= 4)]
    # Cameras put the bar near an edge.
    runs = runs[np.abs(runs[:, 0] - columns / 2) > columns / 4]
    runs = runs[np.argsort(-np.abs(runs[:, 0] - columns / 2))][:_CANDIDATES]
    bars = [bar for x, top, bottom in runs.tolist() if (bar := _confirm(rgb, x, top, bottom))]
    return max(bars, key=lambda bar: len(bar.colours), default=None)


def _confirm(rgb: Array, x: int, top: int, bottom: int) -> ScaleBar | None:
    columns = rgb.shape[1]
    reach = columns // 10
    start = max(0, x - reach)
    near = rgb[top:bottom, start : x + reach + 1]
    gaps = _gap(near, np.repeat(rgb[top:bottom, x : x + 1], near.shape[1], axis=1))
    other = np.flatnonzero((gaps > _FLAT).mean(axis=0) > 0.3) + start
    left = int(other[other < x].max(initial=start - 1)) + 1
    right = int(other[other > x].min(initial=start + near.shape[1]))
    if not 3 <= right - left <= reach:
        return None
    margin = max(3, columns // 160)
    sides = [
        side.max(axis=1)
        for side in (gaps[:, max(0, left - margin - start) : left - start], gaps[:, right - start :][:, :margin])
        if side.size
    ]
    if len(sides) < 2 - (left == 0 or right == columns) or min((side > _EDGE).mean() for side in sides) < 0.6:
        return None
    colours = np.median(rgb[top:bottom, left:right], axis=1)
    first, last = _ends(colours, np.min(sides, axis=0))
    # A stretch of a limb warms and cools again; a scale ends far from where it began.
    if last - first < len(rgb) // 6 or np.abs(colours[first] - colours[last - 1]).max() < _TRAVEL / 2:
        return None
    box = slice(max(0, top + first - margin), top + last + margin), slice(max(0, left - margin), right + margin)
    return ScaleBar(colours[first:last].astype(np.float32), box)


def _ends(colours: Array, contrast: Array) -> tuple[int, int]:
    """Where the bar stops and a background of much the same colour goes on."""
    steps = np.abs(np.diff(colours, axis=0)).max(axis=1)
    jumps = np.flatnonzero(steps > 3 * np.percentile(steps, 90) + 10) + 1
    bounds = np.concatenate([[0], jumps, [len(colours)]])
    longest = int(np.diff(bounds).argmax())
    first, last = int(bounds[longest]), int(bounds[longest + 1])
    # An end that a jump marks is the bar's own; any other is where its sides fade.
    seen = np.flatnonzero(np.convolve(contrast[first:last] > _FLAT, np.ones(5), "same") >= 3) + first
    if seen.size:
        first, last = first if longest else int(seen[0]), last if last < len(colours) else int(seen[-1]) + 1
    return first, last
