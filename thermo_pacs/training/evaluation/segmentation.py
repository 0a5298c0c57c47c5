"""Masks, sides, foreheads and refusals."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import cv2
import numpy as np

from thermo_pacs.bundles.bundle import Bundle
from thermo_pacs.bundles.examine import examine
from thermo_pacs.bundles.refusals import Refusal
from thermo_pacs.cameras.files import read_camera_file
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Array, Mask
from thermo_pacs.model.examination import Examination
from thermo_pacs.model.region import Region
from thermo_pacs.model.thermogram import Calibration, Thermogram
from thermo_pacs.phantom.footless import footless_scene
from thermo_pacs.phantom.simulator import soles_scene
from thermo_pacs.phantom.tops import tops_scene
from thermo_pacs.phantom.variety import Pairs
from thermo_pacs.training.evaluation.figures import Figure, Images, dice
from thermo_pacs.training.inference import LABELS

VALIDATION_SEED = 2**40  # no training stream starts here


def seen(bundle: Bundle, pixels: Array, calibration: Calibration = Calibration.NONE) -> Examination:
    return examine(Thermogram(np.ascontiguousarray(pixels, np.float32), calibration), [bundle])


def grey(path: Path) -> Array:
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))


def iactec_scenes(data: Path) -> Iterator[tuple[Array, dict[Side, Mask]]]:
    for path in sorted((data / "scenes-iactec").glob("*_mask.png")):
        labels = grey(path)
        yield grey(path.with_name(path.name.replace("_mask", ""))), {side: labels == LABELS[side] for side in Side}


def without_a_quarter(pixels: Array, truth: Mapping[Side, Mask], toes: bool) -> Array:
    """A frame of an upright pair, cropped so that both feet lose their toes, or else their heels."""
    right, left = (Region.of(truth[side]).box[0] for side in Side)
    quarter = (right.stop - right.start) // 4
    return pixels[max(right.start, left.start) + quarter :] if toes else pixels[: min(right.stop, left.stop) - quarter]


class Tally:
    """A foot that was refused or missed scores 0 in `dices`."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.dices: list[list[float]] = []
        self.refused = self.wrong_sides = 0

    def add(
        self, pixels: Array, truth: Mapping[Side, Mask], turns: int = 0, calibration: Calibration = Calibration.NONE
    ) -> Examination:
        examination = seen(self.bundle, np.rot90(pixels, turns), calibration)
        shape = examination.thermogram.pixels.shape
        found = {
            side: np.rot90(sole.region.full(shape), -turns) for side, sole in examination.segmentation.soles.items()
        }
        self.refused += not found
        self.wrong_sides += any(
            side.other in truth and dice(mask, truth[side.other]) > 0.4 for side, mask in found.items()
        )
        self.dices.append([dice(found[side], mask) if side in found else 0 for side, mask in truth.items()])
        return examination


def real_figures(bundle: Bundle, data: Path) -> Iterator[Figure]:
    if scenes := list(iactec_scenes(data)):
        yield from _iactec(bundle, scenes)
    if paths := sorted((data / "scenes-standup").glob("*.png")):
        found = {path.stem: seen(bundle, grey(path)).segmentation for path in paths}
        yield Figure(
            "STANDUP: both soles found", sum(len(one.soles) == 2 for one in found.values()), "real", len(paths)
        )
        foreheads = {name for name, one in found.items() if one.forehead}
        yield Figure("STANDUP: forehead found where it shows", len(foreheads & {"R0_0005"}), "real", 1)
        yield Figure("STANDUP: forehead found elsewhere", len(foreheads - {"R0_0005"}), "real", len(paths) - 1)
    frames = [read_camera_file(path) for path in sorted((data / "flir").glob("*.jpg"))]
    frames += [Thermogram(grey(path).astype(np.float32), Calibration.NONE) for path in (data / "faces").glob("*.png")]
    if footless := [seen(bundle, np.rot90(one.pixels, turns), one.calibration) for one in frames for turns in range(4)]:
        yield from _refusals("FLIR samples and faces, in each quarter turn", footless, Refusal.NO_FEET, "real")


