import hashlib
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from thermo_pacs.bundles.bundle import METADATA_FILE, ONNX_FILE, SHIPPED_FOLDER, load, shipped
from thermo_pacs.bundles.examine import examine
from thermo_pacs.bundles.metadata import Metadata
from thermo_pacs.bundles.refusals import Refusal
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.errors import BundleError
from thermo_pacs.model.thermogram import Calibration, Thermogram
from thermo_pacs.phantom.clinic import phantom
from thermo_pacs.phantom.tops import tops_scene
from thermo_pacs.training.evaluation.figures import dice


def copy_of(name, folder, change=None):
    shutil.copytree(SHIPPED_FOLDER / name, folder, ignore=shutil.ignore_patterns("*.pt", "inference.json"))
    metadata = json.loads((folder / METADATA_FILE).read_text())
    if change:
        change(
            metadata,
            *(metadata["network_data_format"][way][key] for way, key in (("inputs", "image"), ("outputs", "pred"))),
        )
    (folder / METADATA_FILE).write_text(json.dumps(metadata))
    return folder


def test_a_site_adds_a_classifier_with_a_folder(tmp_path):
    own = load(copy_of("foot_pattern", tmp_path / "ours", lambda metadata, *_: metadata.update(version="7.1")))
    findings = examine(Thermogram(phantom().celsius, Calibration.MEASURED), [own, *shipped()]).findings
    assert 0 < findings.classifications["ours"].score == findings.classifications["foot_pattern"].score
    assert [model.name for model in findings.models] == ["sole_segmenter", "ours", "foot_pattern"]
    assert findings.models[1].version == "7.1"


def plain(metadata, _, pred):
    metadata["thermo_pacs"]["close_ups"] = False
    pred["channel_def"] = {"0": "right sole", "1": "left sole"}


def test_a_segmenter_needs_no_more_than_a_channel_for_each_side(tmp_path):
    scene = phantom()
    bundle = load(copy_of("sole_segmenter", tmp_path / "plain", plain))
    soles = examine(Thermogram(scene.celsius, Calibration.MEASURED), [bundle]).segmentation.soles
    for side in Side:
        assert dice(soles[side].region.full(scene.celsius.shape), scene.soles[side]) > 0.95


def test_a_sites_segmenter_that_confuses_the_sides_gives_no_wrong_side(tmp_path):
    bundle, scene = load(copy_of("sole_segmenter", tmp_path / "plain", plain)), phantom()
    confused = replace(bundle, network=lambda batch: bundle.network(batch)[:, [1, 0]])

    def seen(frame):
        return examine(Thermogram(np.ascontiguousarray(frame), Calibration.MEASURED), [confused])

    for turns in range(4):
        soles = seen(np.rot90(scene.celsius, turns)).segmentation.soles
        for side in Side:
            truth = np.rot90(scene.soles[side], turns)
            assert dice(soles[side].region.full(truth.shape), truth) > 0.93
    assert seen(tops_scene(np.random.default_rng(1), []).celsius).findings.reason == str(Refusal.TOP.error())


def test_a_sites_segmenter_gets_close_ups_of_its_own_size(tmp_path):
    def closely(metadata, image, pred):
        plain(metadata, image, pred)
        metadata["thermo_pacs"]["close_ups"] = True

    bundle, scene, shapes = load(copy_of("sole_segmenter", tmp_path / "close", closely)), phantom(), set()
    metadata = json.loads((tmp_path / "close" / METADATA_FILE).read_text())
    metadata["network_data_format"]["inputs"]["image"]["spatial_shape"] = [384, 256]

    def twice_as_large(batch):
        shapes.add(batch.shape[2:])
        return bundle.network(np.ascontiguousarray(batch[..., ::2, ::2])).repeat(2, 2).repeat(2, 3)

    large = replace(bundle, metadata=Metadata.model_validate_json(json.dumps(metadata)), network=twice_as_large)
    soles = examine(Thermogram(scene.celsius, Calibration.MEASURED), [large]).segmentation.soles
    assert shapes == {(384, 256)}
    for side in Side:
        assert dice(soles[side].region.full(scene.celsius.shape), scene.soles[side]) > 0.95


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda metadata, *_: metadata.pop("thermo_pacs"), "thermo_pacs Field required"),
        (lambda metadata, *_: metadata["thermo_pacs"].update(onnx_sha256="0"), "SHA-256"),
        (lambda metadata, *_: metadata["thermo_pacs"].update(kind="segmenter"), "takes 1 channel"),
        (lambda _, image, __: image.update(spatial_shape=[32, 32]), "does not run on the input"),
        (lambda _, __, pred: pred.update(num_channels=3), "gives shape"),
        (lambda _, __, pred: pred.update(channel_def={"0": "ulcer"}), "does not name 'score'"),
    ],
)
def test_a_faulty_bundle_names_its_fault(tmp_path, change, cause):
    with pytest.raises(BundleError, match=cause):
        load(copy_of("foot_pattern", tmp_path / "faulty", change))


def test_a_file_that_is_no_network_is_named(tmp_path):
    digest = hashlib.sha256(b"text").hexdigest()
    folder = copy_of("foot_pattern", tmp_path / "text", lambda meta, *_: meta["thermo_pacs"].update(onnx_sha256=digest))
    (folder / ONNX_FILE).write_bytes(b"text")
    with pytest.raises(BundleError, match=r"model\.onnx does not run"):
        load(folder)


def test_a_missing_folder_lists_the_shipped_names(tmp_path):
    with pytest.raises(BundleError, match="sole_segmenter, foot_pattern"):
        load(tmp_path / "nothing")


@pytest.mark.parametrize("count", [0, 2])
def test_there_is_exactly_one_segmenter(count):
    segmenter, classifier = shipped()
    with pytest.raises(BundleError, match="exactly one"):
        examine(Thermogram(phantom().celsius, Calibration.NONE), [classifier, *[replace(segmenter)] * count])


def test_the_weights_are_small_and_name_no_path():
    weights = list(SHIPPED_FOLDER.glob("*/models/*"))
    assert len(weights) == 4
    assert sum(path.stat().st_size for path in weights) < 25e6
    assert not any(b"site-packages" in path.read_bytes() for path in weights)
