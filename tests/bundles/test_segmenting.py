from dataclasses import replace

import numpy as np
import pytest

from tests.support.soles import pair
from thermo_pacs.bundles.bundle import load, shipped
from thermo_pacs.bundles.channels import Channel
from thermo_pacs.bundles.examine import examine
from thermo_pacs.bundles.refusals import Refusal
from thermo_pacs.bundles.views import View
from thermo_pacs.model.anatomy import Side, Site
from thermo_pacs.model.region import Region
from thermo_pacs.model.thermogram import Calibration, Thermogram
from thermo_pacs.phantom import people, surroundings
from thermo_pacs.phantom.canvas import Canvas
from thermo_pacs.phantom.clinic import phantom
from thermo_pacs.phantom.disease import without_forefoot, without_toes
from thermo_pacs.phantom.tops import tops_scene
from thermo_pacs.training.evaluation.figures import dice


def seen(celsius, calibration=Calibration.MEASURED, laterality=None, **options):
    return examine(Thermogram(np.ascontiguousarray(celsius, np.float32), calibration, laterality), shipped(), **options)


def assert_found(examination, truth, least=0.96):
    assert set(examination.segmentation.soles) == set(truth), examination.findings.reason
    for side, mask in truth.items():
        assert dice(examination.segmentation.soles[side].region.full(mask.shape), mask) > least


def assert_refused(examination, refusal):
    assert (examination.findings.status, examination.findings.reason) == ("refused", str(refusal.error()))
    assert not examination.segmentation.soles
    assert examination.findings.feet == {Side.RIGHT: None, Side.LEFT: None}


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize(
    "layout",
    [{}, {"splay": 45, "gap": 0.25}, {"gap": 0.18}, {"sides": [Side.LEFT]}, {"sides": [Side.RIGHT]}, {"offset_c": -7}],
    ids=["plain", "splayed", "touching", "left alone", "right alone", "cold"],
)
def test_each_foot_gets_its_side_in_every_quarter_turn(layout, turns):
    scene = pair(**layout, room_c=17)
    truth = {side: np.rot90(mask, turns) for side, mask in scene.soles.items()}
    assert_found(seen(np.rot90(scene.celsius, turns)), truth)


@pytest.mark.parametrize(("shape", "least"), [((60, 80), 0.92), ((121, 161), 0.95), ((1024, 1280), 0.97)])
def test_small_and_large_frames(shape, least):
    scene = phantom(shape=shape)
    examination = seen(scene.celsius)
    assert_found(examination, scene.soles, least)
    assert examination.findings.asymmetry.flag is False


def test_a_mirrored_camera_gives_the_same_findings_once_it_is_declared():
    scene = phantom(hot_spot=Side.LEFT)
    examination = seen(scene.celsius[:, ::-1], mirrored=True)
    assert_found(examination, {side: mask[:, ::-1] for side, mask in scene.soles.items()})
    assert [(spot.side, spot.site) for spot in examination.findings.asymmetry.hot_spots] == [(Side.LEFT, Site.MTH1)]


def test_a_lone_foot_must_agree_with_the_stated_laterality():
    scene = phantom(sides=[Side.LEFT])
    agreeing = seen(scene.celsius, laterality=Side.LEFT)
    assert_found(agreeing, scene.soles)
    assert agreeing.findings.notes == ("Only the left foot was found in the frame.",)
    assert_refused(seen(scene.celsius, laterality=Side.RIGHT), Refusal.SIDE_CONTRADICTED)


def test_a_lone_foot_is_refused_when_it_has_the_other_side_from_further_off():
    bundle, thermogram = load("sole_segmenter"), Thermogram(pair(sides=[Side.LEFT]).celsius, Calibration.MEASURED)
    sides = [bundle.outputs[Channel.LEFT], bundle.outputs[Channel.RIGHT]]

    def misled(batch):
        maps = bundle.network(batch)
        rows = (maps[0, sides].sum(0) > 0.5).any(1)
        # A survey turns a wide frame on its side, so that only the distant look has an upright foot of this height.
        if 0.45 < rows.mean() < 0.65:
            maps[:, sides] = maps[:, sides[::-1]]
        return maps

    assert_refused(examine(thermogram, [replace(bundle, network=misled)]), Refusal.SIDE_UNSURE)


def test_a_lone_foot_is_refused_when_a_second_search_is_sure_of_the_other_side(monkeypatch):
    celsius, bundle = pair(sides=[Side.LEFT]).celsius, load("sole_segmenter")
    order = list(range(len(bundle.outputs)))
    fickle = replace(bundle, network=lambda batch: bundle.network(batch)[:, order])
    thermogram = Thermogram(celsius, Calibration.MEASURED)
    assert list(examine(thermogram, [fickle]).segmentation.soles) == [Side.LEFT]

    def change_its_mind(view, turned=View.half_turned):
        left, right = bundle.outputs[Channel.LEFT], bundle.outputs[Channel.RIGHT]
        order[left], order[right] = right, left
        return turned(view)

    monkeypatch.setattr(View, "half_turned", change_its_mind)  # as the second search begins
    assert_refused(examine(thermogram, [fickle]), Refusal.SIDE_UNSURE)


