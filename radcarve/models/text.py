"""The frozen language model, and text to and from its tokens."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import GPT2LMHeadModel, GPT2Tokenizer

from radcarve.bundle.backbones import load_frozen
from radcarve.errors import ModelError


class Tokenizer:
    def __init__(self, tokenizer: GPT2Tokenizer, limit: int) -> None:
        self._tokenizer, self._limit = tokenizer, limit

    def encode(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """(N, T) tokens between a start and an end token, and (N,) lengths. A text that is too long is cut."""
        edge = self._tokenizer.eos_token_id
        # The leading space gives a sentence the same tokens wherever it stands.
        encoded = self._tokenizer([f" {text}" for text in texts], split_special_tokens=True, verbose=False)
        rows = [torch.tensor([edge, *tokens, edge][: self._limit]) for tokens in encoded["input_ids"]]
        return pad_sequence(rows, batch_first=True, padding_value=edge), torch.tensor([len(row) for row in rows])

    def decode(self, tokens: Sequence[int]) -> str:
        return " ".join(str(self._tokenizer.decode(list(tokens), clean_up_tokenization_spaces=False)).split())

    @cached_property
    def redactions(self) -> list[int]:
        """The tokens that spell a de-identification mark."""
        return [index for token, index in self._tokenizer.get_vocab().items() if "XX" in token or "__" in token]


def load_language_model(folder: Path) -> tuple[GPT2LMHeadModel, Tokenizer]:
    model = load_frozen(GPT2LMHeadModel, folder)
    try:
        tokenizer = GPT2Tokenizer.from_pretrained(folder)
    except Exception as error:
        raise ModelError(f"cannot load the tokenizer in {folder}: {error}") from error
    if len(tokenizer) < 256:  # With no files, transformers makes an empty tokenizer and says nothing.
        raise ModelError(f"the language model in {folder} has no tokenizer.json")
    return model, Tokenizer(tokenizer, model.config.n_positions)
