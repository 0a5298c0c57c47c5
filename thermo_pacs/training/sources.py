"""The data that need no manifest: INAOE, simulated scenes, simulated labels, and IACTEC for evaluation."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.errors import InputError
from thermo_pacs.model.thermogram import Calibration, Thermogram
from thermo_pacs.phantom.canvas import Canvas
from thermo_pacs.phantom.disease import with_patch
from thermo_pacs.phantom.photo import photo_of
from thermo_pacs.phantom.scene import Pose, Scene, set_sole
from thermo_pacs.phantom.simulator import soles_scene
from thermo_pacs.phantom.soles import drawn_sole
from thermo_pacs.training.cases import Case, Cases, label_picture
from thermo_pacs.training.evaluation.segmentation import grey
from thermo_pacs.training.inaoe import CREDIT, read_subjects
from thermo_pacs.training.scene_views import split


def inaoe(data: Path) -> Cases:
    cases = []
    for subject in read_subjects(data / "inaoe.zip"):
        celsius, masks = subject.in_a_room()
        thermogram = Thermogram(celsius, Calibration.MEASURED)
        name = f"INAOE {subject.name}"
        cases.append(Case(name, name, thermogram, label_picture(celsius.shape, masks), subject.diabetic))
    return Cases(cases, CREDIT, "real, before an even wall", ("control", "diabetic"), forehead=False)


def scenes(data: Path | None, count: int, photo: bool, held_out: bool = False) -> Cases:
    """With INAOE's soles if they are at hand. Held-out scenes have soles that no training scene has."""
    subjects = read_subjects(data / "inaoe.zip") if data else ()
    pairs = split(subjects)[held_out]
    names = [subject.name for index, subject in enumerate(subjects) if (index % 8 == 0) == held_out]
    cases = []
    for index in range(count):
        rng = np.random.default_rng((7, held_out, index))
        scene = soles_scene(rng, [pairs[index % len(pairs)]] if pairs else [])
        name = f"{'held-out ' * held_out}scene {index + 1}"
        cases.append(_case(name, f"INAOE {names[index % len(names)]}" if names else name, scene, rng, photo))
    soles = f", most with soles from the {CREDIT}" if subjects else ""
    return Cases(cases, f"Simulated scenes{' and simulated photos' * photo}{soles}", "simulated")


def simulated_labels(count: int, photo: bool, held_out: bool = False) -> Cases:
    """Drawn soles, every third pair with a cold forefoot. It tries a trainer out, and stands for no disease."""
    cases = []
    for index in range(count):
        rng, cold = np.random.default_rng((8, held_out, index)), index % 3 == 0
        canvas = Canvas(rng, (120, 160), rng.uniform(18, 21), 90)
        scene = Scene(canvas.celsius, canvas.marks)
        sole = with_patch(drawn_sole(rng, 0.6), (0, 0.85), 0.25, -rng.uniform(3, 5) * cold, soft=8)
        sole = replace(sole, celsius=sole.celsius + np.float32(rng.uniform(1, 4)))
        middle, length = rng.uniform(70, 90), rng.uniform(75, 95)
        for side, outward in zip(Side, (-1, 1), strict=True):
            heel = (middle + outward * rng.uniform(26, 34), rng.uniform(102, 114))
            set_sole(canvas, scene, sole, Pose(side, heel, length, outward * rng.uniform(0, 10)))
        scene.celsius += 0.05 * rng.standard_normal(canvas.shape, np.float32)
        name = f"{'held-out ' * held_out}phantom {index + 1}"
        cases.append(replace(_case(name, name, scene, rng, photo), positive=cold))
    return Cases(cases, "Simulated soles with simulated labels", "simulated", ("even", "cold forefoot"), forehead=False)


def iactec(data: Path) -> Cases:
    cases = []
    for path in sorted((data / "scenes-iactec").glob("*_mask.png")):
        name = path.stem.removesuffix("_mask")
        thermogram = Thermogram(grey(path.with_stem(name)).astype(np.float32), Calibration.NONE)
        cases.append(Case(name, f"IACTEC {name.partition('_')[0]}", thermogram, grey(path)))
    if not cases:
        raise InputError(f"{data} has no scenes-iactec folder with masks.")
    return Cases(cases, "IACTEC/ULPGC's scenes, with their authors' masks", "real", forehead=False)


def _case(name: str, subject: str, scene: Scene, rng: np.random.Generator, photo: bool) -> Case:
    labels = label_picture(scene.celsius.shape, scene.soles, scene.forehead)
    thermogram = Thermogram(scene.celsius, Calibration.MEASURED)
    return Case(name, subject, thermogram, labels, photo=photo_of(rng, scene) if photo else None)
