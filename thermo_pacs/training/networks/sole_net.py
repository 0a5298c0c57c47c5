"""The sole segmenter: a small U-Net on a MobileNetV4 encoder."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from thermo_pacs.bundles.channels import Channel

ENCODER = "mobilenetv4_conv_small.e2400_r224_in1k"
SIZE = (192, 128)
COARSE = 4
# The outline is drawn at full size; these at a quarter of it. The first says "left", given a sole.
COARSE_CHANNELS = tuple(Channel)[1:]


def _convolution(inputs: int, outputs: int, kernel: int = 3, groups: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _enlarged(maps: Tensor, factor: float) -> Tensor:
    return functional.interpolate(maps, scale_factor=factor, mode="bilinear")


def _local_sum(image: Tensor) -> Tensor:
    """Over 20×20 pixels, at a quarter of the size. onnxruntime convolves much faster than it pools."""
    for kernel, stride, padding in ((4, 4, 0), (5, 1, 2)):
        image = functional.conv2d(image, image.new_ones(1, 1, kernel, kernel), None, stride, padding)
    return image


class Rise(nn.Module):
    """One step of the decoder: twice the size, joined with the encoder's maps of that size."""

    def __init__(self, below: int, beside: int, width: int) -> None:
        super().__init__()
        self.below = nn.Conv2d(below, width, 1, bias=False)
        self.beside = _convolution(beside, width, 1)
        self.mix = _convolution(width, width)

    def forward(self, below: Tensor, beside: Tensor) -> Tensor:
        joined = functional.interpolate(self.below(below), scale_factor=2.0) + self.beside(beside)
        mixed: Tensor = joined + self.mix(joined)
        return mixed


class SoleNet(nn.Module):
    def __init__(self, pretrained: bool = False) -> None:
        super().__init__()
        encoder = timm.create_model(ENCODER, pretrained=pretrained)
        self.stem = nn.Sequential(encoder.get_submodule("conv_stem"), encoder.get_submodule("bn1"))
        self.stages = nn.ModuleList(list(encoder.get_submodule("blocks").children())[:4])
        with torch.no_grad():  # from red, green and blue to brightness, local contrast and "inside the frame"
            weight = self.stem.get_parameter("0.weight")
            weight.copy_(weight.sum(1, keepdim=True) * torch.tensor([0.7, 0.5, 0.1]).view(1, 3, 1, 1))
        self.context = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(128, 128, 1), nn.ReLU(), nn.Conv2d(128, 128, 1))
        self.rises = nn.ModuleList([Rise(128, 96, 80), Rise(80, 64, 48), Rise(48, 32, 32)])
        self.last_rise = Rise(32, 32, 16)
        self.coarse = nn.Conv2d(32, len(COARSE_CHANNELS), 1)
        self.outline = nn.Sequential(nn.Conv2d(16, 4, 3, padding=1), nn.PixelShuffle(2))
        with torch.no_grad():
            self.coarse.get_parameter("bias").copy_(torch.tensor([0, -5, -4, -3, -2, -4, 0]))

    def logits(self, image: Tensor) -> tuple[Tensor, Tensor]:
        inside = (image >= 0).to(image.dtype)
        count = _local_sum(inside) + 0.4
        # Local contrast brings out toes that are as cold as the wall behind them.
        detail = (image - _enlarged(_local_sum(image * inside) / count, 4)) * inside
        contrast = detail / _enlarged(_local_sum(detail.abs()) / count + 0.015, 4)
        maps = torch.cat([(image - 0.45) * 4 * inside, contrast.clamp(-3, 3), inside], 1)
        if self.training:
            maps = maps.contiguous(memory_format=torch.channels_last)
        # Only from here on: half precision would round the local contrast away.
        with torch.autocast(image.device.type, torch.bfloat16, enabled=self.training and image.is_cuda):
            skips = [self.stem(maps)]
            for stage in self.stages:
                skips.append(stage(skips[-1]))
            maps = skips.pop()
            maps = maps + self.context(maps)
            for rise in self.rises:
                maps = rise(maps, skips.pop())
            return self.outline(self.last_rise(maps, skips.pop())).float(), self.coarse(maps).float()

    def forward(self, image: Tensor) -> Tensor:
        """One map for each `Channel`."""
        outline, coarse = self.logits(image)
        sole, chances = outline.sigmoid(), coarse.sigmoid()
        left = sole * _enlarged(chances[:, :1], COARSE)
        return torch.cat([sole - left, left, _enlarged(chances[:, 1:], COARSE)], 1)
