"""A batch over a Ray cluster. Workers read and report; the driver writes in order, so the summary is a plain run's."""

import logging
import os
import pickle
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from radcarve.api.model import load
from radcarve.errors import RadCarveError
from radcarve.export.settings import ExportSettings
from radcarve.report.record import ModelInfo
from radcarve.results.pipeline import Pipeline
from radcarve.results.runner import Batch
from radcarve.results.signals import Stop
from radcarve.util.privacy import silence_dicom_libraries

_BLOCK = 16
"""Files that go to a worker at a time, and that are done again if it dies."""


@dataclass(frozen=True)
class Order:
    """What every worker is told. Each must see the inputs and the model under the driver's paths."""

    directory: Path
    model: Path | None
    info: ModelInfo
    device: str | None
    precision: str
    output: Path
    outputs: Collection[str]


class _Worker:
    def __init__(self, order: Order) -> None:
        silence_dicom_libraries()
        self.pipeline: Pipeline | None = None
        # Raised from here, an error would have Ray start the worker again for ever.
        try:
            os.chdir(order.directory)
            model = load(order.model, order.device, order.precision)
            if model.info.sha256 != order.info.sha256:
                raise RadCarveError("it has another model at that path")
            self.pipeline = Pipeline(model, order.output, order.outputs, ExportSettings(), Stop())
        except (RadCarveError, OSError) as error:
            self.failure = f"a Ray worker cannot start: {error}"

    def __call__(self, row: dict[str, Any]) -> dict[str, bytes]:
        if not (steps := self.pipeline):
            return {"job": pickle.dumps(RadCarveError(self.failure))}
        job = steps.render(steps.generate(steps.plan(steps.detect(steps.read(pickle.loads(row["job"]))))))
        return {"job": pickle.dumps(job)}


def connect(address: str) -> None:
    """Join the Ray cluster at `address`, or start one on loopback for "local"."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise RadCarveError("--ray needs the `ray` extra: pip install 'radcarve[ray]'") from None
    local = {"include_dashboard": False, "_node_ip_address": "127.0.0.1"} if address == "local" else {}
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **local)  # type: ignore[arg-type]
    except (ConnectionError, ValueError) as error:
        raise RadCarveError(f"cannot connect to Ray at {address}: {str(error).splitlines()[0]}") from None


def report(batch: Batch, order: Order, workers: int | None, stop: Stop) -> None:
    """Writes each of the batch's jobs, until a signal comes. The caller closes the batch."""
    import ray
    import ray.data

    resources = ray.cluster_resources()
    kind = "GPU" if resources.get("GPU") and order.device != "cpu" else "CPU"
    available = int(resources.get(kind, 0))
    if not 0 < (workers or available) <= available:
        raise RadCarveError(f"the Ray cluster has {available} {kind}s, and each worker needs one")
    if not len(batch):
        return
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    workers = min(workers or available, len(batch))
    jobs = ray.data.from_items(
        [{"job": pickle.dumps(batch.job(index))} for index in range(len(batch))],
        override_num_blocks=min(len(batch), max(len(batch) // _BLOCK, _BLOCK * workers)),
    )
    pool = ray.data.ActorPoolStrategy(size=workers)
    done = jobs.map(_Worker, compute=pool, fn_constructor_args=[order], num_cpus=1, num_gpus=int(kind == "GPU"))
    for row in done.iter_rows():
        job = pickle.loads(row["job"])
        if isinstance(job, RadCarveError):
            raise job
        batch.write(job)
        if stop.signal:
            return
