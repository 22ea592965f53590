"""The best fixed report, built from the training split's commonest sentences.

A search tries thousands of reports, so it scores them with fast forms of the metrics. The real metric then chooses
among the winners, and gives every figure that is shown.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from radcarve.language.sentences import split_sentences
from radcarve_training.evaluation.controls import climb
from radcarve_training.evaluation.scorers.overlap import bleu, tokens

_ROUGE_REFERENCES = 500
_ROUGE_BETA = 1.2
_METEOR_ALPHA = 0.85

Words = Sequence[str]


class TextSearch:
    def __init__(self, references: Sequence[str], sentences: int) -> None:
        self._references = [tokens(text) for text in references]
        self._length = sum(map(len, self._references))
        self._holders = Counter(gram for words in self._references for gram in _numbered_grams(words, 4))
        counts = Counter(sentence for text in references for sentence in split_sentences(text))
        self._words = {sentence: tokens(sentence) for sentence, _ in counts.most_common(sentences)}

    def best(self, score: Callable[["TextSearch", Words], float]) -> str:
        def score_sentences(sentences: tuple[str, ...]) -> float:
            return score(self, [word for sentence in sentences for word in self._words[sentence]]) if sentences else 0

        return " ".join(climb(list(self._words), score_sentences))

    def bleu_1(self, words: Words) -> float:
        return self._bleu(words, 1)

    def bleu_4(self, words: Words) -> float:
        return self._bleu(words, 4)

    def weighted_recall(self, words: Words) -> float:
        """METEOR's mean of precision and recall, on exact words alone."""
        written = len(words) * len(self._references)
        return self._matches(words, 1)[0] / (_METEOR_ALPHA * self._length + (1 - _METEOR_ALPHA) * written)

    def rouge_l(self, words: Words) -> float:
        weight, packed = _ROUGE_BETA**2, self._packed
        return float(np.mean((1 + weight) * packed.common_lengths(words) / (len(words) + weight * packed.lengths)))

    @cached_property
    def _packed(self) -> "_Packed":
        return _Packed(self._references[:_ROUGE_REFERENCES])

    def _bleu(self, words: Words, order: int) -> float:
        count = len(self._references)
        guesses = [max(len(words) - size, 0) * count for size in range(order)]
        return float(bleu(np.array([len(words) * count, self._length, *self._matches(words, order), *guesses])))

    def _matches(self, words: Words, order: int) -> list[int]:
        """Clipped n-gram matches summed over the references: a gram's k-th use matches in those that have k."""
        matches = [0] * order
        for gram in _numbered_grams(words, order):
            matches[len(gram[0]) - 1] += self._holders.get(gram, 0)
        return matches


class _Packed:
    """References as the bits of one integer, a bit for each word, with a spare bit after each to catch its carry."""

    def __init__(self, references: Sequence[Words]) -> None:
        self.lengths = np.array([len(words) for words in references])
        self._starts = np.cumsum(self.lengths + 1) - (self.lengths + 1)
        self._places: Counter[str] = Counter()
        for start, words in zip(self._starts.tolist(), references, strict=True):
            for at, word in enumerate(words, start):
                self._places[word] |= 1 << at
        self._words, self._bytes = sum(self._places.values()), int(np.sum(self.lengths + 1)) // 8 + 1

    def common_lengths(self, words: Words) -> np.ndarray:
        """The longest common subsequence with each reference, by the usual bit-parallel recurrence."""
        row = self._words
        for word in words:
            matched = row & self._places[word]
            row = ((row + matched) | (row - matched)) & self._words
        bits = np.unpackbits(np.frombuffer(row.to_bytes(self._bytes, "little"), np.uint8), bitorder="little")
        return self.lengths - np.add.reduceat(bits, self._starts, dtype=np.int64)


def _numbered_grams(words: Words, order: int) -> Iterator[tuple[tuple[str, ...], int]]:
    uses: dict[tuple[str, ...], int] = {}
    for size in range(1, order + 1):
        for gram in zip(*(words[at:] for at in range(size)), strict=False):
            uses[gram] = use = uses.get(gram, 0) + 1
            yield gram, use
