"""Decoding as one would first write it: transformers' `generate` and its cache, on all of an image's units at once."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

import torch
from torch import Tensor, nn
from transformers import LogitsProcessorList

from benchmarks.speed.steering import steer
from radcarve.models.condition import Condition
from radcarve.models.decoding import DecodingConfig, Hypothesis
from radcarve.models.generator import Generator


def generate(
    generator: Generator,
    condition: Condition,
    config: DecodingConfig,
    banned: Sequence[int],
    lengths: Sequence[int] | None = None,
) -> list[list[Hypothesis]]:
    """Stands in for `beam_search`."""
    model, beams = generator.language_model, config.beams
    end = model.config.eos_token_id
    tokens, visible = (each.repeat_interleave(beams, dim=0) for each in (condition.tokens, condition.visible))

    def cross(layer: nn.Module, keys_values: Tensor, _: nn.Module, args: tuple) -> tuple:
        return (layer(args[0], keys_values, visible), *args[1:])

    def constrain(texts: Tensor, scores: Tensor) -> Tensor:
        scores[:, [*banned, end] if texts.shape[1] == 1 else list(banned)] = -torch.inf
        return scores if lengths is None else steer(scores, torch.tensor(lengths) < texts.shape[1], end)

    with ExitStack() as hooks:
        for name, layer in generator.cross.items():
            hook = partial(cross, layer, layer.attention.project_keys_values(tokens))
            hooks.enter_context(model.transformer.h[int(name)].register_forward_pre_hook(hook))
        start = torch.full((len(condition.tokens), 1), model.config.bos_token_id)
        texts = model.generate(
            start,
            attention_mask=torch.ones_like(start),
            num_beams=beams,
            num_return_sequences=beams,
            max_new_tokens=config.max_tokens,
            length_penalty=config.length_penalty,
            logits_processor=LogitsProcessorList([constrain]),
            renormalize_logits=True,
            pad_token_id=end,
        )
    return [
        [Hypothesis(0.0, tuple(token for token in text if token != end)) for text in unit]
        for unit in texts[:, 1:].unflatten(0, (-1, beams)).tolist()
    ]
