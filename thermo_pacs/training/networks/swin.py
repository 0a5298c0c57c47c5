"""Paper 3's U-MST: a U of Swin blocks, each followed by hybrid convolution attention in shifted windows."""

import torch
from timm.layers.cbam import CbamModule
from timm.models.swin_transformer import SwinTransformerBlock, window_partition, window_reverse
from torch import Tensor, nn
from torch.nn import functional

from thermo_pacs.training.networks.bases import Segmenter, convolutions, doubled, head, scaled

PATCH = 4


class TokenNorm(nn.BatchNorm1d):
    """The paper puts batch normalisation where Swin has layer normalisation."""

    def __init__(self, channels: int, **_: object) -> None:
        super().__init__(channels)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.reshape(-1, self.num_features)).reshape(input.shape)


class ModifiedSwin(nn.Module):
    def __init__(self, channels: int, side: int, window: int) -> None:
        super().__init__()
        self.side, self.window = side, (window, window)
        self.attention = SwinTransformerBlock(
            channels,
            (side, side),
            num_heads=2,
            window_size=window,
            mlp_ratio=2,
            norm_layer=TokenNorm,
        )
        self.hybrid = nn.Sequential(
            nn.BatchNorm2d(channels),
            nn.Conv2d(channels, channels, 3, padding=1, groups=channels),
            CbamModule(channels, rd_ratio=0.25, spatial_kernel_size=3),
        )
        self.mlp = nn.Sequential(
            nn.BatchNorm2d(channels),
            nn.Conv2d(channels, 2 * channels, 1),
            nn.GELU(),
            nn.Conv2d(2 * channels, channels, 1),
        )

    def forward(self, maps: Tensor) -> Tensor:
        tokens, shift = self.attention(maps.permute(0, 2, 3, 1).contiguous()), self.window[0] // 2
        windows = window_partition(tokens.roll((-shift, -shift), (1, 2)), self.window)
        attended = self.hybrid(windows.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).contiguous()
        tokens = tokens + window_reverse(attended, self.window, self.side, self.side).roll((shift, shift), (1, 2))
        maps = tokens.permute(0, 3, 1, 2)
        return torch.as_tensor(maps + self.mlp(maps))


class UMst(Segmenter):
    def __init__(self, size: int, width: float) -> None:
        super().__init__()
        counts = [scaled(96, width) * 2**stage for stage in range(3)]
        window = size // (16 if size <= 128 else 32)

        def blocks(stage: int) -> nn.Module:
            return ModifiedSwin(counts[stage], size // PATCH // 2**stage, window)

        # A convolution whose stride is its size is a patch partition, or a patch merging.
        self.encoder = nn.ModuleList(
            nn.Sequential(nn.Conv2d(taken, counts[stage], step, step), blocks(stage))
            for stage, (taken, step) in enumerate(zip([1, *counts[:2]], (PATCH, 2, 2), strict=True))
        )
        self.carry = nn.ModuleList(nn.Conv2d(count, 2 * count, 2, 2) for count in counts[:2])
        self.fuse = nn.ModuleList(nn.Conv2d(2 * count, count, 1) for count in counts[1:])
        self.bottom = blocks(2)
        self.decoder = nn.ModuleList(
            nn.Sequential(nn.Conv2d(3 * counts[stage], counts[stage], 1), blocks(stage)) for stage in (1, 0)
        )
        self.head = nn.Sequential(convolutions(counts[0], counts[0]), head(counts[0]))

    def heads(self, image: Tensor) -> list[Tensor]:
        maps = self.encoder[0](2 * image - 1)
        fused = [maps]
        for stage, carry, fuse in zip(self.encoder[1:], self.carry, self.fuse, strict=True):
            maps = stage(maps)
            fused.append(fuse(torch.cat([maps, carry(fused[-1])], 1)))
        maps = self.bottom(fused.pop())
        for stage in self.decoder:
            maps = stage(torch.cat([doubled(maps), fused.pop()], 1))
        return [functional.interpolate(self.head(maps), scale_factor=float(PATCH), mode="bilinear")]
