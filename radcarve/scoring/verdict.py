"""Whether a new model is better than an old one, by their drafts of the same held-out images.

The figure that decides is Cohen's kappa over all findings, and not F1: a model that ignores the image can raise its F1
by stating common findings more often and rare ones less, but its kappa stays at zero. Every interval resamples whole
patients.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from radcarve.language.vocabulary import Vocabulary
from radcarve.scoring import wording
from radcarve.scoring.comparison import Comparison, Findings, by_family, compare
from radcarve.scoring.statistics import (
    FEWEST,
    Array,
    Bootstrap,
    Direction,
    Estimate,
    Metric,
    Standing,
    Tally,
    divide,
    f1,
    is_enough,
    share,
    standing,
)
from radcarve.util.record import Record

WORDS: dict[Standing, str] = {
    "better": "better",
    "worse": "worse: keep the old model",
    "undecided": "too few to tell: keep the old model",
}


class Draft(NamedTuple):
    """What one model says of one image."""

    stated: Findings
    denied: frozenset[str] = frozenset()
    sets: tuple[int, int, int] = (0, 0, 0)
    """Where an annotator approved region sets: how many of the model's match one, how many it has, and they have."""


@dataclass(frozen=True)
class Case:
    """A held-out image, with what its report states and what each model does."""

    patient: str
    reference: Findings | None
    """None for an image that has region sets alone."""
    old: Draft
    new: Draft
    unknown: frozenset[str] = frozenset()
    """The families that the report leaves open, which are neither right nor wrong."""

    def compare(self, draft: Draft, vocabulary: Vocabulary) -> Comparison:
        """A finding on the wrong side is both missed and false."""
        if self.reference is None:
            return compare({}, {}, vocabulary)
        left_open = self.unknown - by_family(self.reference, vocabulary).keys()
        stated = {name: side for name, side in draft.stated.items() if vocabulary.family_of(name) not in left_open}
        return compare(stated, self.reference, vocabulary, sides="required")


class Paired(Record):
    """One measure of both models."""

    old: Estimate
    new: Estimate
    difference: Estimate
    """The new model's less the old one's."""
    standing: Standing


class FindingFigures(Record):
    """Both models on one family of findings."""

    reported: int
    found: Paired
    """The share of the images with it in which it is stated."""
    false: tuple[int, int]
    """In how many images the old model and the new state it wrongly."""
    f1: Paired


class Verdict(Record):
    """The comparison of two models, with the figures that decided it."""

    verdict: Standing
    reason: str
    harms: tuple[str, ...] = ()
    """Each way in which the new model is worse beyond chance, whatever its kappa."""
    images: int
    patients: int
    kappa: Paired
    f1: Paired
    found: Paired
    """The share of the reported findings that are stated."""
    false: Paired
    """The share of the stated findings that are not reported."""
    wrong_denials: Paired
    """The share of the reported findings that are denied, among the families that either model ever denies."""
    wrong_sides: Paired
    """The share that are put on the opposite side, of the stated findings to which the report gives a side."""
    sets: Paired
    """The F1 of the region sets, where annotators approved some."""
    findings: dict[str, FindingFigures]

    def __str__(self) -> str:
        return f"{WORDS[self.verdict].capitalize()}. {self.reason}"


@dataclass(frozen=True)
class Limits:
    """What a gain may not cost."""

    urgent: Collection[str]
    """The findings of which the new model must not find fewer."""
    wrong_denials: float
    """Up to this share they may rise, since a model that denies nothing has none."""


class _Scored(NamedTuple):
    draft: Draft
    comparison: Comparison
    has_report: bool


class _Pairing:
    """Works out a measure for both models, with each patient as one case."""

    def __init__(self, cases: Sequence[Case], vocabulary: Vocabulary) -> None:
        numbers: dict[str, int] = defaultdict(lambda: len(numbers))
        self.patients = np.array([numbers[case.patient] for case in cases], int)
        self.bootstrap = Bootstrap(len(numbers))
        self.old, self.new = (
            [_Scored(pick(case), case.compare(pick(case), vocabulary), case.reference is not None) for case in cases]
            for pick in (lambda case: case.old, lambda case: case.new)
        )

    def __call__(
        self, metric: Callable[..., Metric], counts: Callable[[_Scored], Sequence[int]], better: Direction = "higher"
    ) -> Paired:
        """`metric` gets each of an image's `counts`, summed over each patient's images."""
        width = len(counts(_NOTHING))
        metrics = []
        for scored in (self.old, self.new):
            sums = np.zeros((len(set(self.patients)), width))
            np.add.at(sums, self.patients, np.reshape([counts(each) for each in scored], (-1, width)))
            metrics.append(metric(*sums.T))
        old, new = map(self.bootstrap.estimate, metrics)
        difference = self.bootstrap.difference(*reversed(metrics))
        return Paired(old=old, new=new, difference=difference, standing=standing(difference, better))


