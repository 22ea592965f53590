"""Whether probabilities mean what they say: a unit's existence, and each finding's."""

from collections.abc import Mapping, Sequence

import numpy as np

from radcarve.anatomy.regions import RegionSet
from radcarve.scoring.statistics import Array, Tally, divide, share
from radcarve_training.data.set_scores import HIT, match_sets
from radcarve_training.data.supervision import Target
from radcarve_training.evaluation.reference import Truth
from radcarve_training.evaluation.results import Bin, ScoreTable
from radcarve_training.evaluation.trial import Outputs, Trial, judged

_BINS = 10

Forecasts = list[tuple[float, bool]]
"""One image's probabilities, with their outcomes."""


def calibration(trial: Trial) -> list[ScoreTable]:
    return [_existence(trial), _findings(trial)]


def _existence(trial: Trial) -> ScoreTable:
    def hits(sets: Sequence[RegionSet], targets: Sequence[Target]) -> list[bool]:
        matched = {ours for ours, _, iou in match_sets(sets, [target.regions for target in targets]) if iou >= HIT}
        return [at in matched for at in range(len(sets))]

    def outcomes(units: Sequence[tuple[RegionSet, float | None]], targets: Sequence[Target]) -> Forecasts:
        pairs = zip(units, hits([regions for regions, _ in units], targets), strict=True)
        return [(existence, hit) for (_, existence), hit in pairs if targets and existence is not None]

    own = [[(unit.members, unit.existence) for unit in prediction.units] for prediction in trial.predictions]
    training = [hits(trial.fixed_sets, targets) for targets in trial.cohort.training_targets]
    fixed = list(zip(trial.fixed_sets, np.mean(training, axis=0), strict=True)) if trial.fixed_sets else None
    forecasts = judged(outcomes, trial.with_controls(own, fixed), trial.set_targets)
    note = (
        "A unit counts as existing when it is matched to a target at set IoU 0.5 or more. The fixed list gives each "
        "set the rate at which it does so in training."
    )
    return _table(trial, "existence", "Unit existence", forecasts, "units", note)


def _findings(trial: Trial) -> ScoreTable:
    own, reference = [prediction.findings for prediction in trial.predictions], trial.reference
    given = {name for each in own for name in each if name in trial.vocabulary.findings}
    references = {name: reference.covering(name) for name in sorted(given & (trial.assessed or given))}

    def has(name: str, truth: Truth) -> bool:
        return name in truth.findings or name in map(trial.vocabulary.family_of, truth.findings)

    def outcomes(probabilities: Mapping[str, float], at: int) -> Forecasts:
        truths = ((name, each.truths[at]) for name, each in references.items() if name in probabilities)
        return [
            (probabilities[name], has(name, truth)) for name, truth in truths if truth and name not in truth.unknown
        ]

    training = {name: [has(name, truth) for truth in each.training] for name, each in references.items()}
    prevalence = {name: float(np.mean(seen)) for name, seen in training.items() if seen}
    forecasts = judged(outcomes, trial.with_controls(own, prevalence), range(len(own)))
    note = (
        f"Each image's probability for each finding, pooled, against {reference.name}. The fixed one is its prevalence."
    )
    return _table(trial, "finding-probabilities", "Finding probabilities", forecasts, "probabilities", note)


def _table(trial: Trial, id: str, title: str, forecasts: Outputs[Forecasts], counted: str, note: str) -> ScoreTable:
    if not any(forecasts["system"]):
        return trial.table(id, title, unavailable="the system gives no such probabilities")
    binned = {column: np.array(each) for column, each in judged(_binned, forecasts).items()}
    errors = {column: Tally(each.reshape(len(each), -1), _calibration_error) for column, each in binned.items()}
    bins = []
    for size, stated, observed in binned["system"].transpose(2, 1, 0):
        if count := round(size.sum()):
            rate = trial.bootstrap.estimate(share(observed, size))
            bins.append(Bin(count=count, probability=stated.sum() / count, observed=rate))
    brier = trial.mean(
        "Brier score",
        lambda own: ((p - outcome) ** 2 for p, outcome in own),
        forecasts,
        counted=counted,
        better="lower",
    )
    error = trial.row("Expected calibration error", errors, brier.count, counted=counted, better="lower")
    return trial.table(id, title, [brier, error], note, reliability=tuple(bins))


def _binned(forecasts: Forecasts) -> Array:
    """(3, bins): the count, the summed probability and the outcomes."""
    sums = np.zeros((3, _BINS))
    for probability, outcome in forecasts:
        sums[:, min(int(probability * _BINS), _BINS - 1)] += (1, probability, outcome)
    return sums


def _calibration_error(sums: Array) -> Array:
    size, stated, observed = np.split(sums, 3, axis=-1)
    return divide(np.abs(stated - observed).sum(axis=-1), size.sum(axis=-1))
