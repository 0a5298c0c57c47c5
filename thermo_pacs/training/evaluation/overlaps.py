"""How well a segmenter's masks agree with those of held-out frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from thermo_pacs.analysis.filters import components
from thermo_pacs.bundles.bundle import Bundle
from thermo_pacs.bundles.channels import Channel
from thermo_pacs.bundles.examine import examine
from thermo_pacs.bundles.segmenting import prepared
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Array, Mask
from thermo_pacs.model.region import Region
from thermo_pacs.training.cases import FOREHEAD, Case, Cases, label_picture
from thermo_pacs.training.evaluation.baselines import BASELINES
from thermo_pacs.training.evaluation.figures import Figure, dice
from thermo_pacs.training.evaluation.intervals import Bootstrap
from thermo_pacs.training.examples import survey_of
from thermo_pacs.training.networks.foot_type import BOXES

FOREGROUND = "Dice of the foreground"


@dataclass(frozen=True, eq=False)
class Overlap:
    case: Case
    found: Array  # a picture of labels
    values: dict[str, float]
    counts: dict[str, bool]


def baseline_overlaps(name: str, cases: Cases) -> Iterator[Overlap]:
    for case in cases.all:
        found = BASELINES[name](prepared(case.thermogram, np.isfinite(case.thermogram.pixels)))
        yield Overlap(case, found.astype(np.uint8), _foreground(found, np.asarray(case.labels) > 0), {})


def overlaps(bundle: Bundle, cases: Cases) -> Iterator[Overlap]:
    """The network's one look at the frame, as the papers score it; and the soles that the service would report."""
    usage = bundle.metadata.thermo_pacs
    for case in cases.all:
        shape, truth, masks = case.thermogram.pixels.shape, np.asarray(case.labels), case.masks
        view, image = survey_of(case, bundle.size, usage.input, usage.photo)
        whole = slice(0, shape[0]), slice(0, shape[1])
        maps = {name: view.onto(output[0], whole) for name, output in bundle.run(image[None]).items()}
        right, left = maps[Channel.RIGHT], maps[Channel.LEFT]
        soles = {Side.RIGHT: (right + left > 0.5) & (right >= left), Side.LEFT: (right + left > 0.5) & (right < left)}
        forehead = maps[Channel.FOREHEAD] > 0.5 if cases.forehead and Channel.FOREHEAD in maps else None
        found = label_picture(shape, soles, forehead)
        values = _foreground(found > 0, truth > 0)
        if (truth == FOREHEAD).any():
            values["Dice of the forehead, where one shows"] = dice(found == FOREHEAD, truth == FOREHEAD)
        examination = examine(case.thermogram, [bundle], photo=case.photo)
        served = {side: sole.region.full(shape) for side, sole in examination.segmentation.soles.items()}
        if masks:
            boxes = {
                side: maps[box] > 0.5 if box in maps else soles[side] for side, box in zip(Side, BOXES, strict=True)
            }
            values["Dice per foot"] = _mean([dice(soles[side], mask) for side, mask in masks.items()])
            values["IoU of each foot's box"] = _mean([_box_iou(boxes[side], mask) for side, mask in masks.items()])
            values["Dice per foot through the service (0 if refused)"] = _mean(
                [dice(served[side], mask) if side in served else 0 for side, mask in masks.items()]
            )
        wrong = any(side.other in masks and dice(mask, masks[side.other]) > 0.4 for side, mask in served.items())
        yield Overlap(case, found, values, {"Refused by the service": not served, "Wrong side in the service": wrong})


def overlap_figures(cases: Cases, results: Sequence[Overlap]) -> list[Figure]:
    bootstrap = Bootstrap(cases)
    names = dict.fromkeys(name for result in results for name in result.values)
    means = [bootstrap.mean(name, np.array([one.values.get(name, np.nan) for one in results])) for name in names]
    counts = [
        Figure(name, sum(one.counts[name] for one in results), cases.images, len(results)) for name in results[0].counts
    ]
    return means + counts


def _foreground(found: Mask, truth: Mask) -> dict[str, float]:
    def overlap(one: Mask, other: Mask) -> float:
        return dice(one, other) if one.any() or other.any() else 1

    front = overlap(found, truth)
    return {
        FOREGROUND: front,
        "IoU of the foreground": front / (2 - front),
        "Mean Dice of foreground and background": (front + overlap(~found, ~truth)) / 2,
        "Sensitivity, by pixel": _mean(found[truth]),
        "Specificity, by pixel": _mean(~found[~truth]),
    }


def _box_iou(found: Mask, truth: Mask) -> float:
    if not found.any():
        return 0
    first, second = np.zeros((2, *truth.shape), bool)
    first[Region.of(components(found)[0]).box] = second[Region.of(truth).box] = True
    return np.count_nonzero(first & second) / np.count_nonzero(first | second)


def _mean(values: Sequence[float] | Array) -> float:
    return float(np.mean(values)) if len(values) else np.nan
