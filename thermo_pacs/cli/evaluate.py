"""`thermo-pacs evaluate`, which needs the `train` extra."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from thermo_pacs.cli import reading, studying
from thermo_pacs.cli.sharing import with_options
from thermo_pacs.model.errors import InputError


@with_options(studying.options, reading.options)
def evaluate(
    context: typer.Context,
    bundles: Annotated[
        list[str] | None, typer.Argument(help="Names or folders. By default, the shipped bundles.")
    ] = None,
    network: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A method to refit in subject-wise folds. Repeat it.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", file_okay=False, help="The folder for report.html.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
) -> None:
    """Measure bundles or methods on held-out subjects. With --data alone, print the shipped model cards' figures."""
    given = context.params
    own_data = given["manifest"] or given["source"]
    methods = [studying.chosen_method(name, given) for name in network or ()]
    studying.require_extra()
    from thermo_pacs.bundles.bundle import SHIPPED, load
    from thermo_pacs.training import recipes, study
    from thermo_pacs.training.evaluation.figures import table
    from thermo_pacs.training.evaluation.report import write_report

    loaded = {name: load(name) for name in bundles or (() if methods else SHIPPED)}
    if not given["photo"] and any(bundle.metadata.thermo_pacs.photo for bundle in loaded.values()):
        raise InputError("A bundle needs the visible photo, which may show a face. Allow that with --photo.")
    of_the_papers = any((Path(name) / study.TRAINED_ON).exists() for name in loaded)
    if not (methods or own_data or output or of_the_papers):
        figures = {one.name: [*recipes.evaluate(one, studying.data_folder(given))] for one in loaded.values()}
    else:
        if "foot_pattern" in loaded and not own_data:  # it has seen all of INAOE
            del loaded["foot_pattern"]
            methods.append(studying.chosen_method("foot_pattern", given | {"photo": False}))
        studies = [
            study.of_bundle(name, studying.chosen_cases(context, bundle.kind == "classifier", fitted=False))
            for name, bundle in loaded.items()
        ]
        for method in methods:
            cases = studying.chosen_cases(context, method.kind == "classifier", method.kind != "baseline")
            studies.append(study.of_method(method, cases, given["folds"], Path(given["runs"])))
        figures = {one.name: one.figures for one in studies}
        if output:
            reading.tell(f"Wrote {write_report(studies, output)}")
    if as_json:
        print(json.dumps({name: [*map(asdict, each)] for name, each in figures.items()}, indent=2))
        return
    versions = {bundle.name: f"{bundle.name} {bundle.version}" for bundle in loaded.values()}
    for name, each in figures.items():
        print(f"{versions.get(name, name)}\n\n{table(each)}\n")
