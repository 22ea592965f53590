"""The few figures on which variants of one model are compared."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

import radcarve
from radcarve.errors import RadCarveError
from radcarve.report.record import ReportRecord
from radcarve_training.data.corpus import Corpus
from radcarve_training.data.lazy import spooled
from radcarve_training.data.mesh import groups_of
from radcarve_training.data.sample import Sample, Split
from radcarve_training.data.set_scores import HIT, match_sets
from radcarve_training.data.supervision import units_of
from radcarve_training.evaluation.bootstrap import Tally, f1
from radcarve_training.evaluation.labeller import coded_truth, families, stated, written_truth
from radcarve_training.evaluation.prediction import Prediction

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
    said = stated(prediction.claims, vocabulary)
    written = written_truth(sample, vocabulary)
    truth = coded_truth(sample) or written
    pairs = (
        (families(said, vocabulary), families(written.findings, vocabulary)) if written else (set(), set()),
        (groups_of(said), groups_of(truth.findings)) if truth else (set(), set()),
    )
    sets = [unit.members for unit in prediction.units]
    targets = [target.regions for target in units_of(sample, model.network.config.rules)]
    hits = sum(overlap >= HIT for _, _, overlap in match_sets(sets, targets))
    return [*((len(ours & theirs), len(ours), len(theirs)) for ours, theirs in pairs), (hits, len(sets), len(targets))]


def tally(counts: ArrayLike) -> list[dict[str, Tally]]:
    """Each model's F1 for each metric, from `count` for each image and model."""
    return [
        {name: f1(*metric) for name, metric in zip(METRICS, model, strict=True)}
        for model in np.asarray(counts).transpose(1, 2, 3, 0)
    ]
