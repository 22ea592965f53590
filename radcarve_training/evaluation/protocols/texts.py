"""The rows that the report and given-sets protocols share."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from radcarve.anatomy.regions import RegionSet, jaccard
from radcarve_training.evaluation.bootstrap import Array, Formula, Tally, quotient
from radcarve_training.evaluation.controls.labels import (
    WHOLE_REPORT,
    Labels,
    best_for_example_f1,
    best_for_micro_f1,
    example_f1,
)
from radcarve_training.evaluation.controls.texts import TextSearch
from radcarve_training.evaluation.labeller import families, stated
from radcarve_training.evaluation.results import Column, Row
from radcarve_training.evaluation.scorers import Unavailable
from radcarve_training.evaluation.scorers.chexbert import FIVE, CheXbert
from radcarve_training.evaluation.scorers.overlap import TextMetric
from radcarve_training.evaluation.scorers.panel import Panel
from radcarve_training.evaluation.trial import Trial

_JUDGED, _LABELLED = 200, 3000
"""The training texts on which a metric picks among the fixed texts, and on which fixed labels are chosen."""
_SENTENCES_FOR_REPORTS, _SENTENCES_FOR_SETS = 80, 16

Labeller = Callable[[Sequence[str]], Sequence[Labels]]


@dataclass(frozen=True)
class Passage:
    """One reference text, and what was written for it."""

    image: int
    key: RegionSet
    reference: str
    texts: Mapping[Column, str]
    claims: Mapping[Column, str]
    """The texts as the labellers read them."""
    fixed_passes: bool = True


@dataclass(frozen=True, eq=False)
class Measure:
    """A metric's statistics for each passage, before they are summed by image."""

    statistics: Mapping[Column, Array]
    formula: Formula


@dataclass(frozen=True, eq=False)
class TextScores:
    trial: Trial
    panel: Panel
    passages: Sequence[Passage]
    training: Sequence[tuple[RegionSet, str]]

    def rows(self, counted: str, keep: Callable[[Passage], bool] = lambda _: True) -> Iterator[Row]:
        kept = [keep(passage) for passage in self.passages]
        for name, measure in self._measures.items():
            if isinstance(measure, str):
                yield Row(name=name, unavailable=measure)
            else:
                tallies = {
                    column: Tally(self._by_image(statistics, kept), measure.formula)
                    for column, statistics in measure.statistics.items()
                }
                yield self.trial.row(name, tallies, kept, counted=counted)

    @property
    def whole_reports(self) -> bool:
        return self.passages[0].key == WHOLE_REPORT

    @cached_property
    def _measures(self) -> dict[str, Measure | str]:
        measures = {name: self._score(metric) for name, metric in self.panel.text_metrics.items()}
        for name, five, by_example in (("mic-5", True, False), ("micro-14", False, False), ("ex-14", False, True)):
            chexbert = self.panel.chexbert
            measures[f"CheXbert F1 {name}"] = (
                chexbert
                if isinstance(chexbert, str)
                else self._label(partial(_chexbert_labels, chexbert, self.whole_reports, five, by_example), by_example)
            )
        vocabulary = self.trial.cohort.vocabulary
        measures["Rule-based labeller micro-F1"] = self._label(
            lambda texts: [families(stated(text, vocabulary), vocabulary) for text in texts], by_example=False
        )
        return measures

    def _score(self, metric: TextMetric | str) -> Measure | str:
        if isinstance(metric, str):
            return metric
        written = {column: [each.texts[column] for each in self.passages] for column in self.passages[0].texts}
        references = [passage.reference for passage in self.passages]
        try:
            if self.training:
                fixed = max(self._finalists, key=partial(self._on_training, metric))
                written["fixed"] = [
                    fixed[self._nearest[each.key]] if each.fixed_passes else "" for each in self.passages
                ]
            statistics = {
                column: metric.statistics(list(zip(texts, references, strict=True)))
                for column, texts in written.items()
            }
        except Unavailable as error:
            return str(error)
        return Measure(statistics, metric.formula)

    def _label(self, labeller: Labeller, by_example: bool) -> Measure:
        found = {
            column: labeller([each.claims[column] for each in self.passages]) for column in self.passages[0].claims
        }
        if training := self.training[:_LABELLED]:
            examples = list(zip((key for key, _ in training), labeller([text for _, text in training]), strict=True))
            fixed = (best_for_example_f1 if by_example else best_for_micro_f1)(examples)
            found["fixed"] = [
                fixed.get(self._nearest[each.key], frozenset()) if each.fixed_passes else frozenset()
                for each in self.passages
            ]
        expected = labeller([passage.reference for passage in self.passages])

        def count(ours: Labels, theirs: Labels) -> tuple[float, float]:
            return (example_f1(ours, theirs), 1) if by_example else (2 * len(ours & theirs), len(ours) + len(theirs))

        return Measure({column: np.array(list(map(count, each, expected))) for column, each in found.items()}, quotient)

    @cached_property
    def _training_texts(self) -> dict[RegionSet, list[str]]:
        texts = defaultdict(list)
        for key, text in self.training:
            texts[key].append(text)
        return texts

    @cached_property
    def _nearest(self) -> dict[RegionSet, RegionSet]:
        """A set that training never had takes the fixed output of the most similar one that it had."""
        known = self._training_texts
        return {
            key: key if key in known else max(known, key=lambda other: (jaccard(key, other), len(known[other])))
            for key in dict.fromkeys(passage.key for passage in self.passages)
        }

    @cached_property
    def _finalists(self) -> list[dict[RegionSet, str]]:
        """For each fast metric, the best text for each key."""
        sentences = _SENTENCES_FOR_REPORTS if self.whole_reports else _SENTENCES_FOR_SETS
        keys = {*self._nearest.values(), *(key for key, _ in self.training[:_JUDGED])}
        searches = {key: TextSearch(self._training_texts[key], sentences) for key in keys}
        scores = (TextSearch.bleu_1, TextSearch.bleu_4, TextSearch.weighted_recall, TextSearch.rouge_l)
        return [{key: search.best(score) for key, search in searches.items()} for score in scores]

    def _on_training(self, metric: TextMetric, fixed: Mapping[RegionSet, str]) -> float:
        pairs = [(fixed[key], text) for key, text in self.training[:_JUDGED]]
        return Tally(metric.statistics(pairs), metric.formula).value

    def _by_image(self, statistics: Array, kept: ArrayLike) -> Array:
        sums = np.zeros((len(self.trial.predictions), statistics.shape[1]))
        np.add.at(sums, [passage.image for passage in self.passages], statistics * np.asarray(kept)[:, None])
        return sums


def _chexbert_labels(
    chexbert: CheXbert, by_sentence: bool, five: bool, by_example: bool, texts: Sequence[str]
) -> list[Labels]:
    labels = chexbert.label(texts, by_sentence, uncertain=not by_example)
    return [each & FIVE if five else each for each in labels]
