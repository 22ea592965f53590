"""The protocols that score text: the final report, and what is written for the reference's own region sets."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import NamedTuple

import numpy as np

from radcarve.anatomy.regions import RegionSet, jaccard
from radcarve.scoring.statistics import Array, Formula, Tally, quotient
from radcarve_training.evaluation import controls
from radcarve_training.evaluation.cohort import overlaps
from radcarve_training.evaluation.controls import WHOLE_REPORT, Labels, TextSearch
from radcarve_training.evaluation.overlap import ScorerUnavailable, TextMetric
from radcarve_training.evaluation.reference import families, stated
from radcarve_training.evaluation.results import Column, ScoreRow, ScoreTable
from radcarve_training.evaluation.scorers import FIVE
from radcarve_training.evaluation.trial import Trial, judged

NO_TRUE_BOXES = "This corpus has no true boxes, so a region counts as well localised when it is detected."
_JUDGED, _LABELLED = 200, 3000
"""The training texts on which a metric picks among the fixed texts, and on which fixed labels are chosen."""
_SENTENCES_FOR_REPORTS, _SENTENCES_FOR_SETS = 80, 16
_FAST_METRICS = (
    partial(TextSearch.bleu, order=1),
    partial(TextSearch.bleu, order=4),
    TextSearch.weighted_recall,
    TextSearch.rouge_l,
)

Measure = tuple[Mapping[Column, Array], Formula]
"""A metric's statistics for each passage, and its formula."""


class Passage(NamedTuple):
    """One reference text, and what was written for it."""

    image: int
    key: RegionSet
    reference: str
    texts: Mapping[Column, str]
    claims: Mapping[Column, str]
    """The texts as the labellers read them."""
    fixed_passes: bool = True


class TextScores:
    """Every text metric and labeller on some passages. The fixed output for each is chosen on the training texts."""

    def __init__(self, trial: Trial, passages: Sequence[Passage], training: Sequence[tuple[RegionSet, str]]) -> None:
        self.trial, self.passages, self.training = trial, passages, training
        self.whole_reports = passages[0].key == WHOLE_REPORT
        known = defaultdict(list)
        for key, text in training:
            known[key].append(text)
        # A set that training never had takes the fixed output of the most similar one that it had.
        self.nearest = {
            key: key if key in known else max(known, key=lambda other: (jaccard(key, other), len(known[other])))
            for key in {passage.key for passage in passages if known}
        }
        sentences = _SENTENCES_FOR_REPORTS if self.whole_reports else _SENTENCES_FOR_SETS
        keys = {*self.nearest.values(), *(key for key, _ in training[:_JUDGED])}
        searches = {key: TextSearch(known[key], sentences) for key in keys}
        self.finalists = [{key: search.best(fast) for key, search in searches.items()} for fast in _FAST_METRICS]
        self.measures = {name: self._score(metric) for name, metric in trial.scorers.text_metrics.items()} | {
            "CheXbert F1 mic-5": self._chexbert(five=True),
            "CheXbert F1 micro-14": self._chexbert(),
            "CheXbert F1 ex-14": self._chexbert(by_example=True),
            "Rule-based labeller micro-F1": self._label(
                lambda texts: [families(stated(text, trial.vocabulary), trial.vocabulary) for text in texts]
            ),
        }

    def rows(self, counted: str, smallest: int = 0) -> Iterator[ScoreRow]:
        """Of the passages whose sets have at least this many regions."""
        kept = np.array([len(passage.key) >= smallest for passage in self.passages])

        def by_image(statistics: Array) -> Array:
            sums = np.zeros((len(self.trial.predictions), statistics.shape[1]))
            np.add.at(sums, [passage.image for passage in self.passages], statistics * kept[:, None])
            return sums

        for name, measure in self.measures.items():
            if isinstance(measure, str):
                yield ScoreRow(name=name, unavailable=measure)
            else:
                tallies = {column: Tally(by_image(each), measure[1]) for column, each in measure[0].items()}
                yield self.trial.row(name, tallies, kept, counted=counted)

    def _score(self, metric: TextMetric | str) -> Measure | str:
        if isinstance(metric, str):
            return metric

        def on_training(fixed: Mapping[RegionSet, str]) -> float:
            pairs = [(fixed[key], text) for key, text in self.training[:_JUDGED]]
            return Tally(metric.statistics(pairs), metric.formula).value

        passages = self.passages
        pairs = {column: [(each.texts[column], each.reference) for each in passages] for column in passages[0].texts}
        try:
            if self.training:
                fixed = max(self.finalists, key=on_training)
                pairs["fixed"] = [(fixed[self.nearest[x.key]] if x.fixed_passes else "", x.reference) for x in passages]
            return {column: metric.statistics(each) for column, each in pairs.items()}, metric.formula
        except ScorerUnavailable as error:
            return str(error)

    def _chexbert(self, five: bool = False, by_example: bool = False) -> Measure | str:
        if isinstance(chexbert := self.trial.scorers.chexbert, str):
            return chexbert
        label = partial(chexbert.label, by_sentence=self.whole_reports, uncertain=not by_example)
        return self._label(lambda texts: [each & FIVE if five else each for each in label(texts)], by_example)

    def _label(self, labeller: Callable[[Sequence[str]], Sequence[Labels]], by_example: bool = False) -> Measure:
        passages, nothing = self.passages, frozenset[str]()
        found = {column: labeller([each.claims[column] for each in passages]) for column in passages[0].claims}
        if training := self.training[:_LABELLED]:
            examples = list(zip((key for key, _ in training), labeller([text for _, text in training]), strict=True))
            fixed = (controls.best_for_example_f1 if by_example else controls.best_for_micro_f1)(examples)
            found["fixed"] = [fixed.get(self.nearest[x.key], nothing) if x.fixed_passes else nothing for x in passages]

        def count(ours: Labels, theirs: Labels) -> tuple[float, float]:
            micro = 2 * len(ours & theirs), len(ours) + len(theirs)
            return (controls.example_f1(ours, theirs), 1) if by_example else micro

        counts = judged(count, found, labeller([passage.reference for passage in passages]))
        return {column: np.array(each) for column, each in counts.items()}, quotient


