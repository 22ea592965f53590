"""Text to and from the language model's tokens."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import GPT2Tokenizer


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
