"""The output of a batch: a folder for each input, and the summary over all of them."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from thermo_pacs.batch.output import output_names, write_private
from thermo_pacs.batch.summary import Row, row_of, table
from thermo_pacs.cameras.limits import file_bytes
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.exam import Exam
from thermo_pacs.model.findings import Findings

SUMMARY = "summary.csv"
# Says which input a folder's results are of, and holds its row of the summary.
_RECORD = ".input.json"


@dataclass(frozen=True)
class Task:
    source: Path
    folder: Path
    photo: Path | None = None


def is_result(path: Path) -> bool:
    """So that an output folder within an input folder is not analysed in its turn."""
    return (path.parent / _RECORD).exists() or (path.name == SUMMARY and any(path.parent.glob(f"*/{_RECORD}")))


def assign(paths: list[Path], output: Path) -> list[Task]:
    """Each input gets its stem, numbered if another input has that, in this run or in an earlier one."""
    output.mkdir(parents=True, exist_ok=True)
    existing = {path.name.casefold(): path for path in output.iterdir()}
    earlier: dict[tuple[str, str], list[Path]] = {}
    for folder, record in _records(output):
        earlier.setdefault((str(record["stem"]), str(record["identity"])), []).append(folder)
    stems = {stem for stem, _ in earlier}
    taken = {SUMMARY, *existing}
    names: dict[str, Iterator[str]] = {}  # kept, so that a thousand inputs of one stem do not each count from 1
    tasks = []
    for path in paths:
        own = path.stem in stems and (earlier.get((path.stem, _digest(path))) or earlier.get((path.stem, _place(path))))
        if own:
            tasks.append(Task(path, own.pop(0)))
            continue
        name = next(name for name in names.setdefault(path.stem, output_names(path)) if name.casefold() not in taken)
        taken.add(name.casefold())
        tasks.append(Task(path, output / name))
    return tasks


def write(task: Task, files: Mapping[str, bytes], findings: Findings, exam: Exam | None) -> None:
    task.folder.mkdir(exist_ok=True)
    record = task.folder / _RECORD
    # An earlier run's mask must not outlive its findings.
    for name in json.loads(record.read_bytes())["files"] if record.exists() else ():
        (task.folder / Path(name).name).unlink(missing_ok=True)
    for name, content in files.items():
        write_private(task.folder / name, content)
    # Cameras reuse names, so results belong to a content. An unreadable file has none, and may be mended in place.
    identity = _digest(task.source) if exam else _place(task.source)
    row = {"input": str(task.source), "folder": task.folder.name} | row_of(findings, exam)
    said = {"stem": task.source.stem, "identity": identity, "files": [*files], "row": row}
    write_private(record, json.dumps(said).encode())


def write_summary(output: Path) -> Path:
    rows = [row for _, record in _records(output) if isinstance(row := record["row"], dict)]
    write_private(output / SUMMARY, table(rows))
    return output / SUMMARY


def _digest(path: Path) -> str:
    try:
        return hashlib.sha256(file_bytes(path)).hexdigest()
    except InputError:
        return _place(path)


def _place(path: Path) -> str:
    return str(path.absolute())


def _records(output: Path) -> Iterator[tuple[Path, dict[str, Row | str]]]:
    for path in sorted(output.glob(f"*/{_RECORD}")):
        with suppress(ValueError):  # cut short by a crash: the folder then stays as it is
            yield path.parent, json.loads(path.read_bytes())
