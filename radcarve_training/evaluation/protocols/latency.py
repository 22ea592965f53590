"""The latency protocol: one image at a time, without loading the model or reading the file."""

import platform
from collections.abc import Sequence
from time import perf_counter

import numpy as np
import torch

from radcarve import stages
from radcarve.scoring.statistics import Bootstrap, Estimate, ratio
from radcarve.util.progress import track
from radcarve_training.data.sample import Sample, open_image
from radcarve_training.evaluation.results import ScoreRow, ScoreTable
from radcarve_training.evaluation.trial import NEEDS_MODEL, Trial

_TIMED, _WARM_UP_SHARE = 200, 4


def latency(trials: Sequence[Trial], limit: int | None) -> ScoreTable:
    pooled, observer = Trial.pooled(trials), trials[0].observer
    images = [
        sample for sample, said in zip(pooled.cohort.frontals, pooled.predictions, strict=True) if not said.refused
    ]
    if not observer or not images:
        why = "the model accepted no image" if observer else NEEDS_MODEL
        return ScoreTable(id="latency", title="Latency", unavailable=why)
    model, timed = observer.model, min(limit or _TIMED, _TIMED)
    device, warm_ups = model.network.device, timed // _WARM_UP_SHARE

    def now() -> float:
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        return perf_counter()

    def time(sample: Sample) -> np.ndarray:
        radiograph, start = open_image(sample), now()
        detected, after_detection = stages.detect(model.network, radiograph), now()
        planned, after_planning = stages.plan(model.network, detected), now()
        stages.generate(model.network, planned, model.info, model.warnings)
        return np.diff([start, after_detection, after_planning, now()])

    seconds = np.array([time(images[at % len(images)]) for at in track(range(warm_ups + timed), "Timing")])[warm_ups:]
    total, bootstrap = seconds.sum(axis=1), Bootstrap(timed, observer.seed)
    rows = [
        ScoreRow.of(bootstrap, f"Mean seconds, {name}", {"system": ratio(each)}, timed, better="lower")
        for name, each in zip(("whole report", "detect", "plan", "generate"), (total, *seconds.T), strict=True)
    ]
    for name, percent in (("Median", 50), ("95th percentile", 95)):
        value = Estimate(value=float(np.percentile(total, percent)))
        rows.append(ScoreRow.alone(f"{name} seconds, whole report", value, timed, better="lower"))
    processor = f"{device.type} ({platform.machine()}), threads: {torch.get_num_threads()}"
    note = (
        f"After {warm_ups} warm-ups, on {torch.cuda.get_device_name(device) if device.type == 'cuda' else processor}."
    )
    return ScoreTable(id="latency", title="Latency", rows=tuple(rows), notes=(note,))
