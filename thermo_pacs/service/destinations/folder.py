"""A folder for each exam and revision. Its name is a hash, so nothing from an image becomes a path."""

import os
import tempfile
from pathlib import Path

from thermo_pacs.model.errors import NoAnswerError, UnreachableError
from thermo_pacs.service.config.destinations import FolderDestination
from thermo_pacs.service.destinations.parcel import Parcel, Transport


class FolderTransport(Transport):
    def __init__(self, destination: FolderDestination) -> None:
        self._root = destination.path

    def send(self, parcel: Parcel) -> None:
        exam = self._root / parcel.digest[:24]
        folder = exam / f"revision-{parcel.revision}" if parcel.revision else exam
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            for name, content in parcel.files.items():
                _write(folder / name, content)
            for changed in {folder, exam, self._root}:
                _sync(changed)
        except OSError as error:
            raise NoAnswerError(f"Cannot write to {self._root} ({error.strerror})") from None

    def check(self) -> str:
        try:
            tempfile.TemporaryFile(
                dir=next(path for path in (self._root, *self._root.parents) if path.exists())
            ).close()
        except OSError as error:
            raise UnreachableError(f"Cannot write to {self._root} ({error.strerror}); check its owner") from None
        return f"{self._root} can be written"


def _write(path: Path, content: bytes) -> None:
    """Whoever watches the folder sees a whole file or none."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def _sync(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
