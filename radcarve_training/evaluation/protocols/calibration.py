"""Whether probabilities mean what they say: a unit's existence, and each finding's."""

from collections.abc import Mapping, Sequence

import numpy as np

from radcarve.anatomy.regions import RegionSet
from radcarve.scoring.statistics import Array, Tally, divide, ratio, share
from radcarve_training.data.set_scores import HIT
from radcarve_training.data.supervision import Target
from radcarve_training.evaluation.predictions import Prediction
from radcarve_training.evaluation.protocols.units import Matching
from radcarve_training.evaluation.reference import Reference
from radcarve_training.evaluation.results import Bin, Column, ScoreTable
from radcarve_training.evaluation.trial import Trial

_BINS = 10

Forecasts = Sequence[Sequence[tuple[float, bool]]]
"""For each image, probabilities with their outcomes."""


def calibration(trial: Trial, reference: Reference) -> list[ScoreTable]:
    return [_existence(trial), _findings(trial, reference)]


def _existence(trial: Trial) -> ScoreTable:
    def own(prediction: Prediction, targets: Sequence[Target]) -> list[tuple[float, bool]]:
        hits = _hits([unit.members for unit in prediction.units], targets)
        return [
            (unit.existence, hit)
            for unit, hit in zip(prediction.units, hits, strict=False)
            if unit.existence is not None
        ]

    forecasts = {column: list(map(own, each, trial.set_targets)) for column, each in trial.outputs.items()}
    if trial.fixed_sets:
        rates = np.mean(
            [_hits(trial.fixed_sets, targets) for targets in trial.cohort.training_targets], axis=0
        ).tolist()
        forecasts["fixed"] = [
            list(zip(rates, _hits(trial.fixed_sets, each), strict=False)) for each in trial.set_targets
        ]
    note = (
        "A unit counts as existing when it is matched to a target at set IoU 0.5 or more. The fixed list gives each "
        "set the rate at which it does so in training."
    )
    return _table(trial, "existence", "Unit existence", forecasts, "units", note)


def _hits(sets: Sequence[RegionSet], targets: Sequence[Target]) -> list[bool]:
    """Empty for an image without targets, which is left out."""
    pairs = Matching.by_jaccard(sets, [target.regions for target in targets]).pairs
    matched = {ours for ours, _, overlap in pairs if overlap >= HIT}
    return [at in matched for at in range(len(sets))] if targets else []


def _findings(trial: Trial, reference: Reference) -> ScoreTable:
    vocabulary = trial.cohort.vocabulary
    names = {name for prediction in trial.predictions for name in prediction.findings}
    names = {name for name in names & (trial.assessed or names) if name in vocabulary.findings}

    def outcomes(at: int, probabilities: Mapping[str, float]) -> list[tuple[float, bool]]:
        truths = ((name, reference.covering(name).truths[at]) for name in sorted(names & probabilities.keys()))
        return [
            (probabilities[name], has(name, truth.findings))
            for name, truth in truths
            if truth and name not in truth.unknown
        ]

    def has(name: str, found: Mapping[str, object]) -> bool:
        return name in found or name in map(vocabulary.family_of, found)

    forecasts = {
        column: [outcomes(at, prediction.findings) for at, prediction in enumerate(predictions)]
        for column, predictions in trial.outputs.items()
    }
    training = {name: [has(name, truth.findings) for truth in reference.covering(name).training] for name in names}
    prevalence = {name: float(np.mean(seen)) for name, seen in training.items() if seen}
    forecasts["fixed"] = [outcomes(at, prevalence) for at in range(len(trial.predictions))]
    note = (
        f"Each image's probability for each finding, pooled, against {reference.name}. The fixed one is its prevalence."
    )
    return _table(trial, "finding-probabilities", "Finding probabilities", forecasts, "probabilities", note)


def _table(
    trial: Trial, id: str, title: str, forecasts: Mapping[Column, Forecasts], counted: str, note: str
) -> ScoreTable:
    counts = [len(each) for each in forecasts["system"]]
    if not any(counts):
        return trial.table(id, title, unavailable="the system gives no such probabilities")
    binned = {column: _binned(each) for column, each in forecasts.items()}
    errors = {column: Tally(each.reshape(len(each), -1), _calibration_error) for column, each in binned.items()}
    briers = {
        column: ratio([sum((p - outcome) ** 2 for p, outcome in one) for one in each], [len(one) for one in each])
        for column, each in forecasts.items()
    }
    bins = (
        Bin(
            count=round(size.sum()),
            probability=stated.sum() / size.sum(),
            observed=trial.bootstrap.estimate(share(observed, size)),
        )
        for size, stated, observed in binned["system"].transpose(2, 1, 0)
        if size.any()
    )
    rows = [
        trial.row(name, tallies, counts, counted=counted, better="lower")
        for name, tallies in (("Brier score", briers), ("Expected calibration error", errors))
    ]
    return trial.table(id, title, rows, note, reliability=tuple(bins))


def _binned(forecasts: Forecasts) -> Array:
    """(images, 3, bins): the count, the summed probability and the outcomes."""
    sums = np.zeros((len(forecasts), 3, _BINS))
    for image, each in enumerate(forecasts):
        for probability, outcome in each:
            sums[image, :, min(int(probability * _BINS), _BINS - 1)] += (1, probability, outcome)
    return sums


def _calibration_error(sums: Array) -> Array:
    size, stated, observed = np.split(sums, 3, axis=-1)
    return divide(np.abs(stated - observed).sum(axis=-1), size.sum(axis=-1))
