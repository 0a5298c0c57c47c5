"""`train` and `evaluate`, which need the `train` extra."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from thermo_pacs.cli import reading, studying
from thermo_pacs.model.errors import InputError


def _list_methods(wanted: bool) -> None:
    if wanted:
        from thermo_pacs.training.methods import METHODS

        for method in METHODS.values():
            origin = f"paper {method.paper}" if method.paper else "shipped"
            print(f"{method.name:<19} {origin}  {method.kind:<10}  {method.summary}")
        raise typer.Exit


def train(
    context: typer.Context,
    network: Annotated[str, typer.Option(metavar="NAME", help="What to train; see --list.")],
    output: Annotated[Path, typer.Option("--output", "-o", file_okay=False, help="The bundle's folder.")],
    _: Annotated[bool, typer.Option("--list", callback=_list_methods, is_eager=True, help="Print the names.")] = False,
    figures: Annotated[bool, typer.Option(help="Measure the figures of the model card.")] = True,
    data: studying.Data = None,
    manifest: studying.Manifest = None,
    source: studying.SourceName = None,
    count: studying.Count = None,
    positive: studying.Positive = None,
    photo: studying.Photo = False,
    folds: studying.Folds = None,
    steps: studying.Steps = None,
    batch: studying.Batch = None,
    rate: studying.Rate = None,
    size: studying.Size = None,
    width: studying.Width = None,
    form: studying.Input = None,
    seed: studying.Seed = 0,
    pretrained: studying.Pretrained = True,
    runs: studying.Runs = Path("runs"),
    emissivity: reading.Emissivity = None,
    unit: reading.UnitName = None,
    slope: reading.Slope = None,
    intercept: reading.Intercept = None,
    scale: reading.Scale = None,
    palette: reading.Palette = None,
    frame: reading.Frame = None,
) -> None:
    """Train a network and write it as a MONAI bundle, with its model card."""
    method = studying.chosen_method(network, context.params)
    studying.require_extra()
    from thermo_pacs.bundles.bundle import check_name
    from thermo_pacs.training import recipes, study

    check_name(output.resolve())
    if method.name in recipes.TRAINERS and not (manifest or source):
        if any(context.params[name] for name in studying.TUNING):
            raise InputError(f"Of the settings, {method.name} takes only --steps, --seed and --no-pretrained.")
        checkpoint = runs / f"{method.name}-{method.steps}-steps-seed-{seed}{'' if pretrained else '-random'}.pt"
        run = recipes.Run(studying.needed(data), output, checkpoint, method.steps, seed, pretrained)
        bundle = recipes.train(method.name, run, figures)
    else:
        study.check_trainable(method)
        cases = studying.chosen_cases(context, method.kind == "classifier", photo, fitted=True)
        bundle = study.train(method, cases, output, runs, folds, figures)
    print(f"Wrote {bundle.name} {bundle.version} to {output}")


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
    data: studying.Data = None,
    manifest: studying.Manifest = None,
    source: studying.SourceName = None,
    count: studying.Count = None,
    positive: studying.Positive = None,
    photo: studying.Photo = False,
    folds: studying.Folds = None,
    steps: studying.Steps = None,
    batch: studying.Batch = None,
    rate: studying.Rate = None,
    size: studying.Size = None,
    width: studying.Width = None,
    form: studying.Input = None,
    seed: studying.Seed = 0,
    pretrained: studying.Pretrained = True,
    runs: studying.Runs = Path("runs"),
    emissivity: reading.Emissivity = None,
    unit: reading.UnitName = None,
    slope: reading.Slope = None,
    intercept: reading.Intercept = None,
    scale: reading.Scale = None,
    palette: reading.Palette = None,
    frame: reading.Frame = None,
) -> None:
    """Measure bundles or methods on held-out subjects. With --data alone, print the shipped model cards' figures."""
    methods = [studying.chosen_method(name, context.params) for name in network or ()]
    studying.require_extra()
    from thermo_pacs.bundles.bundle import SHIPPED, load
    from thermo_pacs.training import recipes, study
    from thermo_pacs.training.evaluation.figures import table
    from thermo_pacs.training.evaluation.report import write_report

    loaded = {name: load(name) for name in bundles or (() if methods else SHIPPED)}
    if not photo and any(bundle.metadata.thermo_pacs.photo for bundle in loaded.values()):
        raise InputError("A bundle needs the visible photo, which may show a face. Allow that with --photo.")
    of_the_papers = any((Path(name) / study.TRAINED_ON).exists() for name in loaded)
    if not (methods or manifest or source or output or of_the_papers):
        figures = {one.name: [*recipes.evaluate(one, studying.needed(data))] for one in loaded.values()}
    else:
        if "foot_pattern" in loaded and not (manifest or source):  # it has seen all of INAOE
            del loaded["foot_pattern"]
            methods.append(studying.chosen_method("foot_pattern", context.params | {"photo": False}))
        studies = [
            study.of_bundle(name, studying.chosen_cases(context, bundle.kind == "classifier", photo, fitted=False))
            for name, bundle in loaded.items()
        ]
        for method in methods:
            cases = studying.chosen_cases(context, method.kind == "classifier", photo, method.kind != "baseline")
            studies.append(study.of_method(method, cases, folds, runs))
        figures = {one.name: one.figures for one in studies}
        if output:
            reading.tell(f"Wrote {write_report(studies, output)}")
    if as_json:
        print(json.dumps({name: [*map(asdict, each)] for name, each in figures.items()}, indent=2))
        return
    versions = {bundle.name: f"{bundle.name} {bundle.version}" for bundle in loaded.values()}
    for name, each in figures.items():
        print(f"{versions.get(name, name)}\n\n{table(each)}\n")
