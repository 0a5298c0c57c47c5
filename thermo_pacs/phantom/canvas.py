"""Paints soft, textured shapes in °C."""

from collections.abc import Sequence

import cv2
import numpy as np

from thermo_pacs.analysis.filters import blur
from thermo_pacs.model.arrays import Array, Image

Place = Array | Sequence[float]
SUBPIXEL_BITS = 4
FACE, FOREHEAD = 1, 2


def rotation(degrees: float) -> Array:
    """Turns row vectors clockwise on the screen."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, sin], [-sin, cos]])


def oval(centre: Place, radii: Place, degrees: float = 0, squareness: float = 1) -> Array:
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    shape = np.sign(circle) * np.abs(circle) ** (1 / squareness) * radii
    return np.asarray(shape @ rotation(degrees) + centre)


def limb(start: Place, start_radius: float, end: Place, end_radius: float) -> Array:
    ends = np.vstack([oval(start, (start_radius,) * 2), oval(end, (end_radius,) * 2)])
    return cv2.convexHull(ends.astype(np.float32))[:, 0]


def rounded(corners: Array) -> Array:
    """A closed outline with its corners cut until it is smooth."""
    for _ in range(3):
        following = np.roll(corners, -1, axis=0)
        corners = np.stack([0.75 * corners + 0.25 * following, 0.25 * corners + 0.75 * following], 1).reshape(-1, 2)
    return corners


def coverage(shape: tuple[int, ...], outline: Array) -> Image:
    """How much of each pixel the outline covers."""
    cover = np.zeros(shape, np.uint8)
    cv2.fillPoly(cover, [np.round(outline * 2**SUBPIXEL_BITS).astype(np.int32)], 255, cv2.LINE_AA, SUBPIXEL_BITS)
    return cover * np.float32(1 / 255)


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], cell: float, stretch: float = 1) -> Image:
    coarse = rng.standard_normal((int(shape[0] / cell / stretch) + 2, int(shape[1] / cell) + 2), dtype=np.float32)
    return np.asarray(cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC), np.float32)


def haze(image: Array, reach: float) -> Image:
    """A wide blur that costs no more than a narrow one."""
    box = (2 * round(reach) + 1,) * 2
    return np.asarray(cv2.blur(cv2.blur(image, box), box), np.float32)


class Canvas:
    """`unit` is the length of a foot in pixels; textures scale with it."""

    def __init__(self, rng: np.random.Generator, shape: tuple[int, int], room_c: float, unit: float) -> None:
        self.rng = rng
        self.shape = shape
        self.room_c = room_c
        self.unit = unit
        self.celsius = np.full(shape, room_c, np.float32)
        self.marks = np.zeros(shape, np.uint8)  # the faces and foreheads that nothing has covered

    def lumpy(self, outline: Array, amount: float = 0.08) -> Array:
        angles = np.linspace(0, 2 * np.pi, len(outline), endpoint=False)
        swell = sum(self.rng.normal(0, amount / k) * np.sin(k * angles + self.rng.uniform(0, 7)) for k in (2, 3, 5, 8))
        centre = outline.mean(axis=0)
        return np.asarray(centre + (outline - centre) * (1 + np.asarray(swell)[:, None]))

    def ripple(self) -> None:
        """Bends all that has been painted, so that no outline stays as regular as it was drawn."""
        cell = self.unit * self.rng.uniform(0.1, 0.4)
        rows, columns = (
            axis + self.rng.uniform(0.03, 0.1) * cell * smooth_noise(self.rng, self.shape, cell)
            for axis in np.indices(self.shape, dtype=np.float32)
        )
        for layer, interpolation in ((self.celsius, cv2.INTER_CUBIC), (self.marks, cv2.INTER_NEAREST)):
            layer[:] = cv2.remap(layer, columns, rows, interpolation, borderMode=cv2.BORDER_REPLICATE)

    def paint(
        self,
        outline: Array,
        celsius: float,
        *,
        mottle: float = 0,
        folds: float = 0,
        rim: float = 0,
        dome: float = 0,
        glow: float = 0,
        soft: float = 0.6,
        opacity: float = 1,
    ) -> None:
        """`mottle`, `folds`, `rim` and `dome` are the strengths in °C of blotches, of creases, and of narrow and broad
        shading at the edge. `glow` warms what lies just behind the edge."""
        reach = self.unit * self.rng.uniform(0.01, 0.06) if glow else 0
        margin = max(3 * soft, 2 * reach) + 2
        corner = np.maximum(outline.min(axis=0) - margin, 0).astype(int)
        end = np.maximum(outline.max(axis=0) + margin + 1, 0).astype(int)
        box = slice(corner[1], end[1]), slice(corner[0], end[0])
        patch = self.celsius[box]
        if min(patch.shape) < 2:
            return
        cover = coverage(patch.shape, outline - corner)
        self.marks[box][cover * opacity > 0.5] = 0
        heat = np.full(patch.shape, celsius, np.float32)
        if mottle:
            heat += mottle * smooth_noise(self.rng, patch.shape, self.unit * self.rng.uniform(0.08, 0.4))
        if folds:
            heat += folds * self._creases(patch.shape, self.rng.uniform(0.04, 0.2))
            if self.rng.random() < 0.5:
                heat += 0.6 * folds * self._creases(patch.shape, self.rng.uniform(0.02, 0.08))
        if rim:
            heat += 2 * rim * (1 - blur(cover, min(4, self.unit * self.rng.uniform(0.008, 0.03))))
        if dome:
            heat += 2 * dome * (0.8 - haze(cover, min(patch.shape) * self.rng.uniform(0.08, 0.25)))
        if glow:
            patch += 2 * glow * haze(cover, reach)
        patch += blur(cover, soft) * np.float32(opacity) * (heat - patch)

    def _creases(self, shape: tuple[int, ...], spacing: float) -> Array:
        """Folds that fan out from a point, or hang in arcs around it, and come and go."""
        rng, cell = self.rng, max(3, self.unit * spacing)
        step = max(2, int(cell / 4))
        rows, columns = np.indices((shape[0] // step + 2, shape[1] // step + 2), dtype=np.float32) * step
        focus = (rng.normal(0.5, rng.choice([0.4, 2]), 2) * shape).astype(np.float32)
        radius, angle = cv2.cartToPolar(columns - focus[1], rows - focus[0])
        across, along = (radius, np.abs(angle - 3.14) * float(radius.mean()))[:: rng.choice([1, -1])]
        across = across / cell + rng.uniform(0, 0.5) * smooth_noise(rng, rows.shape, 3 * cell / step)
        table = rng.standard_normal((32, 32), dtype=np.float32)
        waves = cv2.remap(table, across, along / (cell * rng.uniform(1.5, 7)), cv2.INTER_CUBIC, None, cv2.BORDER_WRAP)
        waves = np.asarray(cv2.resize(waves, shape[::-1], interpolation=cv2.INTER_CUBIC), np.float32)
        strength = np.clip(0.8 + 0.5 * smooth_noise(rng, shape, 3 * cell), 0, 1.5)
        match rng.integers(5):
            case 0:  # warm valleys
                profile = np.exp(-np.abs(waves) * rng.uniform(1.5, 7)) * 2 - 0.5
            case 1:  # cool ridges
                profile = 0.5 - np.exp(-np.abs(waves) * rng.uniform(1.5, 5)) * 2
            case 2 | 3:  # overlapping layers, each warmest where it comes out from under the next
                layers = waves * rng.uniform(0.2, 0.7)
                pockets = np.exp((np.floor(layers) - layers) * rng.uniform(1, 5))
                profile = blur(pockets, rng.uniform(0.6, 1.5)) * 2.4 - 0.8
            case _:
                profile = np.tanh(waves * rng.uniform(0.5, 5)) * 0.6
        return np.asarray(profile * strength, np.float32)
