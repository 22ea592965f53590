"""A run over a Ray cluster. Workers read and report; the driver writes in order, so the summary is a plain run's."""

import logging
import os
import pickle
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from radcarve.api.model import Model, load
from radcarve.api.outcome import Outcome, Setup, as_rejection
from radcarve.errors import InputRejected, RadCarveError
from radcarve.findings.sources import Source
from radcarve.imaging import loader
from radcarve.results.inputs import Inputs
from radcarve.results.run import Analysed, analyse
from radcarve.results.store import outputs_of
from radcarve.util.program import silence_dicom_libraries

_BLOCK = 16
"""Files that go to a worker at a time, and that are done again if it dies."""


@dataclass(frozen=True)
class WorkerSettings:
    """What every worker is told. Each must see the inputs and the model under the driver's paths."""

    directory: Path
    model: Path | None
    setup: Setup
    source: Source | None
    """As the driver has it, since a findings table must have seen all the inputs."""
    device: str | None
    precision: str
    output: Path
    outputs: Collection[str]


class _RayWorker:
    def __init__(self, settings: WorkerSettings) -> None:
        silence_dicom_libraries()
        self.settings, self.failure = settings, ""
        # Raised from here, an error would have Ray start the worker again for ever.
        try:
            os.chdir(settings.directory)
            own = load(settings.model, settings.device, settings.precision)
            self.model = Model(own.network, own.info, own.warnings, settings.setup.site, settings.source)
            if self.model.info.sha256 != settings.setup.model.sha256:
                raise RadCarveError("it has another model at that path")
        except (RadCarveError, OSError) as error:
            self.failure = f"a Ray worker cannot start: {error}"

    def __call__(self, row: dict[str, Any]) -> dict[str, bytes]:
        if self.failure:
            return {"outcome": pickle.dumps(RadCarveError(self.failure))}
        return {"outcome": pickle.dumps(self._outcome(*pickle.loads(row["input"])))}

    def _outcome(self, index: int, path: Path, excluded: InputRejected | None) -> Outcome:
        if excluded:
            return Outcome(index, rejection=excluded)
        settings, read = self.settings, partial(loader.load, path)
        outcome, radiograph = analyse(index, path, read, self.model, settings.output, settings.outputs)
        if not (outcome.key and outcome.report and radiograph):
            return outcome
        try:
            outputs = outputs_of(outcome.key, settings.outputs)
            return outcome.drafted(outcome.report, radiograph, settings.setup, outputs)
        except Exception as error:
            return replace(outcome, report=None, rejection=as_rejection(error))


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


def analysed(inputs: Inputs, settings: WorkerSettings, workers: int | None) -> Iterator[Analysed]:
    """Each input's outcome in order, with its files, for `draft_folder`."""
    import ray
    import ray.data

    resources = ray.cluster_resources()
    kind = "GPU" if resources.get("GPU") and settings.device != "cpu" else "CPU"
    available = int(resources.get(kind, 0))
    if not 0 < (workers or available) <= available:
        raise RadCarveError(f"the Ray cluster has {available} {kind}s, and each worker needs one")
    if not (count := len(inputs.found)):
        return
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    workers, excluded = min(workers or available, count), inputs.survey.excluded
    rows = ray.data.from_items(
        [{"input": pickle.dumps((at, found.path, excluded.get(at)))} for at, found in enumerate(inputs.found)],
        override_num_blocks=min(count, max(count // _BLOCK, _BLOCK * workers)),
    )
    pool = ray.data.ActorPoolStrategy(size=workers)
    done = rows.map(_RayWorker, compute=pool, fn_constructor_args=[settings], num_cpus=1, num_gpus=int(kind == "GPU"))
    for row in done.iter_rows():
        outcome = pickle.loads(row["outcome"])
        if isinstance(outcome, RadCarveError):
            raise outcome
        yield outcome, None
