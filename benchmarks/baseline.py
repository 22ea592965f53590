"""The model as one would first write it, with transformers' backbones and `generate`, and texts of given lengths."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import Dinov2Model, GPT2LMHeadModel, LogitsProcessorList

from radcarve.api.model import Model
from radcarve.bundle.backbones import locate
from radcarve.bundle.folder import load_bundle
from radcarve.models.cache import Cache
from radcarve.models.condition import Condition
from radcarve.models.decoding import DecodingConfig, Hypothesis
from radcarve.models.generator import Generator


class Vit(nn.Module):
    """Stands in for `Dinov2`."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = Dinov2Model.from_pretrained(folder, dtype="float32")
        self.config = self.model.config

    def forward(self, images: Tensor, blocks: Collection[int]) -> dict[int, Tensor]:
        states = self.model(images, output_hidden_states=True).hidden_states
        return {block: self.model.layernorm(states[block]) for block in blocks}


def load(folder: Path) -> Model:
    """The model, with none of the runtime's layers. Only `generate` can decode with it."""
    network, info = load_bundle(folder)
    network.encoder.vit = Vit(locate(network.config.encoder.backbone, folder))
    network.generator.language_model = GPT2LMHeadModel.from_pretrained(network.language_model_folder, dtype="float32")
    return Model(network.eval(), info)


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


def steer(scores: Tensor, done: Tensor, end: int) -> Tensor:
    """Let only the units that are done end, and let them do nothing else."""
    done = done.repeat_interleave(len(scores) // len(done))
    ending = scores[:, end].masked_fill(~done, -torch.inf)
    scores[done] = -torch.inf
    scores[:, end] = ending
    return scores


class Steered:
    """A generator whose texts have given lengths."""

    def __init__(self, generator: Generator, lengths: Sequence[int]) -> None:
        self.generator, self.language_model, self.lengths = generator, generator.language_model, torch.tensor(lengths)

    def start(self, condition: Condition) -> Cache:
        return self.generator.start(condition)

    def __call__(self, tokens: Tensor, cache: Cache) -> Tensor:
        self.step = cache.length
        return self.generator(tokens, cache)

    def logits(self, states: Tensor) -> Tensor:
        active = self.lengths[self.lengths >= self.step]
        return steer(self.generator.logits(states), active == self.step, self.language_model.edge)
