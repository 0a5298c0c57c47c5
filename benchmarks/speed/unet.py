"""Prints the median seconds of a forward pass of paper 2's U-Net: heat and photo, in float32, in torch, on one core.

python -m benchmarks.speed.unet ROWS COLUMNS RUNS
"""

import sys
from statistics import median

import torch

from benchmarks.site import seconds
from thermo_pacs.training.networks.unets import UNet

if __name__ == "__main__":
    rows, columns, runs = map(int, sys.argv[1:])
    torch.set_num_threads(1)
    network, frame = UNet(channels=4, width=1, nested=False).eval(), torch.rand(1, 4, rows, columns)
    assert round(sum(weights.numel() for weights in network.parameters()), -5) == 7_800_000
    with torch.inference_mode():
        network(frame)
        print(median(seconds(network, frame) for _ in range(runs)))
