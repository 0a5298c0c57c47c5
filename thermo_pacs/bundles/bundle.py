"""A MONAI bundle as the service runs it. Its configs can run code, so only the metadata and the ONNX file are read."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
from pydantic import ValidationError

from thermo_pacs.bundles.metadata import Metadata
from thermo_pacs.model.arrays import Array, Image
from thermo_pacs.model.errors import BundleError

SHIPPED = ("sole_segmenter", "foot_pattern")
METADATA_FILE, ONNX_FILE = "configs/metadata.json", "models/model.onnx"
MOST_AT_ONCE = 16
PACKAGE = Path(__file__).parents[1]
# A wheel holds the bundles inside the package; a checkout, beside it.
SHIPPED_FOLDER = (PACKAGE if (PACKAGE / "monai_bundles").is_dir() else PACKAGE.parent) / "monai_bundles"


@dataclass(frozen=True, eq=False)
class Bundle:
    name: str
    metadata: Metadata
    network: Callable[[Image], Array]

    @property
    def version(self) -> str:
        return self.metadata.version

    @property
    def kind(self) -> str:
        return self.metadata.thermo_pacs.kind

    @property
    def size(self) -> tuple[int, int]:
        return self.metadata.input.spatial_shape

    @property
    def outputs(self) -> dict[str, int]:
        return {name.lower(): index for index, name in self.metadata.output.channel_def.items()}

    def run(self, batch: Image) -> dict[str, Image]:
        """Each named output channel, for every sample of the batch."""
        output = self.network(batch)
        return {name: output[:, index] for name, index in self.outputs.items()}


def shipped() -> tuple[Bundle, ...]:
    return tuple(load(name) for name in SHIPPED)


def the_segmenter(bundles: Sequence[Bundle]) -> Bundle:
    segmenters = [bundle for bundle in bundles if bundle.kind == "segmenter"]
    if len(segmenters) != 1:
        raise BundleError(
            f"A list of bundles needs exactly one segmenter, such as sole_segmenter, not {len(segmenters)}."
        )
    return segmenters[0]


def load(name_or_folder: str | Path) -> Bundle:
    folder = SHIPPED_FOLDER / name_or_folder if name_or_folder in SHIPPED else Path(name_or_folder)
    try:
        return _load(folder.resolve(), (folder / METADATA_FILE).read_bytes())
    except OSError as error:
        raise BundleError(
            f"{name_or_folder} is not a bundle: cannot read {error.filename} ({error.strerror}). "
            f"Give a bundle's folder, or one of {', '.join(SHIPPED)}."
        ) from error


def check_name(folder: Path) -> None:
    """The name becomes part of codes and identifiers in every result."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,48}", folder.name):
        raise BundleError(f"Rename the bundle's folder {folder}: use up to 48 letters, digits, '_' and '-'.")


@cache
def _load(folder: Path, description: bytes) -> Bundle:
    check_name(folder)
    try:
        metadata = Metadata.model_validate_json(description)
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))} {fault['msg']}".strip() for fault in error.errors())
        raise BundleError(f"{folder / METADATA_FILE}: {faults}") from error
    graph = (folder / ONNX_FILE).read_bytes()
    if hashlib.sha256(graph).hexdigest() != metadata.thermo_pacs.onnx_sha256:
        raise BundleError(f"{folder / ONNX_FILE} does not have the SHA-256 hash that its metadata states.")
    trial = np.zeros((2, metadata.input.num_channels, *metadata.input.spatial_shape), np.float32)
    try:
        network = _runner(graph)
        shape = network(trial).shape
    except Exception as error:  # onnxruntime's errors share no base class
        raise BundleError(
            f"{folder / ONNX_FILE} does not run on the input that its metadata states: {error}"
        ) from error
    stated = (2, metadata.output.num_channels, *(trial.shape[2:] if metadata.thermo_pacs.kind == "segmenter" else ()))
    if shape != stated:
        raise BundleError(
            f"{folder / ONNX_FILE} gives shape {shape} for two samples, but its metadata states {stated}."
        )
    return Bundle(folder.name, metadata, network)


def _runner(graph: bytes) -> Callable[[Image], Array]:
    onnxruntime.disable_telemetry_events()  # for a host program that imported it before us
    options = onnxruntime.SessionOptions()
    # Studies run side by side, which uses the cores better than threads within one small network.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    (image,) = session.get_inputs()
    # A network exported for a fixed batch takes one sample at a time.
    step = 1 if image.shape[0] == 1 else MOST_AT_ONCE

    def run(batch: Image) -> Array:
        parts = [session.run(None, {image.name: batch[at : at + step]})[0] for at in range(0, len(batch), step)]
        return np.concatenate(parts) if len(parts) > 1 else np.asarray(parts[0])

    return run
