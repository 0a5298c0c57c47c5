"""What a segmenter is shown: the whole frame, or a close-up. Training and serving both look through these."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from thermo_pacs.analysis.filters import percentiles, points_of
from thermo_pacs.model.arrays import Array, Image, Mask

Size = tuple[int, int]  # rows, columns
Box = tuple[slice, slice]

OUTSIDE = -0.25  # stands beyond the frame's edge; the frame itself is stretched to 0..1
MOST_DISTORTION = 1.2


@dataclass(frozen=True, eq=False)
class View:
    to_frame: Array  # 2×3, from the x and y of a view's pixel to the frame's
    size: Size

    @classmethod
    def around(cls, centre: Array, up: Array, height: float, width: float, size: Size) -> "View":
        right = np.array([-up[1], up[0]])
        axes = np.column_stack([right * width / size[1], -up * height / size[0]])
        return cls(np.column_stack([axes, centre - axes @ (np.array(size[::-1]) - 1) / 2]), size)

    @classmethod
    def of_frame(cls, shape: tuple[int, ...], size: Size) -> "View":
        """The whole frame, turned on its side if it then fits better."""
        turned = (shape[0] - shape[1]) * (size[0] - size[1]) < 0
        height, width = shape[::-1] if turned else shape
        least = max(height / size[0], width / size[1]) / MOST_DISTORTION
        up = np.array([1.0, 0.0] if turned else [0.0, -1.0])
        centre = (np.array(shape[::-1]) - 1) / 2
        return cls.around(centre, up, max(height, least * size[0]), max(width, least * size[1]), size)

    @classmethod
    def of_foot(cls, points: Array, forward: Array, size: Size, snug: bool = False) -> "View":
        """A foot, upright and with a margin. A `snug` view shows more detail, but the foot must be well known."""
        axes = np.array([forward, [-forward[1], forward[0]]])
        placed = axes @ points.T
        low, high = placed.min(axis=1), placed.max(axis=1)
        length, width = high - low + 1
        tall, least_wide, wide = (1.1, 0.5, 1.28) if snug else (1.22, 0.7, 1.45)
        return cls.around((low + high) / 2 @ axes, forward, tall * length, max(least_wide * length, wide * width), size)

    @classmethod
    def of_face(cls, centre: Array, diameter: float, up: Array, size: Size) -> "View":
        return cls.around(centre, up, 2.2 * diameter * size[0] / size[1], 2.2 * diameter, size)

    def half_turned(self) -> "View":
        rows, columns = self.size
        return View(self.to_frame @ np.array([[-1, 0, columns - 1], [0, -1, rows - 1], [0, 0, 1]]), self.size)

    def mirrored(self) -> "View":
        return View(self.to_frame @ np.array([[-1, 0, self.size[1] - 1], [0, 1, 0], [0, 0, 1]]), self.size)

    def within(self, other: "View") -> "View":
        """The same view, but of the other's pixels in place of the frame's."""
        return View(cv2.invertAffineTransform(other.to_frame) @ np.vstack([self.to_frame, [0, 0, 1]]), self.size)

    @cached_property
    def scale(self) -> float:
        """The frame's pixels to one of the view's."""
        return float(np.sqrt(abs(np.linalg.det(self.to_frame[:, :2]))))

    def points(self, mask: Mask, step: int = 1) -> Array:
        """Where in the frame a mask's pixels are."""
        return np.asarray(self.to_frame[:, :2] @ points_of(mask)[::step].T + self.to_frame[:, 2:]).T

    def box(self, shape: tuple[int, ...], part: Box | None = None, margin: int = 0) -> Box:
        """The part of a frame that the view, or a part of it, can see."""
        rows, columns = part or (slice(0, self.size[0]), slice(0, self.size[1]))
        xs, ys = ((each.start - 1 - margin, each.stop + margin) for each in (columns, rows))
        corners = self.to_frame @ np.array([(x, y, 1) for x in xs for y in ys]).T
        low = np.clip(corners.min(axis=1).astype(int), 0, np.array(shape[::-1]) - 1)
        high = np.clip(corners.max(axis=1).astype(int) + 2, low + 1, shape[::-1])
        return slice(int(low[1]), int(high[1])), slice(int(low[0]), int(high[0]))

    def sample(self, image: Array, interpolation: int = cv2.INTER_LINEAR) -> Array:
        return cv2.warpAffine(image, self.to_frame, self.size[::-1], flags=interpolation | cv2.WARP_INVERSE_MAP)

    def inside(self, shape: tuple[int, ...]) -> Mask:
        return self.sample(np.ones(shape, np.uint8), cv2.INTER_NEAREST) > 0

    def look(self, pixels: Image) -> Image:
        """The network's input. Only contrast survives, so temperatures and grey pictures look alike."""
        rows, columns = self.box(pixels.shape)
        part: Array = pixels[rows, columns]
        to_part = self.to_frame - [[0, 0, columns.start], [0, 0, rows.start]]
        if self.scale > 1.25:  # average first, or fine detail aliases
            smaller = np.maximum(np.round(np.array(part.shape[::-1]) / self.scale), 1)
            shrink = (smaller / part.shape[::-1])[:, None]
            part = cv2.resize(part, smaller.astype(int).tolist(), interpolation=cv2.INTER_AREA)
            to_part = to_part * shrink + (shrink - 1) / 2 * [0, 0, 1]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        seen = cv2.warpAffine(part, to_part, self.size[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
        low, high = percentiles(seen[::2, ::2], 0.3, 99.7)
        stretched = np.clip((seen - low) / max(high - low, 1e-6), 0, 1)
        stretched[~self.inside(pixels.shape)] = OUTSIDE
        return np.asarray(stretched, np.float32)

    def onto(self, image: Array, box: Box) -> Image:
        """An output of the network, laid back over a part of the frame."""
        rows, columns = box
        to_box = self.to_frame - [[0, 0, columns.start], [0, 0, rows.start]]
        return np.asarray(
            cv2.warpAffine(image, to_box, (columns.stop - columns.start, rows.stop - rows.start)), np.float32
        )
