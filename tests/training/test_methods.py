"""Every learned method of the papers, small and briefly, on simulated soles with simulated labels."""

import numpy as np
import pytest
import torch
from monai.bundle import ConfigParser
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from tests.support.studies import TINY, phantoms, run
from thermo_pacs.bundles.bundle import load
from thermo_pacs.bundles.examine import examine
from thermo_pacs.bundles.metadata import Form
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.errors import InputError
from thermo_pacs.training import fitting, loop, study
from thermo_pacs.training.evaluation.figures import dice
from thermo_pacs.training.examples import batch, examples
from thermo_pacs.training.inference import in_torch
from thermo_pacs.training.methods import JOINT, METHODS, Kind, method
from thermo_pacs.training.networks.build import build
from thermo_pacs.training.networks.foot_type import cohens_d

LEARNED = [name for name, each in METHODS.items() if each.paper and each.kind is not Kind.BASELINE]
SETTINGS = {
    "resnet50": {"steps": 60, "rate": 0.003},
    "mobilenet-v1": {"steps": 60, "rate": 0.002},
    "efficientnet-v2-b0": {"steps": 50, "rate": 0.002},
    "vit": {"steps": 80, "rate": 0.001},
    "unet": {"steps": 70, "rate": 0.03, "width": 0.25},
    "de-resunet": {"steps": 70, "rate": 0.03},
    "de-resunet++": {"rate": 0.03},
    "unet++": {"rate": 0.03},
    "segnet": {"steps": 80, "rate": 0.03, "photo": True},
    "box-cnn": {"steps": 100},
}


def small(name, **changes):
    return method(name, **TINY | {"steps": 50} | SETTINGS.get(name, {}) | changes)


@pytest.mark.parametrize("name", LEARNED)
def test_it_learns_exports_and_gives_the_same_through_the_services_runner(name, tmp_path):
    chosen, folder, unseen = small(name), tmp_path / "ours", phantoms(held_out=True)
    bundle = study.train(chosen, phantoms(), folder, tmp_path, None, measure=False)
    figures = {figure.name: figure.value for figure in study.of_bundle(folder, unseen).figures}
    if chosen.kind is Kind.CLASSIFIER:
        assert figures["AUC"] > 0.85
    else:
        assert figures["Dice of the foreground"] > 0.75

    parser = ConfigParser()
    parser.read_config(str(folder / "configs/inference.json"))
    images = examples(chosen, unseen.only(range(3)))[0].float().numpy()
    expected = in_torch(parser.get_parsed_content("network_def"), folder).network(images)
    assert np.abs(bundle.network(images) - expected).max() < 1e-3
    assert "simulated images only" in (folder / "docs/README.md").read_text()

    if chosen.kind is Kind.CLASSIFIER:
        examination = examine(unseen.all[0].thermogram, [load("sole_segmenter"), bundle])
        result = examination.findings.classifications["ours"]
        assert 0 <= result.score <= 1
        assert "simulated labels" in result.title
        if chosen.form is not Form.PROFILE:
            for side, sole in examination.segmentation.soles.items():
                assert np.array_equal(np.isfinite(examination.evidence["ours"][side]), sole.region.mask)


def test_the_list_names_every_method():
    listed = [line.split()[0] for line in run("train", "--list").stdout.splitlines()]
    assert listed == list(METHODS)
    assert len(LEARNED) == 16


def test_the_joint_network_learns_both_tasks_with_the_papers_weights(tmp_path):
    chosen = small(JOINT)
    network = fitting.fitted(chosen, phantoms(), examples(chosen, phantoms()), tmp_path).network
    images, labels, masks = examples(chosen, phantoms(held_out=True))
    with torch.no_grad():
        soles, scores, loss = network.soles(images), network(images), network.loss(images, labels, masks)
    assert dice(soles.numpy() > 0.5, masks.numpy() > 0.5) > 0.85
    overlap = (2 * (soles * masks).sum((0, 2, 3)) / (soles + masks).sum((0, 2, 3))).mean()
    entropy = torch.nn.functional.binary_cross_entropy(scores, labels)
    assert loss.item() == pytest.approx((0.6 * (1 - overlap) + 0.4 * entropy).item(), abs=1e-3)


def test_fine_tuning_frees_the_layers_in_two_phases(tmp_path, monkeypatch):
    network = build("resnet50", 32, 0.125, 2, 0)
    network.features.pretrained = True  # stands in for a download
    monkeypatch.setattr(fitting, "build", lambda **_: network)
    before = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    chosen = small("resnet50", steps=4)
    fitting.fitted(chosen, phantoms(), examples(chosen, phantoms()), tmp_path)

    def changed(phase):
        after = torch.load(next(tmp_path.glob(f"*phase-{phase}.pt")))["network"]
        return {name.removeprefix("features.net.") for name in before if not before[name].equal(after[name])}

    assert {"layer4.2.bn3.weight", "head.1.weight"} <= changed(1)
    assert not any(name.startswith(("conv1", "layer1", "layer2", "layer3.0")) for name in changed(1))
    assert {"layer3.0.bn3.weight", "layer3.0.bn3.running_mean"} <= changed(2)
    assert not any(name.startswith(("conv1", "bn1", "layer1")) for name in changed(2))


