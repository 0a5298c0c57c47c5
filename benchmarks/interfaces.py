"""The interfaces that need no service, at the usual size and at ten times it, on simulated frames that no test uses.

python -m benchmarks.interfaces [--repeats 5] [--files 20]
"""

import argparse
import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

import thermo_pacs
from tests.support.camera_files import flir_jpeg
from thermo_pacs import pipeline
from thermo_pacs.dicom.results import documents, seg, sr
from thermo_pacs.dicom.wrap import wrap
from thermo_pacs.ehr import fhir, hl7
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.exam import Patient
from thermo_pacs.model.thermogram import Calibration, Thermogram
from thermo_pacs.phantom.clinic import phantom
from thermo_pacs.phantom.simulator import soles_scene
from thermo_pacs.render import png, report, summary

USUAL, LARGE = (480, 640), (1518, 2024)
SEEDS = count(3000)


def frame(shape):
    return phantom(next(SEEDS), shape, hot_spot=Side.LEFT, forehead=True).celsius


def dicom_files(folder, shape, number):
    """A few scenes, each filed under several patients."""
    thermograms = [Thermogram(frame(shape), Calibration.MEASURED) for _ in range(min(number, 10))]
    paths = [Path(tempfile.mkdtemp(dir=folder), "feet.dcm") for _ in range(number)]
    for index, path in enumerate(paths):
        wrap(thermograms[index % len(thermograms)], Patient(id=f"PH-{index}", family_name="Phantom")).save_as(path)
    return paths


def flir_files(folder, shape, number):
    content = flir_jpeg(frame(shape))
    paths = [Path(tempfile.mkdtemp(dir=folder), "FLIR0001.jpg") for _ in range(number)]
    for path in paths:
        path.write_bytes(content)
    return paths


def command(folder, *arguments):
    """The whole process: its wall time in ms, and the peak memory in MiB of the largest of it and its workers."""
    line = [Path(sys.executable).with_name("thermo-pacs"), *arguments, "-o", tempfile.mkdtemp(dir=folder)]
    # Through a fresh interpreter, since Linux hands a process its parent's peak.
    timer = "import resource, subprocess, sys, time; t = time.perf_counter(); subprocess.check_output(sys.argv[1:]); "
    timer += "print(1000 * (time.perf_counter() - t), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    said = subprocess.run([sys.executable, "-c", timer, *line], capture_output=True, check=True).stdout
    return tuple(map(float, said.split()))


def timed(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return (1000 * (time.perf_counter() - start),)


def row(name, usual, large):
    """Each is a list of runs: a time and, for a process, its peak memory."""
    (usual_ms, *peak), (large_ms, *large_peak) = (
        map(statistics.median, zip(*runs, strict=True)) for runs in (usual, large)
    )
    memory = f"{peak[0]:.0f} and {large_peak[0]:.0f}" if peak else ""
    print(f"| {name} | {usual_ms:,.1f} | {large_ms:,.1f} | {large_ms / usual_ms:.1f} | {memory} |", flush=True)


def commands(folder, repeats, files):
    wrapping = partial(command, folder, "wrap", "--patient-id", "PH-1")
    analysing = partial(command, folder, "analyze")
    for name, run, inputs in (("`wrap`", wrapping, flir_files), ("`analyze`", analysing, dicom_files)):
        row(f"{name}, one file", *([run(path) for path in inputs(folder, size, repeats)] for size in (USUAL, LARGE)))
        paths = inputs(folder, USUAL, 10 * files)
        row(f"{name}, {files} files and {10 * files}", [run(*paths[:files])], [run(*paths)])


def library(folder, repeats):
    pipeline.warm_up()
    runs = [[steps(path) for path in dicom_files(folder, size, repeats)] for size in (USUAL, LARGE)]
    for step in runs[0][0]:
        row(step, *([run[step] for run in of_size] for of_size in runs))


def steps(path):
    start = time.perf_counter()
    results = thermo_pacs.analyze(path)
    spent = {"`thermo_pacs.analyze()`": (1000 * (time.perf_counter() - start),), "Its `files()`": timed(results.files)}
    exam, findings, files = results.exam, results.findings, results.files()
    assert findings.status == "analysed", findings.reason
    source, picture, pdf = replace(results.source), summary.summary(results.examination), files["report.pdf"]
    return spent | {
        "– the picture": timed(summary.summary, results.examination),
        "– its PNG": timed(png.png, picture),
        "– the PDF": timed(report.report, exam, findings, picture),
        "– UIDs and the SEG": timed(seg.segmentation, source),
        "– the SR": timed(sr.report, source),
        "– the picture as DICOM": timed(documents.summary, source, picture),
        "– FHIR": timed(fhir.transaction, exam, findings, pdf),
        "HL7, when sent": timed(partial(hl7.message, control_id="1"), exam, findings, files["summary.png"], pdf),
    }


def simulator(repeats, files):
    row("The phantom", *([timed(frame, size) for _ in range(repeats)] for size in (USUAL, LARGE)))
    rng = np.random.default_rng(next(SEEDS))

    def scenes(number):
        for _ in range(number):
            soles_scene(rng, [])

    row(f"Training scenes, {files} and {10 * files}", [timed(scenes, files)], [timed(scenes, 10 * files)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--files", type=int, default=20, help="of the usual batch")
    arguments = parser.parse_args()
    compileall.compile_dir(Path(thermo_pacs.__file__).parent, quiet=1)  # as an installation does
    print(
        f"Wall time on {os.cpu_count()} cores. Ten times is 2024 × 1518 pixels for 640 × 480, or the stated number.\n"
    )
    print("| Interface | Usual, ms | Ten times, ms | Ratio | Peak memory, MiB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        commands(folder, arguments.repeats, arguments.files)
        library(folder, arguments.repeats)
    simulator(arguments.repeats, arguments.files)


if __name__ == "__main__":
    main()
