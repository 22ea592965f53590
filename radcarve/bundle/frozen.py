"""Loading a frozen backbone from a folder in Hugging Face's layout."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tokenizers
import torch
from pydantic import ValidationError
from torch import Tensor, nn

from radcarve.bundle.backbones import weights_in
from radcarve.bundle.weights import map_weights, misfit, uninitialised
from radcarve.errors import ModelError
from radcarve.models.dinov2 import Dinov2, Dinov2Config
from radcarve.models.gpt2 import Gpt2, Gpt2Config
from radcarve.models.text import Tokenizer
from radcarve.util.record import explain

_TRANSPOSED = re.compile(r"\.c_\w+\.weight$")
"""GPT-2's files hold these as (in, out)."""


def load_dinov2(folder: Path) -> Dinov2:
    """In float32, with no gradients. Raises ModelError."""
    with _explained("backbone", folder), uninitialised():
        model = Dinov2(Dinov2Config.model_validate_json((folder / "config.json").read_bytes()))
        _fill(model, _read_weights(folder, "dinov2."))
    return model


def load_language_model(folder: Path) -> tuple[Gpt2, Tokenizer]:
    """In float32, with no gradients. Raises ModelError."""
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
