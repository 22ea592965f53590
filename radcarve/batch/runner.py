"""The five stages over many files, where one bad file never stops the others."""

import logging
import os
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from radcarve import stages
from radcarve.batch import layout
from radcarve.batch.discovery import Found, check_inputs, discover
from radcarve.batch.results import Results
from radcarve.batch.signals import Stop
from radcarve.batch.summary import Entry, Summary, check_output
from radcarve.errors import InputRejected, RadCarveError
from radcarve.export.settings import ExportSettings
from radcarve.imaging import loader

if TYPE_CHECKING:
    from radcarve.api import Model

_log = logging.getLogger(__name__)
_INTERRUPTED = InputRejected("interrupted", "the run stopped before this file was finished; run it again", failed=True)


@dataclass
class Job:
    """One file on its way through the stages. Once it is rejected, or found finished, the others pass it on."""

    index: int
    found: Found
    value: Any = None
    """The last stage's result: a radiograph, its regions, its units, then its report."""
    rejection: InputRejected | None = None
    results: Results | None = None
    finished: bool = False


class Batch:
    """Call `run`, or else take each job through the stages, write them in order, and then call `close`.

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
        formats: Iterable[str] | str = layout.FORMATS,
        settings: ExportSettings | None = None,
        stop: Stop | None = None,
    ) -> None:
        paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
        check_inputs(paths)
        check_output(Path(output))
        self._output, self._model, self._outputs = Path(output), model, layout.outputs_for(formats)
        self._settings, self._stop = settings or ExportSettings(), stop or Stop()
        self._found = discover(paths, self._output)
        self._entries = [Entry.rejected(found, _INTERRUPTED) for found in self._found]
        # For each image id, the index and content of the first file that had it, and of the one that was reported.
        self._seen: dict[str, tuple[int, str]] = {}
        self._reported: dict[str, tuple[int, str]] = {}
        # Written now too, so that a killed run does not leave an earlier run's summary standing.
        Summary(complete=False, inputs=tuple(self._entries)).write(self._output)

    def __len__(self) -> int:
        return len(self._found)

    def run(self) -> Summary:
        for index in range(len(self)):
            self.write(self.generate(self.plan(self.detect(self.load(index)))))
        return self.close()

    def load(self, index: int) -> Job:
        job = Job(index, self._found[index], rejection=self._found[index].rejection)

        def load(_: None) -> object:
            radiograph = loader.load(job.found.path)
            job.results = Results.plan(radiograph, self._model.info, self._output, self._outputs, self._settings)
            job.finished = job.results.finished()
            return radiograph

        return self._advance(job, load)

    def detect(self, job: Job) -> Job:
        return self._advance(job, lambda radiograph: stages.detect(self._model, radiograph))

    def plan(self, job: Job) -> Job:
        return self._advance(job, lambda detected: stages.plan(self._model, detected))

    def generate(self, job: Job) -> Job:
        return self._advance(job, lambda planned: stages.generate(self._model, planned))

    def write(self, job: Job) -> None:
        if job.rejection is _INTERRUPTED:
            return
        entry = self._settle(job)
        self._entries[job.index] = entry
        if job.results:
            self._name_clash(job.index, job.results)
        # By position, since file names often hold a patient's name or id.
        outcome = f"{entry.status} ({entry.reason}: {entry.message})" if entry.reason else entry.status
        level = logging.WARNING if entry.status == "failed" else logging.INFO
        _log.log(level, "file %d of %d: %s%s", job.index + 1, len(self), outcome, " earlier" if entry.resumed else "")

    def close(self) -> Summary:
        """Write `summary.json`."""
        complete = all(entry.reason != _INTERRUPTED.reason for entry in self._entries)
        summary = Summary(complete=complete, signal=self._stop.signal, inputs=tuple(self._entries))
        summary.write(self._output)
        return summary

    def _advance(self, job: Job, stage: Callable[[Any], object]) -> Job:
        if job.rejection or job.finished:
            return job
        if self._stop.signal:
            job.value, job.rejection = None, _INTERRUPTED
            return job
        try:
            job.value = stage(job.value)
        except Exception as error:
            job.value, job.rejection = None, _as_rejection(error)
        return job

    def _settle(self, job: Job) -> Entry:
        """Only a file that is reported claims its id, so a bad copy cannot keep a good one out."""
        if job.rejection or job.results is None:
            return Entry.rejected(job.found, job.rejection or _INTERRUPTED)
        results, image = job.results, job.results.radiograph.info.id
        if image in self._reported:
            first, content = self._reported[image]
            if content == results.content:
                duplicate = InputRejected("duplicate", "the same image was reported from another file")
                return Entry.rejected(job.found, duplicate, duplicate_of=self._found[first].source)
            # A viewer would draw this image's boxes on the other one.
            clash = InputRejected("uid-clash", "a different image with this SOPInstanceUID was reported", failed=True)
            return Entry.rejected(job.found, clash)
        if not job.finished:
            try:
                results.write(job.value)
            except OSError as error:
                message = f"the outputs cannot be written: {error.strerror}"
                return Entry.rejected(job.found, InputRejected("write-failed", message, failed=True))
            except Exception as error:
                return Entry.rejected(job.found, _as_rejection(error))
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
        first, content = self._seen.setdefault(results.radiograph.info.id, (index, results.content))
        if content != results.content:
            for one, other in ((index, first), (first, index)):
                self._entries[one] = self._entries[one].model_copy(update={"clashes_with": self._found[other].source})


def _as_rejection(error: Exception) -> InputRejected:
    if isinstance(error, InputRejected):
        # A fresh one, since the traceback holds on to the pixels.
        return InputRejected(error.reason, error.message, error.failed)
    if isinstance(error, RadCarveError):
        return InputRejected("model-error", str(error), failed=True)
    # Where it happened and not what it says, which may quote the file.
    _log.error("unexpected %s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)).rstrip())
    return InputRejected("internal-error", f"an unexpected {type(error).__name__}; the log says where", failed=True)
