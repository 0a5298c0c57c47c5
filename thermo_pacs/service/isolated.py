"""The calls that run in a worker process. They import their libraries there, which keeps the service itself small."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from io import BytesIO
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING

from thermo_pacs.cameras.limits import check_bytes
from thermo_pacs.cameras.options import ReadOptions
from thermo_pacs.model.exam import Exam
from thermo_pacs.model.findings import Findings, Limits
from thermo_pacs.service.config import Config
from thermo_pacs.service.config.routes import Route

if TYPE_CHECKING:
    from thermo_pacs.pipeline import Options


@dataclass(frozen=True)
class Settings:
    """`pipeline.Options`, with its bundles by name."""

    bundles: tuple[str | Path, ...] | None
    limits: Limits
    mirrored: bool
    timezone: tzinfo | None
    reading: ReadOptions
    photo: bool = False

    @classmethod
    def of(cls, config: Config, route: Route) -> "Settings":
        own = route.thresholds.model_dump(exclude_unset=True) if route.thresholds else {}
        bundles, limits = route.bundles or config.bundles, config.thresholds.model_copy(update=own)
        return cls(bundles, limits, route.mirrored, config.timezone, route.reading, route.photo)

    @classmethod
    def of_every_route(cls, config: Config) -> list["Settings"]:
        return [cls.of(config, route) for route in config.routes or (Route(),)]

    def options(self) -> "Options":
        from thermo_pacs.bundles.bundle import load, shipped
        from thermo_pacs.pipeline import Options

        bundles = tuple(map(load, self.bundles)) if self.bundles else shipped()
        return Options(bundles, self.limits, self.mirrored, self.timezone, self.reading, self.photo)


@dataclass(frozen=True)
class Analysis:
    findings: Findings
    files: dict[str, bytes]
    seconds: dict[str, float]
    lacks_photo: bool


def warm_up(every_route: Sequence[Settings]) -> None:
    from thermo_pacs import pipeline

    for options in {settings.bundles: settings.options() for settings in every_route}.values():
        pipeline.warm_up(options)


def analyse(
    source: bytes,
    settings: Settings,
    earlier: Sequence[tuple[Exam, Findings]],
    revision: int,
    photo: bytes | None = None,
) -> Analysis:
    from thermo_pacs.dicom.read import read_bytes
    from thermo_pacs.pipeline import process

    started, options = perf_counter(), settings.options()
    results = process(read_bytes(source), options, earlier, revision, read_bytes(photo) if photo else None)
    examined = perf_counter()
    files = results.files()
    seconds = {"examine": examined - started, "results": perf_counter() - examined}
    return Analysis(results.findings, files, seconds, options.needs_photo and photo is None)


def rejection_note(instances: Sequence[bytes], superseded: bool) -> bytes:
    from thermo_pacs.dicom import rejection
    from thermo_pacs.dicom.read import read_bytes

    title = rejection.QUALITY if superseded else rejection.PATIENT_SAFETY
    return rejection.rejection_note(map(read_bytes, instances), title)


def uncompressed(source: bytes) -> bytes:
    """The same instance, for an archive that does not take its compression."""
    from thermo_pacs.dicom.limits import frame_count
    from thermo_pacs.dicom.read import read_bytes
    from thermo_pacs.dicom.read_pixels import stored_values

    dataset = read_bytes(source)
    # Our own reader goes first, since it checks that a frame is no larger than its header says.
    check_bytes(stored_values(dataset, 0).nbytes * frame_count(dataset), "Once inflated, the file")
    dataset.decompress(generate_instance_uid=False)
    dataset.save_as(file := BytesIO())
    return file.getvalue()
