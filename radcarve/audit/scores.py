"""Each compared study's outcome, and the figures that follow: rates, ROC curves, thresholds and paired differences."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from decimal import ROUND_FLOOR, Context, Decimal
from functools import lru_cache, partial
from itertools import combinations
from typing import Any, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from radcarve.audit.results import (
    Curve,
    FindingScore,
    OperatingPoint,
    Overall,
    PairedModels,
    SideCounts,
    Targets,
    Uncertain,
)
from radcarve.audit.sources import SignedReport
from radcarve.audit.studies import STATED, UNSAID, AuditedStudy, Said
from radcarve.language.reading import MentionSide
from radcarve.language.vocabulary import Vocabulary
from radcarve.report.findings_table import ABNORMAL
from radcarve.scoring.comparison import Comparison, SideMatch, compare
from radcarve.scoring.statistics import (
    Array,
    Bootstrap,
    Estimate,
    Metric,
    Ranking,
    f1,
    is_enough,
    proportion,
    share,
    standing,
)

RESAMPLES = 2000
_CURVE_POINTS = 100
_MASKS = ("stated", "positive", "negative", "denied", "uncertain")
_OUTCOME = np.dtype([*((mask, bool) for mask in _MASKS), ("probability", float), ("side", "S8")])
"""A finding in one study, which is not scored if it is neither positive nor negative. No probability is NaN."""

_Items = tuple[tuple[str, MentionSide | None], ...]


class ComparedStudy(NamedTuple):
    """One model's study beside its signed report."""

    study: AuditedStudy
    signed: SignedReport
    comparison: Comparison
    """Over every finding that is scored, whether or not the model assesses it."""
    uncertain: Uncertain

    @classmethod
    def of(cls, study: AuditedStudy, signed: SignedReport, uncertain: Uncertain, vocabulary: Vocabulary) -> Self:
        ours = tuple(
            (name, said.side)
            for name, said in study.findings.items()
            if said.status in STATED and name != ABNORMAL and signed.has(name, uncertain) is not None
        )
        reported = (name for name in signed.findings if name != ABNORMAL and signed.has(name, uncertain))
        theirs = tuple((name, signed.findings[name].side) for name in reported)
        return cls(study, signed, _compare(ours, theirs, vocabulary), uncertain)

    @property
    def agrees(self) -> bool:
        """The draft misses no finding, adds none, and puts none on the wrong side."""
        return not (self.comparison.missed or self.comparison.false or "opposite" in self.comparison.sides.values())

    def outcome(self, name: str) -> tuple:
        """A row of _OUTCOME."""
        said, truth = self.study.findings.get(name, UNSAID), self.signed.has(name, self.uncertain)
        is_uncertain = self.signed.findings.get(name, UNSAID).status == "possible"
        return _outcome(said, truth, is_uncertain, self.comparison.sides.get(name))

    def whole(self) -> tuple:
        """The same for whether the study is abnormal. A table may give either side's answer outright."""
        signed = self.signed
        findings = {name: said for name, said in self.study.findings.items() if signed.would_count(name)}
        flagged = any(map(self.study.states, findings)) or any(draft.needs_review for draft in self.study.drafts)
        if (score := findings.get(ABNORMAL, UNSAID).probability) is None:
            score = max((each.probability for each in findings.values() if each.probability is not None), default=None)
        said = Said("present" if flagged else "undecided", probability=score)
        if self.comparison.found or self.comparison.missed:
            return _outcome(said, True)
        truths = {name: signed.has(name, self.uncertain) for name in signed.findings}
        return _outcome(said, truths.get(ABNORMAL, None if None in truths.values() else False))


@lru_cache(maxsize=8192)
def _compare(ours: _Items, theirs: _Items, vocabulary: Vocabulary) -> Comparison:
    """Many studies have the same findings, and can share one comparison."""
    return compare(dict(ours), dict(theirs), vocabulary)


def _outcome(said: Said, truth: bool | None, is_uncertain: bool = False, side: SideMatch | None = None) -> tuple:
    masks = (said.status in STATED, truth is True, truth is False, said.status == "absent", is_uncertain)
    return *masks, math.nan if said.probability is None else said.probability, side or ""


