"""A part of a frame, stored within its bounding box so that its cost follows its own size."""

from dataclasses import dataclass

import numpy as np

from thermo_pacs.model.arrays import Array, Image, Mask


@dataclass(frozen=True, eq=False)
class Region:
    top: int
    left: int
    mask: Mask

    @classmethod
    def of(cls, mask: Mask, top: int = 0, left: int = 0) -> "Region":
        """The true pixels, at least one, of a mask whose corner lies at `top`, `left`."""
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        inside = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return cls(top + int(rows[0]), left + int(columns[0]), inside)

    @property
    def box(self) -> tuple[slice, slice]:
        rows, columns = self.mask.shape
        return slice(self.top, self.top + rows), slice(self.left, self.left + columns)

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    def points(self) -> Array:
        """The x and y of each pixel, in the order of `values`."""
        rows, columns = np.nonzero(self.mask)
        return np.stack([columns + self.left, rows + self.top], axis=1).astype(np.float32)

    def values(self, image: Image) -> Image:
        return image[self.box][self.mask]

    def full(self, shape: tuple[int, ...]) -> Mask:
        whole = np.zeros(shape, bool)
        whole[self.box] = self.mask
        return whole

    def along_edge(self, shape: tuple[int, ...]) -> int:
        """The most pixels that lie on any one edge of the frame."""
        whole = self.full(shape)
        return max(int(np.count_nonzero(edge)) for edge in (whole[0], whole[-1], whole[:, 0], whole[:, -1]))
