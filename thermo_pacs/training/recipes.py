"""How each shipped bundle is trained, described and evaluated."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np

from thermo_pacs.bundles.bundle import Bundle, load
from thermo_pacs.bundles.channels import SCORE, UNFAMILIAR, Channel
from thermo_pacs.bundles.views import OUTSIDE
from thermo_pacs.model.errors import InputError
from thermo_pacs.training.classifier import fit_classifier, training_patterns
from thermo_pacs.training.evaluation.classification import classification_figures
from thermo_pacs.training.evaluation.figures import Figure, table
from thermo_pacs.training.evaluation.foreheads import forehead_figures
from thermo_pacs.training.evaluation.measurements import measurement_figures
from thermo_pacs.training.evaluation.segmentation import real_figures, simulated_figures
from thermo_pacs.training.export import Description, export
from thermo_pacs.training.inaoe import CREDIT, Subject, read_subjects
from thermo_pacs.training.methods import Method
from thermo_pacs.training.networks import pattern_net, sole_net
from thermo_pacs.training.scene_views import split
from thermo_pacs.training.segmenter import train_segmenter

SIMULATED_SCENES, REPEATS = 1000, 10


@dataclass(frozen=True)
class Run:
    data: Path
    folder: Path
    checkpoint: Path
    method: Method


def subjects_in(data: Path) -> tuple[Subject, ...]:
    return read_subjects(data / "inaoe.zip")


def _segmenter(run: Run) -> Bundle:
    network = train_segmenter(subjects_in(run.data), run.method, run.checkpoint)
    about = Description(
        task="Segment the right sole, the left sole and the forehead in a thermogram",
        description="A MobileNetV4 U-Net that surveys the frame and then looks at each foot closely.",
        size=sole_net.SIZE,
        input_format="contrast-stretched heat",
        input_range=(OUTSIDE, 1),
        inputs=["heat"],
        outputs=list(Channel),
        usage={"kind": "segmenter", "title": "Sole segmenter", "close_ups": True},
    )
    return export(network, about, run.folder)


def _classifier(run: Run) -> Bundle:
    subjects = subjects_in(run.data)
    labels = np.array([subject.diabetic for subject in subjects])
    network, threshold = fit_classifier(training_patterns(subjects, run.method.seed), labels, run.method.seed)
    about = Description(
        task="Score how much a pair of soles resembles INAOE's diabetic group rather than its controls",
        description="A research score from the pattern of heat alone. It diagnoses nothing.",
        size=pattern_net.SIZE,
        input_format="standard soles in °C about their mean",
        input_range=(-30, 30),
        inputs=[Channel.RIGHT, Channel.LEFT],
        outputs=[SCORE, UNFAMILIAR],
        usage={"kind": "classifier", "title": "Diabetic-foot thermal pattern (research score)", "threshold": threshold},
    )
    return export(network, about, run.folder)


TRAINERS: dict[str, Callable[[Run], Bundle]] = {"sole_segmenter": _segmenter, "foot_pattern": _classifier}


def evaluate(bundle: Bundle, data: Path) -> Iterator[Figure]:
    """A segmenter is run as it is. A classifier has seen every subject, so its method is refitted in each fold."""
    subjects = subjects_in(data)
    if bundle.kind == "classifier":
        if bundle.size != pattern_net.SIZE:
            raise InputError(f"{bundle.name} is not a foot_pattern network, so its method cannot be refitted.")
        yield from classification_figures(load("sole_segmenter"), subjects, REPEATS)
        return
    yield from real_figures(bundle, data)
    yield from forehead_figures(bundle, data)
    yield from measurement_figures(bundle, subjects)
    yield from simulated_figures(bundle, split(subjects)[1], SIMULATED_SCENES)


def train(run: Run, measure: bool = True) -> Bundle:
    bundle = TRAINERS[run.method.name](run)
    template = files(__package__).joinpath("cards", f"{run.method.name}.md").read_text(encoding="utf-8")
    card = template.format(
        version=bundle.version,
        credit=CREDIT,
        subjects=len(subjects_in(run.data)),
        steps=run.method.steps,
        batch=run.method.batch,
        seed=run.method.seed,
        start="timm's ImageNet weights (Ross Wightman, Apache-2.0)" if run.method.pretrained else "random weights",
        options="" if run.method.pretrained else " --no-pretrained",
        threshold=bundle.metadata.thermo_pacs.threshold,
        figures=table(evaluate(bundle, run.data)) if measure else "Not measured.",
    )
    (run.folder / "docs").mkdir(exist_ok=True)
    (run.folder / "docs/README.md").write_text(card, encoding="utf-8")
    return bundle
