import json
import re
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from tests.support.needs import data
from tests.support.studies import TINY, phantoms, run, site_rows, write_csv
from thermo_pacs.model.errors import InputError
from thermo_pacs.training import study
from thermo_pacs.training.cases import refuse_overlap
from thermo_pacs.training.evaluation.baselines import adaptive_threshold, region_growing
from thermo_pacs.training.evaluation.figures import dice
from thermo_pacs.training.evaluation.intervals import Bootstrap
from thermo_pacs.training.evaluation.scores import Scored, grad_cam, score_figures
from thermo_pacs.training.methods import method
from thermo_pacs.training.networks.build import build

BRIEF = ["--size", 32, "--width", 0.125, "--steps", 4, "--batch", 4, "--folds", 2, "--no-pretrained"]


def test_one_report_holds_classifiers_segmenters_and_baselines(tmp_path):
    rows = [row | {"label": row["label"].replace("PAD", "<b>$x^$")} for row in site_rows(tmp_path)]
    networks = [f"--network={name}" for name in ("resnet50", "capsule-elm", "unet", "adaptive-threshold")]
    places = ["--manifest", write_csv(tmp_path / "site.csv", rows), "-o", tmp_path / "out", "--runs", tmp_path]
    printed = json.loads(run("evaluate", "sole_segmenter", *networks, *places, *BRIEF, "--json").stdout)
    figures = {name.split()[0]: {one["name"]: one for one in each} for name, each in printed.items()}
    for name in ("AUC", "Sensitivity", "Specificity", "F1", "Brier score", "Expected calibration error"):
        low, high = figures["resnet50"][name]["interval"]
        assert 0 <= low <= high <= 1
    assert figures["sole_segmenter"]["Dice per foot through the service (0 if refused)"]["value"] > 0.9
    assert figures["unet"]["IoU of the foreground"]["value"] < 0.9
    page = (tmp_path / "out/report.html").read_text()
    assert len(re.findall('<img src="data:image/png;base64,iVBOR', page)) == 2 * (3 + 6) + 3 * (2 + 6)
    assert all(title in page for title in ("ROC curve", "Confusion matrix", "Calibration", "The worst cases"))
    assert "&lt;b&gt;$x^$" in page
    assert "http" not in re.sub('"data:.*?"', "", page)


def test_a_bundle_is_refused_the_subjects_that_it_was_trained_on(tmp_path):
    rows = site_rows(tmp_path, 24)
    run(
        "train",
        "--network",
        "arch-knn",
        "--manifest",
        write_csv(
            tmp_path / "a.csv", [row | {"fold": "train" if number < 18 else "test"} for number, row in enumerate(rows)]
        ),
        "-o",
        tmp_path / "ours",
    )
    assert (
        "| AUC |" in run("evaluate", tmp_path / "ours", "--manifest", write_csv(tmp_path / "b.csv", rows[18:])).stdout
    )
    for row, cause in ((rows[23] | {"subject": "s3"}, "a subject on"), (rows[0] | {"subject": "new"}, "same frame on")):
        with pytest.raises(InputError, match=f"{cause} both sides"):
            run("evaluate", tmp_path / "ours", "--manifest", write_csv(tmp_path / "b.csv", [*rows[18:23], row]))


def test_the_shipped_classifier_is_refitted_on_inaoe_and_never_just_run(tmp_path):
    with pytest.raises(InputError, match="trained on INAOE"):
        run("evaluate", "foot_pattern", "--data", data(), "--source", "inaoe")
    printed = run("evaluate", "foot_pattern", "--data", data(), "-o", tmp_path, "--folds", 3, "--json").stdout
    assert 0.9 < json.loads(printed)["foot_pattern"][0]["value"] < 0.995
    assert "3 subject-wise folds" in (tmp_path / "report.html").read_text()


