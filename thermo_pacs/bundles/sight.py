"""One look of a segmenter at a frame."""

from dataclasses import dataclass, replace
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
    def of(cls, bundle: Bundle, pixels: Image, view: View) -> "Sight":
        return cls(view, {name: output[0] for name, output in bundle.run(view.look(pixels)[None, None]).items()})

    def with_mirror(self, bundle: Bundle, pixels: Image, view: View) -> "Sight":
        """The mean of this look and a second one in a mirror, which favours neither side, as far as `view` reaches."""
        second = Sight.of(bundle, pixels, view.mirrored())
        back = self.view.within(second.view)
        kept = 1 - back.sample(np.full(view.size, 0.5, np.float32))
        maps = {
            name: kept * own + 0.5 * back.sample(second.maps[IN_A_MIRROR.get(name, name)])
            for name, own in self.maps.items()
        }
        return replace(self, maps=maps)

    def __getitem__(self, channel: Channel) -> Image:
        """Nothing anywhere, for a channel that the bundle lacks."""
        return self.maps[channel] if channel in self.maps else np.zeros(self.view.size, np.float32)

    @cached_property
    def sole(self) -> Image:
        return self[Channel.LEFT] + self[Channel.RIGHT]

    @property
    def doubt(self) -> float:
        """The share of the soles' area that the network expects to get wrong, in outline or in side."""
        surest = np.maximum(np.maximum(self[Channel.LEFT], self[Channel.RIGHT]), 1 - self.sole)
        return float((1 - surest).sum() / (self.sole.sum() + 1))
