"""The speed table: thermo-pacs beside paper 2's U-Net, MONAI Deploy App SDK and a plain torch pipeline, in one run.

It needs the train and test extras, Orthanc, and `sh benchmarks/speed/install-monai-deploy.sh`. Exits with 1 if a goal
is missed.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from pydicom.uid import SecondaryCaptureImageStorage

from benchmarks.site import arguments, images, print_table, site
from benchmarks.speed import plain, programs, round_trip
from tests.support.results import sr_numbers
from tests.support.service import as_file
from thermo_pacs import pipeline
from thermo_pacs.dicom.read import read_bytes

HEAVY = {"numpy", "pydicom", "cv2", "onnxruntime", "torch", "sqlalchemy", "dbos"}


def service(options):
    with site(options) as stack:
        single, together = list(images(options, options.studies)), list(images(options, options.burst))
        ours = round_trip.measure(stack, single, together, options.idle)
    steps = ((step, *(f"{1000 * each:.1f}" for each in times)) for step, times in ours.steps_s.items())
    print_table(("Step", "Median, ms", "99th percentile, ms"), steps)
    print_table(
        ("Process", "CPU a study, ms", "Idle, % of a core", "Peak memory, MiB"),
        (
            (name, f"{1000 * cpu_s:.0f}", f"{100 * ours.idle_share[name]:.1f}", f"{ours.peak_mib[name]:.0f}")
            for name, cpu_s in ours.cpu_s.items()
        ),
    )
    return ours


def plain_rate(options):
    sources = list(images(options, options.plain + options.workers))
    with site(options) as stack:
        rate = plain.studies_a_second(stack, sources, options.workers)
        assert len(stack.pacs.instance_ids()) == 5 * len(stack.ehr.transactions) == 5 * len(sources)
        (theirs,) = (each for each in stack.pacs.datasets(sources[-1].StudyInstanceUID) if each.Modality == "SR")
    ours = read_bytes(pipeline.process(sources[-1]).files()["sr.dcm"])
    counts = [{group: numbers.keys() for group, numbers in sr_numbers(sr).items()} for sr in (ours, theirs)]
    assert counts[0] == counts[1], "the two reports hold other numbers"
    return rate


def unet_s(options):
    sizes = map(str, (options.rows, options.columns, options.runs))
    return float(subprocess.check_output([sys.executable, "-m", "benchmarks.speed.unet", *sizes]))


def whole_programs(options):
    with tempfile.TemporaryDirectory() as name:
        folder, files = Path(name), []
        for number, source in enumerate(images(options, options.runs + 1)):
            files.append(file := folder / str(number) / "soles.dcm")
            file.parent.mkdir()
            # The SDK cannot write a mask for a multi-frame class without functional groups.
            source.SOPClassUID = source.file_meta.MediaStorageSOPClassUID = SecondaryCaptureImageStorage
            del source.NumberOfFrames
            file.write_bytes(as_file(source))
        venv = programs.install(folder / "venv")
        listing = [venv / "bin/python", "-X", "importtime", venv / "bin/thermo-pacs", "--help"]
        loaded = HEAVY.intersection(subprocess.run(listing, capture_output=True, text=True, check=True).stderr.split())
        sizes = programs.size_mb(venv), programs.size_mb(programs.MONAI_DEPLOY)
        return programs.ours(files, folder / "ours", venv), programs.monai_deploy(files, folder / "sdk"), sizes, loaded


def row(what, against, ours, theirs, unit, factor=None, more_is_better=False):
    """The ratio says how many times better ours is, and `factor` is its goal."""
    ratio = ours / theirs if more_is_better else theirs / ours
    shown = (f"{value:,.{0 if value >= 100 else 1}f} {unit}" for value in (ours, theirs))
    return what, against, *shown, f"{ratio:.2f}", f"{factor or 'none'}", factor and ratio >= factor


def main():
    options = arguments(__doc__, studies=100, burst=300, plain=60, runs=5, idle=20)
    if not programs.MONAI_DEPLOY.exists():
        sys.exit("Install the peer first: sh benchmarks/speed/install-monai-deploy.sh")
    ours, unet, their_rate = service(options), unet_s(options), plain_rate(options)
    analyze, sdk, sizes, loaded = whole_programs(options)
    median, tail = (1000 * seconds for seconds in ours.steps_s[round_trip.WHOLE])
    rates, idle = (ours.studies_a_second, their_rate), max(100 * sum(ours.idle_share.values()), 0.01)
    sdk_ms, per_study, peer = 1000 * sdk.process_s, "MONAI Deploy, a process a study", "MONAI Deploy"
    rows = [
        row(f"{round_trip.WHOLE}, median", "The 7.8 M U-Net's forward pass", median, 1000 * unet, "ms", 10),
        row("The same, 99th percentile", "Twice our median", tail, 2 * median, "ms", 1),
        row("The same, median", per_study, median, sdk_ms, "ms", 20),
        row("One mask, file to file, warm", f"{peer}, warm", 1000 * analyze.warm_s, 1000 * sdk.warm_s, "ms"),
        row("Studies, sustained", "Eager torch and plain calls", *rates, "a second", 2, more_is_better=True),
        row("`analyze` as a whole process", per_study, 1000 * analyze.process_s, sdk_ms, "ms", 4),
        ("Heavy libraries that `--help` loads", "", ", ".join(loaded) or "none", "", "", "none", not loaded),
        row("Peak memory of a process", peer, max(analyze.peak_mib, *ours.peak_mib.values()), sdk.peak_mib, "MiB", 2),
        row("Installed size", peer, *sizes, "MB", 3),
        row("Idle, all processes", "The limit", idle, 3, "% of a core", 1),
    ]
    verdicts = {True: "met", False: "MISSED", None: ""}
    header = ("What", "Against", "Ours", "Theirs", "Ratio", "Goal", "")
    print_table(header, ((*cells, verdicts[met if met is None else bool(met)]) for *cells, met in rows))
    sys.exit(any(met is not None and not met for *_, met in rows))


if __name__ == "__main__":
    main()
