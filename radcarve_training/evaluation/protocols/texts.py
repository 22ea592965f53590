"""The protocols that score text: the final report, and what is written for the reference's own region sets."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike

from radcarve.anatomy.regions import RegionSet, jaccard
from radcarve.scoring.statistics import Array, Formula, Tally, quotient, ratio, share
from radcarve_training.evaluation.cohort import overlaps
from radcarve_training.evaluation.controls import (
    WHOLE_REPORT,
    Labels,
    best_for_example_f1,
    best_for_micro_f1,
    example_f1,
)
from radcarve_training.evaluation.fixed_text import TextSearch
from radcarve_training.evaluation.reference import families, stated
from radcarve_training.evaluation.results import Column, ScoreRow, ScoreTable
from radcarve_training.evaluation.scorers import ScorerUnavailable
from radcarve_training.evaluation.scorers.chexbert import FIVE, CheXbert
from radcarve_training.evaluation.scorers.overlap import TextMetric
from radcarve_training.evaluation.scorers.panel import Scorers
from radcarve_training.evaluation.trial import Trial

_JUDGED, _LABELLED = 200, 3000
"""The training texts on which a metric picks among the fixed texts, and on which fixed labels are chosen."""
_SENTENCES_FOR_REPORTS, _SENTENCES_FOR_SETS = 80, 16

Labeller = Callable[[Sequence[str]], Sequence[Labels]]


@dataclass(frozen=True)
class ReferenceText:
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
    scorers: Scorers
    passages: Sequence[ReferenceText]
    training: Sequence[tuple[RegionSet, str]]

    def rows(self, counted: str, keep: Callable[[ReferenceText], bool] = lambda _: True) -> Iterator[ScoreRow]:
        kept = [keep(passage) for passage in self.passages]
        for name, measure in self._measures.items():
            if isinstance(measure, str):
                yield ScoreRow(name=name, unavailable=measure)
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
        measures = {name: self._score(metric) for name, metric in self.scorers.text_metrics.items()}
        for name, five, by_example in (("mic-5", True, False), ("micro-14", False, False), ("ex-14", False, True)):
            chexbert = self.scorers.chexbert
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
        except ScorerUnavailable as error:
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


def report(trial: Trial, scorers: Scorers) -> list[ScoreTable]:
    if any(each.detectable for each in trial.predictions) and not any(
        each.text or each.units for each in trial.predictions
    ):
        return [trial.table("report", "Report text", unavailable="the predictions have no text")]
    passages = [
        ReferenceText(
            image,
            WHOLE_REPORT,
            sample.report,
            texts={column: each[image].text for column, each in trial.outputs.items()},
            claims={column: each[image].claims for column, each in trial.outputs.items()},
        )
        for image, sample in enumerate(trial.cohort.frontals)
        if sample.report
    ]
    training = [(WHOLE_REPORT, sample.report) for sample in trial.cohort.train if sample.report]
    note = (
        "Against the Findings section as written, or the Impression where there is none. Each row's fixed report is "
        "the best found for that metric on the training split."
    )
    return [
        trial.table("report", "Report text", list(TextScores(trial, scorers, passages, training).rows("images")), note)
    ]


NO_TRUE_BOXES = "This corpus has no true boxes, so a region counts as well localised when it is detected."
_TITLE = "Given sets"


def given_sets(trial: Trial, scorers: Scorers) -> list[ScoreTable]:
    if not any(trial.cohort.pairs):
        return [trial.table("given-sets", _TITLE, unavailable="no image has a text, a set and its members' boxes")]
    if not any(prediction.given for prediction in trial.predictions):
        return [trial.table("given-sets", _TITLE, unavailable='the predictions have no "given" texts')]
    training = [(target.regions, target.text) for targets in trial.cohort.training_targets for target in targets]
    scores = TextScores(trial, scorers, list(_passages(trial)), training)
    notes = (
        "A pair that fails is scored with empty text. The fixed control has one text for each set.",
        "" if trial.cohort.has_boxes else NO_TRUE_BOXES,
    )

    def table(id: str, title: str, smallest: int) -> ScoreTable:
        rows = [
            *_localisation_rows(trial, lambda regions: len(regions) >= smallest),
            *scores.rows("pairs", lambda passage: len(passage.key) >= smallest),
        ]
        return trial.table(id, title, rows, *notes)

    return [table("given-sets", _TITLE, 1), table("given-sets-multi", f"{_TITLE}, multi-region pairs", 2)]


def _passages(trial: Trial) -> Iterator[ReferenceText]:
    written: dict[Column, list[Mapping[RegionSet, str]]] = {
        column: [{unit.members: unit.text for unit in prediction.given} for prediction in predictions]
        for column, predictions in trial.outputs.items()
    }
    asked = zip(trial.cohort.pairs, trial.outputs["other"], written["other"], strict=True)
    if not all(donor.refused or pair.regions in texts for pairs, donor, texts in asked for pair in pairs):
        # A file has only each image's own sets, and the missing texts would make the control look weak.
        del written["other"]
    for image, pairs in enumerate(trial.cohort.pairs):
        for pair in pairs:
            passes = {column: pair.regions <= regions[image] for column, regions in trial.localised.items()}
            texts = {
                column: each[image].get(pair.regions, "") if passes[column] else "" for column, each in written.items()
            }
            yield ReferenceText(image, pair.regions, pair.text, texts, texts, passes["fixed"])


def _localisation_rows(trial: Trial, keep: Callable[[RegionSet], bool]) -> Iterator[ScoreRow]:
    sets = [[pair.regions for pair in pairs if keep(pair.regions)] for pairs in trial.cohort.pairs]
    counts = [len(each) for each in sets]
    if trial.cohort.has_boxes:
        sums = {
            column: [
                sum(fmean(found[region] for region in regions) for regions in each)
                for each, found in zip(sets, map(overlaps, boxes, trial.true_boxes), strict=True)
            ]
            for column, boxes in trial.boxes.items()
        }
        yield trial.row(
            "Region IoU", {column: ratio(each, counts) for column, each in sums.items()}, counts, counted="pairs"
        )
    else:
        yield ScoreRow(name="Region IoU", unavailable="the corpus has no true boxes")
        if not any(prediction.boxes for prediction in trial.predictions):
            return
    passes = {
        column: share(
            [sum(regions <= found for regions in each) for each, found in zip(sets, localised, strict=True)], counts
        )
        for column, localised in trial.localised.items()
    }
    yield trial.row("Pair Pass" if trial.cohort.has_boxes else "All members detected", passes, counts, counted="pairs")
