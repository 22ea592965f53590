"""The paper's claims as comparisons, and the figures of the full model's finished reports."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from benchmarks.reproduce.outputs import Drafts, FilmOutput
from benchmarks.reproduce.scores import (
    VOCABULARY,
    Fraction,
    Scorer,
    Verdict,
    bound_f1,
    findings_in,
    pooled,
    sentence_f1,
    sentences_of,
    set_f1,
)
from radcarve.anatomy.regions import RegionSet
from radcarve.report.record import ReportRecord
from radcarve.scoring.statistics import Estimate, Tally
from radcarve.util.record import Record
from radcarve_training.ablation.study import FULL
from radcarve_training.data.sample import Sample

Measure = Callable[[FilmOutput, Sample], Fraction]
EFFUSION = "pleural effusion"


def _of_layer(layer: int, kind: str | None = None) -> Measure:
    return lambda film, sample: set_f1(film.layers[layer], sample, kind)


def _likelihood(column: int) -> Measure:
    return lambda film, _: (sum(each[column] for each in film.likelihoods), len(film.likelihoods))


def _effusions_stated(sentences: Sequence[str], sample: Sample) -> Fraction:
    ours, theirs = (
        any(EFFUSION in findings_in(each) for each in texts)
        for texts in (sentences, [each.text for each in sample.statements])
    )
    return ours and theirs, theirs


_MEASURES: dict[str, Measure] = {
    "sentence F1": lambda film, sample: sentence_f1(sentences_of(film.units), sample),
    "bound sentence F1": lambda film, sample: bound_f1(film.units, sample),
    "set F1": _of_layer(-1),
    **{f"set F1, {kind.capitalize()} sets": _of_layer(-1, kind) for kind in ("broad", "cross", "specific")},
}
_ABLATIONS = (
    # The claim, the variant that the paper puts ahead, the one that it puts behind, and the measures.
    ("Sets beat single regions", FULL, "no-set-binding", ("sentence F1", "bound sentence F1")),
    ("Sets beat merged overlaps", FULL, "merged-overlaps", ("sentence F1", "bound sentence F1")),
    ("Pruning helps", FULL, "no-pruning", ("sentence F1",)),
    ("The hybrid wins back some of pruning's gain", "hybrid", "no-pruning", ("sentence F1",)),
    ("The hybrid stays behind the full model", FULL, "hybrid", ("sentence F1",)),
    ("Refinement helps", FULL, "no-refinement", ("sentence F1", "set F1")),
    (
        "Banks help",
        FULL,
        "no-banks",
        ("sentence F1", "set F1, Cross sets", "set F1, Specific sets", "set F1, Broad sets"),
    ),
)
VARIANTS = tuple(dict.fromkeys(name for _, *pair, _ in _ABLATIONS for name in pair))
_STAND_INS = ("its best single member", "the set less one member", "random sets")
_COUNTS: dict[str, Callable[[ReportRecord], int]] = {
    "boxes": lambda report: sum(region.score > 0 for region in report.regions.values()),
    "units": lambda report: sum(bool(unit.text) for unit in report.units),
    "findings": lambda report: sum(finding.is_stated for finding in report.findings),
}


class Claim(Record):
    """That `first` is higher than `second`."""

    claim: str
    measure: str
    first: float
    second: float
    difference: Estimate
    by_seed: list[float]
    verdict: Verdict


class Figure(Record):
    estimate: Estimate
    by_seed: list[float]


@dataclass(frozen=True)
class Judge:
    scorer: Scorer
    outputs: Mapping[str, Sequence[Sequence[FilmOutput]]]
    """By variant, seed and film."""
    drafts: Sequence[Drafts]

    def claims(self) -> Iterator[Claim]:
        """Those whose variants were trained."""
        for claim, first, second, measures in _ABLATIONS:
            for name in measures if {first, second} <= self.outputs.keys() else ():
                yield self._claim(claim, name, *(self._tally(_MEASURES[name], each) for each in (first, second)))
        yield self._claim(
            "The last layer beats the first", "set F1", self._tally(_of_layer(-1)), self._tally(_of_layer(0))
        )
        for column, name in enumerate(_STAND_INS, 1):
            own, other = (self._tally(_likelihood(each)) for each in (0, column))
            yield self._claim(f"A text is likelier from its set than from {name}", "log-likelihood a token", own, other)
        blacks = [[each.black] * len(each.films) for each in self.drafts]
        for name, count in _COUNTS.items():

            def mean(report: ReportRecord | None, _: Sample, count: Callable[[ReportRecord], int] = count) -> Fraction:
                return (count(report), 1) if report else (0, 0)

            yield self._claim(
                "A film gives more than a black image", name, self._drafted(mean), self.scorer.tally(mean, blacks)
            )

    def layers(self) -> dict[str, list[Estimate]]:
        """Set F1 after each layer, with refinement and without."""
        depth = len(self.outputs[FULL][0][0].layers)
        trained = [name for name in (FULL, "no-refinement") if name in self.outputs]
        return {
            name: [self.scorer.estimate(self._tally(_of_layer(at), name)) for at in range(depth)] for name in trained
        }

    def figures(self, fixed: Sequence[RegionSet]) -> dict[str, Figure]:
        """`fixed` is the best list of sets that ignores the image."""
        test = self.scorer.test
        shift = sum(sample.patient == test[0].patient for sample in test)
        others = [[*each.films[shift:], *each.films[:shift]] for each in self.drafts]
        tallies = {
            "sentence F1, plain films": self._drafted(partial(_text_f1, "plain")),
            "sentence F1, hard films": self._drafted(partial(_text_f1, "hard")),
            "sentence F1, all films": self._drafted(partial(_text_f1, None)),
            "sentence F1, from another patient's film": self.scorer.tally(partial(_text_f1, None), others),
            "set F1": self._drafted(_sets_f1),
            "set F1, from another patient's film": self.scorer.tally(_sets_f1, others),
            "set F1, the best fixed list": self._drafted(lambda _, sample: set_f1(fixed, sample)),
            "effusions stated": self._drafted(lambda report, sample: _effusions_stated(_texts(report), sample)),
            "effusions denied": self._drafted(_effusions_denied),
            "drafts that deny a finding which they state": self._drafted(_contradicts),
            "films refused": self._drafted(lambda report, _: (report is None, 1)),
        }
        return {
            name: Figure(estimate=self.scorer.estimate(seeds), by_seed=[each.value for each in seeds])
            for name, seeds in tallies.items()
            if seeds[0].cases
        }

    def _tally(self, measure: Measure, variant: str = FULL) -> list[Tally]:
        return self.scorer.tally(measure, self.outputs[variant])

    def _drafted(self, measure: Callable[[ReportRecord | None, Sample], Fraction]) -> list[Tally]:
        return self.scorer.tally(measure, [each.films for each in self.drafts])

    def _claim(self, claim: str, measure: str, first: list[Tally], second: list[Tally]) -> Claim:
        difference, verdict = self.scorer.compare(first, second)
        return Claim(
            claim=claim,
            measure=measure,
            first=pooled(first).value,
            second=pooled(second).value,
            difference=difference,
            by_seed=[one.value - other.value for one, other in zip(first, second, strict=True)],
            verdict=verdict,
        )


def _texts(report: ReportRecord | None) -> list[str]:
    return [sentence.text for sentence in report.sentences] if report else []


def _text_f1(lesions: str | None, report: ReportRecord | None, sample: Sample) -> Fraction:
    return sentence_f1(_texts(report), sample) if lesions in (None, sample.attributes["lesions"]) else (0, 0)


def _sets_f1(report: ReportRecord | None, sample: Sample) -> Fraction:
    return set_f1([frozenset(unit.regions) for unit in report.units if unit.text] if report else [], sample)


def _effusions_denied(report: ReportRecord | None, sample: Sample) -> Fraction:
    present = _effusions_stated([], sample)[1]
    return present and bool(report and any(EFFUSION in each.denies for each in report.sentences)), present


def _contradicts(report: ReportRecord | None, _: Sample) -> Fraction:
    denied, stated = (
        {VOCABULARY.family_of(name) for each in (report.sentences if report else ()) for name in getattr(each, field)}
        for field in ("denies", "findings")
    )
    return bool(denied & stated), 1
