"""From a thermogram to its soles, each with its side, or to a refusal."""

from collections.abc import Sequence

import numpy as np

from thermo_pacs.analysis.filters import components, percentiles
from thermo_pacs.analysis.foot_frame import lay_out_all
from thermo_pacs.bundles.bundle import Bundle, load
from thermo_pacs.bundles.channels import Channel
from thermo_pacs.bundles.close_ups import glimpses_in, keeps_its_side, seen_closely
from thermo_pacs.bundles.feet import Candidate, candidates, redrawn, same_foot
from thermo_pacs.bundles.forehead import patients_forehead
from thermo_pacs.bundles.likeness import top_or_no_feet
from thermo_pacs.bundles.refusals import Refusal
from thermo_pacs.bundles.sides import SHORTEST_FOOT, disputed, is_pair, is_sure, sided
from thermo_pacs.bundles.sight import Sight
from thermo_pacs.bundles.symmetry import odds_by_symmetry
from thermo_pacs.bundles.tops import loses_heel, refuse_tops
from thermo_pacs.bundles.views import View
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Image, Mask
from thermo_pacs.model.errors import RefusalError
from thermo_pacs.model.region import Region
from thermo_pacs.model.segmentation import Segmentation
from thermo_pacs.model.thermogram import Calibration, Thermogram

# A window or a lamp must not use up the contrast that skin needs.
CLINIC_C = (10, 44)
# The chance of being sole: for a second look, for any foot, for one shaped like neither side, and for at least one
# foot of the frame.
FAINT, LEAST_CERTAINTY, SHAPELESS_CERTAINTY, CONVINCING = 0.25, 0.85, 0.92, 0.95
# Of the other foot's length. On a foot this short the network sees an amputation in some turns only, and the regions
# would jump. INAOE's other pairs are all above 0.9.
DOUBTFULLY_SHORT = 0.88
# A chance. Below it a bunion passes for a lost toe in some turns. Set on simulated scenes and INAOE.
SURELY_MISSING = 0.71


def segment(thermogram: Thermogram, bundle: Bundle, mirrored: bool = False) -> Segmentation:
    readable = np.isfinite(thermogram.pixels)
    if min(readable.shape) < SHORTEST_FOOT / 2 or not readable.any():
        raise Refusal.NO_FEET.error()
    pixels = prepared(thermogram, readable)
    survey, feet = _search(bundle, pixels) if Channel.ALONG in bundle.outputs else _guided_search(bundle, pixels)

    def truly(side: Side) -> Side:
        return side.other if mirrored else side

    if len(feet) == 1 and thermogram.laterality not in (None, truly(*feet)):
        raise Refusal.SIDE_CONTRADICTED.error()
    found, notes = {}, []
    for (side, foot), odds in zip(feet.items(), odds_by_symmetry(list(feet.values())), strict=True):
        if (region := foot.region(pixels, readable, odds)) is None:
            raise Refusal.NO_FEET.error()
        if foot.is_cut_off(region, pixels.shape):
            notes.append(f"The {truly(side)} foot is cut off by the frame and was not analysed.")
        else:
            found[side] = (_as_cut_out(region, readable), foot.forward, foot.amputated(pixels.shape, SURELY_MISSING))
    if not found:
        raise Refusal.CUT_OFF.error()
    soles = {truly(side): sole for side, sole in lay_out_all(found, DOUBTFULLY_SHORT).items()}
    if len(feet) == 1:
        notes.append(f"Only the {truly(*feet)} foot was found in the frame.")
    notes += [f"Part of the {side} foot seems to be missing." for side, sole in soles.items() if sole.incomplete]
    forehead = patients_forehead(bundle, pixels, survey, list(feet.values())) if len(feet) == 2 else None
    if forehead is not None and not np.isfinite(forehead.values(thermogram.pixels)).all():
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


def _search(bundle: Bundle, pixels: Image) -> tuple[Sight, dict[Side, Candidate]]:
    survey = Sight.of(bundle, pixels, View.of_frame(pixels.shape, bundle.size))
    close_ups = bundle.metadata.thermo_pacs.close_ups
    try:
        feet = sided(_soles(bundle, pixels, survey), pixels.shape)
    except RefusalError as error:
        if close_ups and Channel.TOP in bundle.outputs and (Refusal.TOP.caused(error) or Refusal.NO_FEET.caused(error)):
            raise top_or_no_feet(bundle, pixels, survey, Refusal.TOP.caused(error)).error() from None
        raise
    if close_ups and len(feet) == 1 and not keeps_its_side(bundle, pixels, *feet.values()):
        raise Refusal.SIDE_UNSURE.error()
    return survey, feet


