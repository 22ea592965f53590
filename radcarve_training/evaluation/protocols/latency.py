"""The latency protocol: one image at a time, without loading the model or reading the file."""

import platform
from collections.abc import Sequence
from time import perf_counter

import numpy as np
import torch

from radcarve import stages
from radcarve.api.model import Model
from radcarve.scoring.statistics import Bootstrap, Estimate, ratio
from radcarve.util.progress import track
from radcarve_training.data.sample import Sample
from radcarve_training.evaluation.cohort import open_image
from radcarve_training.evaluation.results import ScoreRow, ScoreTable

TITLE = "Latency"
TIMED = 200
_WARM_UP_SHARE = 4


def latency(model: Model, accepted: Sequence[Sample], timed: int, seed: int) -> list[ScoreTable]:
    if not accepted:
        return [ScoreTable(id="latency", title=TITLE, unavailable="the model accepted no image")]
    device, warm_ups = model.network.device, timed // _WARM_UP_SHARE

    def now() -> float:
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        return perf_counter()

    def time(sample: Sample) -> list[float]:
        radiograph = open_image(sample)
        start = now()
        detected = stages.detect(model.network, radiograph)
        after_detection = now()
        planned = stages.plan(model.network, detected)
        after_planning = now()
        stages.generate(model.network, planned, model.info, model.warnings)
        return np.diff([start, after_detection, after_planning, now()]).tolist()

    seconds = np.array([time(accepted[at % len(accepted)]) for at in track(range(warm_ups + timed), "Timing")])[
        warm_ups:
    ]
    total, bootstrap = seconds.sum(axis=1), Bootstrap(timed, seed)
    rows = [
        ScoreRow.of(bootstrap, f"Mean seconds, {name}", {"system": ratio(each)}, timed, better="lower")
        for name, each in zip(("whole report", "detect", "plan", "generate"), (total, *seconds.T), strict=True)
    ]
    for name, percent in (("Median", 50), ("95th percentile", 95)):
        value = Estimate(value=float(np.percentile(total, percent)))
        rows.append(
            ScoreRow(name=f"{name} seconds, whole report", count=timed, scores={"system": value}, better="lower")
        )
    hardware = (
        torch.cuda.get_device_name(device)
        if device.type == "cuda"
        else f"{device.type} ({platform.machine()}), threads: {torch.get_num_threads()}"
    )
    return [
        ScoreTable(id="latency", title=TITLE, rows=tuple(rows), notes=(f"After {warm_ups} warm-ups, on {hardware}.",))
    ]
