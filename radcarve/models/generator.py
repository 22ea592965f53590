"""The generator, which writes one unit's text from its members' tokens, through gated cross-attention."""

from collections.abc import Mapping
from functools import partial
from typing import cast

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from radcarve.models.cache import Cache, attend_in_step
from radcarve.models.condition import Condition, Conditioner
from radcarve.models.gpt2 import Gpt2
from radcarve.models.layers import Attention, feed_forward
from radcarve.models.pretrained import Backbone
from radcarve.util.record import Record


class GeneratorConfig(Record):
    language_model: Backbone = Backbone(source="healx/gpt-2-pubmed-medium")
    """A pretrained model of the GPT-2 architecture, which stays frozen."""
    every: PositiveInt = 4
    """A gated cross-attention layer stands before every so many of the language model's blocks."""
    expansion: PositiveInt = 4
    """How many times wider than the language model the added feed-forward layers are."""
    initial_gate: float = 0.0
    """The value, before tanh, at which the added layers' gates start. At 0 the layers start shut."""
    cell_width: PositiveInt = 256
    """The width to which each cell of a region's encoder features is projected."""
    feature_dropout: float = Field(default=0.1, ge=0, lt=1)
    """The dropout rate of the features that the generator reads."""
    standardise: bool = False
    """Read a region's encoder features as departures from their mean in training. A small generator learns faster."""
    set_binding: bool = True
    """False splits the planner's sets into single regions, as RGRG has them, which get no set token."""
    merge_overlaps: bool = False
    """Without `set_binding`, join the sets that overlap instead, as Dalla Serra et al. do."""
    set_token: bool = True
    """Give the generator a token made from the planner's query for the unit."""
    local_fusion: bool = True
    """Fuse each region's encoder features with its detector feature. False uses the detector's alone."""


class GatedCrossAttention(nn.Module):
    """Flamingo's layer. With both gates at zero it changes nothing."""

    def __init__(self, width: int, heads: int, config: GeneratorConfig) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.attention = Attention(width, heads)
        self.feed_forward = feed_forward(width, config.expansion)
        self.gates = nn.Parameter(torch.full((2,), config.initial_gate))

    def forward(self, x: Tensor, keys_values: Tensor, visible: Tensor) -> Tensor:
        x = x + self.gates[0].tanh() * self.attention(self.norm(x), keys_values, visible[:, None])
        return x + self.gates[1].tanh() * self.feed_forward(x)


class Generator(nn.Module):
    def __init__(
        self,
        config: GeneratorConfig,
        language_model: Gpt2,
        encoder_width: int,
        cells: int,
        detector_width: int,
        planner_width: int,
    ) -> None:
        super().__init__()
        self.config = config
        self.language_model = language_model.requires_grad_(False)
        width, self.heads = language_model.config.n_embd, language_model.config.n_head
        self.conditioner = Conditioner(
            width,
            encoder_width=encoder_width,
            cells=cells,
            cell_width=config.cell_width if config.local_fusion else 0,
            detector_width=detector_width,
            planner_width=planner_width,
            dropout=config.feature_dropout,
            standardise=config.standardise,
        )
        blocks = range(0, language_model.config.n_layer, config.every)
        self.cross = nn.ModuleDict({str(block): GatedCrossAttention(width, self.heads, config) for block in blocks})
        self.attend_in_step = attend_in_step
        """The runtime may put its own here."""

    def start(self, condition: Condition) -> Cache:
        layers = cast(Mapping[str, GatedCrossAttention], self.cross)
        keys_values = {name: layer.attention.project_keys_values(condition.tokens) for name, layer in layers.items()}
        return Cache(keys_values, condition.visible)

    def forward(self, tokens: Tensor, cache: Cache) -> Tensor:
        """(U * K, T) tokens to final states (U * K, T, W). Give whole texts once, or one token at a time."""
        gpt, in_step = self.language_model, tokens.shape[1] == 1
        x = gpt.embed(tokens, cache.length)
        if in_step:
            cache.begin_step(len(tokens))
        for index, block in enumerate(gpt.h):
            if (name := str(index)) in self.cross:
                by_unit = x.reshape(len(cache.visible), -1, x.shape[-1])
                x = self.cross[name](by_unit, cache.condition[name], cache.visible).reshape(x.shape)
            x = block(x, partial(self._attend_to_past, index, cache) if in_step else None)
        cache.length += tokens.shape[1]
        return gpt.ln_f(x)

    def logits(self, states: Tensor) -> Tensor:
        return self.language_model.lm_head(states)

    def log_likelihoods(self, condition: Condition, tokens: Tensor, lengths: Tensor) -> Tensor:
        """(U, T - 1): of each token after the first, and zero past a text's length."""
        states = self(tokens[:, :-1], self.start(condition))
        scored = torch.arange(1, tokens.shape[1], device=tokens.device) < lengths[:, None]
        losses = F.cross_entropy(self.logits(states[scored]).float(), tokens[:, 1:][scored], reduction="none")
        return losses.new_zeros(scored.shape).masked_scatter(scored, -losses)

    def _attend_to_past(self, block: int, cache: Cache, projected: Tensor) -> Tensor:
        return self.attend_in_step(projected, cache.past(block, self.heads, projected), cache.ancestry)
