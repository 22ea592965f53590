"""The five stages over many files, where one bad file never stops the others."""

import logging
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from radcarve.batch import layout
from radcarve.batch.discovery import check_inputs, discover
from radcarve.batch.pipeline import INTERRUPTED, Job, Pipeline
from radcarve.batch.results import Results
from radcarve.batch.signals import Stop
from radcarve.batch.summary import Entry, Summary, claim_output
from radcarve.batch.unreported import write_not_analysed
from radcarve.errors import InputRejected
from radcarve.export.settings import ExportSettings

if TYPE_CHECKING:
    from radcarve.api import Model

_log = logging.getLogger(__name__)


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
        inputs: Iterable[str | os.PathLike[str]] | str | os.PathLike[str],
        output: str | os.PathLike[str],
        model: "Model",
        formats: Iterable[str] | str = layout.DEFAULT_FORMATS,
        settings: ExportSettings | None = None,
        stop: Stop | None = None,
    ) -> None:
        paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
        check_inputs(paths)
        self._output, self._stop = Path(output), stop or Stop()
        outputs = layout.outputs_for(formats)
        self._claim = claim_output(self._output)
        self._model, self._settings, self._explains = (
            model,
            settings or ExportSettings(),
            layout.NOT_ANALYSED in outputs,
        )
        self._pipeline = Pipeline(model, self._output, outputs, self._settings, self._stop)
        self._found = discover(paths, self._output)
        self._entries = [Entry.rejected(found, INTERRUPTED) for found in self._found]
        # For each image id, the index and content of the first file that had it, and of the one that was reported.
        self._seen: dict[str, tuple[int, str]] = {}
        self._reported: dict[str, tuple[int, str]] = {}
        # Written now too, so that a killed run does not leave an earlier run's summary standing.
        Summary(complete=False, inputs=tuple(self._entries)).write(self._output)

    def __len__(self) -> int:
        return len(self._found)

    def run(self) -> Summary:
        """Report every file, and close the batch."""
        try:
            for job in self._read_ahead():
                self.write(self.generate(self.plan(self.detect(job))))
            return self.close()
        finally:
            self._claim.close()

    def load(self, index: int) -> Job:
        """Read the file with this index, which is below `len(batch)`. The job's value is the radiograph."""
        return self._pipeline.read(self.job(index))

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
        if job.rejection is INTERRUPTED:
            return
        entry = self._resolve_duplicates(self._pipeline.render(job))
        if self._explains and entry.reason:
            rejection = InputRejected(entry.reason, entry.message or "", entry.status == "failed")
            outputs = write_not_analysed(job.found.path, rejection, self._model.info, self._output, self._settings)
            entry = entry.model_copy(update={"outputs": outputs})
        self._entries[job.index] = entry
        if job.results:
            self._name_clash(job.index, job.results)
        # By position, since file names often hold a patient's name or id.
        outcome = f"{entry.status} ({entry.reason}: {entry.message})" if entry.reason else entry.status
        level = logging.WARNING if entry.status == "failed" else logging.INFO
        _log.log(level, "file %d of %d: %s%s", job.index + 1, len(self), outcome, " earlier" if entry.resumed else "")

    def close(self) -> Summary:
        """Write `summary.json`, and let go of the output folder."""
        complete = all(entry.reason != INTERRUPTED.reason for entry in self._entries)
        summary = Summary(complete=complete, signal=self._stop.signal, inputs=tuple(self._entries))
        try:
            summary.write(self._output)
        finally:
            self._claim.close()
        return summary

    def _read_ahead(self) -> Iterator[Job]:
        """Each job, loaded while the one before it is reported. Decoding JPEG 2000 can take as long as the starter."""
        with ThreadPoolExecutor(1) as reader:
            coming = (reader.submit(self.load, index) for index in range(len(self)))
            for ready, _ in pairwise(chain(coming, [None])):
                assert ready is not None
                yield ready.result()

    def _resolve_duplicates(self, job: Job) -> Entry:
        """Only a file that is reported claims its id, so a bad copy cannot keep a good one out."""
        if job.rejection or job.results is None:
            return Entry.rejected(job.found, job.rejection or INTERRUPTED)
        results, image = job.results, job.results.image_id
        if image in self._reported:
            first, content = self._reported[image]
            if content == results.content:
                duplicate = InputRejected("duplicate", "the same image was reported from another file")
                return Entry.rejected(job.found, duplicate, duplicate_of=self._found[first].source)
            # A viewer would draw this image's boxes on the other one.
            clash = InputRejected("uid-clash", "a different image with this SOPInstanceUID was reported", failed=True)
            return Entry.rejected(job.found, clash)
        if job.files:
            try:
                results.write(job.files)
            except OSError as error:
                message = f"the outputs cannot be written: {error.strerror}"
                return Entry.rejected(job.found, InputRejected("write-failed", message, failed=True))
        self._reported[image] = (job.index, results.content)
        return Entry(
            root=str(job.found.root),
            source=job.found.source,
            status="reported",
            message=results.note,
            outputs=results.paths,
            resumed=job.finished or None,
        )

    def _name_clash(self, index: int, results: Results) -> None:
        first, content = self._seen.setdefault(results.image_id, (index, results.content))
        if content != results.content:
            for one, other in ((index, first), (first, index)):
                self._entries[one] = self._entries[one].model_copy(update={"clashes_with": self._found[other].source})