def test_crossed_legs_are_refused():
    assert_refused(seen(pair(gap=-0.42).celsius), Refusal.SIDE_UNSURE)


def test_two_left_feet_are_no_pair():
    foot = pair(sides=[Side.LEFT]).celsius[:, 240:400]
    assert seen(np.hstack([foot, foot])).findings.status == "refused"


@pytest.mark.parametrize(
    ("surgery", "absent"),
    [
        (lambda sole: without_forefoot(sole, 0.6), {Site.HALLUX, Site.MTH1, Site.MTH3, Site.MTH5}),
        (lambda sole: without_toes(sole, -1, 0.42), {Site.HALLUX}),
    ],
)
def test_an_amputated_foot_is_analysed(surgery, absent):
    scene = pair(right=surgery)
    examination = seen(scene.celsius)
    assert_found(examination, scene.soles)
    findings = examination.findings
    assert {site for site, heat in findings.feet[Side.RIGHT].sites.items() if heat.mean_c is None} == absent
    assert findings.asymmetry.flag is False
    assert findings.classifications["foot_pattern"].score is None


@pytest.mark.parametrize(("chance", "amputated"), [(0.6, False), (0.8, True)])
def test_a_toe_counts_as_lost_only_when_the_segmenter_is_fairly_sure(chance, amputated):
    celsius, bundle = pair(right=lambda sole: without_toes(sole, -1, 0.42)).celsius, load("sole_segmenter")

    def hesitant(batch):
        maps = bundle.network(batch)
        missing = maps[:, bundle.outputs[Channel.MISSING]]
        missing[:] = chance * (missing > 0.3)
        return maps

    soles = examine(Thermogram(celsius, Calibration.MEASURED), [replace(bundle, network=hesitant)]).segmentation.soles
    assert (soles[Side.RIGHT].incomplete, soles[Side.LEFT].incomplete) == (amputated, False)


def test_feet_that_only_touch_the_edges_are_analysed():
    scene = pair()
    box = Region.of(scene.soles[Side.LEFT] | scene.soles[Side.RIGHT]).box
    assert_found(seen(scene.celsius[box]), {side: mask[box] for side, mask in scene.soles.items()})


@pytest.mark.parametrize("rows", [slice(85, None), slice(215)], ids=["toes", "heels"])
def test_feet_cut_off_by_the_frame_are_refused(rows):
    assert_refused(seen(pair().celsius[rows]), Refusal.CUT_OFF)


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("end", ["toes", "heels"])
def test_feet_that_lose_a_seventh_to_the_frame_are_refused(end, turns):
    scene = pair()
    rows = Region.of(scene.soles[Side.LEFT]).box[0]
    lost = (rows.stop - rows.start) // 7
    kept = slice(rows.start + lost, None) if end == "toes" else slice(rows.stop - lost)
    assert_refused(seen(np.rot90(scene.celsius[kept], turns)), Refusal.CUT_OFF)


def test_where_one_foot_is_cut_off_the_other_is_analysed():
    scene = pair()
    examination = seen(scene.celsius[:, :338])
    assert_found(examination, {Side.RIGHT: scene.soles[Side.RIGHT][:, :338]})
    assert examination.findings.notes == ("The left foot is cut off by the frame and was not analysed.",)


def test_a_cut_out_keeps_its_own_outline():
    scene = pair(sides=[Side.RIGHT], soft=0)
    sole = Region.of(scene.soles[Side.RIGHT])
    assert_found(seen(np.where(sole.mask, scene.celsius[sole.box], np.nan)), {Side.RIGHT: sole.mask}, least=0.999)


@pytest.mark.parametrize("convert", [lambda c: c * 1.8 + 32, lambda c: c + 273.15, lambda c: c - 20, lambda c: c + 17])
def test_temperatures_that_no_skin_has_are_refused(convert):
    assert_refused(seen(convert(phantom().celsius)), Refusal.NOT_SKIN)


def hands():
    canvas = Canvas(np.random.default_rng(0), (240, 320), 21, 150)
    for x in (90, 230):
        people.hand(canvas, np.array([x, 200]), 160, 0, 32)
    return canvas.celsius


@pytest.mark.parametrize(
    "frame",
    [
        lambda: np.full((240, 320), 25),
        lambda: np.full((240, 320), np.nan),
        lambda: np.ones((1, 1)),
        lambda: np.random.default_rng(0).normal(28, 2, (240, 320)),
        lambda: phantom(sides=(), forehead=True).celsius,
        hands,
    ],
    ids=["blank", "no readings", "one pixel", "noise", "face", "hands"],
)
def test_frames_without_feet_are_refused(frame):
    assert_refused(seen(frame()), Refusal.NO_FEET)


