from itertools import islice
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from tests.support import inaoe
from tests.support.needs import data
from thermo_pacs.bundles.bundle import load
from thermo_pacs.bundles.channels import Channel
from thermo_pacs.cli.main import app
from thermo_pacs.model.errors import InputError
from thermo_pacs.training.classifier import fit_classifier, training_patterns
from thermo_pacs.training.evaluation.classification import auc
from thermo_pacs.training.inaoe import read_subjects
from thermo_pacs.training.loop import Schedule, fit
from thermo_pacs.training.methods import method
from thermo_pacs.training.networks.sole_net import SoleNet
from thermo_pacs.training.retouching import retouched
from thermo_pacs.training.scene_losses import losses
from thermo_pacs.training.scene_views import INDEX, SceneViews
from thermo_pacs.training.segmenter import Stream, judge_of, train_segmenter


@pytest.mark.parametrize(("network", "kind"), [("sole_segmenter", "segmenter"), ("foot_pattern", "classifier")])
def test_train_writes_a_bundle_that_the_service_loads(network, kind, tmp_path):
    places = ["--data", data(), "-o", tmp_path / "ours", "--runs", tmp_path]
    arguments = ["train", "--network", network, "--steps", "1", "--no-pretrained", "--no-figures", *map(str, places)]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    bundle = load(tmp_path / "ours")
    assert bundle.kind == kind
    assert bundle.version in (tmp_path / "ours/docs/README.md").read_text()


def test_the_segmenter_learns(tmp_path):
    (tmp_path / "checkpoint-polished.pt").write_text("left by an earlier run, and not to be resumed")
    network = train_segmenter([], method("sole_segmenter", steps=16, pretrained=False), tmp_path / "checkpoint.pt")
    images, soles, _ = SceneViews([], (99,)).batch(16)
    with torch.no_grad():
        sole = network.train()(torch.from_numpy(images).float())[:, :2].sum(1).numpy()
    truth = soles[:, 0] > 127
    assert sole[truth].mean() > sole[~truth].mean() + 0.15
    rough, polished = (torch.load(tmp_path / f"checkpoint{stage}.pt")["network"] for stage in ("", "-polished"))
    changed = {name for name in rough if not torch.equal(rough[name], polished[name])}
    assert "outline.0.weight" in changed
    assert not [name for name in changed if "running_" in name or name.startswith("stem")]


@pytest.mark.parametrize("polishing", [False, True])
def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, polishing):
    def run(checkpoint, stop=None):
        torch.manual_seed(0)
        network = torch.nn.Linear(1, 1)

        def batches(first):
            starts.append(first)
            return ((torch.tensor([step % 5.0]),) for step in range(first, stop or 250))

        fit(
            network,
            batches,
            lambda batch: (network(batch[0]) - 3 * batch[0]).square().sum(),
            Schedule(250, 0.1, polishing=polishing),
            checkpoint,
        )
        return network.weight.item()

    starts = []
    straight = run(tmp_path / "straight.pt")
    run(tmp_path / "broken.pt", stop=130)
    assert run(tmp_path / "broken.pt") == straight == pytest.approx(3, abs=0.05)
    assert starts == [0, 0, 100]


def test_mirrored_samples_keep_the_right_foot_on_the_left_of_the_toes():
    torch.manual_seed(0)
    _, _, labels = retouched(*map(torch.from_numpy, SceneViews([], (0,)).batch(200)))
    checked = 0
    for label in labels.numpy():
        right, left = (np.argwhere(label[INDEX[side]] > 0.98) for side in (Channel.RIGHT, Channel.LEFT))
        if min(len(right), len(left)) > 0.8 * max(len(right), len(left), 20):
            points = np.vstack([right, left])
            along = label[INDEX[Channel.ALONG]][tuple(points.T)].astype(float)
            (down, across), apart = points.T @ (along - along.mean()), left.mean(axis=0) - right.mean(axis=0)
            assert across * apart[0] - down * apart[1] > 0
            checked += 1
    assert checked > 10


def test_retouched_targets_lie_on_their_views():
    torch.manual_seed(0)
    plain = tuple(map(torch.from_numpy, SceneViews([], (1,)).batch(60)))
    images, soles, labels = retouched(*plain)
    mirrored = ((soles * 255).round() != plain[1]).flatten(1).any(1)
    assert 10 < mirrored.sum() < 40
    assert torch.equal(images[mirrored].flip(3) < 0, plain[0][mirrored] < 0)
    assert not soles[images < 0].any()
    coarse, sides = torch.nn.functional.avg_pool2d(soles, 4)[:, 0], labels[:, :2].sum(1)
    assert (coarse - sides).abs().sum() < 0.03 * coarse.sum()


def test_with_a_judge_the_hardest_scenes_are_kept():
    def footless_with_faces(judge):
        pool = [scene for seed in range(3) for scene in SceneViews([], (seed,), judge).pool]
        return np.mean([bool(scene.faces) for scene in pool if not scene.feet])

    def face_area(views):
        return float(views[2][:, INDEX[Channel.FACE]].mean())

    assert footless_with_faces(face_area) > 0.7 > 0.3 > footless_with_faces(lambda views: -face_area(views))


@pytest.mark.parametrize("marked_in", ["truth", "answer"])
def test_a_small_top_weighs_on_the_decisions_as_a_large_one_does(marked_in):
    def deciding(size):
        maps = {name: torch.zeros(1, len(Channel), 48, 32) for name in ("truth", "answer")}
        maps[marked_in][:, INDEX[Channel.TOP], :size, :size] = 1
        nothing = torch.zeros(1, 1, 192, 128)
        network = SimpleNamespace(logits=lambda _: (nothing - 10, 20 * maps["answer"][:, 1:] - 10))
        return losses(network, (nothing, nothing, maps["truth"]))[1]

    assert deciding(0) < 0.001 < 1 < 0.7 * deciding(30) < deciding(6)


def test_batches_come_from_worker_processes_as_on_a_gpu():
    cv2.setNumThreads(1)
    stream = Stream([], 2, (0,), judge_of(SoleNet().eval()))
    loader = torch.utils.data.DataLoader(stream, None, num_workers=2, timeout=120)
    (first, _, _), (second, _, _) = islice(loader, 2)
    assert first.shape == second.shape == (2, 1, 192, 128)
    assert not torch.equal(first, second)


def test_the_classifier_learns_the_groups_and_not_shuffled_labels():
    subjects = inaoe.subjects()
    patterns, labels = training_patterns(subjects, 0), np.array([subject.diabetic for subject in subjects])

    def held_out_auc(labels):
        scores = np.zeros(len(labels))
        for fold in range(3):
            held = np.arange(len(labels)) % 3 == fold
            network, _ = fit_classifier(patterns[~held], labels[~held], 0)
            scores[held] = network(torch.from_numpy(patterns[held, 0]))[:, 0].detach()
        return auc(scores[None], labels)

    assert held_out_auc(labels) > 0.92
    assert held_out_auc(np.random.default_rng(0).permutation(labels)) < 0.65


def test_an_abstention_counts_as_a_coin_toss():
    labels = np.array([True, True, False, False])
    assert auc(np.array([[0.9, 0.8, 0.1, 0.2]]), labels) == 1
    assert auc(np.array([[0.9, np.nan, 0.1, 0.2]]), labels) == 0.75


def test_a_folder_without_inaoe_is_named(tmp_path):
    with pytest.raises(InputError, match=r"inaoe\.zip is not the zip file"):
        read_subjects(tmp_path / "inaoe.zip")
