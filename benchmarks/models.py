"""Times the two bundles and the analysis on one core: `python -m benchmarks.models`."""

import argparse
import statistics
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import replace

import cv2

from thermo_pacs.analysis.standard_sole import standardised
from thermo_pacs.bundles.bundle import shipped
from thermo_pacs.bundles.classifying import classify
from thermo_pacs.bundles.examine import examine
from thermo_pacs.bundles.segmenting import segment
from thermo_pacs.model.thermogram import Calibration, Thermogram
from thermo_pacs.phantom.clinic import phantom


def one_frame(thermogram):
    spent = defaultdict(float)

    @contextmanager
    def timed(step):
        start = time.perf_counter()
        yield
        spent[step] += 1000 * (time.perf_counter() - start)

    segmenter, classifier = (replace(one, network=timed("both networks alone")(one.network)) for one in shipped())
    with timed("both bundles, with views, outlines, regions and the map"):
        soles = segment(thermogram, segmenter).soles
        classify(
            classifier,
            thermogram.pixels,
            soles,
            {side: standardised(thermogram.pixels, sole) for side, sole in soles.items()},
        )
    with timed("thermogram to findings"):
        examine(thermogram, shipped())
    return spent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=30)
    frames = parser.parse_args().frames
    cv2.setNumThreads(1)
    for shape in ((60, 80), (480, 640), (1024, 1280)):
        scenes = (phantom(1000 + seed, shape, forehead=seed % 2 == 0) for seed in range(frames))
        runs = [one_frame(Thermogram(scene.celsius, Calibration.MEASURED)) for scene in scenes]
        for step in runs[0]:
            print(f"{shape[1]}×{shape[0]}  {step}: median {statistics.median(run[step] for run in runs):.1f} ms")


if __name__ == "__main__":
    main()