_NOTHING = _Scored(Draft({}), Comparison(frozenset(), frozenset(), frozenset(), {}), False)


def judge(cases: Sequence[Case], vocabulary: Vocabulary, limits: Limits) -> Verdict:
    """The new model is better only if its kappa is, beyond chance, and nothing else that matters is worse."""
    paired = _Pairing(cases, vocabulary)
    everything = (*paired.old, *paired.new)
    reported = Counter(name for each in paired.old for name in _reported(each))
    names = sorted({*reported, *(name for each in everything for name in each.comparison.false)})
    deniable = frozenset[str]().union(*(each.draft.denied for each in everything))

    def margins(each: _Scored) -> list[int]:
        found, _, false, _ = each.comparison
        stated = [(name in found) + (name in false) for name in names]
        return [each.has_report, len(found), *stated, *(name in _reported(each) for name in names)]

    def opposite(each: _Scored) -> tuple[int, int]:
        return list(each.comparison.sides.values()).count("opposite"), len(each.comparison.sides)

    def denied(each: _Scored) -> tuple[int, int]:
        return len(_reported(each) & each.draft.denied), len(_reported(each) & deniable)

    verdict = Verdict(
        verdict="undecided",
        reason="",
        images=len(cases),
        patients=len({case.patient for case in cases}),
        kappa=paired(lambda *columns: Tally(np.stack(columns, axis=1), _kappa), margins),
        f1=paired(f1, lambda each: each.comparison.counts),
        found=paired(share, lambda each: (len(each.comparison.found), len(_reported(each)))),
        false=paired(share, lambda each: (len(each.comparison.false), each.comparison.counts[1]), "lower"),
        wrong_denials=paired(share, denied, "lower"),
        wrong_sides=paired(share, opposite, "lower"),
        sets=paired(f1, lambda each: each.draft.sets),
        findings={name: _finding(paired, name) for name in sorted(names, key=lambda name: -reported[name])},
    )
    harms = tuple(_harms(verdict, limits))
    outcome, reason = _decide(verdict, harms, len({case.patient for case in cases if case.reference}))
    return verdict.model_copy(update={"verdict": outcome, "reason": reason, "harms": harms})


def _reported(each: _Scored) -> frozenset[str]:
    return each.comparison.found | each.comparison.missed


def _kappa(sums: Array) -> Array:
    """From the images, the findings found, and how often each family is stated and then how often it is reported."""
    stated, reported = np.split(sums[..., 2:], 2, axis=-1)
    by_chance = divide((stated * reported).sum(axis=-1), sums[..., 0])
    return divide(sums[..., 1] - by_chance, (stated + reported).sum(axis=-1) / 2 - by_chance)


def _finding(paired: _Pairing, name: str) -> FindingFigures:
    def counts(each: _Scored) -> tuple[int, int, int]:
        found, missed, false = (name in part for part in each.comparison[:3])
        return found, found + false, found + missed

    old, new = (sum(name in each.comparison.false for each in scored) for scored in (paired.old, paired.new))
    return FindingFigures(
        reported=sum(name in _reported(each) for each in paired.old),
        found=paired(share, lambda each: counts(each)[::2]),
        false=(old, new),
        f1=paired(f1, counts),
    )


def _harms(verdict: Verdict, limits: Limits) -> Iterator[str]:
    for name, figures in verdict.findings.items():
        if figures.f1.standing == "worse":
            yield f"is worse at {name}"
        elif figures.found.standing == "worse" and name in limits.urgent:
            yield f"misses {name} more often"
    if verdict.wrong_denials.standing == "worse" and (verdict.wrong_denials.new.value or 0) > limits.wrong_denials:
        yield "denies more of the reported findings"
    if verdict.wrong_sides.standing == "worse":
        yield "gives the wrong side more often"
    if verdict.sets.standing == "worse":
        yield "chooses worse region sets"


def _decide(verdict: Verdict, harms: Sequence[str], abnormal: int) -> tuple[Standing, str]:
    kappa = verdict.kappa
    if not is_enough(abnormal):
        return "undecided", f"It takes {FEWEST} held-out patients with a finding to tell, and there are {abnormal}."
    change = (
        f"On {wording.plural(verdict.images, 'held-out image')}, agreement with the reports (kappa) went from "
        f"{wording.value(kappa.old, 2)} to {wording.value(kappa.new, 2)}: "
        f"{wording.value(kappa.difference, 2)} {wording.interval(kappa.difference, 2)}."
    )
    if harms:
        outcome: Standing = "undecided" if kappa.standing == "better" else "worse"
        return outcome, f"{change} The new model {' and '.join(harms)}."
    if kappa.standing == "undecided":
        return "undecided", f"{change} Chance can explain that." if kappa.difference.value else change
    # A perfect score has no interval.
    if kappa.standing == "better" and (kappa.new.low or kappa.new.value or 0) <= 0:
        return "undecided", f"{change} The new model itself does no better than chance."
    return kappa.standing, change
