"""The camera files of one visit as one study."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from pydicom import Dataset

from thermo_pacs.cameras.clock import clock_fault, in_future
from thermo_pacs.dicom.wrap import Order, fingerprint, study_uid, wrap
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.exam import Patient
from thermo_pacs.model.thermogram import Thermogram

VISIT = timedelta(minutes=30)


def check_one_visit(shots: Mapping[Path, Thermogram]) -> None:
    """A day's memory card holds many patients. Even an unset clock tells how far apart they were."""
    by_camera = [shot.taken.timestamp() for shot in shots.values() if shot.taken]
    by_disk = [path.stat().st_mtime for path, shot in shots.items() if not shot.taken]
    for kind, times in (("capture", by_camera), ("modification", by_disk)):
        if times and (span := timedelta(seconds=round(max(times) - min(times)))) > VISIT:
            raise InputError(
                f"The files' {kind} times span {span} (h:min:s), and a visit lasts {VISIT.seconds // 60} minutes at "
                "most, so they may show several patients. Wrap each visit apart, or give --one-visit if they are one."
            )


def dated(shots: Mapping[Path, Thermogram], taken: datetime | None) -> dict[Path, Thermogram]:
    """With `taken`, the first picture gets that time, and the others follow at the camera's own intervals."""
    if taken is None:
        for path, shot in shots.items():
            if shot.taken and (fault := clock_fault(shot.taken)):
                raise InputError(f"{path.name}: {fault}. Give the real time, as in --taken 2026-12-01T12:00.")
        return dict(shots)
    if in_future(taken):
        raise InputError("The time given with --taken lies in the future. In another time zone, add its offset.")
    first = min((shot.taken.timestamp() for shot in shots.values() if shot.taken), default=0)
    return {
        path: replace(shot, taken=taken + timedelta(seconds=shot.taken.timestamp() - first if shot.taken else 0))
        for path, shot in shots.items()
    }


def wrap_visit(shots: Mapping[Path, Thermogram], patient: Patient, order: Order) -> Iterator[tuple[Path, Dataset]]:
    """In the order of capture, where the files tell it."""
    ordered = sorted(shots.items(), key=lambda item: item[1].taken.timestamp() if item[1].taken else float("inf"))
    first = ordered[0][1]
    order = replace(order, study_uid=study_uid(patient, order, fingerprint(first)), started=first.taken)
    for number, (path, shot) in enumerate(ordered, 1):
        yield path, wrap(shot, patient, order, number)
