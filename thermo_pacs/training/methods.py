"""The methods by name, with their papers' settings. Nothing heavy is imported, so that they list quickly."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from thermo_pacs.bundles.metadata import PROFILE_SHAPE, Form
from thermo_pacs.model.errors import InputError

SIZE_STEP, MOST_SIZE = 32, 1024


class Kind(StrEnum):
    SEGMENTER = "segmenter"
    CLASSIFIER = "classifier"
    BASELINE = "baseline"


@dataclass(frozen=True)
class Method:
    name: str
    paper: int | None
    kind: Kind
    summary: str
    form: Form | None = None
    size: int = 224  # the side of the square picture
    width: float = 1
    steps: int = 0  # none, where a fit has a closed form
    batch: int = 16
    rate: float = 1e-3
    photo: bool = False
    may_take_photo: bool = False
    seed: int = 0
    pretrained: bool = True

    @property
    def shape(self) -> tuple[int, int]:
        """Of one input channel. A classifier has a channel for each sole, which is half of the picture."""
        if self.form is Form.PROFILE:
            return PROFILE_SHAPE
        if self.kind is not Kind.CLASSIFIER:
            return self.size, self.size
        return (self.size, self.size // 2) if self.form else (64, 20)


def _paper_1(name: str, summary: str, rate: float = 1e-3) -> Method:
    return Method(name, 1, Kind.CLASSIFIER, summary, Form.RANGE, steps=600, rate=rate)


def _paper_2(name: str, summary: str, photo: bool = False) -> Method:
    settings: dict[str, Any] = {"size": 480, "steps": 26000, "batch": 8, "rate": 1e-4}
    return Method(name, 2, Kind.SEGMENTER, summary, photo=photo, may_take_photo=True, **settings)


def _paper_3(name: str, kind: Kind, summary: str, form: Form = Form.EQUALISED) -> Method:
    return Method(name, 3, kind, summary, form, steps=1300, batch=30)


def _paper_4(name: str, summary: str) -> Method:
    return Method(name, 4, Kind.CLASSIFIER, f"{summary} on four features of the arch profile", Form.PROFILE)


JOINT = "u-mst+capsule-elm"
METHODS = {
    method.name: method
    for method in (
        Method("sole_segmenter", None, Kind.SEGMENTER, "The shipped segmenter", steps=30000, rate=2e-3),
        Method("foot_pattern", None, Kind.CLASSIFIER, "The shipped classifier: fixed filters and ridge regression"),
        _paper_1("resnet50", "ResNet-50, fine-tuned in two phases"),
        _paper_1("mobilenet-v1", "MobileNet V1, fine-tuned in two phases"),
        _paper_1("efficientnet-v2-b0", "EfficientNetV2-B0, fine-tuned in two phases"),
        _paper_1("vit", "A small vision transformer with a flattened head", 3e-4),
        Method("adaptive-threshold", 2, Kind.BASELINE, "A local Gaussian threshold; for evaluate only"),
        Method("region-growing", 2, Kind.BASELINE, "Growth from three warm seeds; for evaluate only"),
        _paper_2("unet", "U-Net, on heat alone or with the photo"),
        _paper_2("unet++", "Nested U-Net with deep supervision, on heat alone or with the photo"),
        _paper_2("segnet", "SegNet, on heat alone or with the photo"),
        _paper_2("de-resunet", "A thermal and a visible ResNet encoder, one decoder", photo=True),
        _paper_2("de-resunet++", "A thermal and a visible ResNet encoder, a nested decoder", photo=True),
        _paper_3("u-mst", Kind.SEGMENTER, "A Swin U-Net with hybrid convolution attention"),
        _paper_3("capsule-elm", Kind.CLASSIFIER, "Capsule features and an extreme learning machine"),
        _paper_3(JOINT, Kind.CLASSIFIER, "Both, trained jointly: 0.6 Dice + 0.4 cross-entropy", Form.UNMASKED),
        Method("box-cnn", 4, Kind.SEGMENTER, "Regresses a box for each sole, and thresholds within it", steps=4800),
        _paper_4("arch-lr", "Logistic regression"),
        _paper_4("arch-svm", "A support vector machine"),
        _paper_4("arch-knn", "Five nearest neighbours"),
    )
}


def method(name: str, **changes: Any) -> Method:
    """A method with some settings changed. None changes nothing."""
    if (found := METHODS.get(name.lower())) is None:
        raise InputError(f"There is no network named '{name}'. Choose one of: {', '.join(METHODS)}.")
    chosen = replace(found, **{key: value for key, value in changes.items() if value is not None})
    if chosen.photo and not found.may_take_photo:
        raise InputError(f"{name} takes no photo.")
    if found.photo and not chosen.photo:
        raise InputError(f"{name} needs the visible photo, which may show a face. Allow that with --photo.")
    if chosen.size % SIZE_STEP or not SIZE_STEP <= chosen.size <= MOST_SIZE:
        raise InputError(f"The size must be a multiple of {SIZE_STEP}, up to {MOST_SIZE}.")
    takes_pictures = found.kind is Kind.CLASSIFIER and found.form in (Form.RANGE, Form.EQUALISED)
    if chosen.form is not found.form and (not takes_pictures or chosen.form is Form.PROFILE):
        raise InputError(f"{name} cannot take the input '{chosen.form}'.")
    return chosen if found.steps else replace(chosen, steps=0)
