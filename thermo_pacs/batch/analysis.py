"""Which files a batch analyses, and the analysis of one. No fault in a file ends the batch."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from thermo_pacs import pipeline
from thermo_pacs.batch import folders
from thermo_pacs.batch.folders import Task
from thermo_pacs.bundles import bundle
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.dicom.identity import is_ours
from thermo_pacs.dicom.photos import photo_in, thermograms_of
from thermo_pacs.dicom.read import read_file
from thermo_pacs.dicom.sources import find_files, load
from thermo_pacs.dicom.wrap import file_content, is_wrapped
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.findings import Findings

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
        return pipeline.Options(bundles=bundles, mirrored=self.mirrored, reading=self.reading, photo=self.photo)


def find_inputs(inputs: list[Path]) -> tuple[list[Path], list[Path]]:
    """As `find_files`, without the results of earlier batches."""
    named = set(inputs)
    paths, others = ([p for p in found if p in named or not folders.is_result(p)] for found in find_files(inputs))
    return paths, others


def plan(paths: list[Path], output: Path, settings: Settings) -> list[Task]:
    paths, photos = _paired(paths) if settings.photo else (paths, {})
    if not paths:
        raise InputError("There is no file to analyse.")
    return [replace(task, photo=photos.get(task.source)) for task in folders.assign(paths, output)]


def analyse(task: Task, settings: Settings) -> Outcome:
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
            files["source.dcm"] = file_content(dataset)
    except InputError as error:
        return refuse(task, str(error))
    except Exception as error:  # one file must not end a night's run
        return refuse(task, f"The analysis failed, through a fault of ours ({type(error).__name__}: {error}).")
    folders.write(task, files, results.findings, results.exam)
    return task, results.findings.reason


def refuse(task: Task, reason: str) -> Outcome:
    findings = Findings(status="refused", reason=reason)
    folders.write(task, {"findings.json": findings.model_dump_json(indent=2).encode()}, findings, None)
    return task, reason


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
