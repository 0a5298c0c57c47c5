"""`thermo-pacs analyze`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from thermo_pacs.cli import reading
from thermo_pacs.cli.sharing import with_options

Step = TypeVar("Step")


@with_options(reading.options)
def analyze(
    context: typer.Context,
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="DICOM or camera files, or folders of them.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Gets a folder for each input.")],
    jobs: Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="Processes; one a core by default.")] = None,
    bundle: Annotated[
        list[str] | None, typer.Option(help="A bundle's name or folder, in place of the shipped ones. Repeat it.")
    ] = None,
    mirrored: Annotated[bool, typer.Option("--mirrored", help="The camera mirrors its pictures.")] = False,
    photo: Annotated[bool, typer.Option("--photo", help="Let a bundle see the visible photo.")] = False,
) -> None:
    """Analyse files, with no service. Exits 1 if any was refused."""
    with reading.importing():
        from thermo_pacs.batch import analysis, folders, workers

    reading.quieten_libraries()
    settings = analysis.Settings(reading.read_options(context), tuple(bundle or ()), mirrored, photo)
    settings.options()  # a faulty bundle stops the run before anything is written
    paths, others = analysis.find_inputs(inputs)
    reading.tell_skipped(others)
    tasks = analysis.plan(paths, output, settings)
    outcomes = workers.outcomes(tasks, settings, jobs, reading.quieten_libraries)
    refused = 0
    try:
        for task, reason in _with_progress(outcomes, len(tasks)) if len(tasks) > 1 else outcomes:
            if reason:
                refused += 1
                reading.tell(f"{task.source}: refused. {reason}")
    finally:
        summary = folders.write_summary(output)
    print(f"{len(tasks) - refused} analysed, {refused} refused. See {tasks[0].folder if len(tasks) == 1 else summary}")
    raise typer.Exit(1 if refused else 0)


def _with_progress(steps: Iterator[Step], total: int) -> Iterator[Step]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)) as bar:
        yield from bar.track(steps, total, description="Analysing")
