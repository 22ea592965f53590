"""Training a small GPT-2 on the training reports, for a generator that has no pretrained one."""

import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt, model_validator
from tokenizers import ByteLevelBPETokenizer
from torch import Tensor
from transformers import GPT2Config, GPT2LMHeadModel, GPT2Tokenizer
from transformers.utils.logging import disable_progress_bar

from radcarve.models.gpt2 import Tokenizer
from radcarve.models.layers import check_heads
from radcarve_training.data.lazy import chunks
from radcarve_training.engine import parallel
from radcarve_training.engine.checkpoint import Checkpoint
from radcarve_training.engine.loop import Schedule, Task, batches_by_length, fit

_END = "<|endoftext|>"


class LanguageModelTraining(Schedule):
    width: PositiveInt = 192
    """The width of the language model."""
    layers: PositiveInt = 2
    """The number of transformer blocks."""
    heads: PositiveInt = 4
    """The number of attention heads. It must divide `width`."""
    positions: int = Field(default=160, ge=8)
    """The most tokens in a text."""
    vocabulary_size: int = Field(default=2000, gt=256)
    """The most tokens in the vocabulary. It is byte-level, so that any later word can be spelt."""

    @model_validator(mode="after")
    def _heads_divide_width(self) -> Self:
        check_heads(self.width, self.heads)
        return self


def new_language_model(texts: Sequence[str], settings: LanguageModelTraining) -> tuple[GPT2LMHeadModel, GPT2Tokenizer]:
    """Random weights, with a vocabulary learnt from the texts."""
    learner = ByteLevelBPETokenizer()
    learner.train_from_iterator(
        (f" {text}" for text in texts), settings.vocabulary_size, special_tokens=[_END], show_progress=False
    )
    learnt = json.loads(learner.to_str())["model"]
    merges: list[Any] = [tuple(pair) for pair in learnt["merges"]]
    tokenizer = GPT2Tokenizer(vocab=learnt["vocab"], merges=merges)
    config = GPT2Config(
        vocab_size=len(tokenizer),
        n_positions=settings.positions,
        n_embd=settings.width,
        n_layer=settings.layers,
        n_head=settings.heads,
        activation_function="gelu",
        attn_pdrop=0.0,
        bos_token_id=tokenizer.eos_token_id,
        eos_token_id=tokenizer.eos_token_id,
    )
    return GPT2LMHeadModel(config), tokenizer


def save_language_model(model: GPT2LMHeadModel, tokenizer: GPT2Tokenizer, folder: Path) -> None:
    disable_progress_bar()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def train_language_model(
    train: Sequence[str],
    val: Sequence[str],
    settings: LanguageModelTraining,
    folder: Path,
    device: torch.device,
    checkpoint: Checkpoint,
    seed: int,
) -> None:
    torch.manual_seed(seed)
    model, vocabulary = new_language_model(train, settings)
    tokenizer = Tokenizer(vocabulary.backend_tokenizer, vocabulary.eos_token_id, settings.positions)
    model.transformer.to(device)
    lengths = [len(text) for text in train]

    def losses(texts: Sequence[str]) -> Tensor:
        tokens, counts = (tensor.to(device) for tensor in tokenizer.encode(texts))
        states = model.transformer(tokens[:, :-1], use_cache=False).last_hidden_state
        scored = torch.arange(1, tokens.shape[1], device=device) < counts[:, None]
        return F.cross_entropy(model.lm_head(states[scored]), tokens[:, 1:][scored], reduction="none")

    def batches(_: int, rng: random.Random) -> Sequence[Sequence[str]]:
        return batches_by_length(train, lengths, settings.batch_size, rng)

    def validate() -> dict[str, float]:
        scored = parallel.gathered(lambda texts: losses(texts).cpu(), chunks(val, 64))
        return {"loss": torch.cat(scored).mean().item()}

    fit(Task(model, batches, lambda texts: parallel.mean(losses(texts)), validate, "loss"), settings, checkpoint, seed)
    with parallel.alone() as writes:
        if writes:
            save_language_model(model.half(), vocabulary, folder)
