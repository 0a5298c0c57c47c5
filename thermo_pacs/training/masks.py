"""A frame's mask, from a PNG of labels or a DICOM Segmentation."""

import re
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import Dataset

from thermo_pacs.cameras.limits import decoding, file_bytes
from thermo_pacs.dicom.read_file import looks_like_dicom, read_bytes
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Array
from thermo_pacs.model.errors import InputError
from thermo_pacs.training.cases import FOREHEAD
from thermo_pacs.training.inference import LABELS

SEGMENTS = {
    "left( sole| foot)?": LABELS[Side.LEFT],
    "right( sole| foot)?": LABELS[Side.RIGHT],
    "forehead": FOREHEAD,
    "hot spot.*": 0,
}


def read_mask(path: Path, shape: tuple[int, ...], instance_uid: str | None) -> Array:
    """`instance_uid` is the frame's, if it is DICOM. A segmentation must refer to it."""
    data = file_bytes(path)
    with decoding("The mask"):
        if looks_like_dicom(data):
            return _from_segments(read_bytes(data), shape, instance_uid)
        picture = Image.open(BytesIO(data), formats=["PNG"])
        _check_size(picture.size[::-1], shape)
        labels = np.atleast_3d(np.asarray(picture))
    if labels.max(axis=(0, 1))[0] > FOREHEAD or (labels.shape[2] > 2 and np.ptp(labels[..., :3], axis=2).any()):
        raise InputError("The mask must hold 0 for background, 1 for the left sole, 2 for the right, 3 for forehead.")
    if picture.mode == "1":
        raise InputError("The mask is black and white, so it does not tell the left sole (1) from the right (2).")
    return labels[..., 0].astype(np.uint8)


def _check_size(found: tuple[int, ...], shape: tuple[int, ...]) -> None:
    if found != shape:
        raise InputError(f"The mask has {found[1]} × {found[0]} pixels, but its frame {shape[1]} × {shape[0]}.")


def _from_segments(seg: Dataset, shape: tuple[int, ...], instance_uid: str | None) -> Array:
    if "SegmentSequence" not in seg:
        raise InputError("The mask is DICOM, but no segmentation.")
    _check_size((seg.Rows, seg.Columns), shape)
    referenced = {element.value for element in seg.iterall() if element.keyword == "ReferencedSOPInstanceUID"}
    if instance_uid and instance_uid not in referenced:
        raise InputError("The segmentation was drawn on another image.")
    frames, labels = seg.pixel_array.reshape(-1, *shape), np.zeros(shape, np.uint8)
    for segment in seg.SegmentSequence:
        if seg.SegmentationType == "LABELMAP":
            drawn = (frames == segment.SegmentNumber).any(axis=0) & (segment.SegmentNumber > 0)
        else:
            own = np.array(_segment_numbers(seg)) == segment.SegmentNumber
            drawn = (frames[own] > seg.get("MaximumFractionalValue", 1) / 2).any(axis=0)
        name = str(segment.SegmentLabel).strip()
        label = next((label for pattern, label in SEGMENTS.items() if re.fullmatch(pattern, name, re.I)), None)
        if label is None and drawn.any():
            raise InputError(f"Rename the segment '{name}' to Left sole, Right sole or Forehead, or delete it.")
        if label:
            labels[drawn] = label
    return labels


def _segment_numbers(seg: Dataset) -> list[int]:
    groups = (
        frame if "SegmentIdentificationSequence" in frame else seg.SharedFunctionalGroupsSequence[0]
        for frame in seg.PerFrameFunctionalGroupsSequence
    )
    return [group.SegmentIdentificationSequence[0].ReferencedSegmentNumber for group in groups]
