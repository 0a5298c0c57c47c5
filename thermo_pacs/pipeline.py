"""A data set in, results out. There is no socket and no database here."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from functools import cached_property
from pathlib import Path

import numpy as np
from pydicom import Dataset

from thermo_pacs.analysis.change import compare
from thermo_pacs.bundles.bundle import Bundle, shipped, the_segmenter
from thermo_pacs.bundles.examine import examine, refusal
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.dicom.photos import photo_in, read_photo
from thermo_pacs.dicom.read import analysed_frame, read_exam, read_thermogram
from thermo_pacs.dicom.results import documents, seg, sr
from thermo_pacs.dicom.results.source import Source
from thermo_pacs.dicom.sources import load
from thermo_pacs.dicom.wrap import wrap
from thermo_pacs.ehr import fhir
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.errors import BundleError, InputError
from thermo_pacs.model.exam import Exam, Patient
from thermo_pacs.model.examination import Examination
from thermo_pacs.model.findings import Findings, Limits
from thermo_pacs.model.thermogram import Calibration, Thermogram
from thermo_pacs.render import report, summary
from thermo_pacs.render.png import png

UNREADABLE_ADVICE = "Send the picture again. If that fails too, show this reason to whoever set up the camera."


@dataclass(frozen=True)
class Options:
    bundles: Sequence[Bundle] = field(default_factory=shipped)  # one segmenter, and any classifiers
    limits: Limits = field(default_factory=Limits)
    mirrored: bool = False
    timezone: tzinfo | None = None  # of times that state no offset; this machine's by default
    reading: ReadOptions = field(default_factory=ReadOptions)
    photo: bool = False  # whether a bundle may be shown the visible photo

    def __post_init__(self) -> None:
        the_segmenter(self.bundles)
        for bundle in self.bundles:
            if bundle.metadata.thermo_pacs.photo and not self.photo:
                raise BundleError(
                    f"{bundle.name} needs the visible photo, which may show a face. "
                    "Allow that with --photo, or with photo = true in the route."
                )

    @property
    def needs_photo(self) -> bool:
        return any(bundle.metadata.thermo_pacs.photo for bundle in self.bundles)


@dataclass(frozen=True, eq=False)
class Results:
    source: Source = field(repr=False)

    @property
    def exam(self) -> Exam:
        return self.source.exam

    @property
    def examination(self) -> Examination:
        """The masks and maps behind the findings."""
        return self.source.examination

    @property
    def findings(self) -> Findings:
        return self.examination.findings

    def files(self) -> dict[str, bytes]:
        """Each result by its file name. They are built at the first call; a refusal has no seg.dcm."""
        return dict(self._files)

    @cached_property
    def _files(self) -> dict[str, bytes]:
        source, findings = self.source, self.findings
        picture = summary.summary(self.examination)
        pdf = report.report(self.exam, findings, picture, source.revision)
        return {
            "findings.json": findings.model_dump_json(indent=2).encode(),
            **({"seg.dcm": seg.segmentation(source)} if findings.status == "analysed" else {}),
            "sr.dcm": sr.report(source),
            "summary.dcm": documents.summary(source, picture),
            "summary.png": png(picture),
            "report.dcm": documents.encapsulated_pdf(source, pdf),
            "report.pdf": pdf,
            "fhir.json": fhir.transaction(self.exam, findings, pdf, source.revision),
        }


def process(
    dataset: Dataset,
    options: Options | None = None,
    earlier: Sequence[tuple[Exam, Findings]] = (),
    revision: int = 0,
    photo: Dataset | None = None,
) -> Results:
    """`earlier` holds the patient's other exams, in any order. A re-run has a higher `revision`.

    Pixels that cannot be read give a refusal. Only a data set without the UIDs to file one under raises InputError.
    """
    options = options or Options()
    exam = read_exam(dataset, options.timezone)
    frame = 1
    try:
        frame = analysed_frame(dataset, options.reading)
        thermogram = read_thermogram(dataset, options.reading)
        colours = read_photo(photo, dataset) if photo and options.needs_photo else None
    except InputError as error:
        nothing = Thermogram(np.empty((0, 0), np.float32), Calibration.NONE)
        examination = refusal(nothing, str(error), UNREADABLE_ADVICE, options.bundles)
    else:
        examination = examine(thermogram, options.bundles, options.limits, options.mirrored, colours)
    findings = examination.findings.model_copy(update={"change": compare(exam, examination.findings, earlier)})
    return Results(Source(dataset, exam, replace(examination, findings=findings), frame, revision))


def analyze(dataset_or_path: Dataset | str | Path, options: Options | None = None) -> Results:
    """One DICOM data set, DICOM file or camera file. A file that cannot be read raises InputError."""
    options = options or Options()
    if isinstance(dataset_or_path, Dataset):
        return process(dataset_or_path, options)
    dataset = load(dataset_or_path, options.reading)
    return process(dataset, options, photo=photo_in(dataset_or_path, dataset) if options.needs_photo else None)


def warm_up(options: Options | None = None) -> None:
    """Runs the phantom through, so that the first patient does not wait for models, fonts and templates to load."""
    from thermo_pacs.phantom.clinic import phantom

    scene = phantom(hot_spot=Side.LEFT, forehead=True)
    process(wrap(Thermogram(scene.celsius, Calibration.MEASURED), Patient(id="")), options).files()
