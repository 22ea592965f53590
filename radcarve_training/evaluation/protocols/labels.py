"""Sensitivity, specificity and AUC against a corpus's finding labels. An unknown label is left out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from radcarve.scoring.statistics import FEWEST, Mask, Metric, Ranking, is_enough, share
from radcarve_training.data.sample import EXPERT_SET, Sample
from radcarve_training.evaluation.reference import families, group_by_family
from radcarve_training.evaluation.results import Column, ScoreRow, ScoreTable
from radcarve_training.evaluation.trial import Trial

SENSITIVITY, SPECIFICITY, FALSE_RATE = "Sensitivity", "Specificity", "Stated on images without it"
AUC, AT_TEN_PERCENT = "AUC", "Sensitivity at 10% false"
_METHOD = (
    "Sensitivity and specificity are of the final text, where a possible finding counts as stated. AUC, and the "
    "sensitivity at 10% false, are of the probability. Images whose label is unknown are left out."
)


@dataclass(frozen=True, eq=False)
class _Subset:
    """The images with and without one finding that a figure is counted on."""

    name: str
    positive: Mask
    negative: Mask
    groups: tuple[Mask, ...] = ()

    @property
    def is_enough(self) -> bool:
        return is_enough(self.positive.sum(), self.negative.sum())

    def within(self, name: str, keep: Mask) -> "_Subset":
        return _Subset(name, self.positive & keep, self.negative & keep)

    def same_as(self, other: "_Subset") -> bool:
        return bool((self.positive == other.positive).all() and (self.negative == other.negative).all())


def labels(trial: Trial) -> list[ScoreTable]:
    """A summary beside the controls, then a breakdown of each finding that the labels have."""
    names = sorted({name for sample in trial.cohort.frontals for name, each in sample.findings.items() if each.present})
    scored = [_LabelledFinding(trial, name) for name in names]
    summary = trial.table(
        "labels",
        "Findings against labels",
        [row for each in scored for row in each.summary()],
        _METHOD,
        f"Each finding is scored on its best labels that have at least {FEWEST} images with it and {FEWEST} without.",
    )
    breakdowns = (
        trial.table(f"labels-{each.name.replace(' ', '-')}", f"{each.name.capitalize()}, by subset", each.breakdown())
        for each in scored
    )
    return [summary, *breakdowns]


class _LabelledFinding:
    """One finding's labels, and what each output says of it."""

    def __init__(self, trial: Trial, name: str) -> None:
        self.trial, self.name, self.samples = trial, name, trial.cohort.frontals
        self.stated = trial.with_controls([name in families(each, trial.vocabulary) for each in trial.stated])
        given = [group_by_family(prediction.findings, trial.vocabulary).get(name) for prediction in trial.predictions]
        self.has_probability = any(given)
        # A refused image has no probability, and ranks last.
        self.scores = trial.with_controls([max(each.values()) if each else 0.0 for each in given])

    def summary(self) -> Iterator[ScoreRow]:
        """People's labels lead the headline table with every measure, and mined ones with one."""
        largest = max(self._label_sets, key=lambda each: (each.positive | each.negative).sum())
        best = next((each for each in self._label_sets if each.is_enough), largest)
        by_people = not (self._mined & (best.positive | best.negative)).any()
        leading = AUC if self.has_probability else SENSITIVITY
        for measure in (SENSITIVITY, FALSE_RATE, *((AUC, AT_TEN_PERCENT) if self.has_probability else ())):
            name = f"{self.name.capitalize()}, {best.name.lower()}: {measure if measure == AUC else measure.lower()}"
            row = self._row(name, measure, best, ("system", "other"))
            yield row.model_copy(update={"headline": name}) if by_people or measure == leading else row

    def breakdown(self) -> list[ScoreRow]:
        """Each measure on each subset. The first subset of each set of labels is the whole of it."""
        return [
            self._row(f"{measure}: {subset.name}", measure, subset, ("system",), cell=(subset.name, measure))
            for whole in self._label_sets
            for subset in (self._parts(whole) if whole.is_enough else [whole])
            for measure in ((AUC,) if subset.groups else (AUC, AT_TEN_PERCENT, SENSITIVITY, SPECIFICITY))
        ]

    @cached_property
    def _mined(self) -> Mask:
        """The labels that are not people's."""
        return np.array([self.name in s.findings and s.findings[self.name].source != "people" for s in self.samples])

    @cached_property
    def _label_sets(self) -> list[_Subset]:
        """The best labels first. Sets that are the same images are given once."""
        given = [sample.findings.get(self.name) for sample in self.samples]
        present = np.array([bool(label and label.present) for label in given])
        known = _Subset("All labels", present, np.array([label is not None for label in given]) & ~present)
        other = "A model's labels" if any(label and label.source == "model" for label in given) else "Mined labels"
        people, mined = known.within("People's labels", ~self._mined), known.within(other, self._mined)
        experts = people.within("Expert labels", np.array([EXPERT_SET in s.attributes for s in self.samples]))
        sets: list[_Subset] = []
        for each in (people, experts, mined, known):
            if (each.positive | each.negative).any() and not any(map(each.same_as, sets)):
                sets.append(each)
        order = (experts, people, known, mined)
        return sorted(sets, key=order.index)

    def _parts(self, whole: _Subset) -> Iterator[_Subset]:
        """The subsets that show whether the system sees the finding, or only that the patient is ill."""
        yield whole
        abnormal = np.array([_is_abnormal(sample) for sample in self.samples])
        yield whole.within(f"{whole.name}, against abnormal negatives", whole.positive | abnormal)
        for attribute in ("view", "copy"):
            groups = _groups(self.samples, attribute)
            parts = [whole.within(f"{whole.name}, {attribute} {value}", keep) for value, keep in groups.items()]
            if sum(bool((part.positive | part.negative).any()) for part in parts) < 2:
                continue
            # There may be many copies, most of them with one kind of image alone.
            yield from (part for part in parts if attribute == "view" or part.is_enough)
            mixed = [(part.positive | part.negative) & part.positive.any() & part.negative.any() for part in parts]
            pooled = whole.within(f"{whole.name}, within each {attribute}", np.any(mixed, axis=0))
            yield replace(pooled, groups=tuple(mixed))

    def _row(
        self, name: str, measure: str, subset: _Subset, columns: Sequence[Column], cell: tuple[str, str] | None = None
    ) -> ScoreRow:
        ranked, positive, negative = measure in (AUC, AT_TEN_PERCENT), subset.positive, subset.negative
        needed = [positive, negative] if ranked else [positive if measure == SENSITIVITY else negative]
        count = np.any(needed, axis=0)
        if ranked and not self.has_probability:
            return ScoreRow(name=name, count=count.sum(), cell=cell, unavailable="no probability is given")
        if ranked and not subset.is_enough:
            why = f"too few ({positive.sum()} with it, {negative.sum()} without)"
            return ScoreRow(name=name, count=count.sum(), cell=cell, unavailable=why)
        metrics = {column: self._metric(measure, subset, column) for column in columns}
        return self.trial.row(name, metrics, count, cell=cell, better="lower" if measure == FALSE_RATE else "higher")

    def _metric(self, measure: str, subset: _Subset, column: Column) -> Metric:
        stated, positive, negative = np.array(self.stated[column]), subset.positive, subset.negative
        if measure == SENSITIVITY:
            return share(stated & positive, positive)
        if measure in (SPECIFICITY, FALSE_RATE):
            return share((stated if measure == FALSE_RATE else ~stated) & negative, negative)
        false_rate = None if measure == AUC else 0.1
        return Ranking(np.array(self.scores[column]), positive, negative, subset.groups, false_rate)


def _is_abnormal(sample: Sample) -> bool:
    """It has some finding, or RSNA's class for an image that is abnormal in a way that it does not name."""
    found = any(label.present for label in sample.findings.values())
    return found or "not normal" in sample.attributes.get("class", "").lower()


def _groups(samples: Sequence[Sample], attribute: str) -> Mapping[str, Mask]:
    values = np.array([sample.attributes.get(attribute, "") for sample in samples])
    return {value: values == value for value in sorted(set(values.tolist()) - {""})}
