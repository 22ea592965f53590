"""GPT-2 (Radford et al., 2019), frozen, and its tokenizer. Its layers have the names of the published weights."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal

import tokenizers
import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from radcarve.models.pretrained import ACTIVATIONS, Activation, PublishedConfig


class Gpt2Config(PublishedConfig):
    model_type: Literal["gpt2"] = "gpt2"
    vocab_size: PositiveInt = 50257
    n_positions: PositiveInt = 1024
    n_embd: PositiveInt = 768
    n_layer: PositiveInt = 12
    n_head: PositiveInt = 12
    n_inner: PositiveInt | None = None
    activation_function: Activation = "gelu_new"
    layer_norm_epsilon: float = 1e-5
    tie_word_embeddings: bool = True


class Gpt2Block(nn.Module):
    def __init__(self, config: Gpt2Config) -> None:
        super().__init__()
        width, hidden, self.heads = config.n_embd, config.n_inner or 4 * config.n_embd, config.n_head
        self.ln_1, self.ln_2 = (nn.LayerNorm(width, config.layer_norm_epsilon) for _ in range(2))
        self.attn = nn.ModuleDict({"c_attn": nn.Linear(width, 3 * width), "c_proj": nn.Linear(width, width)})
        activation = ACTIVATIONS[config.activation_function]()
        self.mlp = nn.Sequential(
            OrderedDict(c_fc=nn.Linear(width, hidden), act=activation, c_proj=nn.Linear(hidden, width))
        )

    def forward(self, x: Tensor, attend: Callable[[Tensor], Tensor] | None = None) -> Tensor:
        """(N, T, W). `attend` mixes the (N, T, 3W) queries, keys and values. Without it the texts are whole."""
        x = x + self.attn["c_proj"]((attend or self._attend)(self.attn["c_attn"](self.ln_1(x))))
        return x + self.mlp(self.ln_2(x))

    def _attend(self, projected: Tensor) -> Tensor:
        queries, keys, values = projected.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        return F.scaled_dot_product_attention(queries, keys, values, is_causal=True).transpose(1, 2).flatten(2)


class Gpt2(nn.Module):
    def __init__(self, config: Gpt2Config, edge: int) -> None:
        """`edge` is the token that starts and ends a text."""
        super().__init__()
        self.config, self.edge = config, edge
        self.wte = nn.Embedding(config.vocab_size, config.n_embd)
        self.wpe = nn.Embedding(config.n_positions, config.n_embd)
        self.h = nn.ModuleList(Gpt2Block(config) for _ in range(config.n_layer))
        self.ln_f = nn.LayerNorm(config.n_embd, config.layer_norm_epsilon)
        self.lm_head = nn.Linear(config.n_embd, config.vocab_size, bias=False)

    def embed(self, tokens: Tensor, start: int = 0) -> Tensor:
        """(N, T) tokens, the first of which has the position `start`, to (N, T, W)."""
        return self.wte(tokens) + self.wpe(torch.arange(start, start + tokens.shape[1], device=tokens.device))

    def forward(self, tokens: Tensor) -> Tensor:
        """(N, T) whole texts to the logits of each next token."""
        x = self.embed(tokens)
        for block in self.h:
            x = block(x)
        return self.lm_head(self.ln_f(x))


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
