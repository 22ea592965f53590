"""The benchmark's measures, each as a tally for every seed, and the verdict on a difference between two."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal, TypeVar

import numpy as np

from radcarve.anatomy.pruning import bank_of, prune
from radcarve.anatomy.regions import RegionSet, jaccard
from radcarve.language.reading import read
from radcarve.language.vocabulary import load_vocabulary
from radcarve.scoring.statistics import Bootstrap, Estimate, Tally, quotient, standing
from radcarve_training.data.sample import Sample
from radcarve_training.data.set_scores import HIT
from radcarve_training.data.supervision import Target, units_of
from radcarve_training.evaluation.protocols.units import Matching, type_counts

T = TypeVar("T")
Fraction = tuple[float, float]
"""One film's part of a measure's numerator and of its denominator."""
Verdict = Literal["agrees", "disagrees", "cannot tell"]
SEEDS = 3
"""A verdict needs at least this many."""
VOCABULARY = load_vocabulary()


@dataclass(frozen=True)
class Scorer:
    """Painted copies of one film are alike, so a resample takes or leaves them together."""

    test: Sequence[Sample]

    @cached_property
    def _films(self) -> np.ndarray:
        return np.unique([sample.patient for sample in self.test], return_inverse=True)[1]

    @cached_property
    def _bootstrap(self) -> Bootstrap:
        return Bootstrap(self._films.max() + 1)

    def tally(self, measure: Callable[[T, Sample], Fraction], seeds: Iterable[Sequence[T]]) -> list[Tally]:
        """The measure of each seed's outputs."""
        tallies = []
        for outputs in seeds:
            sums = np.zeros((self._films.max() + 1, 2))
            np.add.at(sums, self._films, [measure(*pair) for pair in zip(outputs, self.test, strict=True)])
            tallies.append(Tally(sums, quotient))
        return tallies

    def estimate(self, seeds: Sequence[Tally]) -> Estimate:
        return self._bootstrap.estimate(pooled(seeds))

    def compare(self, first: Sequence[Tally], second: Sequence[Tally]) -> tuple[Estimate, Verdict]:
        """The paired difference, and whether it bears out that the first is higher.

        The interval covers the choice of films but not of seeds, so a verdict also needs every seed on its side.
        """
        difference = self._bootstrap.difference(pooled(first), pooled(second))
        signs = [np.sign(one.value - other.value) for one, other in zip(first, second, strict=True)]
        if standing(difference) == "undecided" or abs(sum(signs)) < max(len(signs), SEEDS):
            return difference, "cannot tell"
        return difference, "agrees" if signs[0] > 0 else "disagrees"


def pooled(seeds: Sequence[Tally]) -> Tally:
    return Tally(np.sum([each.statistics for each in seeds], axis=0), quotient)


@cache
def findings_in(sentence: str) -> frozenset[str]:
    return frozenset(mention.finding for mention in read(sentence, VOCABULARY).positives)


def abnormal(sentences: Iterable[str]) -> set[str]:
    return {sentence for sentence in sentences if findings_in(sentence)}


def sentence_f1(sentences: Iterable[str], sample: Sample) -> Fraction:
    """Of the sentences that state a finding, word for word: a wrong size, side or zone is a miss and a false one."""
    ours, theirs = abnormal(sentences), abnormal(each.text for each in sample.statements)
    return 2 * len(ours & theirs), len(ours) + len(theirs)


def bound_f1(units: Sequence[Target], sample: Sample) -> Fraction:
    """As `sentence_f1`, but a right sentence counts only from a unit whose set is its own, at an IoU of 0.5."""
    bound = [
        any(
            each.text in unit.statements and jaccard(prune(unit.regions), prune(frozenset(each.regions))) >= HIT
            for unit in units
        )
        for each in sample.statements
        if findings_in(each.text)
    ]
    return 2 * sum(bound), sentence_f1(sentences_of(units), sample)[1]


def set_f1(sets: Sequence[RegionSet], sample: Sample, kind: str | None = None) -> Fraction:
    """Region-set F1@0.5, of all sets or of one composition type."""
    matching = Matching.by_jaccard(sets, [target.regions for target in units_of(sample)])
    hits, predicted, expected = type_counts(bank_of, kind, matching) if kind else matching.counts
    return 2 * hits, predicted + expected


def sentences_of(units: Iterable[Target]) -> list[str]:
    return [sentence for unit in units for sentence in unit.statements]
