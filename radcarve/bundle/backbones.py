"""Finding, checking and loading the frozen backbones that a model names. Their folders have Hugging Face's layout."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

import numpy as np
import tokenizers
import torch
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HFValidationError, RemoteEntryNotFoundError
from huggingface_hub.utils import disable_progress_bars
from pydantic import PositiveInt, ValidationError
from torch import Tensor, nn

from radcarve.bundle.weights import map_weights, misfit, uninitialised
from radcarve.errors import ModelError
from radcarve.models.dinov2 import Dinov2, Dinov2Config
from radcarve.models.gpt2 import Gpt2, Gpt2Config, Tokenizer
from radcarve.models.pretrained import Backbone, PublishedConfig
from radcarve.util.record import explain

_TEXT_FILES = ("tokenizer.json", "tokenizer_config.json", "vocab.json", "vocab.txt", "merges.txt")
# Some published backbones have only the older format, which torch reads without running code.
_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")


def locate(backbone: Backbone, home: Path | None = None) -> Path:
    """The backbone's folder. The network is used only when no local copy exists."""
    candidates = [Path(backbone.source)] if home is None else [home / backbone.source, Path(backbone.source)]
    folder = next((path for path in candidates if path.is_dir()), None) or _from_hub(backbone)
    weights = weights_in(folder)
    if backbone.sha256 and (found := file_sha256(weights)) != backbone.sha256:
        raise ModelError(
            f"{weights} is not the backbone that this model was trained with: "
            f"its SHA-256 is {found}, and the model needs {backbone.sha256}"
        )
    return folder


def pinned(backbone: Backbone, home: Path | None = None) -> Backbone:
    """The same backbone, with the hash and the hub revision of the copy in use."""
    folder = locate(backbone, home)
    weights = weights_in(folder)
    if home and folder == home / backbone.source:
        return Backbone(source=backbone.source, sha256=file_sha256(weights))
    if Path(backbone.source).is_dir():
        return Backbone(source=str(folder.resolve()), sha256=file_sha256(weights))
    return Backbone(source=backbone.source, revision=folder.name, sha256=file_sha256(weights))


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def weights_in(folder: Path) -> Path:
    """The file of a backbone's weights."""
    for name in _WEIGHT_FILES:
        if (folder / name).is_file():
            return folder / name
    raise ModelError(f"the backbone folder {folder} holds neither {' nor '.join(_WEIGHT_FILES)}")


def _fetch(backbone: Backbone, offline: bool, name: str) -> str | None:
    """The path of a file, or None if the cache or the repository does not have it."""
    try:
        with nullcontext() if name in _WEIGHT_FILES else disable_progress_bars():
            return hf_hub_download(backbone.source, name, revision=backbone.revision, local_files_only=offline)
    except EntryNotFoundError as error:
        if offline or isinstance(error, RemoteEntryNotFoundError):
            return None
        raise


def _from_hub(backbone: Backbone) -> Path:
    """The cache is asked first. Files are fetched one by one, since some mirrors cannot list a repository."""
    cause = "its files were not found"
    for offline in (True, False):
        fetch = partial(_fetch, backbone, offline)
        try:
            if (config := fetch("config.json")) and any(map(fetch, _WEIGHT_FILES)):
                is_text = "vocab_size" in json.loads(Path(config).read_bytes())
                if not is_text or list(filter(fetch, _TEXT_FILES)):
                    return Path(config).parent
        except HFValidationError as error:
            raise ModelError(f"the backbone {backbone.source} is neither a folder nor a Hugging Face id") from error
        except Exception as error:  # The hub client raises its HTTP library's errors as well as its own.
            cause = type(error.__cause__ or error).__name__
    revision = f" --revision {backbone.revision}" if backbone.revision else ""
    raise ModelError(
        f"the frozen backbone {backbone.source} is not cached and could not be downloaded from huggingface.co "
        f"({cause}). On a connected machine run `hf download {backbone.source}{revision}`, then copy its "
        "Hugging Face cache to this one and point HF_HOME at it."
    )


_TRANSPOSED = re.compile(r"\.c_\w+\.weight$")
"""GPT-2's files hold these as (in, out)."""


_VIT_NAMES = {
    ".layernorm_before.": ".norm1.",
    ".layernorm_after.": ".norm2.",
    ".intermediate.dense.": ".mlp.fc1.",
    ".output.dense.": ".mlp.fc2.",
}
"""A plain ViT's names for the layers of a block, and DINOv2's."""
_VIT_LAYER = re.compile(rf"(?<=\d)({'|'.join(map(re.escape, _VIT_NAMES))})")


def vit_config(folder: Path) -> Dinov2Config:
    """Raises ModelError for a backbone of any other architecture."""
    with _explained("backbone", folder):
        return Dinov2Config.model_validate_json((folder / "config.json").read_bytes())


