"""The one evaluation: a method refitted in subject-wise folds, or a finished bundle on subjects that it never saw."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path

import numpy as np
import torch
from rich.console import Console

from thermo_pacs.bundles.bundle import SHIPPED, Bundle, load
from thermo_pacs.bundles.metadata import Form
from thermo_pacs.model.errors import InputError
from thermo_pacs.training.cases import LEAST_SUBJECTS, Cases, Split, refuse_overlap
from thermo_pacs.training.evaluation.figures import Figure, dice, table
from thermo_pacs.training.evaluation.overlaps import Overlap, baseline_overlaps, overlap_figures, overlaps
from thermo_pacs.training.evaluation.scores import Scored, score_figures, scored
from thermo_pacs.training.examples import examples, pair_inputs
from thermo_pacs.training.export import export
from thermo_pacs.training.fitting import Fitted, fitted
from thermo_pacs.training.inaoe import CREDIT
from thermo_pacs.training.loop import Batch
from thermo_pacs.training.methods import Kind, Method
from thermo_pacs.training.networks.capsules import Joint

TRAINED_ON = "docs/trained_on.json"
FOLDS = 5
# Its inner five folds need this many of each class in every training fold.
LEAST_FOR_PATTERN = 10


@dataclass(frozen=True)
class Study:
    name: str
    protocol: str
    cases: Cases  # those held out, in the order of the results
    scores: Sequence[Scored] = ()
    overlaps: Sequence[Overlap] = ()
    last: Fitted | None = None
    seconds: float = 0  # of CPU time, to fit one fold

    @cached_property
    def figures(self) -> list[Figure]:
        return score_figures(self.cases, self.scores) if self.scores else overlap_figures(self.cases, self.overlaps)


def of_method(method: Method, cases: Cases, folds: int | None, runs: Path) -> Study:
    """By default five folds, or for an arch model a fold for each subject."""
    if method.kind is Kind.BASELINE:
        cases.check(classifier=False, photo=False, least=1)
        return Study(method.name, "Nothing is fitted.", cases, overlaps=[*baseline_overlaps(method.name, cases)])
    _check(method, cases)
    splits = _splits(method, cases, folds)
    return _refitted(method, cases, examples(method, cases), splits, runs)


def of_bundle(name: str | Path, cases: Cases) -> Study:
    bundle = load(name)
    classifier, usage = bundle.kind == Kind.CLASSIFIER, bundle.metadata.thermo_pacs
    cases.check(classifier, usage.photo, least=1)
    record = Path(name) / TRAINED_ON
    if name not in SHIPPED and record.exists():
        refuse_overlap(set(json.loads(record.read_bytes())), cases)
        protocol = "The bundle as it is. None of these subjects or frames is in its record of training."
    elif cases.source == CREDIT == bundle.metadata.data_source:
        raise InputError(
            f"{bundle.name} was trained on INAOE, so its subjects would be on both sides. "
            "Give other subjects, or refit its method in folds with --network."
        )
    else:
        protocol = "The bundle as it is. It has no record of its training subjects, so an overlap was not ruled out."
    title = f"{bundle.name} {bundle.version}"
    if classifier:
        return Study(
            title, protocol, cases, scored(bundle, cases, pair_inputs(cases, bundle.size, [usage.input])[:, 0])
        )
    return Study(title, protocol, cases, overlaps=[*overlaps(bundle, cases)])


def train(method: Method, cases: Cases, folder: Path, runs: Path, folds: int | None, measure: bool) -> Bundle:
    """A classifier is measured in folds and then fitted on everything. A segmenter keeps one fold out."""
    _check(method, cases)
    splits, data = _splits(method, cases, folds), examples(method, cases)
    used, study = np.arange(len(cases.all)), None
    if measure:
        study = _refitted(method, cases, data, splits[: 1 if method.kind is Kind.SEGMENTER else None], runs)
    # Frames that a manifest keeps for the test are never trained on.
    if len(splits) == 1 or (measure and method.kind is Kind.SEGMENTER):
        used = splits[0][0]
    final = study.last if study and study.last and used is splits[0][0] else _fit(method, cases, data, used, runs)
    bundle = export(final.network, final.about, folder)
    (folder / "docs").mkdir(exist_ok=True)
    (folder / TRAINED_ON).touch(0o600)  # a short subject ID can be guessed from its hash
    (folder / TRAINED_ON).write_text(json.dumps(sorted(cases.only(used).marks())))
    (folder / "docs/README.md").write_text(_card(bundle, final, cases.only(used), study), encoding="utf-8")
    return bundle


def check_trainable(method: Method) -> None:
    if method.kind is Kind.BASELINE:
        raise InputError(f"{method.name} learns nothing. Try it with: thermo-pacs evaluate --network {method.name}")
    if method.name == "sole_segmenter":
        raise InputError(
            "sole_segmenter trains on its own simulation alone. Evaluate it as a bundle, without --network; "
            "to train on masks, choose unet or another segmenter."
        )


def _check(method: Method, cases: Cases) -> None:
    check_trainable(method)
    least = LEAST_FOR_PATTERN if method.name == "foot_pattern" else LEAST_SUBJECTS
    cases.check(method.kind is Kind.CLASSIFIER, method.photo, least)


def _splits(method: Method, cases: Cases, folds: int | None) -> list[Split]:
    default = 0 if method.form is Form.PROFILE else FOLDS
    splits = cases.splits(default if folds is None else folds, method.seed, method.kind is Kind.CLASSIFIER)
    for used, _ in splits:
        cases.only(used).check(method.kind is Kind.CLASSIFIER, False, FOLDS if method.name == "foot_pattern" else 2)
    return splits


def _fit(method: Method, cases: Cases, data: Batch, used: np.ndarray, runs: Path) -> Fitted:
    return fitted(method, cases.only(used), tuple(tensor[used] for tensor in data), runs)


def _refitted(method: Method, cases: Cases, data: Batch, splits: Sequence[Split], runs: Path) -> Study:
    scores: list[Scored] = []
    masks: list[Overlap] = []
    seconds = 0.0
    for number, (used, held) in enumerate(splits, 1):
        if method.steps:
            Console(stderr=True, log_path=False).log(f"{method.name}: fold {number} of {len(splits)}")
        started = time.process_time()
        last = _fit(method, cases, data, used, runs)
        seconds += (time.process_time() - started) / len(splits)
        if method.kind is Kind.SEGMENTER:
            masks += overlaps(last.bundle(), cases.only(held))
            continue
        results = scored(last.bundle(), cases.only(held), data[0][held].numpy(), last.network)
        if isinstance(last.network, Joint):
            for result, index in zip(results, held, strict=True):
                with torch.no_grad():
                    found = last.network.soles(data[0][index][None])[0]
                result.dice = dice(found.numpy() > 0.5, data[2][index].numpy() > 0.5)
        scores += results
    tested = cases.only(np.concatenate([held for _, held in splits]))
    protocol = (
        f"Fitted afresh in each of {len(splits)} subject-wise folds, and the held-out results pooled."
        if len(splits) > 1
        else "Fitted once, and measured on held-out subjects."
    )
    return Study(method.name, f"{protocol} {_settings(last)}", tested, scores, masks, last, seconds)


def _settings(fit: Fitted) -> str:
    method = fit.method
    if not method.steps:
        return "Features and threshold come from the training subjects alone."
    return (
        f"{method.steps} steps of {method.batch} pictures at a rate of {method.rate:g}, {method.size} pixels a side, "
        f"width {method.width:g}, seed {method.seed}, from {fit.start}."
    )


def _card(bundle: Bundle, fit: Fitted, cases: Cases, study: Study | None) -> str:
    method = fit.method
    cautions = {
        "It has seen simulated images only, and says nothing about real patients.": cases.images == "simulated",
        "It needs the visible photo, which a site must switch on.": method.photo,
        "It sees the outline of the feet, and may score their shape rather than their heat.": (
            method.kind is Kind.CLASSIFIER and method.form not in (None, Form.NO_OUTLINE)
        ),
        "Its score is no probability of disease: it is a likeness to two groups, which may differ in age or camera.": (
            method.kind is Kind.CLASSIFIER
        ),
        "It knows only the ways up that its frames had. In the service it draws the outlines, and the shipped "
        "segmenter says which foot is which.": method.kind is Kind.SEGMENTER,
        "Its weights hold four features of each training sole.": method.name in ("arch-svm", "arch-knn"),
    }
    template = files(__package__).joinpath("cards", "method.md").read_text(encoding="utf-8")
    return template.format(
        bundle=bundle,
        about=fit.about,
        method=method,
        cautions="\n".join(f"- {caution}" for caution, applies in cautions.items() if applies),
        frames=len(cases.all),
        subjects=len(set(cases.subjects)),
        settings=_settings(fit),
        figures=f"{study.protocol}\n\n{table(study.figures)}" if study else "Not measured.",
    )
