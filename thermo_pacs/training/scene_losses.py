"""What the sole segmenter is trained to get right."""

from torch import Tensor
from torch.nn import functional
from torch.nn.functional import binary_cross_entropy_with_logits as entropy

from thermo_pacs.bundles.channels import Channel
from thermo_pacs.training.loop import Batch
from thermo_pacs.training.networks.sole_net import COARSE, COARSE_CHANNELS, SoleNet

# Rare classes count for more.
WEIGHTS = {Channel.FOREHEAD: 4, Channel.FACE: 1.5, Channel.TOP: 1.5, Channel.CORE: 0.4, Channel.MISSING: 2}


def losses(network: SoleNet, batch: Batch) -> tuple[Tensor, Tensor]:
    """The loss in drawing the maps, and that in the decisions that are read from them. A small foot or a false one
    covers few pixels, but decides what becomes of the whole frame."""
    images, sole, labels = batch
    outline, coarse_logits = network.logits(images)
    small = dict(zip(Channel, labels.unbind(1), strict=True))
    logits = dict(zip(COARSE_CHANNELS, coarse_logits.unbind(1), strict=True))
    soles, tops = small[Channel.LEFT] + small[Channel.RIGHT], small[Channel.TOP]
    whole = soles + small[Channel.MISSING] + tops
    left, along = small[Channel.LEFT] / (soles + 1e-6), small[Channel.ALONG] / (whole + 1e-6)

    found = outline.sigmoid()
    slack = 200  # keeps Dice defined on a view without soles
    dice = (2 * (found * sole).sum((1, 2, 3)) + slack) / ((found + sole).sum((1, 2, 3)) + slack)
    drawing = 7 * entropy(outline, sole) + 2.5 * (1 - dice.mean())
    drawing = drawing + 1.5 * _over(whole, (logits[Channel.ALONG].sigmoid() - along.clamp(max=1)).abs())
    for channel, weight in WEIGHTS.items():
        drawing = drawing + weight * entropy(logits[channel], small[channel])

    deciding = (
        0.6 * _over(soles, entropy(logits[Channel.LEFT], left, reduction="none"))
        + 0.3 * _over(tops**4, functional.softplus(-logits[Channel.TOP]))
        + 0.2 * _false_alarm(logits[Channel.TOP], tops, 16)
        + 0.1 * _false_alarm(outline[:, 0, ::COARSE, ::COARSE], soles, 16)
        + 0.05 * _false_alarm(logits[Channel.FOREHEAD], small[Channel.FOREHEAD], 2)
    )
    return drawing, deciding


def _over(area: Tensor, errors: Tensor) -> Tensor:
    return ((errors * area).sum((1, 2)) / (area.sum((1, 2)) + 10)).mean()


def _false_alarm(logits: Tensor, truth: Tensor, pixels: int) -> Tensor:
    """The loss at the likeliest pixels of the views that hold no such thing."""
    likeliest = logits.flatten(1).topk(pixels).values
    return (functional.softplus(likeliest).mean(1) * (truth.amax((1, 2)) == 0)).mean()