def _iactec(bundle: Bundle, scenes: list[tuple[Array, dict[Side, Mask]]]) -> Iterator[Figure]:
    upright, turned, lone, small, large = (Tally(bundle) for _ in range(5))
    foreheads, cut_off = 0, []
    for index, (pixels, truth) in enumerate(scenes):
        foreheads += upright.add(pixels, truth).segmentation.forehead is not None
        for turns in (1, 2, 3):
            turned.add(pixels, truth, turns)
        for tally, size in ((small, (80, 60)), (large, (1280, 1024))):
            resized = [
                cv2.resize(
                    image.astype(np.float32), size, interpolation=cv2.INTER_AREA if tally is small else cv2.INTER_CUBIC
                )
                for image in (pixels, *truth.values())
            ]
            tally.add(resized[0], {side: mask > 0.5 for side, mask in zip(truth, resized[1:], strict=True)})
        right, left = (Region.of(truth[side]).box for side in Side)
        between = (right[1].stop + left[1].start) // 2
        for side, half in zip(Side, (slice(between), slice(between, None)), strict=True):
            lone.add(pixels[:, half], {side: truth[side][:, half]}, index % 4)
        cut_off.append(seen(bundle, without_a_quarter(pixels, truth, toes=index % 2 == 1)))
    pairs = (upright, turned, small, large)
    count = sum(len(tally.dices) for tally in pairs)
    yield Figure("IACTEC: mean Dice per foot", float(np.mean(upright.dices)), "real")
    yield Figure("IACTEC: Dice of the worst scene", float(np.mean(upright.dices, axis=1).min()), "real")
    for name, tally in (("in the other quarter turns", turned), ("at 80×60", small), ("at 1280×1024", large)):
        yield Figure(f"IACTEC {name}: mean Dice", float(np.mean(tally.dices)), "real")
    yield Figure("IACTEC, all turns and sizes: pairs refused", sum(tally.refused for tally in pairs), "real", count)
    yield Figure("IACTEC, all turns and sizes: wrong sides", sum(tally.wrong_sides for tally in pairs), "real", count)
    yield Figure("IACTEC halves: lone feet refused", lone.refused, "real", len(lone.dices))
    yield Figure("IACTEC halves: wrong sides", lone.wrong_sides, "real", len(lone.dices))
    yield from _refusals("IACTEC with a quarter of each foot cut off", cut_off, Refusal.CUT_OFF, "real")
    yield Figure("IACTEC: frames given a forehead", foreheads, "real", len(scenes))


def simulated_figures(bundle: Bundle, pairs: Pairs, count: int) -> Iterator[Figure]:
    """`pairs` are soles that training never saw."""
    rng = np.random.default_rng(VALIDATION_SEED)
    both, lone, errors = Tally(bundle), Tally(bundle), []
    foreheads: Counter[str] = Counter()
    for index in range(count):
        scene = soles_scene(rng, pairs)
        examination = both.add(scene.celsius, scene.soles, index % 4, Calibration.MEASURED)
        for side, foot in examination.findings.feet.items():
            if foot and foot.mean_c is not None:
                errors.append(abs(foot.mean_c - scene.celsius[scene.soles[side]].mean()))
        if scene.forehead is None:
            foreheads.update(without=1, false=examination.segmentation.forehead is not None)
        scene = soles_scene(rng, pairs, lone=True)
        lone.add(scene.celsius, scene.soles, index % 4, Calibration.MEASURED)
    dices = np.ravel(both.dices)
    yield Figure(
        "Pairs: mean Dice per analysed foot", float(np.mean(dices[dices > 0])) if dices.any() else 0, "simulated"
    )
    yield Figure("Pairs: mean error of a sole's mean, °C", float(np.mean(errors or np.nan)), "simulated")
    for name, tally in (("Pairs", both), ("Lone feet", lone)):
        yield Figure(f"{name}: refused", tally.refused, "simulated", count)
        yield Figure(f"{name}: wrong sides", tally.wrong_sides, "simulated", count)
    yield Figure(
        "Pairs without the patient's face: given a forehead", foreheads["false"], "simulated", foreheads["without"]
    )
    tops = (seen(bundle, np.rot90(tops_scene(rng, pairs).celsius, index % 4)) for index in range(count))
    yield from _refusals("Top of the feet", tops, Refusal.TOP, "simulated")
    footless = (seen(bundle, footless_scene(rng).celsius) for _ in range(count))
    yield from _refusals("Things, hands and people", footless, Refusal.NO_FEET, "simulated")
    shin_like = Tally(bundle)
    for index in range(count):
        scene = soles_scene(rng, pairs, lone=True, shin_like=True)
        shin_like.add(scene.celsius, scene.soles, index % 4, Calibration.MEASURED)
    yield Figure("Lone feet made to resemble a top: refused", shin_like.refused, "simulated", count)
    yield Figure("Lone feet made to resemble a top: wrong sides", shin_like.wrong_sides, "simulated", count)


def _refusals(name: str, examinations: Iterable[Examination], refusal: Refusal, images: Images) -> Iterator[Figure]:
    reasons = [examination.findings.reason for examination in examinations]
    yield Figure(f"{name}: refused", len(reasons) - reasons.count(None), images, len(reasons))
    yield Figure(f"{name}: refused for that reason", reasons.count(str(refusal.error())), images, len(reasons))
