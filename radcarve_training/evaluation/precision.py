"""Comparing a model's fast precision with exact."""

from collections.abc import Sequence

import radcarve
from radcarve.errors import InputRejected, RadCarveError
from radcarve.report.record import ReportRecord
from radcarve.runtime.check import Check
from radcarve.util.progress import track
from radcarve_training.data.sample import Sample, load_radiograph
from radcarve_training.evaluation.headline import count, tally


def compare(exact: radcarve.Model, fast: radcarve.Model, samples: Sequence[Sample]) -> Check:
    counts, same = [], 0
    for sample in track(samples, "Comparing"):
        reports = [_report(model, sample) for model in (exact, fast)]
        counts.append([count(report, sample, exact) for report in reports])
        same += len({report and report.text for report in reports}) == 1
    scores = [{name: each.value for name, each in side.items()} for side in tally(counts)]
    if nothing := [name for name, value in scores[0].items() if not value > 0]:
        raise RadCarveError(f"the exact model scores nothing on {', '.join(nothing)}, so these images can show no loss")
    before, after = ({name: round(value, 4) for name, value in side.items()} for side in scores)
    return Check(
        model_sha256=exact.info.sha256,
        images=len(samples),
        exact=before,
        fast=after,
        same_text=round(same / len(samples), 4),
    )


def _report(model: radcarve.Model, sample: Sample) -> ReportRecord | None:
    try:
        return model.report_radiograph(load_radiograph(sample))
    except InputRejected:
        return None
