"""Why a thermogram is not analysed, and how to take a better one."""

from enum import Enum

from thermo_pacs.model.errors import RefusalError

RETAKE = "Take the picture again from the foot of the couch, with both bare soles facing the camera"


class Refusal(Enum):
    NO_FEET = ("No feet were found in the frame.", f"{RETAKE} and filling most of the frame.")
    TOP = ("The frame shows the top of the feet, not the soles.", f"{RETAKE}.")
    CUT_OFF = ("A foot is cut off by the frame.", f"{RETAKE} and some room around the toes and heels.")
    TOO_SMALL = ("The feet are too small in the frame to measure.", f"{RETAKE} and filling most of the frame.")
    CROWDED = ("The frame shows more than two feet, or two that are no pair.", f"{RETAKE} and nobody else's in view.")
    SIDE_UNSURE = ("It is not certain which side a foot is.", f"{RETAKE}, side by side and not crossed.")
    SIDE_CONTRADICTED = (
        "The foot's shape contradicts the laterality that the image states.",
        "Check which foot was pictured, and whether the camera mirrors its pictures.",
    )
    NOT_SKIN = (
        "The soles have temperatures that no skin has.",
        "Check the camera's calibration and the unit of the file, then send the picture again.",
    )

    def error(self) -> RefusalError:
        return RefusalError(*self.value)

    def caused(self, error: RefusalError) -> bool:
        return error.reason == self.error().reason
