"""Runs `thermo-pacs analyze` over many files, on every core."""

import os
import signal
from collections import deque
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import dataclass, replace
from io import BytesIO
from multiprocessing import get_context
from pathlib import Path

import cv2
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from thermo_pacs import pipeline
from thermo_pacs.bundles import bundle
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.cli import result_folders
from thermo_pacs.cli.reading import quieten_libraries, tell, tell_skipped
from thermo_pacs.cli.result_folders import Task
from thermo_pacs.dicom.identity import is_ours
from thermo_pacs.dicom.photos import photo_in, thermograms_of
from thermo_pacs.dicom.read import read_file
from thermo_pacs.dicom.sources import find_files, load
from thermo_pacs.dicom.wrap import is_wrapped
from thermo_pacs.model.errors import BundleError, InputError
from thermo_pacs.model.findings import Findings

_FILES_A_WORKER = 4  # fewer do not repay its start
Outcome = tuple[Task, str | None]  # with the reason for a refusal


@dataclass(frozen=True)
class Settings:
    """What a worker needs to build the pipeline's options, whose bundles cannot cross to another process."""

    reading: ReadOptions
    bundles: tuple[str, ...]
    mirrored: bool
    photo: bool = False

    def options(self) -> pipeline.Options:
        bundles = [bundle.load(name) for name in self.bundles] or bundle.shipped()
        if sum(each.kind == "segmenter" for each in bundles) != 1:
            raise BundleError("Exactly one of the bundles must be a segmenter, such as --bundle sole_segmenter.")
        return pipeline.Options(bundles=bundles, mirrored=self.mirrored, reading=self.reading, photo=self.photo)


def run(inputs: list[Path], output: Path, settings: Settings, jobs: int | None = None) -> int:
    """Returns how many inputs were refused."""
    settings.options()  # a faulty bundle stops the run before anything is written
    paths, others = find_files(inputs)
    named = set(inputs)
    paths = [path for path in paths if path in named or not result_folders.is_result(path)]
    tell_skipped([path for path in others if not result_folders.is_result(path)])
    photos: dict[Path, Path] = {}
    if settings.photo:
        paths, photos = _paired(paths)
    if not paths:
        raise InputError("There is no file to analyse.")
    tasks = [replace(task, photo=photos.get(task.source)) for task in result_folders.assign(paths, output)]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(jobs, len(tasks)) if jobs else min(cores, len(tasks) // _FILES_A_WORKER)
    outcomes = _in_workers(tasks, settings, workers) if workers > 1 else (_analyse(task, settings) for task in tasks)
    refused = 0
    console = Console(stderr=True)
    try:
        with Progress(
            *Progress.get_default_columns(), MofNCompleteColumn(), console=console, disable=len(tasks) < 2
        ) as bar:
            for task, reason in bar.track(outcomes, len(tasks), description="Analysing"):
                if reason:
                    refused += 1
                    tell(f"{task.source}: refused. {reason}")
    finally:
        summary = result_folders.write_summary(output)
    print(f"{len(tasks) - refused} analysed, {refused} refused. See {tasks[0].folder if len(tasks) == 1 else summary}")
    return refused


def _paired(paths: list[Path]) -> tuple[list[Path], dict[Path, Path]]:
    """The files that are no DICOM photos, and the photo of each that has one."""
    instances: dict[Path, str] = {}
    photo_of: dict[str, Path] = {}
    for path in paths:
        instances[path] = ""
        with suppress(InputError):  # a camera file, or one whose analysis will name the fault
            dataset = read_file(path)
            instances[path] = str(dataset.get("SOPInstanceUID"))
            if thermograms := thermograms_of(dataset):
                photo_of |= dict.fromkeys(filter(None, thermograms), path)
                del instances[path]
    return list(instances), {path: photo_of[uid] for path, uid in instances.items() if uid in photo_of}


def _analyse(task: Task, settings: Settings) -> Outcome:
    try:
        dataset = load(task.source, settings.reading)
        if is_ours(dataset):
            raise InputError("The file is one of our own results, not a thermogram.")
        options, photo = settings.options(), None
        if options.needs_photo:
            photo = read_file(task.photo) if task.photo else photo_in(task.source, dataset)
        results = pipeline.process(dataset, options, photo=photo)
        files = results.files()
        if is_wrapped(dataset) and not dataset.PatientID:  # the image that the masks point at exists nowhere else
            dataset.save_as(source := BytesIO())
            files["source.dcm"] = source.getvalue()
    except InputError as error:
        return _refuse(task, str(error))
    except Exception as error:  # one file must not end a night's run
        return _refuse(task, f"The analysis failed, through a fault of ours ({type(error).__name__}: {error}).")
    result_folders.write(task, files, results.findings, results.exam)
    return task, results.findings.reason


def _refuse(task: Task, reason: str) -> Outcome:
    findings = Findings(status="refused", reason=reason)
    result_folders.write(task, {"findings.json": findings.model_dump_json(indent=2).encode()}, findings, None)
    return task, reason


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the run, between files
    quieten_libraries()
    cv2.setNumThreads(1)


def _in_workers(tasks: list[Task], settings: Settings, workers: int) -> Iterator[Outcome]:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # for the workers, which have a core each
    waiting = deque(tasks)
    while waiting:
        running: dict[Future[Outcome], Task] = {}
        try:
            with ProcessPoolExecutor(workers, get_context("spawn"), _start_worker) as pool:
                while waiting or running:
                    while waiting and len(running) < 2 * workers:
                        running[pool.submit(_analyse, waiting[0], settings)] = waiting[0]
                        waiting.popleft()
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        yield future.result()
                        del running[future]
        except BrokenProcessPool:
            # A worker died. Each file that was under way runs again alone, to find the one at fault.
            for task in running.values():
                if len(tasks) > 1:
                    yield from _in_workers([task], settings, 1)
                else:
                    yield _refuse(task, "The file crashed its worker, or took more memory than there is.")
