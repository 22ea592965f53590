"""The few figures on which variants of one model are compared: its ablations, and its fast precision."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

import radcarve
from radcarve.errors import InputRejected, RadCarveError
from radcarve.report.record import ReportRecord
from radcarve.runtime.precision import PrecisionCheck
from radcarve.scoring.comparison import Findings, compare
from radcarve.scoring.statistics import Tally, f1
from radcarve.util.progress import track
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.lazy import spooled
from radcarve_training.data.mesh import groups_of
from radcarve_training.data.sample import Sample, Split, load_radiograph
from radcarve_training.data.set_scores import HIT, match_sets
from radcarve_training.data.supervision import units_of
from radcarve_training.evaluation.predictions import Prediction
from radcarve_training.evaluation.reference import coded_truth, findings_of, written_truth

METRICS = ("all findings", "three findings", "region sets")


def reported(corpora: Iterable[Corpus], split: Split) -> Sequence[Sample]:
    samples = spooled(sample for corpus in corpora for sample in corpus.samples(split) if sample.statements)
    if not samples:
        raise RadCarveError(f"no corpus has reports in its {split} split")
    return samples


def count(report: ReportRecord | None, sample: Sample, model: radcarve.Model) -> list[tuple[int, int, int]]:
    """For each metric: what is right, stated and expected. A refused image has no report."""
    vocabulary = model.vocabulary
    prediction = Prediction.of(report, sample.id) if report else Prediction(image=sample.id)
    said = findings_of(prediction, vocabulary)
    written = written_truth(sample, vocabulary)
    truth = coded_truth(sample) or written
    nothing: tuple[Findings, Findings] = ({}, {})
    pairs = (
        (written.scored(said, vocabulary), written.findings) if written else nothing,
        (dict.fromkeys(groups_of(truth.scored(said, vocabulary))), dict.fromkeys(groups_of(truth.findings)))
        if truth
        else nothing,
    )
    sets = [unit.members for unit in prediction.units]
    targets = [target.regions for target in units_of(sample, model.network.config.rules)]
    hits = sum(overlap >= HIT for _, _, overlap in match_sets(sets, targets))
    return [*(compare(ours, theirs, vocabulary).counts for ours, theirs in pairs), (hits, len(sets), len(targets))]


def tally(counts: ArrayLike) -> list[dict[str, Tally]]:
    """Each model's F1 for each metric, from `count` for each image and model."""
    return [
        {name: f1(*metric) for name, metric in zip(METRICS, model, strict=True)}
        for model in np.asarray(counts).transpose(1, 2, 3, 0)
    ]


def compare_precisions(exact: radcarve.Model, fast: radcarve.Model, samples: Sequence[Sample]) -> PrecisionCheck:
    counts, same = [], 0
    for sample in track(samples, "Comparing"):
        reports = [report_of(model, sample) for model in (exact, fast)]
        counts.append([count(report, sample, exact) for report in reports])
        same += len({report and report.text for report in reports}) == 1
    scores = [{name: each.value for name, each in side.items()} for side in tally(counts)]
    if nothing := [name for name, value in scores[0].items() if not value > 0]:
        raise RadCarveError(f"the exact model scores nothing on {', '.join(nothing)}, so these images can show no loss")
    before, after = ({name: round(value, 4) for name, value in side.items()} for side in scores)
    return PrecisionCheck(
        model_sha256=exact.info.sha256,
        images=len(samples),
        exact=before,
        fast=after,
        same_text=round(same / len(samples), 4),
    )


def report_of(model: radcarve.Model, sample: Sample) -> ReportRecord | None:
    try:
        return model.report_radiograph(load_radiograph(sample))
    except InputRejected:
        return None
