"""`thermo-pacs analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from thermo_pacs.cli import reading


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
    emissivity: reading.Emissivity = None,
    unit: reading.UnitName = None,
    slope: reading.Slope = None,
    intercept: reading.Intercept = None,
    scale: reading.Scale = None,
    palette: reading.Palette = None,
    frame: reading.Frame = None,
) -> None:
    """Analyse files, with no service. Exits 1 if any was refused."""
    from thermo_pacs.cli import batch

    reading.quieten_libraries()
    settings = batch.Settings(reading.read_options(context), tuple(bundle or ()), mirrored, photo)
    refused = batch.run(inputs, output, settings, jobs)
    raise typer.Exit(1 if refused else 0)
