"""Whole programs, each in a venv of its own: `thermo-pacs analyze`, and MONAI Deploy App SDK."""

import json
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from benchmarks.site import seconds
from tests.support.needs import ROOT
from thermo_pacs.bundles.bundle import ONNX_FILE, SHIPPED_FOLDER, load
from thermo_pacs.bundles.examine import examine
from thermo_pacs.dicom.read import read_exam, read_file, read_thermogram
from thermo_pacs.dicom.results import seg
from thermo_pacs.dicom.results.source import Source
from thermo_pacs.model.thermogram import Calibration

MONAI_DEPLOY = ROOT / ".peers/monai-deploy"
WARM_RUNS = 20
# A child's peak memory starts from its parent's, so a small parent times it.
_METER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Program:
    process_s: float
    peak_mib: float
    warm_s: float  # for one mask


def _run(*command):
    """The lines that it printed, its seconds, and its peak MiB."""
    done = subprocess.run([sys.executable, "-IS", "-c", _METER, *command], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    *lines, reading = done.stdout.splitlines()
    return lines, *map(float, reading.split())


def _program(commands, warm):
    """The first command only fills the disk cache."""
    _, times, peaks = zip(*[_run(*command) for command in commands][1:], strict=True)
    return Program(median(times), median(peaks), median(warm[1:]))


def monai_deploy(files, output):
    model, app = SHIPPED_FOLDER / "sole_segmenter" / ONNX_FILE, Path(__file__).with_name("monai_app.py")

    def command(file, runs=1):
        stack = ("prlimit", f"--stack={32 << 20}")  # which its runtime asks for
        return (*stack, MONAI_DEPLOY / "bin/python", "-P", app, file.parent, model, output, str(runs))

    lines, *_ = _run(*command(files[0], WARM_RUNS))
    program = _program(map(command, files), json.loads(lines[-1]))
    assert len(list(output.glob("*.dcm"))) == WARM_RUNS + len(files), "a run wrote no mask"
    return program


def ours(files, output, venv):
    """The warm run measures nothing. Its mask still costs more than the SDK's: it looks at each foot closely."""
    segmenter = load("sole_segmenter")

    def one_mask():
        dataset = read_file(files[0])
        masks = examine(replace(read_thermogram(dataset), calibration=Calibration.NONE), [segmenter])
        (output / "mask.dcm").write_bytes(seg.segmentation(Source(dataset, read_exam(dataset), masks)))

    output.mkdir()
    commands = [(venv / "bin/thermo-pacs", "analyze", file, "-o", output) for file in files]
    return _program(commands, [seconds(one_mask) for _ in range(WARM_RUNS)])


def install(venv):
    """The checkout, as the README has users install it."""
    _run(sys.executable, "-m", "venv", venv)
    _run(venv / "bin/pip", "install", "--quiet", "--constraint", ROOT / "requirements.lock", ROOT)
    return venv


def size_mb(venv):
    return sum(path.lstat().st_size for path in venv.rglob("*")) / 1e6
