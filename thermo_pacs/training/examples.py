"""Cases as the tensors that a method trains on, and each paper's augmentation of them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from thermo_pacs.analysis.filters import blur
from thermo_pacs.analysis.standard_sole import standardised
from thermo_pacs.bundles.classifying import classifier_input
from thermo_pacs.bundles.metadata import Form
from thermo_pacs.bundles.pictures import survey_input
from thermo_pacs.bundles.segmenting import prepared
from thermo_pacs.bundles.views import OUTSIDE, View
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Array, Image
from thermo_pacs.model.errors import InputError
from thermo_pacs.training.cases import FOREHEAD, Case, Cases
from thermo_pacs.training.inference import LABELS
from thermo_pacs.training.loop import Batch
from thermo_pacs.training.methods import JOINT, Kind, Method
from thermo_pacs.training.networks.bases import joined

MAPS = (*(LABELS[side] for side in Side), FOREHEAD)


def survey_of(case: Case, size: tuple[int, int], form: Form | None, photo: bool) -> tuple[View, Image]:
    """What the service shows a segmenter of this frame."""
    pixels = prepared(case.thermogram, np.isfinite(case.thermogram.pixels))
    view = View.of_frame(pixels.shape, size)
    return view, survey_input(view.look(pixels)[None], form, view, case.photo if photo else None)


def pair_inputs(cases: Cases, size: tuple[int, int], forms: Sequence[Form | None]) -> Array:
    """Cases × forms × what the service shows a classifier."""
    inputs, faults = [], []
    for case in cases.all:
        try:
            soles, celsius = case.soles(), case.thermogram.pixels
        except InputError as error:
            faults.append(f"{case.name}: {error}")
            continue
        standard = {side: standardised(celsius, sole) for side, sole in soles.items()}
        inputs.append([classifier_input(form, size, celsius, soles, standard) for form in forms])
    if faults:
        raise InputError(f"{len(faults)} frame(s) cannot be used. Remove or mend them.\n" + "\n".join(faults[:20]))
    return np.array(inputs)


def examples(method: Method, cases: Cases) -> Batch:
    """The inputs, then the targets, with a row for each case."""
    if method.kind is Kind.CLASSIFIER:
        forms = [method.form, Form.OUTLINE] if method.name == JOINT else [method.form]
        images, *masks = torch.from_numpy(pair_inputs(cases, method.shape, forms)).unbind(1)
        return images.contiguous(), torch.from_numpy(cases.positives).float()[:, None], *masks
    # In half precision, because all of them are held in memory.
    channels = (1 + 3 * method.photo, len(MAPS))
    inputs, targets = (np.empty((len(cases.all), count, *method.shape), np.float16) for count in channels)
    for at, case in enumerate(cases.all):
        view, inputs[at] = survey_of(case, method.shape, method.form, method.photo)
        regions = (np.asarray(case.labels) == label for label in MAPS)
        targets[at] = [view.sample(blur(mask, 0.3 * max(view.scale, 1))) for mask in regions]
    return torch.from_numpy(inputs), torch.from_numpy(targets)


def batch(method: Method, data: Batch) -> Batch:
    """Drawn with torch's generator, which the caller seeds."""
    return _pairs(method, data) if method.kind is Kind.CLASSIFIER else _frames(method, data)


def _pairs(method: Method, data: Batch) -> Batch:
    """Half of each class. Paper 1 alters only the copies that fill up the minority; paper 3, every picture."""
    smaller, larger = sorted((torch.nonzero(data[1][:, 0] == label)[:, 0] for label in (0, 1)), key=len)
    half = method.batch // 2
    drawn = torch.cat([group[torch.randint(len(group), (half,))] for group in (smaller, larger)])
    images, labels, *masks = (tensor[drawn] for tensor in data)
    pictures = torch.cat([joined(pair) for pair in (images, *masks)], 1)
    if method.paper == 1:
        copies = (torch.arange(2 * half) < half) & (torch.rand(2 * half) > len(smaller) / len(larger))
        altered = _warped(pictures, 10, (1, 1), 0, _flips(2 * half, 0.5, 0.5))
        pictures = torch.where(copies[:, None, None, None], altered, pictures)
    else:
        pictures = _warped(pictures, 5, (0.95, 1.05), 0.03, _flips(2 * half, 0.5, 0))
    images, *masks = (torch.cat(picture.chunk(2, 3), 1) for picture in torch.split(pictures, 1, 1))
    return images, labels, *masks


def _frames(method: Method, data: Batch) -> Batch:
    count = method.batch
    drawn = torch.randint(len(data[0]), (count,))
    images, targets = (tensor[drawn].float() for tensor in data)
    images[:, 0] -= OUTSIDE  # so that what a warp brings in reads as beyond the frame
    flips = _flips(count, 0.5, 0.2 if method.paper == 2 else 0)
    warped = _warped(torch.cat([images, targets], 1), 10, (0.9, 1), 0.05, flips)
    images, targets = torch.split(warped, [images.shape[1], len(MAPS)], 1)
    images = images * (1 + 0.1 * _uniform(count, images.shape[1], 1, 1)) + 0.01 * torch.randn_like(images)
    images[:, 0] += OUTSIDE
    # In a mirror, a left sole is a right one.
    mirrored = (flips.prod(1) < 0)[:, None, None, None]
    return images, torch.where(mirrored, targets[:, [1, 0, 2]], targets)


def _uniform(*shape: int) -> Tensor:
    return 2 * torch.rand(shape) - 1


def _flips(count: int, across: float, down: float) -> Tensor:
    return torch.where(torch.rand(count, 2) < torch.tensor([across, down]), -1.0, 1.0)


def _warped(pictures: Tensor, degrees: float, zoom: tuple[float, float], shift: float, flips: Tensor) -> Tensor:
    count = len(pictures)
    angles, zooms = torch.deg2rad(degrees * _uniform(count)), torch.empty(count, 1, 1).uniform_(*zoom)
    turns = torch.stack([angles.cos(), -angles.sin(), angles.sin(), angles.cos()], 1).view(count, 2, 2)
    matrices = torch.cat([turns * flips[:, None] / zooms, 2 * shift * _uniform(count, 2, 1)], 2)
    grid = functional.affine_grid(matrices, list(pictures.shape), align_corners=False)
    return functional.grid_sample(pictures, grid, align_corners=False)
