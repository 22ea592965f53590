"""BLEU, METEOR and ROUGE-L, from pycocoevalcap.

The package counts the matches of each pair. The corpus-level formulas over those counts are repeated here in vector
form, so that the bootstrap can recompute them; the tests hold them to the package's own figures.
"""

import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from pycocoevalcap.bleu.bleu_scorer import cook_refs, cook_test
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge

from radcarve.scoring.statistics import Array, Formula, divide, quotient

Pair = tuple[str, str]
"""A hypothesis and its reference."""

# METEOR 1.5's English parameters, and the weights of exact, stem, synonym and paraphrase matches.
METEOR_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
_STAGES = np.array([1.0, 0.6, 0.8, 0.6])
_METEOR_STATISTICS = 23


class ScorerUnavailable(Exception):
    """A scorer cannot run here. Its rows give this message, and never another scorer's number."""


@dataclass(frozen=True)
class TextMetric:
    """A metric of texts, as each pair's statistics and the formula over their sums."""

    statistics: Callable[[Sequence[Pair]], Array]
    """(pairs, K)"""
    formula: Formula


def tokens(text: str) -> list[str]:
    """Lower case, with each punctuation mark a token of its own."""
    return re.findall(r"\w+|[^\w\s]", text.lower())


def bleu_metric(order: int) -> TextMetric:
    def count(hypothesis: str, reference: str) -> list[float]:
        cooked = cook_test(hypothesis, cook_refs([reference], n=order), eff="closest", n=order)
        return [cooked["testlen"], cooked["reflen"], *cooked["correct"], *cooked["guess"]]

    return TextMetric(_each(count), bleu)


def bleu(sums: Array) -> Array:
    """From the two lengths, then each order's matches, then each order's n-grams."""
    order = sums.shape[-1] // 2 - 1
    precisions = (sums[..., 2 : 2 + order] + 1e-15) / (sums[..., 2 + order :] + 1e-9)
    brevity = np.exp(np.minimum(1 - (sums[..., 1] + 1e-9) / (sums[..., 0] + 1e-15), 0))
    return np.where(sums[..., 1] > 0, precisions.prod(axis=-1) ** (1 / order) * brevity, np.nan)


def rouge_metric() -> TextMetric:
    rouge = Rouge()
    return TextMetric(_each(lambda hypothesis, reference: [rouge.calc_score([hypothesis], [reference]), 1]), quotient)


def meteor_metric() -> TextMetric:
    """Starts a Java process, which ends when the metric is dropped."""
    if not shutil.which("java"):
        raise ScorerUnavailable("it needs Java on the PATH")
    jar = Meteor()

    def count(hypothesis: str, reference: str) -> list[float]:
        try:
            counts = [float(field) for field in jar._stat(hypothesis, [reference]).split()]
        except (OSError, ValueError):
            counts = []
        if len(counts) != _METEOR_STATISTICS:
            raise ScorerUnavailable("its Java process failed; it needs 2 GB of memory")
        chunks, *matched = counts[20:]
        # METEOR charges no fragmentation to a pair that matches whole and in order.
        counts[20] = 0 if chunks == 1 and matched == counts[:2] else chunks
        return counts

    return TextMetric(_each(count), meteor)


def meteor(sums: Array) -> Array:
    lengths, function_words = sums[..., 0:2], sums[..., 2:4]
    # Each stage has the content words matched in hypothesis and reference, and then the function words.
    matches = np.einsum("...sk,s->...k", sums[..., 4:20].reshape(*sums.shape[:-1], 4, 4), _STAGES)
    weighted = _DELTA * matches[..., :2] + (1 - _DELTA) * matches[..., 2:]
    shares = divide(weighted, _DELTA * (lengths - function_words) + (1 - _DELTA) * function_words, otherwise=0.0)
    precision, recall = shares[..., 0], shares[..., 1]
    mean = divide(precision * recall, np.add(METEOR_ALPHA * precision, (1 - METEOR_ALPHA) * recall), otherwise=0.0)
    fragmentation = divide(sums[..., 20], sums[..., 21:23].mean(axis=-1), otherwise=0.0)
    return np.where(lengths[..., 1] > 0, mean * (1 - _GAMMA * fragmentation**_BETA), np.nan)


def _each(count: Callable[[str, str], list[float]]) -> Callable[[Sequence[Pair]], Array]:
    def statistics(pairs: Sequence[Pair]) -> Array:
        counts = {pair: count(*(" ".join(tokens(text)) for text in pair)) for pair in dict.fromkeys(pairs)}
        return np.array([counts[pair] for pair in pairs], dtype=np.float64)

    return statistics
