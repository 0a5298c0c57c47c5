"""`train` and `evaluate`, which need the `train` extra."""

import json
from dataclasses import asdict
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from thermo_pacs.model.errors import ThermoPacsError

Data = Annotated[
    Path,
    typer.Option(
        envvar="THERMO_PACS_DATA", exists=True, file_okay=False, help="The folder of inaoe.zip and any evaluation sets."
    ),
]


class Network(StrEnum):
    SOLE_SEGMENTER = "sole_segmenter"
    FOOT_PATTERN = "foot_pattern"


def _require_extra() -> None:
    if absent := [name for name in ("torch", "monai", "timm", "sklearn") if find_spec(name) is None]:
        raise ThermoPacsError(f'This command needs {", ".join(absent)}. In the checkout, run: pip install ".[train]"')


def train(
    network: Annotated[Network, typer.Option(help="What to train.")],
    data: Data,
    output: Annotated[Path, typer.Option("--output", "-o", file_okay=False, help="The bundle's folder.")],
    steps: Annotated[int, typer.Option(min=1, help="The segmenter's training steps.")] = 16000,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    pretrained: Annotated[bool, typer.Option(help="Start the segmenter from ImageNet weights.")] = True,
    figures: Annotated[bool, typer.Option(help="Measure the figures of the model card.")] = True,
    runs: Annotated[Path, typer.Option(help="Where checkpoints go. The same command resumes.")] = Path("runs"),
) -> None:
    """Train a network and write it as a MONAI bundle, with its model card."""
    _require_extra()
    from thermo_pacs.training import recipes

    checkpoint = runs / f"{network}-{steps}-steps-seed-{seed}{'' if pretrained else '-random'}.pt"
    bundle = recipes.train(network, recipes.Run(data, output, checkpoint, steps, seed, pretrained), figures)
    print(f"Wrote {bundle.name} {bundle.version} to {output}")


def evaluate(
    data: Data,
    bundles: Annotated[
        list[str] | None, typer.Argument(help="Names or folders. By default, the shipped bundles.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
) -> None:
    """Measure the figures of the model cards."""
    _require_extra()
    from thermo_pacs.bundles.bundle import SHIPPED, load
    from thermo_pacs.training import recipes
    from thermo_pacs.training.evaluation.figures import table

    loaded = [load(name) for name in bundles or SHIPPED]
    if as_json:
        print(json.dumps({one.name: [*map(asdict, recipes.evaluate(one, data))] for one in loaded}, indent=2))
        return
    for bundle in loaded:
        print(f"{bundle.name} {bundle.version}\n\n{table(recipes.evaluate(bundle, data))}\n")
