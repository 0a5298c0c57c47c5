"""Real frames that the segmenter was never trained on."""

import numpy as np
import pytest

from tests.support import inaoe
from tests.support.needs import data
from thermo_pacs.bundles.bundle import load
from thermo_pacs.bundles.examine import examine
from thermo_pacs.bundles.refusals import Refusal
from thermo_pacs.cameras.files import read_camera_file
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.thermogram import Calibration
from thermo_pacs.training.evaluation.foreheads import forehead_figures
from thermo_pacs.training.evaluation.measurements import rotated
from thermo_pacs.training.evaluation.segmentation import Tally, grey, iactec_scenes, seen, without_a_quarter


def test_masks_and_sides_in_another_clinic_in_every_quarter_turn():
    tally = Tally(load("sole_segmenter"))
    for index, (pixels, truth) in enumerate(iactec_scenes(data("scenes-iactec").parent)):
        tally.add(pixels, truth, index % 4)
    assert (len(tally.dices), tally.refused, tally.wrong_sides) == (50, 0, 0)
    assert np.mean(tally.dices) > 0.974
    assert np.mean(tally.dices, axis=1).min() > 0.93


def test_only_the_frame_that_shows_a_forehead_gets_one():
    found = {
        path.stem: seen(load("sole_segmenter"), grey(path)).segmentation for path in data("scenes-standup").iterdir()
    }
    assert all(len(one.soles) == 2 for one in found.values())
    assert [name for name, one in found.items() if one.forehead] == ["R0_0005"]


def test_real_faces_count_as_the_patients_only_between_the_feet():
    patients, bystanders = forehead_figures(load("sole_segmenter"), data("faces").parent)
    assert patients.value >= 0.9 * patients.of
    assert bystanders.value == 0


def test_real_frames_without_feet_are_refused():
    frames = [read_camera_file(path) for path in (*data("flir").glob("*.jpg"), *data("faces").glob("S*.png"))]
    assert len(frames) == 32
    reasons = {examine(frame, [load("sole_segmenter")]).findings.reason for frame in frames}
    assert reasons == {str(Refusal.NO_FEET.error())}


def test_a_sole_whose_heel_is_beyond_the_frame_is_cut_off_and_no_top_of_a_foot():
    examination = examine(read_camera_file(data("cameras/planta_IMG_0053.bmp")), [load("sole_segmenter")])
    assert examination.findings.reason == str(Refusal.CUT_OFF.error())


@pytest.mark.parametrize("turns", [0, 1, 3])
def test_a_pair_without_heels_is_cut_off(turns):
    for pixels, truth in iactec_scenes(data("scenes-iactec").parent):
        examination = seen(load("sole_segmenter"), np.rot90(without_a_quarter(pixels, truth, toes=False), turns))
        assert examination.findings.reason == str(Refusal.CUT_OFF.error())


def test_a_lone_sole_that_fills_the_frame_is_no_top_of_a_foot():
    examination = examine(read_camera_file(data("cameras/planta_IMG_0054.bmp")), [load("sole_segmenter")])
    assert list(examination.segmentation.soles) == [Side.RIGHT]


def test_a_sole_with_clothes_behind_its_heel_is_no_top_in_trousers():
    examination = examine(read_camera_file(data("cameras/planta_IMG_0055.bmp")), [load("sole_segmenter")])
    assert list(examination.segmentation.soles) == [Side.LEFT]


@pytest.mark.parametrize("turns", range(4))
def test_a_deformed_lone_sole_never_gets_the_other_side(turns):
    (subject,) = (subject for subject in inaoe.subjects() if subject.name == "DM058")
    examination = seen(load("sole_segmenter"), np.rot90(subject.feet[Side.RIGHT], turns), Calibration.MEASURED)
    assert Side.LEFT not in examination.segmentation.soles


def test_a_foot_that_is_nearly_a_stump_keeps_its_regions_when_it_is_turned():
    (subject,) = (subject for subject in inaoe.subjects() if subject.name == "DM058")
    bundle, (celsius, _) = load("sole_segmenter"), subject.in_a_room(shape=(288, 384))
    means = []
    for degrees in (0, 20, -20):
        foot = seen(bundle, rotated(celsius, degrees), Calibration.MEASURED).findings.feet[Side.RIGHT]
        means.append([part.mean_c for part in foot.angiosomes.values()])
    assert np.abs(np.subtract(means[1:], means[0])).max() < 0.15


def test_a_throat_seen_from_below_is_no_forehead():
    scenes = iactec_scenes(data("scenes-iactec").parent)
    assert not any(seen(load("sole_segmenter"), pixels).segmentation.forehead for pixels, _ in scenes)


def test_few_controls_are_flagged_and_their_tci_is_the_workbooks():
    flags, errors = [], []
    for subject in inaoe.subjects():
        if not subject.diabetic:
            findings = seen(load("sole_segmenter"), inaoe.frame(subject), Calibration.MEASURED).findings
            flags.append(findings.asymmetry.flag)
            errors += [abs(foot.tci - subject.workbook[side]["tci"]) for side, foot in findings.feet.items()]
    assert sum(flags) <= 4
    assert np.mean(errors) <= 0.15