def report(trial: Trial) -> list[ScoreTable]:
    has_text = any(each.text or each.units for each in trial.predictions)
    if not has_text and any(each.detectable for each in trial.predictions):
        return [trial.table("report", "Report text", unavailable="the predictions have no text")]
    outputs, passages = trial.with_controls(trial.predictions), []
    for image, sample in enumerate(trial.cohort.frontals):
        if sample.report:
            texts = {column: each[image].text for column, each in outputs.items()}
            claims = {column: each[image].claims for column, each in outputs.items()}
            passages.append(Passage(image, WHOLE_REPORT, sample.report, texts, claims))
    training = [(WHOLE_REPORT, sample.report) for sample in trial.cohort.train if sample.report]
    note = (
        "Against the Findings section as written, or the Impression where there is none. Each row's fixed report is "
        "the best found for that metric on the training split."
    )
    return [trial.table("report", "Report text", TextScores(trial, passages, training).rows("images"), note)]


def given_sets(trial: Trial) -> list[ScoreTable]:
    if not any(trial.cohort.pairs):
        return [
            trial.table("given-sets", "Given sets", unavailable="no image has a text, a set and its members' boxes")
        ]
    if not any(prediction.given for prediction in trial.predictions):
        return [trial.table("given-sets", "Given sets", unavailable='the predictions have no "given" texts')]
    training = [(target.regions, target.text) for targets in trial.cohort.training_targets for target in targets]
    scores = TextScores(trial, list(_passages(trial)), training)
    notes = (
        "A pair that fails is scored with empty text. The fixed control has one text for each set.",
        "" if "boxes" in trial.cohort.contents else NO_TRUE_BOXES,
    )

    def table(id: str, title: str, smallest: int) -> ScoreTable:
        return trial.table(id, title, [*_localisation_rows(trial, smallest), *scores.rows("pairs", smallest)], *notes)

    return [table("given-sets", "Given sets", 1), table("given-sets-multi", "Given sets, multi-region pairs", 2)]


def _passages(trial: Trial) -> Iterator[Passage]:
    outputs = trial.with_controls(trial.predictions)
    written = judged(lambda prediction: {unit.members: unit.text for unit in prediction.given}, outputs)
    asked = zip(trial.cohort.pairs, outputs["other"], written["other"], strict=True)
    if not all(donor.refused or pair.regions in texts for pairs, donor, texts in asked for pair in pairs):
        # A file has only each image's own sets, and the missing texts would make the control look weak.
        del written["other"]
    for image, pairs in enumerate(trial.cohort.pairs):
        for pair in pairs:
            passes = {column: pair.regions <= regions[image] for column, regions in trial.localised.items()}
            texts = {key: each[image].get(pair.regions, "") if passes[key] else "" for key, each in written.items()}
            yield Passage(image, pair.regions, pair.text, texts, texts, passes["fixed"])


def _localisation_rows(trial: Trial, smallest: int) -> Iterator[ScoreRow]:
    def mean_iou(found: Mapping[str, float], own: Iterable[RegionSet]) -> Iterator[float]:
        return (fmean(found[region] for region in regions) for regions in own)

    sets = [[pair.regions for pair in pairs if len(pair.regions) >= smallest] for pairs in trial.cohort.pairs]
    if has_boxes := "boxes" in trial.cohort.contents:
        yield trial.mean("Region IoU", mean_iou, judged(overlaps, trial.boxes, trial.true_boxes), sets, counted="pairs")
    else:
        yield ScoreRow(name="Region IoU", unavailable="the corpus has no true boxes")
    if has_boxes or any(prediction.boxes for prediction in trial.predictions):
        name = "Pair Pass" if has_boxes else "All members detected"
        yield trial.share(name, lambda found, own: map(found.issuperset, own), trial.localised, sets, counted="pairs")