@given(st.lists(st.integers(0, 11), min_size=12, max_size=24), st.sampled_from([0, 2, 5]), st.integers(0, 99))
def test_folds_hold_every_frame_out_once_and_keep_subjects_whole(others, folds, seed):
    owners = [*range(12), *others]
    frames = zip(phantoms().all, owners, strict=False)
    cases = replace(phantoms(), all=[replace(case, subject=f"S{n}", positive=n % 2 == 0) for case, n in frames])
    splits = cases.splits(folds, seed, classifier=True)
    assert len(splits) == (folds or 12)
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(len(owners)))
    for used, held in splits:
        assert not {owners[at] for at in used} & {owners[at] for at in held}
    with pytest.raises(InputError, match="both sides"):
        refuse_overlap(cases.only(range(12)).marks(), cases.only([12]))


def test_features_are_chosen_inside_each_fold_so_noise_stays_noise(tmp_path, monkeypatch):
    def selecting(method, cases, data, runs):
        seen.append(set(cases.subjects))
        return fitted(method, cases, data, runs)

    fitted, seen = study.fitted, []
    monkeypatch.setattr(study, "fitted", selecting)
    shuffled = np.random.default_rng(1).permutation(phantoms().positives)
    cases = replace(phantoms(), all=[replace(c, positive=p) for c, p in zip(phantoms().all, shuffled, strict=True)])
    result = study.of_method(method("arch-lr"), cases, None, tmp_path)
    assert [set(cases.subjects) - used for used in seen] == [{subject} for subject in result.cases.subjects]
    assert result.figures[0].value < 0.7


def test_the_figures_are_scikit_learns():
    cases = phantoms()
    truth = cases.positives
    scores = np.round(np.random.default_rng(0).beta(2 + 2 * truth, 3), 1)
    results = [Scored(case, score, 0.5) for case, score in zip(cases.all, scores, strict=True)]
    figures = {figure.name: figure for figure in score_figures(cases, results)}
    for name, expected in {
        "AUC": metrics.roc_auc_score(truth, scores),
        "Accuracy": metrics.accuracy_score(truth, scores >= 0.5),
        "Sensitivity": metrics.recall_score(truth, scores >= 0.5),
        "Specificity": metrics.recall_score(~truth, scores < 0.5),
        "F1": metrics.f1_score(truth, scores >= 0.5),
        "Brier score": metrics.brier_score_loss(truth, scores),
    }.items():
        assert figures[name].interval[0] < figures[name].value == pytest.approx(expected)
        assert figures[name].interval[1] > expected
    overconfident = score_figures(cases, [Scored(case, 0.9, 0.5) for case in cases.all])
    assert overconfident[6].value == pytest.approx(0.9 - 1 / 3)


def test_more_frames_of_the_same_subjects_do_not_narrow_an_interval():
    cases, values = phantoms(), np.random.default_rng(0).random(36)
    tripled = Bootstrap(replace(cases, all=[*cases.all] * 3)).mean("", np.tile(values, 3))
    assert tripled.interval == pytest.approx(Bootstrap(cases).mean("", values).interval)


def test_grad_cam_points_at_what_speaks_for_the_call():
    class Brightness(torch.nn.Module):
        def forward(self, picture):
            return torch.nn.functional.avg_pool2d(picture, 8)

    network = build("resnet50", 64, TINY["width"], 2, 0)
    network.features, network.head = Brightness(), torch.nn.Linear(1, 1)
    torch.nn.init.ones_(network.head.weight)
    pair = np.zeros((2, 64, 32), np.float32)
    pair[1, 8:16, 8:16] = 1
    row, column = np.unravel_index(grad_cam(network, pair, True).argmax(), (64, 64))
    assert (row // 8, column // 8) == (1, 5)
    high = grad_cam(network, pair, True)
    torch.nn.init.constant_(network.head.weight, -1)
    assert grad_cam(network, pair, False) == pytest.approx(-high, abs=1e-5)


def test_the_baselines_find_even_warm_shapes():
    truth = np.zeros((240, 320), bool)
    truth[130:230, 70:110] = truth[130:230, 210:250] = truth[15:65, 115:205] = True
    pixels = (20 + 10 * truth + np.random.default_rng(0).normal(0, 0.02, truth.shape)).astype(np.float32)
    assert dice(region_growing(pixels), truth) > 0.95
    # An even background is no darker than its surroundings, so it passes too: the method's known flaw.
    found = adaptive_threshold(pixels)
    assert found[truth].mean() > 0.95
    assert not found[180, 112:125].any()
