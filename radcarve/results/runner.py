"""The five stages over many files, where one bad file never stops the others."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from radcarve.export.formats import DEFAULT_FORMATS, outputs_for
from radcarve.export.settings import ExportSettings
from radcarve.results.inputs import Inputs
from radcarve.results.output import OutputFolder
from radcarve.results.pipeline import Job, Pipeline
from radcarve.results.signals import Stop
from radcarve.results.summary import Summary

if TYPE_CHECKING:
    from radcarve.api.model import Model


class Batch:
    """Call `run`, or else take each job through the stages, write them in order, and then call `close`.

    Until then the output folder is this batch's alone, and another that is given it raises RadCarveError.

    Args:
        inputs: Files, and folders to search.
        output: The folder for the results and `summary.json`.
        model: From `radcarve.load`.
        formats: Which outputs to write.
        settings: Series numbers and descriptions.
        stop: Checked before each stage.
    """

    def __init__(
        self,
        inputs: Iterable[str | os.PathLike[str]] | str | os.PathLike[str] | Inputs,
        output: str | os.PathLike[str],
        model: "Model",
        formats: Iterable[str] | str = DEFAULT_FORMATS,
        settings: ExportSettings | None = None,
        stop: Stop | None = None,
    ) -> None:
        output, outputs = Path(output), outputs_for(formats)
        if not isinstance(inputs, Inputs):
            inputs = Inputs(
                [Path(each) for each in ([inputs] if isinstance(inputs, str | os.PathLike) else inputs)], output
            )
        settings, stop = settings or ExportSettings(), stop or Stop()
        self._model = model
        self._output = OutputFolder(output, outputs, settings, stop)
        self._pipeline = Pipeline(model, output, outputs, settings, stop)
        self._inputs, self._found = inputs, inputs.found
        self._output.expect(self._found)

    def __len__(self) -> int:
        return len(self._found)

    def run(self) -> Summary:
        """Report every file, and close the batch."""
        try:
            for index in range(len(self)):
                self._output.write_behind(self.generate(self.plan(self.detect(self.load(index)))), self._model.info)
            return self.close()
        finally:
            self._output.release()

    def load(self, index: int) -> Job:
        """Read the file with this index, which is below `len(batch)`. The job's value is the radiograph."""
        return self._pipeline.read(self.job(index), self._inputs)

    def job(self, index: int) -> Job:
        """The file's job, before any stage."""
        return Job(index, self._found[index], rejection=self._found[index].rejection)

    def detect(self, job: Job) -> Job:
        """Check that the pixels are a frontal chest, and find the regions."""
        return self._pipeline.detect(job)

    def plan(self, job: Job) -> Job:
        """Group the regions into units."""
        return self._pipeline.plan(job)

    def generate(self, job: Job) -> Job:
        """Write each unit's text and assemble it. The job's value becomes the `radcarve.Report`."""
        return self._pipeline.generate(job)

    def write(self, job: Job) -> None:
        """Write the job's outputs, or note why it has none. Call it in the order of the indices."""
        self._output.write(job, self._model.info)

    def close(self) -> Summary:
        """Write `summary.json`, and let go of the output folder."""
        return self._output.close()
