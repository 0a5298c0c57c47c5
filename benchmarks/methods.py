"""Trains and measures every method within a small CPU budget: the table of docs/methods.md.

python -m benchmarks.methods --data DIR -o OUT [--scale 0.1] [ROW ...]

Each row gets a folder with its report and its figures. A row that is done is skipped, and one that is not resumes.
"""

import argparse
import json
import time
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch

from thermo_pacs.bundles.bundle import load
from thermo_pacs.bundles.metadata import Form
from thermo_pacs.training import sources, study
from thermo_pacs.training.evaluation.report import write_report
from thermo_pacs.training.export import export
from thermo_pacs.training.methods import JOINT, METHODS, Kind, method

TRAINING_SCENES, HELD_OUT_SCENES = 1000, 100
CAPSULES = {"size": 64, "width": 0.5, "batch": 16, "steps": 900, "rate": 2e-3}
FRAMES = {"size": 96, "width": 0.25, "batch": 8, "rate": 5e-3}
ENCODERS = {"size": 96, "width": 0.5, "batch": 4, "steps": 300, "rate": 2e-3}
# What follows a colon tells two rows of one method apart.
ROWS = {
    "arch-lr": {},
    "arch-svm": {},
    "arch-knn": {},
    "foot_pattern": {},
    "capsule-elm": CAPSULES,
    "unet": FRAMES | {"steps": 1200},
    "box-cnn": {"size": 96, "width": 0.5, "batch": 16, "steps": 1500, "rate": 3e-3},
    "adaptive-threshold": {},
    "region-growing": {},
    "vit": {"size": 64, "width": 0.5, "batch": 16, "steps": 400},
    "mobilenet-v1": {"size": 64, "batch": 16, "steps": 250, "pretrained": False},
    "efficientnet-v2-b0": {"size": 128, "batch": 16, "steps": 120},
    "resnet50": {"size": 96, "batch": 8, "steps": 140},
    "u-mst": FRAMES | {"steps": 800, "rate": 3e-3},
    JOINT: CAPSULES | {"width": 0.125, "steps": 400},
    "segnet": FRAMES | {"steps": 500},
    "unet++": FRAMES | {"steps": 400},
    "de-resunet": ENCODERS,
    "de-resunet++": ENCODERS,
    "capsule-elm:outline": CAPSULES | {"form": Form.OUTLINE},
    "capsule-elm:no-outline": CAPSULES | {"form": Form.NO_OUTLINE},
    "capsule-elm:absolute": CAPSULES | {"form": Form.ABSOLUTE},
    "efficientnet-v2-b0:no-outline": {"size": 128, "batch": 16, "steps": 120, "form": Form.NO_OUTLINE},
    "unet:photo": FRAMES | {"steps": 1200, "photo": True},
    "segnet:photo": FRAMES | {"steps": 500, "photo": True},
    "unet++:photo": FRAMES | {"steps": 400, "photo": True},
    "sole_segmenter": {},
}


def milliseconds(bundle) -> float:
    """The CPU time of one run of the ONNX file, on one thread."""
    image, times = np.zeros((1, bundle.metadata.input.num_channels, *bundle.size), np.float32), []
    for _ in range(9):
        started = time.process_time()
        bundle.network(image)
        times.append(1000 * (time.process_time() - started))
    return float(np.median(times))


def run(row: str, data: Path, folder: Path, scale: float, scenes, inaoe) -> dict:
    name, settings = row.partition(":")[0], dict(ROWS[row])
    if "steps" in settings:
        settings["steps"] = max(2, round(scale * settings["steps"]))
    chosen, costs, runs = method(name, **settings), {}, folder / "runs"
    if chosen.kind is Kind.CLASSIFIER:
        studies = [study.of_method(chosen, inaoe(data), None, runs)]
        last = studies[0].last
        costs["training_s"] = studies[0].seconds
        bundle = export(last.network, last.about, folder / "bundle")
    else:
        tests = [scenes(data, max(5, round(scale * HELD_OUT_SCENES)), True, held_out=True)]
        tests += [] if chosen.photo else [sources.iactec(data)]
        if chosen.kind is Kind.BASELINE:
            studies, bundle = [study.of_method(chosen, cases, None, runs) for cases in tests], None
        else:
            place = name if METHODS[name].paper is None else folder / "bundle"
            if place != name:
                cases, started = scenes(data, max(10, round(scale * TRAINING_SCENES)), True), time.process_time()
                study.train(chosen, cases, place, runs, None, measure=False)
                costs["training_s"] = time.process_time() - started
            studies, bundle = [study.of_bundle(place, cases) for cases in tests], load(place)
    if bundle:
        costs["run_ms"] = milliseconds(bundle)
    if (weights := folder / "bundle/models/model.pt").exists():
        costs["parameters"] = sum(tensor.numel() for key, tensor in torch.load(weights).items() if "running" not in key)
    write_report(studies, folder)
    return costs | {each.cases.images: {one.name: one.shown for one in each.figures} for each in studies}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", default=list(ROWS))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--output", "-o", type=Path, required=True)
    parser.add_argument("--scale", type=float, default=1, help="A factor on the steps and the scenes.")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    scenes, inaoe = cache(sources.scenes), cache(sources.inaoe)
    for row in arguments.rows:
        result = arguments.output / row.replace(":", "-") / "row.json"
        if not result.exists():
            result.write_text(json.dumps(run(row, arguments.data, result.parent, arguments.scale, scenes, inaoe)))
        print(row, result.read_text(), flush=True)


if __name__ == "__main__":
    main()
