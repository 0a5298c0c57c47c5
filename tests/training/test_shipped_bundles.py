import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from monai.bundle import ConfigParser, verify_metadata, verify_net_in_out

from thermo_pacs.bundles.bundle import METADATA_FILE, SHIPPED, SHIPPED_FOLDER, load
from thermo_pacs.bundles.views import View
from thermo_pacs.model.anatomy import Side
from thermo_pacs.phantom.clinic import phantom
from thermo_pacs.training.classifier import pattern_of
from thermo_pacs.training.evaluation.figures import dice
from thermo_pacs.training.inference import in_torch

each_bundle = pytest.mark.parametrize("folder", [SHIPPED_FOLDER / name for name in SHIPPED], ids=SHIPPED)


def needs(**kinds):
    properties = {key: {"type": kind} if isinstance(kind, str) else kind for key, kind in kinds.items()}
    return {"type": "object", "required": list(kinds), "properties": properties}


@each_bundle
def test_monai_verifies_the_metadata(folder, tmp_path):
    # MONAI's schema is a download, so its demands (meta_schema_20240725) are restated here.
    tensor = needs(
        type="string",
        format="string",
        num_channels="integer",
        spatial_shape="array",
        dtype="string",
        value_range="array",
    )
    texts = "schema version monai_version pytorch_version numpy_version task description authors copyright"
    schema = needs(
        **dict.fromkeys(texts.split(), "string"),
        required_packages_version="object",
        network_data_format=needs(inputs=needs(image=tensor), outputs=needs(pred=tensor)),
    )
    (tmp_path / "schema.json").write_text(json.dumps(schema))
    verify_metadata(meta_file=str(folder / METADATA_FILE), filepath=str(tmp_path / "schema.json"))
    assert "Apache License" in (folder / "LICENSE").read_text()
    assert load(folder).version in (folder / "docs/README.md").read_text()


@each_bundle
def test_monai_verifies_the_network_and_the_onnx_file_gives_what_torch_gives(folder):
    config = str(folder / "configs/inference.json")
    verify_net_in_out("network_def", str(folder / METADATA_FILE), config, device="cpu")
    parser = ConfigParser()
    parser.read_config(config)
    served, scene = load(folder), phantom(forehead=True)
    if served.kind == "segmenter":
        image = View.of_frame(scene.celsius.shape, served.size).look(scene.celsius)[None]
    else:
        image = pattern_of(scene.celsius, scene.soles)
    batch = np.stack([image, image[..., ::-1]])
    expected = in_torch(parser.get_parsed_content("network_def"), folder).network(batch)
    assert np.abs(served.network(batch) - expected).max() < 1e-3


@each_bundle
def test_monai_bundle_run_infers(folder, tmp_path):
    scene = phantom(5, (240, 320))
    np.savetxt(tmp_path / "soles.csv", scene.celsius, "%.2f", ",")
    options = {
        "config_file": folder / "configs/inference.json",
        "meta_file": folder / METADATA_FILE,
        "bundle_root": folder,
        "input": tmp_path / "soles.csv",
        "output_dir": tmp_path,
    }
    subprocess.run(
        [sys.executable, "-m", "monai.bundle", "run", *(f"--{k}={v}" for k, v in options.items())], check=True
    )
    assert dice(cv2.imread(str(tmp_path / "labels.png"), 0) == 1, scene.soles[Side.LEFT]) > 0.96
    assert 0 <= json.loads((tmp_path / "findings.json").read_text())["classifications"]["foot_pattern"]["score"] <= 1