def test_the_top_of_the_feet_is_refused():
    reasons = [seen(tops_scene(np.random.default_rng(seed), []).celsius).findings.reason for seed in range(100)]
    assert None not in reasons
    assert reasons.count(str(Refusal.TOP.error())) >= 98


@pytest.mark.parametrize(("feet", "in_survey", "refusal"), [(True, 0.3, Refusal.TOP), (False, 0.9, Refusal.NO_FEET)])
def test_close_ups_decide_between_the_top_of_the_feet_and_no_feet(feet, in_survey, refusal):
    bundle, rng = load("sole_segmenter"), np.random.default_rng(1)
    pixels = tops_scene(rng, []).celsius if feet else rng.normal(22, 0.1, (240, 320)).astype(np.float32)
    view, top = View.of_frame(pixels.shape, bundle.size), bundle.outputs[Channel.TOP]
    surveys = [each.look(pixels) for one in (view, view.half_turned()) for each in (one, one.mirrored())]

    def mistaken(batch):
        maps = bundle.network(batch)
        if any(np.abs(batch - survey).mean() < 0.03 for survey in surveys):
            maps[:, top] *= in_survey
            maps[:, top, 60:130, 50:80] += in_survey * (not feet)
        return maps

    assert_refused(examine(Thermogram(pixels, Calibration.NONE), [replace(bundle, network=mistaken)]), refusal)


@pytest.mark.parametrize(("in_survey", "close_up"), [(0.2, 0), (0, 0.04)])
def test_a_faint_likeness_to_the_top_refuses_feet_unless_their_toes_point_up(in_survey, close_up):
    celsius, bundle = pair().celsius, load("sole_segmenter")

    def turned(turns):
        chances = iter([in_survey])

        def suspicious(batch):
            maps = bundle.network(batch)
            maps[:, bundle.outputs[Channel.TOP]] = next(chances, close_up) * maps[:, :2].sum(axis=1)
            return maps

        thermogram = Thermogram(np.rot90(celsius, turns).copy(), Calibration.MEASURED)
        return examine(thermogram, [replace(bundle, network=suspicious)])

    assert turned(0).findings.status == "analysed"
    for turns in (1, 2, 3):
        assert_refused(turned(turns), Refusal.TOP)


def test_the_patients_forehead_corrects_the_soles():
    scene = phantom(forehead=True)
    findings = seen(scene.celsius).findings
    assert findings.forehead_c == pytest.approx(np.sort(scene.celsius[scene.forehead])[-20:].mean(), abs=0.3)
    left = findings.feet[Side.LEFT]
    assert left.corrected_c == pytest.approx(findings.forehead_c - left.mean_c)


def test_a_bystanders_forehead_is_not_the_patients():
    celsius = phantom().celsius
    celsius[:140, 520:] = phantom(forehead=True).celsius[10:150, 260:380]
    examination = seen(celsius)
    assert (examination.findings.status, examination.segmentation.forehead) == ("analysed", None)
    assert examination.findings.feet[Side.LEFT].corrected_c is None


@pytest.mark.parametrize("seed", range(4))
def test_somebody_who_stands_behind_one_of_two_splayed_feet_is_not_the_patient(seed):
    scene = pair(splay=40, gap=0.45)
    canvas = Canvas(np.random.default_rng(seed), (400, 480), 20, 200)
    surroundings.bystander(canvas, np.array([345, 70]), 20)
    soles = scene.soles[Side.LEFT] | scene.soles[Side.RIGHT]
    canvas.celsius[100:][soles] = scene.celsius[soles]
    segmentation = seen(canvas.celsius).segmentation
    assert (len(segmentation.soles), segmentation.forehead) == (2, None)


@pytest.mark.parametrize(("face_x", "is_patients"), [(240, True), (335, False)])
def test_one_splayed_foot_does_not_move_the_place_of_the_patients_face(face_x, is_patients):
    celsius = np.full((420, 480), 20, np.float32)
    for scene in (pair(sides=[Side.RIGHT], splay=-5), pair(sides=[Side.LEFT], splay=45)):
        celsius[120:] = np.maximum(celsius[120:], scene.celsius)
    canvas = Canvas(np.random.default_rng(0), celsius.shape, 20, 200)
    people.head(canvas, np.array([face_x, 90]), 32, 34.5, cut_out=True)
    segmentation = seen(np.maximum(celsius, canvas.celsius)).segmentation
    assert (len(segmentation.soles), segmentation.forehead is not None) == (2, is_patients)


def test_an_uncalibrated_picture_gets_masks_only():
    scene = phantom(hot_spot=Side.LEFT)
    examination = seen((scene.celsius - 20) * 20, Calibration.NONE)
    assert_found(examination, scene.soles)
    findings = examination.findings
    assert (findings.calibrated, findings.feet[Side.LEFT].mean_c, findings.asymmetry.flag) == (False, None, None)
    assert findings.classifications["foot_pattern"].score is None
