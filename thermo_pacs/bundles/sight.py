"""One look of a segmenter at a frame."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from thermo_pacs.bundles.bundle import Bundle
from thermo_pacs.bundles.channels import Channel
from thermo_pacs.bundles.views import View
from thermo_pacs.model.arrays import Image

IN_A_MIRROR: dict[str, str] = {Channel.LEFT: Channel.RIGHT, Channel.RIGHT: Channel.LEFT}


@dataclass(frozen=True, eq=False)
class Sight:
    view: View
    maps: dict[str, Image]

    @classmethod
    def of(cls, bundle: Bundle, pixels: Image, view: View, twice: bool = False) -> "Sight":
        """With `twice`, the mean of a plain look and one in a mirror, which favours neither side."""
        image = view.look(pixels)
        outputs = bundle.run(np.stack([image, image[:, ::-1]] if twice else [image])[:, None])
        if not twice:
            return cls(view, {name: output[0] for name, output in outputs.items()})
        mirrored = {IN_A_MIRROR.get(name, name): output[1, :, ::-1] for name, output in outputs.items()}
        return cls(view, {name: (output[0] + mirrored[name]) / 2 for name, output in outputs.items()})

    def __getitem__(self, channel: Channel) -> Image:
        """Nothing anywhere, for a channel that the bundle lacks."""
        return self.maps[channel] if channel in self.maps else np.zeros(self.view.size, np.float32)

    @cached_property
    def sole(self) -> Image:
        return self[Channel.LEFT] + self[Channel.RIGHT]