def test_paper_1_alters_only_copies_of_the_minority():
    chosen = small("vit", batch=200)
    data = examples(chosen, phantoms())
    torch.manual_seed(0)
    images, labels = batch(chosen, data)
    original = torch.tensor([any(image.equal(other) for other in data[0]) for image in images])
    minority = labels[:, 0] == 1
    assert minority.sum() == 100
    assert original[~minority].all()
    assert 35 < original[minority].sum() < 65  # the minority is half as large


def test_a_mirrored_frame_swaps_the_sides():
    chosen = small("box-cnn", batch=40)
    torch.manual_seed(0)
    _, targets = batch(chosen, examples(chosen, phantoms()))
    across = (targets[:, :2].sum(2) * torch.arange(32)).sum(2) / targets[:, :2].sum((2, 3))
    assert (across[:, 0] < across[:, 1]).all()


def test_training_is_seeded_and_resumes_to_the_same_weights(tmp_path, monkeypatch):
    def weights(runs, seed=0):
        chosen = small("vit", steps=9, seed=seed)
        return fitting.fitted(chosen, phantoms(), data, tmp_path / runs).network.head[2].weight

    def failing(*arguments):
        drawn.append(None)
        if len(drawn) == 6:
            raise KeyboardInterrupt
        return batch(*arguments)

    monkeypatch.setattr(loop, "CHECKPOINT_EVERY", 4)
    data, drawn = examples(small("vit"), phantoms()), []
    straight = weights("straight")
    assert not weights("straight", seed=1).equal(straight)
    monkeypatch.setattr(fitting, "batch", failing)
    with pytest.raises(KeyboardInterrupt):
        weights("broken")
    assert weights("broken").equal(straight)
    assert len(drawn) == 6 + 5


@pytest.mark.parametrize("name", ["arch-lr", "arch-svm", "arch-knn"])
def test_an_arch_model_is_scikit_learns_on_the_four_features_with_the_largest_d(name):
    rng = np.random.default_rng(0)
    labels, features = np.arange(40) % 2 == 0, rng.normal(size=(40, 2, 16, 1)).astype(np.float32)
    features[labels, :, 3:7] += np.array([[2], [-2], [1.5], [1.5]], np.float32)
    network = build(name, 32, 1, 2, 60)
    network.finish(torch.from_numpy(features[:30]), torch.from_numpy(labels[:30]))

    soles = features[:, :, 3:7].reshape(-1, 4)
    soles, truth = (soles - soles[:60].mean(0)) / soles[:60].std(0), labels[:30].repeat(2)
    if name == "arch-svm":
        expected = 1 / (1 + np.exp(-2 * SVC(gamma=0.25).fit(soles[:60], truth).decision_function(soles[60:])))
    else:
        reference = LogisticRegression() if name == "arch-lr" else KNeighborsClassifier(5)
        expected = reference.fit(soles[:60], truth).predict_proba(soles[60:])[:, 1]
    scores = network(torch.from_numpy(features[30:]))[:, 0].numpy()
    assert scores == pytest.approx(expected.reshape(-1, 2).mean(1), abs=2e-3)
    assert cohens_d(np.array([[4.0], [6], [0], [2]]), np.arange(4) < 2) == pytest.approx(4 / 2**0.5)


def test_each_form_of_input_keeps_what_it_says_and_no_more():
    case = phantoms().all[0]

    def picture(form, celsius):
        thermogram = type(case.thermogram)(celsius, case.thermogram.calibration)
        cases = type(phantoms())([type(case)("", "", thermogram, case.labels)], "", "simulated")
        return examples(small("capsule-elm", size=64, form=form), cases)[0][0].numpy()

    celsius, soles = case.thermogram.pixels, case.labels > 0
    for form in (Form.RANGE, Form.EQUALISED, Form.NO_OUTLINE):
        assert np.abs(picture(form, celsius + 2) - picture(form, celsius)).mean() < 0.002
    assert np.array_equal(picture(Form.RANGE, np.where(soles, celsius, 60)), picture(Form.RANGE, celsius))
    assert (picture(Form.ABSOLUTE, celsius + 2) - picture(Form.ABSOLUTE, celsius)).mean() > 0.02
    assert np.array_equal(picture(Form.OUTLINE, celsius[::-1].copy()), picture(Form.RANGE, celsius) > 0)
    assert picture(Form.NO_OUTLINE, celsius).min() > 0
    right, left = picture(Form.RANGE, np.where(case.masks[Side.LEFT], celsius + 20, celsius))
    assert right.max() < 0.5 < left.max() == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--network", "resnet"], "no network named 'resnet'.*resnet50"),
        (["--network", "region-growing"], "learns nothing"),
        (["--network", "de-resunet"], "--photo"),
        (["--network", "vit", "--photo"], "takes no photo"),
        (["--network", "unet", "--size", "50"], "multiple of 32"),
        (["--network", "unet", "--input", "outline"], "cannot take the input"),
        (["--network", "unet", "--source", "iactec"], "evaluation only"),
        (["--network", "vit"], "Name the data"),
        (["--network", "vit", "--source", "scenes", "--count", "2"], "needs a label"),
        (["--network", "sole_segmenter", "--source", "scenes"], "its own simulation"),
    ],
)
def test_a_command_that_cannot_work_says_why(arguments, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        run("train", "-o", tmp_path / "ours", *arguments)
    assert not (tmp_path / "ours").exists()
