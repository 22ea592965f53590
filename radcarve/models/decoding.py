"""Beam search. Units share a batch for speed alone: each has its own beams, and leaves when it is done."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from pydantic import NonNegativeFloat, PositiveInt

from radcarve.models.condition import Condition
from radcarve.models.generator import Generator
from radcarve.util.record import Record


class DecodingConfig(Record):
    beams: PositiveInt = 4
    """The number of beams."""
    max_tokens: PositiveInt = 300
    """The most tokens in one unit's text."""
    length_penalty: NonNegativeFloat = 1.0
    """A text's score is its log-likelihood over its length to this power."""


@dataclass(frozen=True)
class Hypothesis:
    score: float
    tokens: tuple[int, ...]
    """The text's token ids, without the start and end tokens."""


def beam_search(
    generator: Generator,
    condition: Condition,
    config: DecodingConfig,
    banned: Sequence[int] = (),
) -> list[list[Hypothesis]]:
    """Each unit's finished texts, best first. A unit that reaches the limit with none gets its unfinished ones."""
    model = generator.language_model
    beams, device = config.beams, condition.tokens.device
    end, limit = model.edge, min(config.max_tokens, model.config.n_positions)
    cache = generator.start(condition)
    active = list(range(len(condition.tokens)))
    finished: list[list[Hypothesis]] = [[] for _ in active]
    tokens = torch.full((len(active) * beams, 1), model.edge, device=device)
    scores = torch.full((len(active), beams), -torch.inf, device=device)
    scores[:, 0] = 0

    for length in range(1, limit + 1):
        logits = generator.logits(generator(tokens[:, -1:], cache)[:, 0]).float()
        logits[:, [*banned, end] if length == 1 else list(banned)] = -torch.inf
        step = logits.log_softmax(dim=1)
        totals, choices = (scores.view(-1, 1) + step).view(len(active), -1).topk(2 * beams)
        parents = choices // step.shape[1] + beams * torch.arange(len(active), device=device)[:, None]
        words, scale = choices % step.shape[1], length**config.length_penalty

        ends = words == end
        for row, rank in (ends & totals.isfinite())[:, :beams].nonzero().tolist():
            text = tuple(tokens[parents[row, rank], 1:].tolist())
            finished[active[row]] = _best(
                finished[active[row]], Hypothesis(totals[row, rank].item() / scale, text), beams
            )

        scores, ranks = totals.masked_fill(ends, -torch.inf).topk(beams)
        leading = (scores[:, 0] / scale).tolist()
        rows = [row for row, unit in enumerate(active) if _can_improve(finished[unit], leading[row], beams)]
        if not rows:
            return finished
        kept = torch.tensor(rows, device=device)
        sources = parents.gather(1, ranks)[kept].flatten()
        tokens = torch.cat([tokens[sources], words.gather(1, ranks)[kept].view(-1, 1)], dim=1)
        scores, active = scores[kept], [active[row] for row in rows]
        cache.keep(kept, sources)

    for unit, totals, texts in zip(active, scores, tokens.unflatten(0, (-1, beams)), strict=True):
        cut_off = zip((totals / scale).tolist(), texts[:, 1:].tolist(), strict=True)
        finished[unit] = finished[unit] or [Hypothesis(score, tuple(text)) for score, text in cut_off]
    return finished


def _best(hypotheses: list[Hypothesis], new: Hypothesis, count: int) -> list[Hypothesis]:
    return sorted([*hypotheses, new], key=lambda hypothesis: -hypothesis.score)[:count]


def _can_improve(hypotheses: list[Hypothesis], leading: float, count: int) -> bool:
    return leading > (hypotheses[-1].score if len(hypotheses) == count else -torch.inf)
