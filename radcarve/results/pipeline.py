"""One file through the stages, up to the bytes of its outputs. It knows of no other file."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydicom import Dataset

from radcarve import stages
from radcarve.api.outcome import as_rejection
from radcarve.api.report import Report
from radcarve.errors import InputRejected
from radcarve.export import formats
from radcarve.export.settings import ExportSettings
from radcarve.imaging import loader, sources
from radcarve.imaging.radiograph import Radiograph
from radcarve.results.discovery import Found
from radcarve.results.inputs import Inputs
from radcarve.results.results import Results
from radcarve.results.signals import Stop

if TYPE_CHECKING:
    from radcarve.api.model import Model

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
    dataset: Dataset | None = None
    """The image, when another program has read the file."""

    @property
    def image(self) -> Path | Dataset:
        return self.found.path if self.dataset is None else self.dataset


class Pipeline:
    def __init__(
        self, model: "Model", output: Path, outputs: Collection[str], settings: ExportSettings, stop: Stop
    ) -> None:
        self._model, self._output, self._outputs, self._settings, self._stop = model, output, outputs, settings, stop

    def read(self, job: Job, inputs: Inputs | None = None) -> Job:
        """Load the file, which `inputs` may have read ahead, and find out whether an earlier run finished it."""

        def load(_: None) -> object:
            job.radiograph = inputs.load(job.index) if inputs else loader.load(job.found.path)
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

        def generate(planned: stages.Planned) -> Report:
            model = self._model
            stored = stages.generate(model.network, planned, model.info, model.warnings)
            return Report.of(stored, sources.capture(job.image))

        return self._advance(job, generate)

    def render(self, job: Job) -> Job:
        """Make the bytes of each output."""
        return render(job, self._settings)

    def _advance(self, job: Job, stage: Callable[[Any], object]) -> Job:
        if job.rejection or job.finished:
            return job
        if self._stop.signal:
            job.value, job.rejection = None, INTERRUPTED
            return job
        try:
            job.value = stage(job.value)
        except Exception as error:
            job.value, job.rejection = None, as_rejection(error)
        return job


def render(job: Job, settings: ExportSettings, renderer: Callable[..., dict[str, bytes]] = formats.render) -> Job:
    """Leaves only the report and its files. A report that is in hand is rendered even after a signal."""
    if job.radiograph and job.results and not (job.rejection or job.finished):
        try:
            job.files = renderer(job.value, job.radiograph, job.results.outputs, settings)
        except Exception as error:
            job.rejection = as_rejection(error)
    if job.files is None:
        job.value = None
    job.radiograph = None
    return job
