"""Runs the bundles and the analysis on one thermogram."""

from collections.abc import Sequence

from thermo_pacs.analysis.asymmetry import Comparison, compare
from thermo_pacs.analysis.filters import percentiles
from thermo_pacs.analysis.indices import forehead_reference, measure_foot
from thermo_pacs.analysis.standard_sole import standardised
from thermo_pacs.bundles.bundle import Bundle, the_segmenter
from thermo_pacs.bundles.classifying import classify, obstacle, unscored
from thermo_pacs.bundles.pictures import fed
from thermo_pacs.bundles.refusals import Refusal
from thermo_pacs.bundles.segmenting import segment
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Array
from thermo_pacs.model.errors import RefusalError
from thermo_pacs.model.examination import Examination, SoleMaps
from thermo_pacs.model.findings import Asymmetry, Findings, Foot, Limits, ModelVersion
from thermo_pacs.model.segmentation import Segmentation
from thermo_pacs.model.thermogram import Calibration, Thermogram

# From a sole as cold as a cool room to an inflamed one, each read by a camera that is 3 °C off.
SKIN_MEAN_C = (13, 41)
# Nearly all of a sole's pixels lie within these.
SKIN_C = (5, 46)
DEFAULT_LIMITS = Limits()
NO_PHOTO = (
    "The segmenter needs the visible photo, and none came with this thermogram.",
    "Send the photo that was taken with it, and check that the use of photos is switched on.",
)


def examine(
    thermogram: Thermogram,
    bundles: Sequence[Bundle],
    limits: Limits = DEFAULT_LIMITS,
    mirrored: bool = False,
    photo: Array | None = None,
) -> Examination:
    """`photo` is RGB, aligned to the thermogram pixel for pixel. The examination keeps nothing of it."""
    segmenter = the_segmenter(bundles)
    usage = segmenter.metadata.thermo_pacs
    if usage.photo and photo is None:
        return refusal(thermogram, *NO_PHOTO, bundles)
    if usage.photo or usage.input:
        segmenter = fed(segmenter, thermogram.pixels.shape, photo)
    try:
        return measure(thermogram, segment(thermogram, segmenter, mirrored), bundles, limits)
    except RefusalError as error:
        return refusal(thermogram, error.reason, error.advice, bundles)


def refusal(thermogram: Thermogram, reason: str, advice: str, bundles: Sequence[Bundle] = ()) -> Examination:
    findings = _unmeasured(thermogram, bundles, "The thermogram was not analysed.")
    return Examination(thermogram, findings.model_copy(update={"reason": reason, "advice": advice}))


def measure(
    thermogram: Thermogram, segmentation: Segmentation, bundles: Sequence[Bundle] = (), limits: Limits = DEFAULT_LIMITS
) -> Examination:
    celsius, soles = thermogram.pixels, segmentation.soles
    measured = thermogram.calibration is Calibration.MEASURED
    no_score = obstacle(soles) if measured else "The score needs measured temperatures."
    blank = _unmeasured(thermogram, bundles, no_score or "")
    known = {"status": "analysed", "notes": (*thermogram.notes, *segmentation.notes)}
    if thermogram.calibration is Calibration.NONE:
        feet = {side: Foot() if side in soles else None for side in Side}
        return Examination(thermogram, blank.model_copy(update={**known, "feet": feet}), segmentation)

    for sole in soles.values():
        values = sole.region.values(celsius)
        low, high = percentiles(values, 5, 99)
        if not (SKIN_MEAN_C[0] <= values.mean() <= SKIN_MEAN_C[1] and SKIN_C[0] <= low <= high <= SKIN_C[1]):
            raise Refusal.NOT_SKIN.error()
    forehead_c = forehead_reference(celsius, segmentation.forehead) if segmentation.forehead else None
    comparison, classifications = Comparison(Asymmetry(limits=limits), {}, ()), {}
    evidence: dict[str, SoleMaps] = {}
    if len(soles) == len(Side):
        standard = {side: standardised(celsius, sole) for side, sole in soles.items()}
        comparison = compare(celsius, soles, standard, limits)
        for bundle in bundles:
            if bundle.kind == "classifier" and no_score is None:
                classifications[bundle.name], maps = classify(bundle, celsius, soles, standard)
                evidence |= {bundle.name: maps} if maps else {}
    asymmetry = comparison.asymmetry
    if not measured:
        asymmetry = asymmetry.model_copy(update={"flag": None, "focal": None, "whole_sole": None, "hot_spots": ()})
    findings = blank.model_copy(
        update={
            **known,
            "forehead_c": forehead_c,
            "feet": {side: measure_foot(celsius, soles[side], forehead_c) if side in soles else None for side in Side},
            "asymmetry": asymmetry,
            "classifications": blank.classifications | classifications,
        }
    )
    hot_spots = comparison.hot_spots if measured else ()
    return Examination(thermogram, findings, segmentation, comparison.differences, hot_spots, evidence)


def _unmeasured(thermogram: Thermogram, bundles: Sequence[Bundle], no_score: str) -> Findings:
    in_order = sorted(bundles, key=lambda bundle: bundle.kind != "segmenter")
    return Findings(
        status="refused",
        calibrated=thermogram.calibration is not Calibration.NONE,
        estimated=thermogram.calibration is Calibration.ESTIMATED,
        classifications={bundle.name: unscored(bundle, no_score) for bundle in bundles if bundle.kind == "classifier"},
        notes=thermogram.notes,
        models=tuple(ModelVersion(name=bundle.name, version=bundle.version) for bundle in in_order),
    )
