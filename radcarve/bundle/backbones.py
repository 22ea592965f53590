"""Finding and checking the frozen backbones that a model names."""

import hashlib
import json
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HFValidationError, RemoteEntryNotFoundError
from huggingface_hub.utils import disable_progress_bars

from radcarve.errors import ModelError
from radcarve.models.pretrained import Backbone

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