def load_vit(folder: Path) -> Dinov2:
    """The backbone in float32, with no gradients. Raises ModelError."""
    config = vit_config(folder)
    with _explained("backbone", folder), uninitialised():
        model, weights = Dinov2(config), _read_weights(folder, f"{config.model_type}.")
        if config.model_type == "vit":
            weights = {_VIT_LAYER.sub(lambda name: _VIT_NAMES[name[0]], key): each for key, each in weights.items()}
            weights |= {key: torch.ones(config.hidden_size) for key in model.state_dict() if "layer_scale" in key}
        _fill(model, weights)
    return model


class ImageSettings(PublishedConfig):
    """How a backbone's images were prepared, from its preprocessor_config.json. The defaults are ImageNet's."""

    size: PositiveInt | dict[str, PositiveInt | None] | None = None
    crop_size: PositiveInt | dict[str, PositiveInt | None] | None = None
    do_center_crop: bool | None = None
    do_normalize: bool = True
    image_mean: float | list[float] = [0.485, 0.456, 0.406]
    image_std: float | list[float] = [0.229, 0.224, 0.225]

    @property
    def side(self) -> int | None:
        size = self.size if self.do_center_crop is False else self.crop_size or self.size
        return size.get("height") or size.get("shortest_edge") if isinstance(size, dict) else size

    @property
    def normalisation(self) -> dict[str, list[float]]:
        """The mean and the standard deviation of each of three channels."""
        mean, std = (self.image_mean, self.image_std) if self.do_normalize else (0.0, 1.0)
        return {"mean": np.resize(mean, 3).tolist(), "std": np.resize(std, 3).tolist()}


def image_settings(backbone: Backbone) -> ImageSettings:
    """Those of a pinned backbone, or the defaults if it was published without any. Raises ModelError."""
    path = locate(backbone) / "preprocessor_config.json"
    with _explained("image settings", path.parent):
        if backbone.revision and not path.is_file():
            _fetch(backbone, False, path.name)
        return ImageSettings.model_validate_json(path.read_bytes()) if path.is_file() else ImageSettings()


def load_language_model(folder: Path) -> tuple[Gpt2, Tokenizer]:
    """The backbone in float32, with no gradients. Raises ModelError."""
    with _explained("tokenizer", folder):
        tokenizer, edge = _read_tokenizer(folder)
    with _explained("backbone", folder), uninitialised():
        model = Gpt2(Gpt2Config.model_validate_json((folder / "config.json").read_bytes()), edge)
        stored = _read_weights(folder, "transformer.")
        weights = {key: each.T if _TRANSPOSED.search(key) else each for key, each in stored.items()}
        if model.config.tie_word_embeddings:
            weights["lm_head.weight"] = weights["wte.weight"]
        _fill(model, weights)
    if model.config.tie_word_embeddings:
        model.lm_head.weight = model.wte.weight
    return model, Tokenizer(tokenizer, edge, model.config.n_positions)


def _read_weights(folder: Path, prefix: str) -> dict[str, Tensor]:
    """A model that was saved with a head has `prefix` before its keys."""
    path = weights_in(folder)
    weights = map_weights(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
    return {key.removeprefix(prefix): each for key, each in weights.items()}


def _fill(model: nn.Module, weights: dict[str, Tensor]) -> None:
    wanted = model.state_dict()
    used = {key: weights[key].float() for key in wanted.keys() & weights.keys()}
    if problem := misfit(used, wanted):
        raise ValueError(problem)
    model.load_state_dict(used, assign=True)
    model.requires_grad_(False).eval()


def _read_tokenizer(folder: Path) -> tuple[tokenizers.Tokenizer, int]:
    """The tokenizer, and its end token, which training puts at both ends of a text."""
    whole, vocabulary, merges, settings = (
        folder / name for name in ("tokenizer.json", "vocab.json", "merges.txt", "tokenizer_config.json")
    )
    if whole.is_file():
        tokenizer = tokenizers.Tokenizer.from_file(str(whole))
    elif vocabulary.is_file():
        tokenizer = tokenizers.Tokenizer.from_str(
            tokenizers.ByteLevelBPETokenizer(str(vocabulary), str(merges)).to_str()
        )
    else:
        raise ValueError("it has no tokenizer.json")
    tokenizer.no_padding()
    tokenizer.no_truncation()
    end = (json.loads(settings.read_bytes()) if settings.is_file() else {}).get("eos_token") or "<|endoftext|>"
    edge = tokenizer.token_to_id(end["content"] if isinstance(end, dict) else end)
    if edge is None:
        raise ValueError("its end token is not in its vocabulary")
    return tokenizer, edge


@contextmanager
def _explained(what: str, folder: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # tokenizers raises plain exceptions.
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise ModelError(f"cannot load the {what} in {folder}: {cause}") from error
