"""Finding, checking and loading the frozen backbones that a model names."""

import hashlib
import json
from functools import partial
from pathlib import Path
from typing import Any

import transformers
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id
from transformers import GPT2LMHeadModel, GPT2Tokenizer

from radcarve.errors import ModelError
from radcarve.models.pretrained import Backbone
from radcarve.models.text import Tokenizer

_TEXT_FILES = ("tokenizer.json", "tokenizer_config.json", "vocab.json", "vocab.txt", "merges.txt")
# Some published backbones have only the older format, which transformers reads without running code.
_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")


def locate(backbone: Backbone, home: Path | None = None) -> Path:
    """The backbone's folder. The network is used only when no local copy exists."""
    candidates = [Path(backbone.source)] if home is None else [home / backbone.source, Path(backbone.source)]
    folder = next((path for path in candidates if path.is_dir()), None) or _from_hub(backbone)
    weights = _weights_in(folder)
    if weights is None:
        raise ModelError(f"the backbone folder {folder} holds neither {' nor '.join(_WEIGHT_FILES)}")
    if backbone.sha256 and (found := file_sha256(weights)) != backbone.sha256:
        raise ModelError(
            f"{weights} is not the backbone that this model was trained with: "
            f"its SHA-256 is {found}, and the model needs {backbone.sha256}"
        )
    return folder


def pinned(backbone: Backbone, home: Path | None = None) -> Backbone:
    """The same backbone, with the hash and the hub revision of the copy in use."""
    folder = locate(backbone, home)
    weights = _weights_in(folder)
    assert weights is not None
    if home and folder == home / backbone.source:
        return Backbone(source=backbone.source, sha256=file_sha256(weights))
    if Path(backbone.source).is_dir():
        return Backbone(source=str(folder.resolve()), sha256=file_sha256(weights))
    return Backbone(source=backbone.source, revision=folder.name, sha256=file_sha256(weights))


def load_frozen(loader: Any, folder: Path) -> Any:
    """Load with a transformers class, in float32 and with no gradients."""
    transformers.utils.logging.disable_progress_bar()
    try:
        # With its kernels on, transformers downloads and runs native code when training starts on CUDA.
        return loader.from_pretrained(folder, dtype="float32", use_kernels=False).requires_grad_(False).eval()
    except Exception as error:
        raise ModelError(f"cannot load the backbone in {folder}: {error}") from error


def load_language_model(folder: Path) -> tuple[GPT2LMHeadModel, Tokenizer]:
    model = load_frozen(GPT2LMHeadModel, folder)
    try:
        tokenizer = GPT2Tokenizer.from_pretrained(folder)
    except Exception as error:
        raise ModelError(f"cannot load the tokenizer in {folder}: {error}") from error
    if len(tokenizer) < 256:  # With no files, transformers makes an empty tokenizer and says nothing.
        raise ModelError(f"the language model in {folder} has no tokenizer.json")
    # Training puts the tokenizer's end token at both ends of a text, and decoding reads its tokens from here.
    model.config.bos_token_id = model.config.eos_token_id = tokenizer.eos_token_id
    return model, Tokenizer(tokenizer, model.config.n_positions)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _weights_in(folder: Path) -> Path | None:
    return next((folder / name for name in _WEIGHT_FILES if (folder / name).is_file()), None)


def _from_hub(backbone: Backbone) -> Path:
    """The cache is asked first. Files are fetched one by one, since some mirrors cannot list a repository."""
    cause = "no connection, or its files were not found"
    for offline in (True, False):
        fetch = partial(transformers.utils.cached_file, backbone.source, revision=backbone.revision)
        fetch = partial(fetch, local_files_only=offline, _raise_exceptions_for_missing_entries=False)
        try:
            validate_repo_id(backbone.source)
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
