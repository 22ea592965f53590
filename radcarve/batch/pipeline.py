"""One file through the stages, up to the bytes of its outputs. It knows of no other file."""

import logging
import traceback
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from radcarve import stages
from radcarve.batch.discovery import Found
from radcarve.batch.results import Results
from radcarve.batch.signals import Stop
from radcarve.errors import InputRejected, RadCarveError
from radcarve.export import formats
from radcarve.export.settings import ExportSettings
from radcarve.imaging import loader
from radcarve.imaging.radiograph import Radiograph

if TYPE_CHECKING:
    from radcarve.api import Model

_log = logging.getLogger(__name__)
INTERRUPTED = InputRejected("interrupted", "the run stopped before this file was finished; run it again", failed=True)


@dataclass
class Job:
    """One file on its way through the stages. Once it is rejected, or found finished, the others pass it on."""

    index: int
    found: Found
    value: Any = None
    """The last stage's result: a radiograph, its regions, its units, then its report."""
    rejection: InputRejected | None = None
    radiograph: Radiograph | None = None
    results: Results | None = None
    files: dict[str, bytes] | None = None
    finished: bool = False


class Pipeline:
    def __init__(
        self, model: "Model", output: Path, outputs: Collection[str], settings: ExportSettings, stop: Stop
    ) -> None:
        self._model, self._output, self._outputs, self._settings, self._stop = model, output, outputs, settings, stop

    def read(self, job: Job) -> Job:
        """Load the file, and find out whether an earlier run finished it."""

        def load(_: None) -> object:
            job.radiograph = loader.load(job.found.path)
            job.results = Results.plan(job.radiograph, self._model.info, self._output, self._outputs, self._settings)
            job.finished = job.results.finished()
            return job.radiograph

        return self._advance(job, load)

    def detect(self, job: Job) -> Job:
        """Check the pixels, and find the regions."""
        return self._advance(job, lambda radiograph: stages.detect(self._model.network, radiograph))

    def plan(self, job: Job) -> Job:
        """Group the regions into units."""
        return self._advance(job, lambda detected: stages.plan(self._model.network, detected))

    def generate(self, job: Job) -> Job:
        """Write and assemble the report."""
        return self._advance(
            job, lambda planned: stages.generate(self._model.network, planned, self._model.info, self._model.warnings)
        )

    def render(self, job: Job) -> Job:
        """Leaves only what writing needs. A report that is in hand is rendered even after a signal."""
        if job.radiograph and job.results and not (job.rejection or job.finished):
            try:
                job.files = formats.render(job.value, job.radiograph, job.results.outputs, self._settings)
            except Exception as error:
                job.rejection = _as_rejection(error)
        job.value = job.radiograph = None
        return job

    def _advance(self, job: Job, stage: Callable[[Any], object]) -> Job:
        if job.rejection or job.finished:
            return job
        if self._stop.signal:
            job.value, job.rejection = None, INTERRUPTED
            return job
        try:
            job.value = stage(job.value)
        except Exception as error:
            job.value, job.rejection = None, _as_rejection(error)
        return job


def _as_rejection(error: Exception) -> InputRejected:
    if isinstance(error, InputRejected):
        # A fresh one, since the traceback holds on to the pixels.
        return InputRejected(error.reason, error.message, error.failed)
    if isinstance(error, RadCarveError):
        return InputRejected("model-error", str(error), failed=True)
    # Where it happened and not what it says, which may quote the file.
    _log.error("unexpected %s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)).rstrip())
    return InputRejected("internal-error", f"an unexpected {type(error).__name__}; the log says where", failed=True)
