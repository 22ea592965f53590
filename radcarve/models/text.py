"""Text to and from the language model's tokens."""

from collections.abc import Sequence
from functools import cached_property

import tokenizers
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


class Tokenizer:
    def __init__(self, tokenizer: tokenizers.Tokenizer, edge: int, limit: int) -> None:
        """`edge` is the token that starts and ends a text, and `limit` the most tokens that the model reads."""
        self._tokenizer, self._edge, self._limit = tokenizer, edge, limit

    def encode(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """(N, T) tokens between a start and an end token, and (N,) lengths. A text that is too long is cut."""
        # A text that spells the end token's name is still text. Pickling forgets this setting.
        self._tokenizer.encode_special_tokens = True
        # The leading space gives a sentence the same tokens wherever it stands.
        encoded = (self._tokenizer.encode(f" {text}", add_special_tokens=False).ids for text in texts)
        rows = [torch.tensor([self._edge, *tokens, self._edge][: self._limit]) for tokens in encoded]
        return pad_sequence(rows, batch_first=True, padding_value=self._edge), torch.tensor([len(row) for row in rows])

    def decode(self, tokens: Sequence[int]) -> str:
        return " ".join(self._tokenizer.decode(list(tokens), skip_special_tokens=False).split())

    @cached_property
    def redactions(self) -> list[int]:
        """The tokens that spell a de-identification mark."""
        return [index for token, index in self._tokenizer.get_vocab().items() if "XX" in token or "__" in token]
