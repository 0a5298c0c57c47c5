"""The output of `thermo-pacs analyze`: a folder for each input, and `summary.csv` over all of them."""

import csv
import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from thermo_pacs.cameras.limits import file_bytes
from thermo_pacs.cli.reading import output_names
from thermo_pacs.model.anatomy import Angiosome, Side
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.exam import Exam
from thermo_pacs.model.findings import Findings, Foot

SUMMARY = "summary.csv"
# Says which input a folder's results are of, and holds its row of the summary.
_RECORD = ".input.json"
# What a spreadsheet would run: at the start of a cell, or after a separator that another locale splits at.
_FORMULA = re.compile(r"""(^|[;\t\r\n])(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")

Row = dict[str, str | float | bool | None]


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


def write(task: Task, files: Mapping[str, bytes], findings: Findings, exam: Exam | None) -> None:
    task.folder.mkdir(exist_ok=True)
    record = task.folder / _RECORD
    # An earlier run's mask must not outlive its findings.
    for name in json.loads(record.read_bytes())["files"] if record.exists() else ():
        (task.folder / Path(name).name).unlink(missing_ok=True)
    for name, content in files.items():
        (task.folder / name).write_bytes(content)
    # Cameras reuse names, so results belong to a content. An unreadable file has none, and may be mended in place.
    identity = _digest(task.source) if exam else _place(task.source)
    row = _row(task, findings, exam)
    record.write_text(json.dumps({"stem": task.source.stem, "identity": identity, "files": [*files], "row": row}))


def _row(task: Task, findings: Findings, exam: Exam | None) -> Row:
    asymmetry = findings.asymmetry
    row: Row = {
        "input": str(task.source),
        "folder": task.folder.name,
        "status": findings.status,
        "reason": findings.reason,
        "patient_id": exam.patient.id if exam else None,
        "taken": exam.taken.isoformat() if exam and exam.taken else None,
        "calibrated": findings.calibrated,
        "estimated": findings.estimated,
        "flag": asymmetry.flag,
        "max_difference_c": asymmetry.max_c,
        "max_at": asymmetry.max_at,
        "warmer_side": asymmetry.max_side,
        "sole_difference_c": asymmetry.sole_c,
        "forehead_c": findings.forehead_c,
    }
    for side in (Side.LEFT, Side.RIGHT):
        foot = findings.feet[side] or Foot()
        row |= {f"{side}_{name}": getattr(foot, name) for name in ("mean_c", "min_c", "max_c", "corrected_c", "tci")}
        row |= {f"{side}_{angiosome}_c": foot.angiosomes[angiosome].mean_c for angiosome in Angiosome}
    row["notes"] = " ".join(findings.notes)
    return row | {f"{name}_score": result.score for name, result in findings.classifications.items()}


def write_summary(output: Path) -> Path:
    rows = [row for _, record in _records(output) if isinstance(row := record["row"], dict)]
    path = output / SUMMARY
    # Without the byte-order mark, Excel garbles every letter beyond ASCII.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(column for row in rows for column in row)))
        writer.writeheader()
        writer.writerows({column: cell(value) for column, value in row.items()} for row in rows)
    return path


def cell(value: str | float | bool | None) -> str:
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", value)
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else f"{value:.3f}"
