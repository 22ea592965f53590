"""Making a generator write texts of given lengths, whatever its weights."""

from collections.abc import Sequence

import torch
from torch import Tensor

from radcarve.models.cache import Cache
from radcarve.models.condition import Condition
from radcarve.models.generator import Generator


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
