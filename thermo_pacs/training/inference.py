"""What `python -m monai.bundle run` does with a bundle: the service's own analysis, on the torch weights."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from thermo_pacs.bundles.bundle import Bundle, load, shipped
from thermo_pacs.bundles.examine import examine
from thermo_pacs.dicom.read import read_thermogram
from thermo_pacs.dicom.sources import load as load_source
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.thermogram import Calibration, Thermogram
from thermo_pacs.phantom.clinic import phantom
from thermo_pacs.training.export import TORCH_FILE

LABELS = {Side.LEFT: 1, Side.RIGHT: 2}


def in_torch(network: nn.Module, folder: Path) -> Bundle:
    network.load_state_dict(torch.load(folder / TORCH_FILE, weights_only=True))
    network.eval().requires_grad_(False)
    return replace(load(folder), network=lambda batch: network(torch.from_numpy(batch)).numpy())


def infer(network: nn.Module, bundle_root: str, source: str, output_dir: str) -> None:
    """Writes `findings.json` and `labels.png` for a DICOM or camera file or, given none, for the phantom."""
    bundle = in_torch(network, Path(bundle_root))
    thermogram = (
        read_thermogram(load_source(Path(source))) if source else Thermogram(phantom().celsius, Calibration.MEASURED)
    )
    examination = examine(thermogram, [bundle, *(other for other in shipped() if other.kind != bundle.kind)])
    labels = np.zeros(thermogram.pixels.shape, np.uint8)
    for side, sole in examination.segmentation.soles.items():
        labels[sole.region.full(labels.shape)] = LABELS[side]
    folder = Path(output_dir)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "findings.json").write_text(examination.findings.model_dump_json(indent=2), encoding="utf-8")
    cv2.imwrite(str(folder / "labels.png"), labels)
