"""From a thermogram to its soles, each with its side, or to a refusal."""

from collections.abc import Sequence

import numpy as np

from thermo_pacs.analysis.filters import components, percentiles
from thermo_pacs.analysis.foot_frame import lay_out_all, towards_left_foot
from thermo_pacs.bundles.bundle import Bundle
from thermo_pacs.bundles.channels import Channel
from thermo_pacs.bundles.feet import Candidate, candidates, close_up, same_foot
from thermo_pacs.bundles.forehead import patients_forehead
from thermo_pacs.bundles.refusals import Refusal
from thermo_pacs.bundles.sight import Sight
from thermo_pacs.bundles.views import View
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Image, Mask
from thermo_pacs.model.region import Region
from thermo_pacs.model.segmentation import Segmentation
from thermo_pacs.model.thermogram import Calibration, Thermogram

# A window or a lamp must not use up the contrast that skin needs.
CLINIC_C = (10, 44)
SHORTEST_FOOT = 20  # pixels
LEAST_CERTAINTY = 0.85
# A lone foot is sided by its shape. A pair is sided by its places, unless its shapes disagree.
SURE_ALONE, LEAST_AGREEMENT = 0.9, 0.35
MOST_TOP = 0.35


def segment(thermogram: Thermogram, bundle: Bundle, mirrored: bool = False) -> Segmentation:
    readable = np.isfinite(thermogram.pixels)
    if min(readable.shape) < SHORTEST_FOOT / 2 or not readable.any():
        raise Refusal.NO_FEET.error()
    pixels = prepared(thermogram, readable)
    survey = Sight.of(bundle, pixels, View.of_frame(pixels.shape, bundle.size))
    feet = _sided(_feet(bundle, pixels, survey))

    def truly(side: Side) -> Side:
        return side.other if mirrored else side

    if len(feet) == 1 and thermogram.laterality not in (None, truly(*feet)):
        raise Refusal.SIDE_CONTRADICTED.error()
    found, notes = {}, []
    for side, foot in feet.items():
        if (region := foot.region(pixels, readable)) is None:
            raise Refusal.NO_FEET.error()
        if foot.is_cut_off(region, pixels.shape):
            notes.append(f"The {truly(side)} foot is cut off by the frame and was not analysed.")
        else:
            found[side] = (_as_cut_out(region, readable), foot.forward, foot.amputated(pixels.shape))
    if not found:
        raise Refusal.CUT_OFF.error()
    soles = {truly(side): sole for side, sole in lay_out_all(found).items()}
    if len(feet) == 1:
        notes.append(f"Only the {truly(*feet)} foot was found in the frame.")
    notes += [f"Part of the {side} foot seems to be missing." for side, sole in soles.items() if sole.incomplete]
    forehead = patients_forehead(bundle, pixels, survey, list(feet.values())) if len(feet) == 2 else None
    if forehead is not None and not forehead.values(thermogram.pixels).max() > -np.inf:
        forehead = None
    return Segmentation({side: soles[side] for side in Side if side in soles}, forehead, tuple(notes))


def prepared(thermogram: Thermogram, readable: Mask) -> Image:
    """The pixels, with something a little colder than any of them where there is no reading."""
    pixels = thermogram.pixels
    if not readable.all():
        low, high = percentiles(pixels[readable], 0, 99)
        pixels = np.where(readable, pixels, np.float32(low - 0.5 * (high - low) - 1))
    if thermogram.calibration is not Calibration.NONE:
        clipped = np.clip(pixels, *CLINIC_C)
        if np.mean((clipped > CLINIC_C[0] + 5) & (clipped < CLINIC_C[1] - 2) & readable) > 0.03:
            return clipped
    return pixels


def _feet(bundle: Bundle, pixels: Image, survey: Sight) -> list[Candidate]:
    rough = candidates(survey)
    tops, soles = np.count_nonzero(survey[Channel.TOP] > 0.5), np.count_nonzero(survey.sole > 0.5)
    if tops > max(MOST_TOP * soles, 0.01 * survey.sole.size):
        raise Refusal.TOP.error()
    if rough and max(foot.length for foot in rough) < SHORTEST_FOOT:
        raise Refusal.TOO_SMALL.error()
    feet: list[Candidate] = []
    for glimpse in rough:
        if any(same_foot(glimpse, other) for other in feet):
            continue
        foot = close_up(bundle, pixels, glimpse, rough) if bundle.metadata.thermo_pacs.close_ups else glimpse
        if foot is None or any(same_foot(foot, other) for other in feet):
            continue
        if foot.sight[Channel.TOP][glimpse.seen_in(foot.sight.view)].mean() > MOST_TOP:
            raise Refusal.TOP.error()
        if foot.certainty > LEAST_CERTAINTY and foot.length > SHORTEST_FOOT / 2:
            feet.append(foot)
    if not feet:
        raise Refusal.NO_FEET.error()
    # Anything less than half as long is somebody else's, further off.
    return [foot for foot in feet if foot.length > 0.5 * max(other.length for other in feet)]


def _sided(feet: Sequence[Candidate]) -> dict[Side, Candidate]:
    if len(feet) == 1:
        if 1 - SURE_ALONE < feet[0].leftness < SURE_ALONE:
            raise Refusal.SIDE_UNSURE.error()
        return {Side.LEFT if feet[0].leftness > 0.5 else Side.RIGHT: feet[0]}
    if len(feet) > 2 or feet[0].forward @ feet[1].forward < -0.4:
        raise Refusal.CROWDED.error()
    right, left = sorted(feet, key=lambda foot: foot.centre @ towards_left_foot(feet[0].forward + feet[1].forward))
    agreement = (left.leftness, 1 - right.leftness)
    if np.mean(agreement) < LEAST_AGREEMENT or min(agreement) < 1 - SURE_ALONE:
        raise Refusal.SIDE_UNSURE.error()
    return {Side.RIGHT: right, Side.LEFT: left}


def _as_cut_out(region: Region, readable: Mask) -> Region:
    """Where somebody has already blanked the background, their outline stands."""
    if not readable.all():
        whole = region.full(readable.shape)
        for part in components(readable, 0.9 * region.area):
            if np.count_nonzero(part & whole) > 0.8 * np.count_nonzero(part | whole):
                return Region.of(part)
    return region
