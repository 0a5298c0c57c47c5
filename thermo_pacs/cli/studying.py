"""What `train` and `evaluate` share: their options, and the method and the data that those name."""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from thermo_pacs.cli import reading
from thermo_pacs.model.errors import InputError, ThermoPacsError

if TYPE_CHECKING:
    from thermo_pacs.training.cases import Cases
    from thermo_pacs.training.methods import Method

# Scenes to train on, and to measure a finished bundle on.
FRAMES, HELD_OUT_FRAMES = 1000, 200
TUNING = ("batch", "rate", "size", "width", "form")


class Source(StrEnum):
    INAOE = "inaoe"
    SCENES = "scenes"
    SIMULATED_LABELS = "simulated-labels"
    IACTEC = "iactec"


def _data(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Data", show_default=False, **more)


def _setting(text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Settings (by default the paper's)", **more)


def options(
    data: Annotated[
        Path | None,
        _data(
            "The folder of inaoe.zip and any evaluation sets.", envvar="THERMO_PACS_DATA", exists=True, file_okay=False
        ),
    ] = None,
    manifest: Annotated[Path | None, _data("Your own data: a CSV of file, subject, and label or mask.")] = None,
    source: Annotated[Source | None, _data("By default inaoe for a classifier, and scenes for a segmenter.")] = None,
    count: Annotated[int | None, _data("How many frames to simulate.", min=1, max=100_000)] = None,
    positive: Annotated[
        list[str] | None, _data("A label that a high score stands for. Repeat it.", metavar="LABEL")
    ] = None,
    photo: Annotated[bool, _data("Use the visible photo, which may show a face.", "--photo")] = False,
    folds: Annotated[int | None, _data("Subject-wise folds: 5, or 0 to leave each subject out in turn.", min=0)] = None,
    steps: Annotated[int | None, _setting("Training steps.", min=1)] = None,
    batch: Annotated[int | None, _setting("Pictures a step.", min=2, max=1024)] = None,
    rate: Annotated[float | None, _setting("The learning rate.", min=1e-8, max=1)] = None,
    size: Annotated[int | None, _setting("The side of the network's picture, a multiple of 32.")] = None,
    width: Annotated[float | None, _setting("A factor on the network's channels.", min=0.05, max=1)] = None,
    form: Annotated[
        str | None, _setting("range, equalised, absolute, outline or no-outline.", "--input", metavar="FORM")
    ] = None,
    seed: Annotated[int, _setting("Seeds the folds, the weights and the batches.", min=0, max=2**32 - 1)] = 0,
    pretrained: Annotated[bool, _setting("Start from ImageNet weights, where the method does.")] = True,
    runs: Annotated[Path, typer.Option(help="Where checkpoints go. The same command resumes.")] = Path("runs"),
) -> None:
    """Those of `train` and `evaluate`."""


def require_extra(*modules: str) -> None:
    if absent := [
        name for name in modules or ("torch", "monai", "timm", "sklearn", "matplotlib") if not find_spec(name)
    ]:
        raise ThermoPacsError(f'This command needs {", ".join(absent)}. In the checkout, run: pip install ".[train]"')


def data_folder(given: Mapping[str, Any]) -> Path:
    if given["data"] is None:
        raise InputError("Name the data: --data for the folder of inaoe.zip, --manifest, or a simulated --source.")
    return Path(given["data"])


def chosen_method(name: str, given: Mapping[str, Any]) -> Method:
    from thermo_pacs.bundles.metadata import Form
    from thermo_pacs.training.methods import method

    settings = {key: given[key] for key in (*TUNING, "steps", "seed", "pretrained", "photo")}
    if settings["form"] not in (None, *Form):
        raise InputError(f"There is no input '{settings['form']}'. Choose one of: {', '.join(Form)}.")
    return method(name, **settings | {"form": settings["form"] and Form(settings["form"])})


def chosen_cases(context: typer.Context, classifier: bool, fitted: bool) -> Cases:
    """From the command's parameters. What is not to be fitted on gets simulated frames that no training sees."""
    from thermo_pacs.training import sources
    from thermo_pacs.training.manifest import read_manifest

    given, photo = context.params, context.params["photo"]
    data, count = given["data"] and Path(given["data"]), given["count"] or (FRAMES if fitted else HELD_OUT_FRAMES)
    if given["manifest"]:
        if given["source"]:
            raise InputError("Give either --manifest or --source.")
        reading.quieten_libraries()
        options = reading.read_options(context)
        return read_manifest(Path(given["manifest"]), classifier, given["positive"] or (), photo, options)
    match given["source"] or (Source.INAOE if classifier else Source.SCENES):
        case Source.INAOE:
            return sources.inaoe(data_folder(given))
        case Source.SCENES:
            return sources.scenes(data, count, photo, held_out=not fitted)
        case Source.SIMULATED_LABELS:
            return sources.simulated_labels(count, photo, held_out=not fitted)
    if fitted:
        raise InputError("IACTEC is for evaluation only. Train on other data, then evaluate the bundle on it.")
    return sources.iactec(data_folder(given))