def _soles(bundle: Bundle, pixels: Image, survey: Sight) -> list[Candidate]:
    """A quick survey finds most pairs. Short of one, a more careful survey follows up fainter signs."""
    glimpses = glimpses_in(bundle, pixels, survey)
    feet = _feet(bundle, pixels, glimpses)
    if not is_pair(feet) and bundle.metadata.thermo_pacs.close_ups:
        # A very hot spot can make a foot pass for a head on a body, so the highlights go.
        dimmed = np.minimum(pixels, percentiles(pixels[::2, ::2], 96)[0])
        turned = survey.view.half_turned()
        second = Sight.of(bundle, dimmed, turned).with_mirror(bundle, dimmed, turned)
        refuse_tops(second, feet)
        again = _feet(bundle, pixels, candidates(second, FAINT))
        if is_pair(again):
            feet = again
        elif any(disputed(foot, other) for foot in feet for other in again):
            raise Refusal.SIDE_UNSURE.error()
        else:
            new = [foot for foot in again if not any(same_foot(foot, other) for other in feet)]
            feet = _likeliest([*feet, *new])
    if bundle.metadata.thermo_pacs.close_ups and not any(foot.certainty > CONVINCING for foot in feet):
        cut_off = any(foot.certainty > CONVINCING and loses_heel(foot, pixels.shape) for foot in glimpses)
        raise (Refusal.CUT_OFF if cut_off else Refusal.NO_FEET).error()
    refuse_tops(survey, feet)
    return feet


def _guided_search(bundle: Bundle, pixels: Image) -> tuple[Sight, dict[Side, Candidate]]:
    """A network that cannot tell heel from toe swaps the sides of a turned frame, so it only draws the outlines."""
    try:
        _, known = _search(load("sole_segmenter"), pixels)
    except RefusalError as error:
        # A site may have trained its own for the very frames in which the shipped one finds nothing.
        if Refusal.NO_FEET.caused(error):
            return _search(bundle, pixels)
        raise
    survey = Sight.of(bundle, pixels, View.of_frame(pixels.shape, bundle.size))
    feet = {}
    for side, guide in known.items():
        sight = survey
        if bundle.metadata.thermo_pacs.close_ups:
            sight = Sight.of(bundle, pixels, View.of_foot(guide.points, guide.forward, bundle.size))
        if foot := redrawn(guide, sight, list(known.values())):
            feet[side] = foot
    if not feet:
        raise Refusal.NO_FEET.error()
    return survey, feet


def _feet(bundle: Bundle, pixels: Image, glimpses: Sequence[Candidate]) -> list[Candidate]:
    feet = glimpses
    if bundle.metadata.thermo_pacs.close_ups:
        feet = [foot for glimpse in glimpses for foot in seen_closely(bundle, pixels, glimpse, glimpses)]
    distinct: list[Candidate] = []
    for foot in sorted(feet, key=lambda foot: (not is_sure(foot), -foot.length)):
        least = LEAST_CERTAINTY if is_sure(foot) else SHAPELESS_CERTAINTY
        if foot.certainty > least and not any(same_foot(foot, other) for other in distinct):
            distinct.append(foot)
    return _likeliest(distinct)


def _likeliest(feet: Sequence[Candidate]) -> list[Candidate]:
    # Anything less than half as long is somebody else's, further off.
    near = [foot for foot in feet if foot.length > 0.5 * max(other.length for other in feet)]
    # What has the shape of neither side, and makes no pair, is hardly a foot.
    return near if is_pair(near) else [foot for foot in near if is_sure(foot)] or near


def _as_cut_out(region: Region, readable: Mask) -> Region:
    """Where somebody has already blanked the background, their outline stands."""
    if not readable.all():
        whole = region.full(readable.shape)
        for part in components(readable, 0.9 * region.area):
            if np.count_nonzero(part & whole) > 0.8 * np.count_nonzero(part | whole):
                return Region.of(part)
    return region
