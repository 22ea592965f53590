"""A model as a folder, in MONAI Bundle layout. Loading one runs no code from it."""

import hashlib
import json
import shutil
from pathlib import Path
from typing import Literal, Self

import torch
from pydantic import ValidationError, model_validator
from safetensors import SafetensorError
from safetensors.torch import save

from radcarve.bundle.backbones import file_sha256
from radcarve.bundle.config import ModelConfig
from radcarve.bundle.monai_files import monai_files
from radcarve.bundle.network import Network
from radcarve.bundle.seen_images import SeenImages
from radcarve.bundle.weights import map_weights, misfit, uninitialised
from radcarve.errors import ModelError
from radcarve.findings.calibration import Calibration
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.record import ModelInfo
from radcarve.util.record import Record, explain

STARTER = Path(__file__).resolve().parent.parent / "starter"
LANGUAGE_MODEL = "models/language_model"
"""Where a bundle keeps a language model that was trained for it."""

_FORMAT = 3
_RENAMED = {
    "planner.regions.findings": "planner_tokens.regions",
    "planner.calls": "planner_tokens.queries",
    "generator.conditioner.finding_identity": "generator_tokens.identity",
    "generator.conditioner.finding_marks": "generator_tokens.marks",
}
"""The weights that format 1 has under other names."""
_MANIFEST, _VOCABULARY, _WEIGHTS = "configs/model.json", "configs/vocabulary.json", "models/model.safetensors"


class BundleManifest(Record):
    schema_version: Literal[1, 2, 3] = 3
    name: str
    version: str
    config: ModelConfig
    calibration: Calibration

    @model_validator(mode="after")
    def _calibration_fits(self) -> Self:
        if len(self.calibration.existence) != sum(self.config.planner.queries):
            raise ValueError("the calibration needs one existence entry for each of the planner's queries")
        if self.calibration.findings.keys() != self.calibration.sites.keys():
            raise ValueError("the calibration's findings and sites must name the same findings")
        if any(name not in self.calibration.sites for kept in self.calibration.kept for name in kept.findings):
            raise ValueError("a kept head can score only the findings that the calibration names")
        return self


def load_bundle(folder: Path) -> tuple[Network, ModelInfo]:
    """The network as it was trained, on the CPU, with its weights mapped from their files."""
    if not folder.is_dir():
        raise ModelError(f"the model {folder} is not a folder")
    digests = [_digest(folder, name) for name in (_MANIFEST, _VOCABULARY, _WEIGHTS)]
    name = _MANIFEST
    try:
        _check_format(folder, stored := json.loads((folder / name).read_bytes()))
        manifest = _migrated(BundleManifest.model_validate(stored))
        name = _VOCABULARY
        vocabulary = Vocabulary.model_validate(json.loads((folder / name).read_bytes()))
        name = _WEIGHTS
        weights = {_RENAMED.get(key, key): each for key, each in map_weights(folder / name).items()}
    except (ValueError, SafetensorError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise ModelError(f"{folder / name} is damaged: {cause}") from error

    with uninitialised():
        network = Network(manifest.config, manifest.calibration, vocabulary, home=folder)
    wanted = network.own_state()
    if manifest.schema_version == 1:  # It raised nothing as "possible".
        weights["generator_tokens.possible"] = torch.zeros_like(wanted["generator_tokens.possible"])
    if problem := misfit(weights, wanted):
        raise ModelError(f"{folder / _WEIGHTS} does not fit its config: {problem}")
    network.load_state_dict({key: weights[key].to(like.dtype) for key, like in wanted.items()}, False, assign=True)
    network.seen_images = SeenImages.read(folder)
    digest = hashlib.sha256(b"".join(digests))
    info = ModelInfo(name=manifest.name, version=manifest.version, sha256=digest.hexdigest())
    return network.requires_grad_(False).eval(), info


def save_bundle(network: Network, folder: Path, name: str, model_version: str, half: bool = False) -> None:
    """`half` stores the weight matrices in float16. The model's card and licence are the caller's to add."""
    matrices = {key for key, parameter in network.named_parameters() if half and parameter.ndim > 1}
    state = {key: value.half() if key in matrices else value for key, value in network.own_state().items()}
    manifest = BundleManifest(name=name, version=model_version, config=network.config, calibration=network.calibration)
    files = {
        _MANIFEST: manifest.model_dump_json(indent=1).encode(),
        _VOCABULARY: network.vocabulary.model_dump_json(exclude_defaults=True).encode(),
        _WEIGHTS: save({key: value.cpu().contiguous() for key, value in state.items()}),
        **monai_files(name, model_version),
    }
    for relative, content in files.items():
        (folder / relative).parent.mkdir(parents=True, exist_ok=True)
        (folder / relative).write_bytes(content)
    own = folder / LANGUAGE_MODEL
    if network.config.generator.language_model.source == LANGUAGE_MODEL and network.language_model_folder != own:
        # Without their modes: safetensors makes its files unreadable to the user that a MAP runs as.
        shutil.copytree(network.language_model_folder, own, copy_function=shutil.copyfile, dirs_exist_ok=True)


def _digest(folder: Path, name: str) -> bytes:
    try:
        return bytes.fromhex(file_sha256(folder / name))
    except OSError as error:
        raise ModelError(f"{folder} is not a RadCarve model: cannot read {name} ({error.strerror})") from error


def _migrated(manifest: BundleManifest) -> BundleManifest:
    """The manifest in today's terms. In format 1, a finding could be denied whenever it was not raised."""
    if manifest.schema_version > 1:
        return manifest
    stored = manifest.calibration.findings.items()
    findings = {name: each.model_copy(update={"ruled_out": each.threshold}) for name, each in stored}
    return manifest.model_copy(update={"calibration": manifest.calibration.model_copy(update={"findings": findings})})


def _check_format(folder: Path, manifest: object) -> None:
    found = manifest.get("schema_version") if isinstance(manifest, dict) else None
    if isinstance(found, int) and found > _FORMAT:
        raise ModelError(
            f"the model {folder} has format {found}, and this release reads up to {_FORMAT}: upgrade RadCarve"
        )
