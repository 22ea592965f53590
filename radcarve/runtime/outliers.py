"""Finding GPT-2's few very large channels, which int8 must leave alone.

They are the same channels whatever the input, and would use up all the levels. One pass over a made-up input finds
them, so no data is needed.
"""

from collections.abc import Callable, Iterable
from contextlib import ExitStack

import torch
from torch import Tensor, nn

from radcarve.models.condition import Condition
from radcarve.models.generator import Generator
from radcarve.models.gpt2 import Gpt2

_TOKENS = 48


def typical_inputs(layers: Iterable[nn.Module], calibrate: Callable[[], object]) -> dict[nn.Module, Tensor]:
    """The rows that each layer is given, less the first, since the start token is unlike the others."""
    inputs: dict[nn.Module, Tensor] = {}
    with ExitStack() as hooks:
        for layer in layers:
            hook = layer.register_forward_pre_hook(
                lambda layer, args: inputs.update({layer: args[0].flatten(0, -2)[1:]})
            )
            hooks.enter_context(hook)
        calibrate()
    return {layer: rows for layer, rows in inputs.items() if len(rows) > 1}


def calibrate_language_model(model: Gpt2) -> None:
    model(_text(model))


def calibrate_generator(generator: Generator) -> None:
    model = generator.language_model
    tokens = torch.randn(1, 4, model.config.n_embd, generator=_random())
    generator(_text(model), generator.start(Condition(tokens, torch.ones(1, 4, dtype=torch.bool))))


def _text(model: Gpt2) -> Tensor:
    tokens = torch.randint(model.config.vocab_size, (1, min(_TOKENS, model.config.n_positions)), generator=_random())
    tokens[0, 0] = model.edge
    return tokens


def _random() -> torch.Generator:
    return torch.Generator().manual_seed(0)
