"""Writes a trained network as a MONAI bundle."""

import hashlib
import io
import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import distribution, version
from pathlib import Path

import numpy as np
import torch
from torch import nn

from thermo_pacs.bundles.bundle import METADATA_FILE, MOST_AT_ONCE, ONNX_FILE, Bundle, load
from thermo_pacs.bundles.metadata import Metadata
from thermo_pacs.model.arrays import Array, Image
from thermo_pacs.model.errors import BundleError
from thermo_pacs.training.inaoe import CREDIT

SCHEMA = "https://project-monai.github.io/schema/meta_schema_20240725.json"
TORCH_FILE = "models/model.pt"


@dataclass(frozen=True)
class Description:
    task: str
    description: str
    size: tuple[int, int]
    input_format: str
    input_range: tuple[float, float]
    inputs: Sequence[str]
    outputs: Sequence[str]
    usage: dict[str, object]  # see `bundles.metadata.Usage`
    data_source: str = CREDIT
    definition: dict[str, object] | None = None  # how MONAI builds the network, if not from its class alone


def unexported(network: nn.Module, about: Description, name: str) -> Bundle:
    """A bundle that runs in torch, for a network that is evaluated and thrown away."""

    @torch.no_grad()
    def run(batch: Image) -> Array:
        return torch.cat([network(part) for part in torch.split(torch.from_numpy(batch), MOST_AT_ONCE)]).numpy()

    return Bundle(name, Metadata.model_validate_json(_json(_metadata(about, "0", ()))), run)


def export(network: nn.Module, about: Description, folder: Path) -> Bundle:
    """Returns the bundle as the service will load it, once that is seen to give what the network gives."""
    example = torch.rand(2, len(about.inputs), *about.size, generator=torch.Generator().manual_seed(0))
    graph, weights = io.BytesIO(), io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The newer exporter writes the paths of the source files into the graph.
        torch.onnx.export(
            network.eval(),
            (example,),
            graph,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=["pred"],
            dynamic_axes={"image": {0: "batch"}, "pred": {0: "batch"}},
            dynamo=False,
        )
    torch.save({name: tensor.contiguous() for name, tensor in network.state_dict().items()}, weights)
    with torch.no_grad():
        expected = network(example).numpy()
    files = {
        ONNX_FILE: graph.getvalue(),
        TORCH_FILE: weights.getvalue(),
        METADATA_FILE: _json(_metadata(about, hashlib.sha256(graph.getvalue()).hexdigest(), expected.shape[2:])),
        "configs/inference.json": _json(_inference(network, about)),
        "LICENSE": (distribution("thermo-pacs").read_text("licenses/LICENSE") or "").encode(),
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    bundle = load(folder)
    if not np.allclose(bundle.network(example.numpy()), expected, atol=1e-3):
        raise BundleError(f"{folder / ONNX_FILE} does not give what the torch network gives.")
    return bundle


def _json(content: object) -> bytes:
    return f"{json.dumps(content, indent=2, ensure_ascii=False)}\n".encode()


def _metadata(about: Description, digest: str, output_shape: Sequence[int]) -> dict[str, object]:
    def tensor(kind: str, form: str, names: Sequence[str], shape: Sequence[int], span: Sequence[float]) -> object:
        return {
            "type": kind,
            "format": form,
            "modality": "TG",
            "num_channels": len(names),
            "spatial_shape": shape,
            "dtype": "float32",
            "value_range": span,
            "is_patch_data": False,
            "channel_def": dict(enumerate(names)),
        }

    image = tensor("image", about.input_format, about.inputs, about.size, about.input_range)
    pred = tensor(
        *(("image", "segmentation") if output_shape else ("probabilities", "classes")),
        about.outputs,
        output_shape,
        (0, 1),
    )
    return {
        "schema": SCHEMA,
        # Other weights are another version, whoever trains them.
        "version": f"{version('thermo-pacs')}+{digest[:8]}",
        "monai_version": version("monai"),
        "pytorch_version": version("torch"),
        "numpy_version": version("numpy"),
        "required_packages_version": {name: version(name) for name in ("thermo-pacs", "timm")},
        "name": about.usage["title"],
        "task": about.task,
        "description": about.description,
        "authors": "The thermo-pacs contributors",
        "copyright": "The thermo-pacs contributors; Apache-2.0",
        "data_source": about.data_source,
        "intended_use": "Preliminary, machine-made results. Not a certified medical device.",
        "network_data_format": {"inputs": {"image": image}, "outputs": {"pred": pred}},
        "thermo_pacs": {**about.usage, "onnx_sha256": digest},
    }


def _inference(network: nn.Module, about: Description) -> dict[str, object]:
    return {
        "imports": ["$from thermo_pacs.training.inference import infer"],
        "bundle_root": ".",
        "input": "",
        "output_dir": "output",
        "network_def": about.definition or {"_target_": f"{type(network).__module__}.{type(network).__name__}"},
        "run": ["$infer(@network_def, @bundle_root, @input, @output_dir)"],
    }
