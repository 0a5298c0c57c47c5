"""A paper's network by its name. A bundle's `inference.json` calls this too."""

from thermo_pacs.training.methods import JOINT
from thermo_pacs.training.networks import capsules, foot_type, swin, transfer, unets
from thermo_pacs.training.networks.bases import Network


def build(name: str, size: int, width: float, channels: int, soles: int, pretrained: bool = False) -> Network:
    """`soles` is how many training soles an arch model has to hold."""
    match name:
        case "vit":
            return transfer.SmallVit(size, width)
        case "unet" | "unet++":
            return unets.UNet(channels, width, nested=name.endswith("++"))
        case "segnet":
            return unets.SegNet(channels, width)
        case "de-resunet" | "de-resunet++":
            return unets.DoubleEncoder(width, pretrained, nested=name.endswith("++"))
        case "u-mst":
            return swin.UMst(size, width)
        case "capsule-elm":
            return capsules.CapsuleElm(size, width)
        case "box-cnn":
            return foot_type.BoxCnn(size, width)
        case "arch-lr" | "arch-svm" | "arch-knn":
            return foot_type.ArchModel(name, soles)
    return capsules.Joint(size, width) if name == JOINT else transfer.FineTuned(name, width, pretrained)
