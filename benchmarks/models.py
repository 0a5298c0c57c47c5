"""Times the two bundles and the analysis on one core: `python -m benchmarks.models`."""

import argparse
import statistics
import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from dataclasses import replace

import cv2
import numpy as np

from thermo_pacs.analysis.standard_sole import standardised
from thermo_pacs.bundles.bundle import shipped
from thermo_pacs.bundles.classifying import classify, obstacle
from thermo_pacs.bundles.examine import examine
from thermo_pacs.bundles.segmenting import segment
from thermo_pacs.model.errors import RefusalError
from thermo_pacs.model.thermogram import Calibration, Thermogram
from thermo_pacs.phantom.clinic import phantom
from thermo_pacs.phantom.simulator import soles_scene


def one_frame(thermogram):
    spent = defaultdict(float)

    @contextmanager
    def timed(step):
        start = time.perf_counter()
        yield
        spent[step] += 1000 * (time.perf_counter() - start)

    segmenter, classifier = (replace(one, network=timed("both networks alone")(one.network)) for one in shipped())
    with timed("both bundles, with views, outlines, regions and the map"), suppress(RefusalError):
        soles = segment(thermogram, segmenter).soles
        if not obstacle(soles):
            standard = {side: standardised(thermogram.pixels, sole) for side, sole in soles.items()}
            classify(classifier, thermogram.pixels, soles, standard)
    with timed("thermogram to findings"):
        examine(thermogram, shipped())
    return spent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=30)
    frames = parser.parse_args().frames
    cv2.setNumThreads(1)
    tidy = {
        f"Phantom, {shape[1]}×{shape[0]}": [
            phantom(1000 + seed, shape, forehead=seed % 2 == 0).celsius for seed in range(frames)
        ]
        for shape in ((60, 80), (480, 640), (1024, 1280))
    }
    rng = np.random.default_rng(1000)
    drawn = (soles_scene(rng, []).celsius for _ in range(frames))
    cluttered = [cv2.resize(celsius, None, fx=(scale := 640 / max(celsius.shape)), fy=scale) for celsius in drawn]
    for name, scenes in (tidy | {"Cluttered, 640×480": cluttered}).items():
        runs = [one_frame(Thermogram(celsius, Calibration.MEASURED)) for celsius in scenes]
        for step in runs[0]:
            print(f"{name}  {step}: median {statistics.median(run[step] for run in runs):.1f} ms")


if __name__ == "__main__":
    main()
