"""`thermo-pacs train`, which needs the `train` extra."""

from pathlib import Path
from typing import Annotated

import typer

from thermo_pacs.cli import reading, studying
from thermo_pacs.cli.sharing import with_options
from thermo_pacs.model.errors import InputError


def _list_methods(wanted: bool) -> None:
    if wanted:
        from thermo_pacs.training.methods import METHODS

        for method in METHODS.values():
            origin = f"paper {method.paper}" if method.paper else "shipped"
            print(f"{method.name:<19} {origin}  {method.kind:<10}  {method.summary}")
        raise typer.Exit


@with_options(studying.options, reading.options)
def train(
    context: typer.Context,
    network: Annotated[str, typer.Option(metavar="NAME", help="What to train; see --list.")],
    output: Annotated[Path, typer.Option("--output", "-o", file_okay=False, help="The bundle's folder.")],
    _: Annotated[bool, typer.Option("--list", callback=_list_methods, is_eager=True, help="Print the names.")] = False,
    figures: Annotated[bool, typer.Option(help="Measure the figures of the model card.")] = True,
) -> None:
    """Train a network and write it as a MONAI bundle, with its model card."""
    given, runs = context.params, Path(context.params["runs"])
    method = studying.chosen_method(network, given)
    studying.require_extra()
    from thermo_pacs.bundles.bundle import check_name
    from thermo_pacs.training import recipes, study

    check_name(output.resolve())
    if method.name in recipes.TRAINERS and not (given["manifest"] or given["source"]):
        if any(given[name] for name in studying.TUNING if name != "batch"):
            raise InputError(f"Of the settings, {method.name} takes only --steps, --batch, --seed and --no-pretrained.")
        unusual = ("" if method.pretrained else "-random") + (f"-batch-{method.batch}" if given["batch"] else "")
        checkpoint = runs / f"{method.name}-{method.steps}-steps-seed-{method.seed}{unusual}.pt"
        bundle = recipes.train(recipes.Run(studying.data_folder(given), output, checkpoint, method), figures)
    else:
        study.check_trainable(method)
        cases = studying.chosen_cases(context, method.kind == "classifier", fitted=True)
        bundle = study.train(method, cases, output, runs, given["folds"], figures)
    print(f"Wrote {bundle.name} {bundle.version} to {output}")