class FindingOutcomes:
    """One finding's outcome in each study."""

    def __init__(self, rows: ArrayLike) -> None:
        table: Any = np.asarray(rows, _OUTCOME)
        self.rows = table
        self.stated, self.positive, self.negative = table["stated"], table["positive"], table["negative"]
        known = ~np.isnan(scores := table["probability"])
        self.ranking = Ranking(scores, self.positive & known, self.negative & known) if known.any() else None

    def metrics(self) -> dict[str, Metric]:
        """The metrics on which two models are compared."""
        rates: dict[str, Metric] = {
            "sensitivity": share(self.stated & self.positive, self.positive),
            "specificity": share(~self.stated & self.negative, self.negative),
        }
        return rates | ({"auc": self.ranking} if self.ranking else {})

    def score(self, bootstrap: Bootstrap) -> FindingScore:
        tp, fp = (int((self.stated & truth).sum()) for truth in (self.positive, self.negative))
        fn, tn = int(self.positive.sum()) - tp, int(self.negative.sum()) - fp
        sides = {name: int((self.rows["side"] == name.encode()).sum()) for name in get_args(SideMatch)}
        partly = sides["wider"] + sides["narrower"]
        return FindingScore(
            tp=tp,
            fp=fp,
            fn=fn,
            tn=tn,
            denied=int((self.rows["denied"] & self.positive).sum()),
            uncertain=int(self.rows["uncertain"].sum()),
            sensitivity=proportion(tp, tp + fn),
            specificity=proportion(tn, tn + fp),
            ppv=proportion(tp, tp + fp),
            npv=proportion(tn, tn + fn),
            auc=_estimate(self.ranking, bootstrap) if self.ranking else None,
            side=SideCounts(
                same=sides["same"],
                opposite=sides["opposite"],
                partly=partly,
                unstated=sides["unstated"],
                agreement=proportion(sides["same"], sides["same"] + sides["opposite"] + partly),
            ),
        )

    def curve(self, targets: Targets) -> Curve | None:
        """None without probabilities, or with too few studies of either kind."""
        if not (ranking := self.ranking) or not is_enough(ranking.cases):
            return None
        ill, well = (np.sort(ranking.scores[mask]) for mask in (ranking.positive, ranking.negative))

        def at(threshold: float | None) -> OperatingPoint | None:
            if threshold is None or not 0 < threshold <= 1:
                return None
            missed, cleared = (int(each.searchsorted(threshold)) for each in (ill, well))
            sensitivity, specificity = proportion(len(ill) - missed, len(ill)), proportion(cleared, len(well))
            return OperatingPoint(threshold=threshold, sensitivity=sensitivity, specificity=specificity)

        scores = np.unique(np.concatenate([ill, well]))
        cuts = np.append(scores, np.inf)[::-1]
        rates = np.stack([1 - each.searchsorted(cuts) / len(each) for each in (well, ill)], axis=1)
        # The corners that are kept lie evenly along the curve.
        kept = np.unique(rates.sum(axis=1).searchsorted(np.linspace(0, 2, _CURVE_POINTS + 1)).clip(max=len(cuts) - 1))
        lowest_found = ill[len(ill) - math.ceil(targets.sensitivity * len(ill) - 1e-9)]
        above_cleared = scores[scores > well[math.ceil(targets.specificity * len(well) - 1e-9) - 1]]
        return Curve(
            points=rates[kept].round(4).tolist(),
            for_sensitivity=at(_shortest(lowest_found, scores)),
            for_specificity=at(_shortest(above_cleared[0], scores) if len(above_cleared) else None),
        )


def _shortest(score: float, scores: Array) -> float:
    """The shortest decimal, of two digits or more, that this score reaches and the next lower one does not."""
    lower = scores[scores < score].max(initial=-1)
    floors = (float(Context(digits, ROUND_FLOOR).create_decimal(Decimal(str(score)))) for digits in range(2, 18))
    return next((each for each in floors if each > lower), float(score))


class Outcomes:
    """One model's outcomes on the compared studies. The findings that it has `assessed` are scored one by one."""

    def __init__(self, studies: Sequence[ComparedStudy], assessed: Iterable[str], bootstrap: Bootstrap) -> None:
        self.studies, self.bootstrap = studies, bootstrap
        self.columns = {name: FindingOutcomes([each.outcome(name) for each in studies]) for name in assessed}
        self.abnormal = FindingOutcomes([each.whole() for each in studies])

    def figures(self) -> dict[str, Any]:
        """The `overall`, `abnormal` and `findings` of an audit."""
        pooled, agreeing = self.pooled(self.columns), sum(each.agrees for each in self.studies)
        rates = {name: _estimate(pooled[name], self.bootstrap) for name in ("sensitivity", "ppv", "all_findings")}
        return {
            "overall": Overall(**rates, agreement=proportion(agreeing, len(self.studies))),
            "abnormal": self.abnormal.score(self.bootstrap),
            "findings": {name: column.score(self.bootstrap) for name, column in self.columns.items()},
        }

    def pooled(self, findings: Collection[str]) -> dict[str, Metric]:
        """The metrics over those findings together. A study's findings go together when the studies are resampled."""
        tp, stated, reported = np.zeros((3, len(self.studies)))
        for column in (self.columns[name] for name in findings):
            tp += column.stated & column.positive
            stated += column.stated & (column.positive | column.negative)
            reported += column.positive
        found, _, everything = np.array([each.comparison.counts for each in self.studies]).T
        rates = {"sensitivity": share(tp, reported), "ppv": share(tp, stated), "all_findings": share(found, everything)}
        return {"f1": f1(tp, stated, reported), **rates}


def pair_models(models: Mapping[str, Outcomes]) -> Iterator[PairedModels]:
    """Each two of the models, which must have the same studies in the same order."""
    pairs = list(combinations(models.items(), 2))
    for (first, ours), (second, theirs) in pairs:
        shared = [name for name in ours.columns if name in theirs.columns]
        pooled = ours.pooled(shared), theirs.pooled(shared)
        differences = partial(_differences, ours.bootstrap)
        overall = differences(*pooled)
        yield PairedModels(
            first=first,
            second=second,
            studies=len(ours.studies),
            verdict=standing(overall["f1"], comparisons=len(pairs)),
            f1=(_estimate(pooled[0]["f1"], ours.bootstrap), _estimate(pooled[1]["f1"], ours.bootstrap)),
            overall=overall,
            abnormal=differences(ours.abnormal.metrics(), theirs.abnormal.metrics()),
            findings={n: differences(ours.columns[n].metrics(), theirs.columns[n].metrics()) for n in shared},
        )


def _differences(bootstrap: Bootstrap, ours: Mapping[str, Metric], theirs: Mapping[str, Metric]) -> dict[str, Estimate]:
    found = {name: bootstrap.difference(ours[name], theirs[name]) for name in ours if name in theirs}
    return {name: Estimate(value=None) if each.p is None else each for name, each in found.items()}


def _estimate(metric: Metric, bootstrap: Bootstrap) -> Estimate:
    """With no value when it rests on too few studies."""
    estimate = bootstrap.estimate(metric)
    return estimate if is_enough(metric.cases) else estimate.model_copy(update={"value": None})
